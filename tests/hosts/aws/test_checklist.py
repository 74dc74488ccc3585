"""`specwire test --url`, against the real router and against what can stand in front of it."""

import json
import time

import pytest
from starlette.middleware.cors import CORSMiddleware

from specwire.core.secrets import EnvironmentSecrets
from specwire.demo.servers import in_background
from specwire.hosts.local.app import local_app
from specwire.settings import validate_settings
from specwire.stack.checklist import check_deployment
from specwire.stack.compiler import compile_catalog
from tests.support.http import Response, free_port, json_response
from tests.support.model import chunk, stream
from tests.support.needs import ROOT, specwire

KEY = "marker-key"
ORIGIN = "https://app.example.com"


def slow_answer():
    yield chunk({"content": "1, "})
    time.sleep(0.8)
    yield chunk({"content": "2"}, "stop") + b"data: [DONE]\n\n"


@pytest.fixture
def deployed(router):
    def start(origins=(ORIGIN,), **options):
        closed = {"access": {"keys_secret": "KEYS"}, "secrets": {"KEYS": json.dumps({"a": KEY})}}
        return router(chat={"cors_origins": origins}, on_loopback=False, **closed | options).url

    return start


async def lines(url, key=KEY, **sections):
    settings = validate_settings({"chat": {"cors_origins": [ORIGIN]}} | sections)
    return {check.tool: check.line() for check in await check_deployment(url, key, settings)}


def under_a_stage(app):
    async def staged(scope, receive, send):
        assert scope["type"] != "http" or scope["path"].startswith("/live/")
        await app(scope | {"root_path": "/live"}, receive, send)

    return staged


def buffering(app):
    """A proxy that holds the whole response, and still sends it without a length."""

    async def proxy(scope, receive, send):
        held = []

        async def hold(message):
            held.append(message)

        await app(scope, receive, hold if scope["type"] == "http" else send)
        if held:
            body = b"".join(message.get("body", b"") for message in held)
            await send(held[0])
            await send({"type": "http.response.body", "body": body})

    return proxy


def test_a_sound_deployment_passes_every_check(deployed, model, tmp_path):
    model.will(stream(slow_answer()))
    (tmp_path / "specwire.toml").write_text(f'[chat]\ncors_origins = ["{ORIGIN}"]')
    url = deployed(wrap=under_a_stage) + "/live/v1/"
    done = specwire("test", "--url", url, cwd=tmp_path, env={"SPECWIRE_KEY": KEY})
    names = ["health", "refusal", "streaming", "cors", "mcp"]
    assert (done.stdout.splitlines(), done.returncode) == ([f"ok {name}" for name in names], 0)
    assert len(model.requests) == 1


async def test_a_buffering_proxy_fails_the_streaming_check(deployed, model):
    model.will(stream(slow_answer()))
    line = (await lines(deployed(wrap=buffering)))["streaming"]
    assert line.startswith("fail streaming: the answer came all at once")
    assert "Endpoint=" in line


async def test_a_model_that_refuses_its_key_is_named(deployed, model):
    model.will(json_response({}, 401))
    assert "fail streaming: the turn failed (key)" in (await lines(deployed()))["streaming"]


async def test_checks_that_need_a_key_say_so(deployed, model):
    url = deployed()
    for key, status in [(None, "skip"), ("wrong", "fail")]:
        found = await lines(url, key)
        for name in ["streaming", "mcp"]:
            assert found[name].startswith(status)
            assert "SPECWIRE_KEY" in found[name]
    assert model.requests == []


async def test_an_open_router_fails_unless_the_settings_mean_it(deployed):
    url = deployed(access={"anonymous": True})
    assert (await lines(url, None))["refusal"].startswith("fail refusal: a request without a key")
    assert (await lines(url, None, access={"anonymous": True}))["refusal"].startswith("warn")


@pytest.mark.parametrize(("access", "refusal"), [("keys_secret", "ok"), ("anonymous", "fail")])
async def test_a_router_without_a_model_is_checked_through_mcp(access, refusal):
    api = {"blog": {"openapi": ROOT / "openapi/jsonplaceholder.json", "base_url": "http://[::1]:9"}}
    given = {"keys_secret": "KEYS", "anonymous": True}
    settings = validate_settings({"apis": api, "access": {access: given[access]}})
    catalog, _ = compile_catalog(settings)
    secrets = EnvironmentSecrets({"KEYS": json.dumps({"a": KEY})})
    app = local_app(settings, catalog, secrets, on_loopback=False)
    with in_background(app) as url:
        found = await lines(url, chat={})
    assert [line.split()[0] for line in found.values()] == ["ok", refusal, "skip", "ok", "ok"]


async def test_cors_must_admit_the_listed_origins_and_no_other(deployed):
    closed = await lines(deployed(origins=()), None)
    assert closed["cors"].startswith(f"fail cors: a page on {ORIGIN} cannot call")
    everything = {"allow_origins": ["*"], "allow_methods": ["*"], "allow_headers": ["*"]}
    opened = await lines(deployed(wrap=lambda app: CORSMiddleware(app, **everything)), None)
    assert opened["cors"].startswith("fail cors: pages of every site")


@pytest.mark.parametrize(
    ("response", "remedy"),
    [
        (json_response({"Message": "Forbidden"}, 403), "Endpoint=rest-api"),
        (json_response({"message": "Not Found"}, 404), "ChatUrl"),
        (json_response({"Message": "Rate Exceeded."}, 429), "RouterConcurrency"),
        (Response(b"Internal Server Error", 502), "/specwire/<stack>/router"),
        (Response(b"<html>"), "other than a Specwire router"),
        (Response(status=301, headers={"Location": "/elsewhere"}), "ChatUrl"),
    ],
)
async def test_a_router_that_is_not_reached_gets_a_remedy_and_no_key(server, response, remedy):
    server.handler = lambda request: response
    health, *others = (await lines(server.url)).values()
    assert (health.startswith("fail health"), remedy in health) == (True, True)
    assert all(line.startswith("skip") for line in others)
    assert ["Authorization" in request.headers for request in server.requests] == [False]


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [(f"http://127.0.0.1:{free_port()}", 1, "connection failed"), ("127.0.0.1", 2, "ChatUrl")],
    ids=["closed", "no scheme"],
)
def test_a_wrong_url_fails_the_command(url, status, words, tmp_path):
    done = specwire("test", "--url", url, "--json", cwd=tmp_path)
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)
