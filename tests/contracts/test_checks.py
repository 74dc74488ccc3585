import asyncio
import datetime
import time
import tomllib

import pytest

from specwire.contracts.checks import CONCURRENCY, check_contracts, shared_advice
from specwire.core.calls import ToolResult
from specwire.core.errors import SettingsError
from specwire.core.tools import Tool
from tests.support.apis import INTEGER, STRING, array, obj, op, param
from tests.support.http import Response, json_response

ITEM = obj("id", id=INTEGER, state={"enum": ["open"]})


async def lines(api):
    return [check.line() for check in await check_contracts(api.tools.values(), api)]


def serve(api, payloads):
    api.server.handler = lambda request: json_response(payloads[request.target])


@pytest.mark.parametrize(
    ("response", "line"),
    [
        (json_response([{"id": 1, "state": "open", "new": 1}, {"id": 2}]), "ok it"),
        (json_response([]), "ok it"),
        (json_response([{"id": 1}]), "warn it: $[*].state declared as optional, and never came"),
        (json_response([{"id": 1}, {}, {}]), "fail it: $[1].id declared as required, but missing"),
        (json_response([{"id": "1"}]), "fail it: $[0].id declared an integer, got a string"),
        (json_response([{"id": None}]), "fail it: $[0].id declared an integer, got null"),
        (
            json_response([{"id": 1, "state": "x"}]),
            'fail it: $[0].state declared one of "open", got "x"',
        ),
        (json_response({"items": []}), "fail it: $ declared an array, got an object"),
        (json_response([], 202), "fail it: declared the status 200, got 202"),
        (json_response([], 500), "fail it: GET /a -> 500"),
        (Response(), "fail it: declared a JSON body, got none"),
        (
            Response(b"<p>", headers={"Content-Type": "text/html"}),
            "fail it: declared the media type application/json, got text/html",
        ),
    ],
)
async def test_a_check_says_what_was_declared_and_what_came(api, response, line):
    assert await lines(api.compile({"GET /a": op(returns=array(ITEM))}).answers(response)) == [line]


async def test_a_check_reads_the_response_before_it_is_trimmed_or_cut(api):
    own = {"it": {"fields": ["state"]}}
    api.compile({"GET /a": op(returns=array(ITEM))}, operations=own, max_result_bytes=1000)
    api.answers(json_response([{"id": 1, "state": "open"}] * 500 + [{"id": "x"}]))
    assert await lines(api) == ["fail it: $[500].id declared an integer, got a string"]


async def test_a_name_in_fields_that_never_comes_fails(api):
    own = {"it": {"fields": ["rows.state"]}}
    api.compile({"GET /a": op(returns=obj(rows=array(ITEM)))}, operations=own)
    api.answers(json_response({"rows": [{"id": 1}]}))
    assert await lines(api) == ["fail it: $.rows[*].state listed in `fields`, but never came"]
    api.answers(json_response({"rows": []}))
    assert (await lines(api))[0].startswith("warn it: $.rows[*].state")


async def test_examples_come_from_settings_and_then_from_the_document(api):
    parameters = [
        param("a", example="ignored"),
        param("b", example=2),
        param("c", examples={"first": {"value": "c"}}),
        param("d", schema={"type": "integer", "default": 4}),
        param("e", schema=array({"enum": ["e"]})),
    ]
    required = [each | {"required": True} for each in parameters]
    body = obj("page", page=obj("size", size=INTEGER | {"examples": [5]}))
    api.compile(
        {"POST /a": op("it", *required, param("optional", example="unused"), body=body)},
        treat_as_read=["it"],
        operations={"it": {"example": {"a": datetime.date(2026, 1, 31)}}},
    )
    assert await lines(api) == ["ok it"]
    request = api.server.requests[0]
    assert (request.target, request.json) == (
        "/a?a=2026-01-31&b=2&c=c&d=4&e=e",
        {"page": {"size": 5}},
    )


async def test_an_id_comes_from_the_list_even_under_a_parent(api):
    api.compile(
        {
            "GET /teams/{team}/cars/{plateNo}": op("car", param("team", "path", INTEGER)),
            "GET /teams/{teamId}/cars": op("cars"),
            "GET /teams": op("teams"),
            "GET /user/get": op("user", param("id", required=True)),
            "GET /user/list": op("users"),
        }
    )
    payloads = {
        "/teams": {"data": {"records": [{"id": 7}]}},
        "/teams/7/cars": [{"id": 1, "plate_no": "A1"}],
        "/teams/7/cars/A1": {},
        "/user/list": [{"id": "u"}],
        "/user/get?id=u": {},
    }
    serve(api, payloads)
    assert await lines(api) == [f"ok {name}" for name in api.tools]
    assert sorted(request.target for request in api.server.requests) == sorted(payloads)


