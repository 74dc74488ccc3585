"""The prompt tokens of a turn that joins 100 API records to a database."""

from collections.abc import Iterator

import httpx

from benchmarks.figures import Fact
from benchmarks.rig import BLOG, Rig
from specwire.core.secrets import EnvironmentSecrets
from specwire.demo.postgres import Postgres, load_example
from specwire.demo.servers import in_background
from specwire.hosts.local.app import local_app
from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog
from tests.support.http import Server, json_response
from tests.support.model import FakeModel, call
from tests.support.router import DATABASE, POST, Answer, tool_results, user

TARGET = 12_000
BYTES_A_TOKEN = 4
POSTS = [POST | {"id": n, "userId": n % 10 + 1, "body": "word " * 32} for n in range(100)]
JOIN = "SELECT t2.name, count(*) AS posts FROM t1 JOIN t2 ON t1.userId = t2.id GROUP BY 1"
REPLIES = [
    call("listPosts", all_pages=True),
    call("query_data", question="The id and name of each station"),
    "SELECT id, name FROM stations",
    call("query_results", sql=JOIN),
    "Ten each.",
]


def join_prompt(rig: Rig) -> Iterator[Fact]:
    with (
        Postgres() as postgres,
        Server(lambda _: json_response(POSTS)) as api,
        FakeModel(*REPLIES) as model,
    ):
        blog = {"openapi": BLOG, "base_url": api.url}
        sources = {"apis": {"blog": blog}, "databases": {"main": DATABASE}}
        settings = validate_settings({"model": model.settings, **sources})
        secrets = EnvironmentSecrets({"DATABASE_URL": load_example(postgres)})
        with in_background(local_app(settings, compile_catalog(settings)[0], secrets)) as url:
            body = {"messages": [user("How many posts has each station?")]}
            answer = Answer(httpx.post(f"{url}/chat", json=body, timeout=60, trust_env=False))
    assert answer.text.startswith("Ten each."), answer.text
    assert {row["posts"] for row in tool_results(model.bodies[-1])[-1]["rows"]} == {10}
    tokens = sum(len(request.body) for request in model.requests) // BYTES_A_TOKEN
    finding = f"{tokens:,} in {len(model.requests)} requests. The target is {TARGET:,}"
    yield Fact("Prompt tokens for joining 100 API records to a database", finding, tokens <= TARGET)
