import asyncio
import json
import logging
from base64 import b64encode
from contextlib import aclosing
from urllib.parse import parse_qs

import pytest

from specwire.core.calls import ToolRequest
from tests.support.apis import STRING, array, document, op, param
from tests.support.http import Response, json_response

SECRET = "marker/secret+1"
BEARER, BASIC = {"type": "http", "scheme": "Bearer"}, {"type": "http", "scheme": "basic"}
CLIENT = {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}


def key(location, name="k"):
    return {"type": "apiKey", "in": location, "name": name}


def secured(api, secret, schemes, *parameters, security=None, **settings):
    api.environment["KEY"] = secret
    described = document({"GET /a": op("it", *parameters)}, components={"securitySchemes": schemes})
    described["security"] = security or [{name: ["read"]} for name in schemes]
    return api.compile(described, secret="KEY", **settings)


def basic(pair):
    return "Basic " + b64encode(pair.encode()).decode()


@pytest.mark.parametrize(
    ("schemes", "secret", "header", "value"),
    [
        ({}, "abc", "Authorization", "Bearer abc"),
        ({"s": BEARER}, "a:b", "Authorization", "Bearer a:b"),
        ({"s": BASIC}, "ana:密码", "Authorization", basic("ana:密码")),
        ({"s": BASIC}, "abc", "Authorization", basic("abc:")),
        ({"s": BASIC, "t": BEARER}, "abc", "Authorization", "Bearer abc"),
        ({"t": BEARER, "s": BASIC}, "a:b", "Authorization", basic("a:b")),
        ({"s": key("header")}, "abc", "k", "abc"),
        ({"s": key("cookie")}, "abc", "Cookie", "k=abc"),
        ({"s": CLIENT}, "ready-token", "Authorization", "Bearer ready-token"),
    ],
)
async def test_the_secret_goes_as_the_scheme_asks(api, schemes, secret, header, value):
    request = await secured(api, secret, schemes).sent()
    assert request.headers[header] == value
    assert ("Authorization" in request.headers) == (header == "Authorization")


async def test_a_key_in_the_query_is_no_argument_and_reaches_no_log(api, caplog):
    caplog.set_level(logging.INFO)
    listed, free = param("x", schema=array(STRING), explode=False), param("f", schema={})
    secured(api, SECRET, {"s": key("query")}, param("k", required=True), listed, free)
    request = await api.sent({"x": ["a", "b"], "f": {"k": "mine"}})
    assert request.target == "/a?x=a,b&k=marker%2Fsecret%2B1"
    assert list(api.tools["it"].parameters["properties"]) == ["x", "f"]
    assert "marker" not in caplog.text


async def test_schemes_that_go_together_take_a_json_secret_or_a_fixed_header(api):
    schemes = {"app": key("header", "X-App"), "key": key("header", "X-Key")}
    both = [{"app": [], "key": []}]
    request = await secured(api, '{"app": "1", "key": "2"}', schemes, security=both).sent()
    assert (request.headers["X-App"], request.headers["X-Key"]) == ("1", "2")
    request = await secured(api, "2", schemes, security=both, headers={"x-app": "1"}).sent()
    assert (request.headers["X-App"], request.headers["X-Key"]) == ("1", "2")
    error = await secured(api, "2", schemes, security=both).refusal()
    assert 'a JSON object with "app" and "key"' in error


async def test_settings_name_the_header_and_add_fixed_ones(api):
    declared = [param(name, "header", required=True) for name in ("Ticket", "Tenant")]
    secured(api, "abc", {}, *declared, secret_header="ticket", headers={"TENANT": "7"})
    headers = (await api.sent()).headers
    assert (headers["Ticket"], headers["Tenant"], headers["Authorization"]) == ("abc", "7", None)


async def test_an_operation_that_declares_no_security_gets_no_secret(api):
    request = await api.compile({"GET /a": op(security=[])}, secret="KEY").sent()
    assert "Authorization" not in request.headers


async def test_a_missing_or_unsendable_secret_is_named_and_not_quoted(api):
    assert "the secret KEY is missing" in await secured(api, "", {}).refusal()
    error = await secured(api, "marker\nsecret", {}).refusal()
    assert error == "GET /a -> the secret KEY must be one line of ASCII text"


async def test_after_a_401_the_secret_is_fetched_again_once(api):
    class Rotated:
        async def get(self, name, *, refresh=False):
            return "fresh" if refresh else "stale"

    secured(api, "", {}).answers(Response(status=401))
    async with aclosing(api.operation(secrets=Rotated())) as operation:
        assert (await operation.run(ToolRequest("it", {}))).error == "GET /a -> 401"
    sent = [request.headers["Authorization"] for request in api.server.requests]
    assert sent == ["Bearer stale", "Bearer fresh"]


class OAuthServer:
    def __init__(self, life=3600, in_the_form=False):
        self.life, self.in_the_form, self.issued, self.valid = life, in_the_form, 0, None

    def __call__(self, request):
        if request.target != "/token":
            is_valid = request.headers["Authorization"] == f"Bearer {self.valid}"
            return json_response({"you": self.valid}, 200 if is_valid else 401)
        form = parse_qs(request.body.decode())
        assert (form["grant_type"], form["scope"]) == (["client_credentials"], ["read"])
        by_header = request.headers["Authorization"] == basic("app:pass")
        if not (form.get("client_secret") == ["pass"] if self.in_the_form else by_header):
            return json_response({"error": "invalid_client"}, 401)
        self.issued += 1
        self.valid = f"access-token-{self.issued}"
        return json_response({"access_token": self.valid, "expires_in": self.life})


