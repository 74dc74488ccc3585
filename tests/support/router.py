"""The real router on loopback, between the `model` and `server` fixtures."""

import json
from contextlib import ExitStack
from dataclasses import dataclass

import httpx
import pytest

from specwire.agent.inert import MARK
from specwire.core.secrets import EnvironmentSecrets
from specwire.demo.servers import in_background
from specwire.frontends.app import router_app
from specwire.hosts.local.tools import local_runner
from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog
from specwire.tools.service import ToolService
from tests.support.http import json_response
from tests.support.needs import ROOT

POST = {"userId": 7, "id": 1, "title": "Night shifts", "body": "Notes."}
USER = {"id": 7, "name": "Dispatch Desk", "email": "desk@example.com"}
NEW_POST = {"userId": 7, "title": "Closed", "body": "Back on Monday"}
DATABASE = {
    "tool": "query_data",
    "description": "Stations and orders.",
    "secret": "DATABASE_URL",
    "tables": ["stations", "orders"],
}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def blog(request):
    if request.method == "POST":
        return json_response(request.json | {"id": 101}, 201)
    found = {"/posts/1": POST, "/users/7": USER, "/posts": [POST]}.get(request.target)
    return json_response(found or {}, 200 if found else 404)


@dataclass
class Answer:
    response: httpx.Response

    @property
    def chunks(self):
        assert self.response.status_code == 200, self.response.text
        *events, done, rest = self.response.text.split("\n\n")
        assert (done, rest) == ("data: [DONE]", "")
        return [json.loads(event.removeprefix("data: ")) for event in events]

    @property
    def text(self):
        """The answer's words, without the mark of the router's own paragraphs."""
        return self.content.replace(MARK, "")

    @property
    def content(self):
        return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in self.chunks)

    @property
    def failure(self):
        return self.chunks[-1].get("error", {}).get("code")

    @property
    def code(self):
        """The confirmation code that ends a proposal."""
        return self.text.split()[-1]

    @property
    def refusal(self):
        return self.response.status_code, self.response.json()["error"]["code"]


@dataclass
class RunningRouter:
    url: str
    http: httpx.Client
    secrets: dict

    def ask(self, *messages, key=None, headers=None, **body):
        messages = [user(each) if isinstance(each, str) else each for each in messages]
        headers = (headers or {}) | ({"Authorization": f"Bearer {key}"} if key else {})
        return Answer(self.http.post("/chat", json={"messages": messages, **body}, headers=headers))


@pytest.fixture
def router(model, server):
    """Starts one. `api` adds to the blog API's settings, and other keywords are sections."""
    server.handler = blog

    def start(
        *, api=None, secrets=None, store=None, files=None, on_loopback=True, wrap=None, **sections
    ):
        description = {"openapi": ROOT / "openapi/jsonplaceholder.json", "base_url": server.url}
        given = {"apis": {"blog": description | (api or {})}, **sections}
        settings = validate_settings(given | {"model": model.settings | sections.get("model", {})})
        secrets = dict(secrets or {})
        source, (catalog, _) = EnvironmentSecrets(secrets), compile_catalog(settings)
        runner = local_runner(settings, catalog, source)
        tools = ToolService(settings, catalog.tools, catalog.index, runner, store, files)
        app = router_app(tools, source, on_loopback=on_loopback)
        url = running.enter_context(in_background(wrap(app) if wrap else app))
        http = running.enter_context(httpx.Client(base_url=url, timeout=30, verify=False))
        return RunningRouter(url, http, secrets)

    with ExitStack() as running:
        yield start


def tool_results(body):
    return [json.loads(each["content"]) for each in body["messages"] if each["role"] == "tool"]


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", [])]