async def test_lists_that_could_wait_for_each_other_are_skipped(api):
    needs_id = param("id", required=True)
    api.compile({"GET /a/list": op("a", needs_id), "GET /a/page": op("b", needs_id)})
    assert [line.split()[0] for line in await lines(api)] == ["skip", "skip"]


async def test_what_has_no_example_is_skipped_with_a_line_that_works(api):
    described = {"GET /a": op("list"), "GET /a/{id}": op("one", param("id", "path", INTEGER))}
    api.compile(described).answers(json_response([]))
    skipped = (await lines(api))[1]
    assert skipped == (
        "skip one: no example for id, and list gave no id; "
        "under [apis.shop.operations.one] add: example = { id = 1 }"
    )
    api.compile(described, operations={"one": tomllib.loads(skipped.partition("add: ")[2])})
    assert await lines(api) == ["ok list", "ok one"]


async def test_a_write_is_never_run(api):
    api.compile({"POST /a": op("add"), "GET /reset": op("reset")}, treat_as_write=["reset"])
    assert await lines(api) == []
    assert "a check never runs one" in await api.refusal(tool="reset", mode="check")
    assert not api.server.requests


async def test_an_api_that_acts_as_the_caller_is_skipped_without_a_secret(api):
    api.compile({"GET /a": op(returns=STRING)}, forward_token=True)
    assert await lines(api) == [
        'skip it: a check has no caller; add secret = "NAME" to [apis.shop]'
    ]


class CountingRunner:
    def __init__(self, seconds=0):
        self.seconds, self.running, self.most, self.calls = seconds, 0, 0, []

    async def run(self, request):
        self.calls.append(request)
        self.running += 1
        self.most = max(self.most, self.running)
        await asyncio.sleep(self.seconds)
        self.running -= 1
        return ToolResult({"findings": []})


MANY = [Tool(f"db{n}", "", {}, "databases.main") for n in range(400)]


async def test_checks_run_a_few_at_a_time_and_report_in_order():
    runner = CountingRunner()
    checks = await check_contracts(MANY, runner, request_id="r1")
    assert [check.line() for check in checks] == [f"ok {tool.name}" for tool in MANY]
    assert runner.most == CONCURRENCY
    request = runner.calls[0]
    assert (request.mode, request.arguments, request.context.request_id) == ("check", {}, "r1")


async def test_what_the_deadline_cuts_off_fails():
    checks = await check_contracts(MANY, CountingRunner(3600), deadline=time.time() + 0.1)
    assert [check.status for check in checks] == ["fail"] * 400
    assert "deadline" in checks[-1].line()


async def test_a_responses_own_keys_cannot_steer_the_terminal(api):
    api.compile({"GET /a": op(returns={"additionalProperties": INTEGER})})
    api.answers(json_response({"\x1b[2K\nok": "x"}))
    assert await lines(api) == ["fail it: $. [2K ok declared an integer, got a string"]


def found_only(api, payloads):
    api.server.handler = lambda request: (
        json_response(payloads[request.target])
        if request.target in payloads
        else Response(status=404)
    )


async def test_an_apis_examples_serve_each_operation_that_they_suit(api):
    described = {
        "GET /a/{id}": op("a", param("id", "path")),
        "GET /b": op("b", param("id", schema=INTEGER)),
        "GET /c": op("c", param("id", schema={"enum": ["x"]})),
        "GET /d/{id}": op("d", param("id", "path")),
    }
    api.compile(described, examples={"id": 7}, operations={"d": {"example": {"id": "own"}}})
    found_only(api, {"/a/7": {}, "/b?id=7": {}, "/c": {}})
    assert await lines(api) == ["ok a", "ok b", "ok c", "fail d: GET /d/own -> 404"]
    with pytest.raises(SettingsError, match='examples has "ID"'):
        api.compile(described, examples={"ID": 7})


async def test_a_404_for_a_guess_is_a_skip_that_says_what_to_set(api):
    api.compile({"GET /orgs": op("all"), "GET /orgs/{org}": op("one"), "GET /gone": op("gone")})
    found_only(api, {"/orgs": [{"id": 4, "name": "acme"}], "/orgs/acme": {}})
    assert await lines(api) == ["ok all", "ok one", "fail gone: GET /gone -> 404"]
    found_only(api, {"/orgs": [{"id": 4}]})
    assert (await lines(api))[1] == (
        "skip one: GET /orgs/4 -> 404, for a guessed org; "
        'under [apis.shop.operations.one] add: example = { org = "…" }'
    )


async def test_an_argument_that_many_skipped_checks_lack_is_advised_once_for_their_api(api):
    owner, ref = param("owner", "path", STRING), param("ref", "path", STRING)
    reads = {f"GET /{{owner}}/r{n}": op(f"r{n}", owner) for n in range(5)}
    api.compile(reads | {"GET /{owner}/x/{ref}": op("one", owner, ref)})
    checks = await check_contracts(api.tools.values(), api)
    [line] = shared_advice(api.tools, checks)
    assert line.endswith('under [apis.shop] add: examples = { owner = "…" }')