@pytest.mark.parametrize("in_the_form", [False, True])
async def test_a_client_token_is_fetched_once_and_again_when_refused(api, in_the_form):
    oauth = api.server.handler = OAuthServer(in_the_form=in_the_form)
    async with aclosing(secured(api, "app:pass", {"s": CLIENT}).operation()) as operation:
        results = await asyncio.gather(*(operation.run(ToolRequest("it", {})) for _ in range(4)))
        assert ([each.result for each in results], oauth.issued) == (
            [{"you": "[redacted]"}] * 4,
            1,
        )
        oauth.valid = "revoked"
        assert ((await operation.run(ToolRequest("it", {}))).error, oauth.issued) == (None, 2)


async def test_an_expired_client_token_is_not_used(api):
    oauth = api.server.handler = OAuthServer(life=1e-9)
    async with aclosing(secured(api, "app:pass", {"s": CLIENT}).operation()) as operation:
        for _ in range(2):
            await operation.run(ToolRequest("it", {}))
    assert (oauth.issued, len(api.server.requests)) == (2, 4)


async def test_a_refused_client_is_reported_by_the_secrets_name(api):
    api.server.handler = OAuthServer()
    error = (await secured(api, "app:wrong", {"s": CLIENT}).call()).error
    assert error == "GET /a -> the OAuth server answered 401, with no token for the secret KEY"


async def test_the_callers_token_replaces_the_shared_secret(api):
    secured(api, "shared", {"s": key("header")}, forward_token=True)
    headers = (await api.sent(token="mine")).headers
    assert (headers["Authorization"], headers["k"]) == ("Bearer mine", None)
    assert "no user's token" in await api.refusal()
    assert (await api.sent(mode="check")).headers["k"] == "shared"
    assert api.tools["it"].forward_token


async def test_a_refused_callers_token_never_falls_back_to_the_secret(api):
    secured(api, "shared", {}, forward_token=True).answers(Response(status=401))
    assert (await api.call(token="mine")).error == "GET /a -> 401"
    assert len(api.server.requests) == 1


async def test_a_token_is_sent_only_where_the_settings_ask(api):
    assert "Authorization" not in (await api.compile({"GET /a": op()}).sent(token="mine")).headers


def escaped(request):
    spelled = "".join(f"\\u{ord(character):04x}" for character in echo(request))
    return Response(f'{{"a":"{spelled}"}}'.encode(), headers={"Content-Type": "application/json"})


def echo(request):
    return f"{request.target} {request.headers['Authorization']} {SECRET}"


@pytest.mark.parametrize("how", ["bearer", "basic", "query", "forwarded"])
@pytest.mark.parametrize(
    "handler",
    [
        lambda request: json_response([{echo(request): echo(request)}]),
        lambda request: json_response({"message": echo(request)}, 403),
        lambda request: Response(echo(request).encode()),
        escaped,
    ],
)
async def test_an_echoed_credential_never_comes_back(api, how, handler):
    schemes = {"basic": {"s": BASIC}, "query": {"s": key("query")}}.get(how, {})
    secret = f"ana:{SECRET}" if how == "basic" else SECRET
    secured(api, secret, schemes, forward_token=how == "forwarded").server.handler = handler
    payload = json.dumps((await api.call(token=SECRET)).to_reply())
    assert "[redacted]" in payload
    assert "marker" not in payload
    assert basic(secret)[6:] not in payload


async def test_a_short_secret_does_not_eat_other_words(api):
    secured(api, "at", {}).answers(json_response({"state": "water", "echo": "Bearer at"}))
    assert (await api.call()).result == {"state": "water", "echo": "Bearer [redacted]"}


DJANGO = 'Token-based authentication with required prefix "Token"'
GITEA = 'API tokens must be prepended with "token" followed by a space.'


@pytest.mark.parametrize(
    ("other", "told", "secret", "sent"),
    [
        ("cookie", DJANGO, "abc", "Token abc"),
        ("query", GITEA, "abc", "token abc"),
        ("query", GITEA, "token abc", "token abc"),
        (None, 'Keys start with "lin"', "lin_abc", "lin_abc"),
        (None, "Enter your access token <token>", "abc", "abc"),
    ],
)
async def test_a_token_gets_the_prefix_that_the_document_quotes(api, other, told, secret, sent):
    header = {"s": key("header", "Authorization") | {"description": told}}
    request = await secured(api, secret, ({"o": key(other)} if other else {}) | header).sent()
    assert (request.headers["Authorization"], request.target) == (sent, "/a")


@pytest.mark.parametrize("told", [DJANGO, "Enter: Token <your token>"])
async def test_a_refused_token_gets_a_hint_only_if_it_lacks_the_documents_prefix(api, told):
    schemes = {"s": key("header") | {"description": told}}
    refusal = json_response({"detail": "No."}, 401)
    assert (await secured(api, "abc", schemes).answers(refusal).call()).error.endswith('"Token "')
    assert (await secured(api, "Token abc", schemes).call()).error.endswith("401: No.")


async def test_a_token_that_was_given_its_prefix_gets_no_hint_and_is_not_echoed(api):
    schemes = {"s": key("header", "Authorization") | {"description": DJANGO}}
    refusal = json_response({"detail": "No marker-1."}, 401)
    error = (await secured(api, "marker-1", schemes).answers(refusal).call()).error
    assert error.endswith("401: No [redacted].")
