"""Whose name a call carries, and which credentials come back."""

import asyncio
import json
from contextlib import aclosing

import pytest

from specwire.core.calls import ToolRequest
from specwire.core.errors import SettingsError
from specwire.core.secrets import EnvironmentSecrets
from specwire.sources.openapi.runtime.api_runner import ApiRunner
from tests.sources.openapi.runtime.test_credentials import (
    BASIC,
    BEARER,
    CLIENT,
    OAuthServer,
    key,
    secured,
)
from tests.support.apis import document, op, param
from tests.support.http import Response


@pytest.mark.parametrize(
    "echo",
    [
        "abcd/efgh%2Bijkl%3D",
        "abcd%2fefgh%2bijkl%3d",
        "abcd%252Fefgh%252Bijkl%253D",
        r"abcd\/efgh\u002Bijkl\u003d",
        "abcd&#x2F;efgh&#43;ijkl&equals;",
        "abcd/efgh ijkl=",
        "".join(f"&#{ord(character)};" for character in "abcd/efgh+ijkl="),
    ],
)
@pytest.mark.parametrize("form", ["<a>{}</a>", '{{"a": "{}"}}', "nested"])
async def test_a_credential_is_removed_however_it_is_escaped(api, echo, form):
    body = json.dumps({"a": echo}) if form == "nested" else form.format(echo)
    result = await secured(api, "abcd/efgh+ijkl=", {}).answers(Response(body.encode())).call()
    assert result.result in ("<a>[redacted]</a>", {"a": "[redacted]"})


PREFIXED = key("header", "Authorization") | {"description": 'Prepend "token" and a space.'}


@pytest.mark.parametrize(
    ("schemes", "secret", "target", "header"),
    [
        ([BASIC, key("query"), PREFIXED], "token abc", "/a", "token abc"),
        ([BASIC, key("query"), PREFIXED], "abc", "/a", "token abc"),
        ([key("query"), BEARER], "Bearer abc", "/a", "Bearer abc"),
        ([BEARER, PREFIXED], "token abc", "/a", "token abc"),
        ([key("header"), BEARER], "Bearer abc", "/a", None),
        ([BASIC, PREFIXED], "token a:b", "/a", "Basic dG9rZW4gYTpi"),
    ],
)
async def test_a_secret_goes_where_its_prefix_is_asked_for(api, schemes, secret, target, header):
    request = await secured(api, secret, {f"s{n}": s for n, s in enumerate(schemes)}).sent()
    assert (request.target, request.headers["Authorization"]) == (target, header)


async def test_only_the_verified_caller_fills_the_caller_header(api):
    declared = [param("sudo", "header"), param("sudo"), param("free", schema={})]
    schemes = {"sudo": key("header", "Sudo"), "s": BEARER}
    secured(api, "abc", schemes, *declared, caller_header="Sudo")
    assert list(api.tools["it"].parameters["properties"]) == ["free"]
    headers = (await api.sent(caller="ana")).headers
    assert (headers["Sudo"], headers["Authorization"]) == ("ana", "Bearer abc")
    assert "not an argument" in await api.refusal({"sudo": "root"}, caller="ana")
    assert "names the caller" in await api.refusal({"free": {"SUDO": "root"}}, caller="ana")
    assert "not ASCII text" in await api.refusal(caller="ana\r\nX: 1")
    for mode in ("run", "preview"):
        assert "has no caller" in await api.refusal(mode=mode)
    assert "Sudo" not in (await api.sent(mode="check", caller="ana")).headers


@pytest.mark.parametrize(
    "media", ["application/x-www-form-urlencoded", "multipart/form-data", "application/json"]
)
async def test_a_body_cannot_name_the_caller(api, media):
    api.compile({"POST /a": op(body={"type": "object"}, media=media)}, caller_header="Sudo")
    assert "names the caller" in await api.refusal({"body": {"sudo": "root"}}, caller="ana")


def test_the_caller_header_cannot_also_be_a_fixed_one(api):
    with pytest.raises(SettingsError, match="already in use"):
        api.compile({"GET /a": op()}, caller_header="Sudo", headers={"sudo": "root"})


async def test_the_operations_of_an_api_share_one_token(api):
    oauth = api.server.handler = OAuthServer()
    operations = {f"GET /a{n}": op(f"a{n}", security=[{"s": ["read"]}]) for n in range(8)}
    api.compile(document(operations, components={"securitySchemes": {"s": CLIENT}}), secret="KEY")
    secrets = EnvironmentSecrets({"KEY": "app:pass"})
    async with aclosing(ApiRunner(api.compiled.plans.get, secrets)) as runner:
        for issued in (1, 2):
            results = await asyncio.gather(*(runner.run(ToolRequest(n, {})) for n in api.tools))
            assert ({each.error for each in results}, oauth.issued) == ({None}, issued)
            oauth.valid = "revoked"
