"""What `sam build` made, with each function in a process of its own."""

import json
import re
import threading
from pathlib import Path

import pytest

from tests.support.http import json_response
from tests.support.lambdas import asking, streamed_text, url_event
from tests.support.model import Say, call, chunk, stream
from tests.support.router import tool_results

DATABASE = "query_hydrogen_business_data"
METRICS = "hydrogen_metrics"
COUNT = "SELECT count(*) AS stations FROM stations"


def metrics(function, name):
    return [(each.get("tool"), *each[name]) for each in function.records if name in each]


def test_the_first_token_leaves_before_the_model_has_sent_its_last(lambdas, model, account):
    seen = threading.Event()

    def answer():
        yield chunk({"content": "FIRST "})
        assert seen.wait(60)
        yield chunk({"content": "LAST"}, "stop") + b"data: [DONE]\n\n"

    both = Say(calls=[("getUser", {"id": 1}), (DATABASE, {"question": "How many stations?"})])
    model.will(both, COUNT, stream(answer()))
    router = lambdas["RouterFunction"]

    reply = router.send(asking("marker-question")).wait(lambda reply: b"FIRST" in reply.payload)
    assert not reply.done
    seen.set()
    reply.wait(lambda reply: reply.done and reply.idle)

    assert streamed_text(reply.body) == "FIRST LAST"
    assert reply.prelude["statusCode"] == 200
    assert reply.prelude["headers"]["content-type"].startswith("text/event-stream")
    assert reply.headers["Lambda-Runtime-Function-Response-Mode"] == "streaming"
    assert reply.headers["Lambda-Runtime-Invocation-Id"] == f"attempt-{reply.id}"
    assert not reply.trailers
    user, rows = [json.loads(each["content"]) for each in model.bodies[-1]["messages"][-2:]]
    assert user["name"] == "Dispatch Desk"
    assert "address" not in user
    assert rows["rows"] == [{"stations": 10}]
    assert model.requests[-1].headers["Authorization"] == "Bearer marker-model-key"

    for name in ["RouterFunction", "GetUserTool", "HydrogenDatabase"]:
        function = lambdas[name]
        assert any(each.get("request_id") == reply.id for each in function.records), function.log
        for private in ["marker", "Dispatch Desk", "http://", account["test/DATABASE_URL"]]:
            assert private not in function.log
    assert metrics(router, "FirstToken")
    assert metrics(router, "PromptTokens")[-1][1] > 0
    assert {("getUser", 0), (DATABASE, 0)} <= set(metrics(router, "ToolErrors"))


def test_the_database_function_serves_its_metrics_too(lambdas, model):
    asked = len(model.requests)
    model.will(call(METRICS, metrics=["revenue"], by=["city"], top=1), "Done.")
    lambdas["RouterFunction"].invoke(asking("Which city leads?"))
    assert len(model.requests) == asked + 2
    assert '"上海"' in model.bodies[-1]["messages"][-1]["content"]
    unnamed = lambdas["HydrogenDatabase"].invoke({"arguments": {"sql": COUNT}}).json
    assert unnamed["result"]["rows"] == [{"stations": 10}]


def test_the_url_is_closed_without_the_generated_key(lambdas, model):
    asked = len(model.requests)
    for key in [None, "wrong"]:
        assert lambdas["RouterFunction"].invoke(asking("Hi", key)).prelude["statusCode"] == 401
    assert len(model.requests) == asked


def test_an_approval_given_to_one_router_runs_once_from_another(lambdas, start, model):
    model.will(call("createPost", userId=1, title="T", body="B"), "Done.")
    proposal = streamed_text(lambdas["RouterFunction"].invoke(asking("Post it")).body)
    approval = re.search(r"(确认|confirm) [A-Z0-9]+", proposal)[0]
    second = start("RouterFunction", AWS_ENDPOINT_URL_LAMBDA=lambdas.url)
    for router in [second, lambdas["RouterFunction"]]:
        router.invoke(asking(approval))
    modes = [each["mode"] for each in lambdas["CreatePostTool"].records if "mode" in each]
    assert modes == ["preview", "run"]


def test_lookups_and_a_bulk_write_reach_the_tool_functions_row_by_row(lambdas, start, model):
    look_up = call("for_each", tool="getPost", sql="SELECT id FROM t1")
    sql, fixed = "SELECT title, body FROM t2", {"userId": 2}
    repost = call("for_each", tool="createPost", sql=sql, arguments=fixed)
    model.will(call("listPosts", userId=1), look_up, repost, "Done.")
    proposal = streamed_text(lambdas["RouterFunction"].invoke(asking("Repost them")).body)
    assert "Winter fills" in proposal
    before = len(lambdas["CreatePostTool"].records)
    second = start("RouterFunction", AWS_ENDPOINT_URL_LAMBDA=lambdas.url)
    for router in [second, lambdas["RouterFunction"]]:
        answer = router.invoke(asking(proposal.rpartition("\n")[2]))
        assert re.search("5 (done|项已执行)", streamed_text(answer.body))
    records = lambdas["CreatePostTool"].records[before:]
    assert [each["mode"] for each in records if "mode" in each] == ["run"] * 5


def test_a_failed_turn_ends_its_stream_and_is_counted(lambdas, model):
    model.will(json_response({"error": {"message": "No."}}, 400))
    router = lambdas["RouterFunction"]
    assert streamed_text(router.invoke(asking("Hi")).body)
    assert metrics(router, "FailedRequests")[-1] == (None, 1)


def test_an_invented_tool_makes_no_metric(lambdas, model):
    model.will(call("invented"), "Sorry.")
    router = lambdas["RouterFunction"]
    assert streamed_text(router.invoke(asking("Hi")).body).startswith("Sorry.")
    assert "invented" not in dict(metrics(router, "ToolTime"))


def test_an_event_that_is_no_request_fails_alone(lambdas):
    router = lambdas["RouterFunction"]
    assert router.invoke({"marker": "event"}).kind == "error"
    assert "marker" not in router.log
    assert json.loads(router.invoke(url_event("/healthz")).body) == {"status": "ok"}


def test_behind_api_gateway_the_router_answers_whole(stack, lambdas, start, model):
    gateway = stack.having(Endpoint="api-gateway")
    router = start("RouterFunction", gateway, AWS_ENDPOINT_URL_LAMBDA=lambdas.url)
    for _ in range(2):
        model.will(call("getPost", id=1), "Night shifts.")
        reply = router.invoke(asking("Post 1?")).json
        assert streamed_text(reply["body"].encode()) == "Night shifts."
        assert "Night shifts" in model.bodies[-1]["messages"][-1]["content"]


def test_a_function_that_lacks_a_secret_says_which(start):
    database = start("HydrogenDatabase", SPECWIRE_STACK="bare")
    error = database.invoke({"arguments": {"question": "How many?"}}).json["error"]
    assert "DATABASE_URL" in error
    assert "specwire secrets push --stack bare" in error
    assert "DATABASE_URL is missing" in database.log


def test_a_misspelt_base_url_stops_the_function(start):
    router = start("RouterFunction", SPECWIRE_BASE_URLS="typo=http://127.0.0.1:9")
    assert router.invoke(url_event("/healthz")).json["errorType"] == "SettingsError"
    assert router.process.wait(30) == 1
    assert 'names "typo", but the APIs are: jsonplaceholder' in router.log


def test_a_drifted_reply_still_answers_and_is_counted(start, server):
    server.handler = lambda request: json_response({"userId": 1, "id": 1, "body": "B"})
    tool = start("GetPostTool", SPECWIRE_BASE_URLS=f"jsonplaceholder={server.url}")
    assert tool.invoke({"arguments": {"id": 1}}).json["result"]["body"] == "B"
    assert metrics(tool, "ToolDrift") == [("getPost", 1)]


def test_a_tool_function_words_its_timeout_before_lambda_ends_it(start, server):
    released = threading.Event()
    server.handler = lambda request: json_response(released.wait(30))
    tool = start("GetPostTool", SPECWIRE_BASE_URLS=f"jsonplaceholder={server.url}")
    reply = tool.send({"arguments": {"id": 1}}, seconds=1).wait(timeout=7)
    released.set()
    assert "time" in reply.json["error"]


def test_an_operation_without_a_secret_imports_no_pydantic_or_boto3(start):
    tool = start("GetPostTool", PYTHONPROFILEIMPORTTIME="1")
    assert tool.invoke({"arguments": {"id": 1}}).json["result"]["id"] == 1
    imported = set(re.findall(r"\| +([\w.]+)$", tool.log, re.MULTILINE))
    assert "httpx" in imported
    assert not imported & {"pydantic", "boto3", "botocore.session", "starlette", "psycopg"}


def test_one_function_serves_only_its_own_apis_tools(start):
    shared = start("GetPostTool", SPECWIRE_TOOL="", SPECWIRE_API="jsonplaceholder")
    for tool, field in [("getPost", "title"), ("getUser", "email")]:
        assert field in shared.invoke({"tool": tool, "arguments": {"id": 1}}).json["result"]
    for tool in ["../deployment", "nothing", DATABASE]:
        assert "has no tool" in shared.invoke({"tool": tool, "arguments": {}}).json["error"]
    other = start("GetPostTool", SPECWIRE_TOOL="", SPECWIRE_API="other")
    assert "has no tool" in other.invoke({"tool": "getPost", "arguments": {"id": 1}}).json["error"]


def test_the_contract_function_checks_through_the_tool_functions(lambdas):
    before = len(lambdas.requests)
    contracts = lambdas["ContractsFunction"]
    report = contracts.invoke({}).json
    assert report["ok"], report
    # It joins a database's rows to an API's, so it needs the query engine.
    assert {"tool": "notices_posted", "status": "ok", "findings": []} in report["checks"]
    invoked = {request.json["tool"] for request in lambdas.requests[before:]}
    assert invoked == {"getPost", "listPosts", "getUser", DATABASE, METRICS, "hydrogen_in_tank"}
    assert metrics(contracts, "ContractsFailed") == [(None, 0)]


def test_the_alarms_search_words_find_the_failing_field(stack, start, server):
    server.handler = lambda request: json_response({"userId": 1, "id": 1, "body": "B"})
    base_urls = f"jsonplaceholder={server.url}"
    contracts = start("ContractsFunction", SPECWIRE_BASE_URLS=base_urls, AWS_SAM_LOCAL="true")
    assert not contracts.invoke({}).json["ok"]
    alarm = stack.properties("ContractsFailedAlarm")
    words = re.search(r"--filter-pattern '\"(.+?)\"'", alarm["AlarmDescription"])[1]
    found = [line for line in contracts.log.splitlines() if words in line]
    assert any("getPost" in line and "title" in line for line in found)
    [emitted] = [each for each in contracts.records if alarm["MetricName"] in each]
    [definition] = emitted["_aws"]["CloudWatchMetrics"]
    assert emitted[alarm["MetricName"]][0] > alarm["Threshold"]
    assert definition["Namespace"] == alarm["Namespace"]
    [names] = definition["Dimensions"]
    assert [{"Name": name, "Value": emitted[name]} for name in names] == alarm["Dimensions"]


@pytest.mark.parametrize(("layer", "machine"), [("CoreLayer", 62), ("CoreLayerArm", 183)])
def test_a_layer_fits_its_architecture_and_has_bytecode(built, layer, machine):
    site = built.folder / layer / "python"
    libraries = list(site.rglob("*.so"))
    assert libraries
    for library in libraries:
        with library.open("rb") as elf:
            assert elf.read(19)[18] == machine, library
    assert len(list(site.rglob("*.cpython-313.pyc"))) == len(list(site.rglob("*.py")))
    assert sum(file.stat().st_size for file in site.rglob("*")) < 200_000_000
    parts = {part.name for part in (site / "specwire").iterdir()}
    assert not parts & {"demo", "cli", "evals", "stack"}
    assert not (site / "specwire/sources/openapi/compiler").exists()


@pytest.mark.parametrize(("architecture", "machine"), [("x86_64", 62), ("arm64", 183)])
def test_only_the_router_and_the_checks_carry_the_query_engine(built, architecture, machine):
    stack, carriers = built.having(Architecture=architecture), {}
    for function in stack.functions().values():
        layers = [
            stack.properties(name)["ContentUri"] for name in stack.function(function)["Layers"]
        ]
        for library in (f for each in layers for f in built.folder.glob(f"{each}/*/_duckdb*.so")):
            with library.open("rb") as elf:
                carriers[function] = elf.read(19)[18]
            files = (file for layer in layers for file in (built.folder / layer).rglob("*"))
            assert sum(file.stat().st_size for file in files) < 220_000_000
    assert carriers == {"RouterFunction": machine, "ContractsFunction": machine}


def test_the_engine_starts_with_the_first_table_and_in_a_process_of_its_own(lambdas, start, model):
    router = start("RouterFunction", AWS_ENDPOINT_URL_LAMBDA=lambdas.url)
    process = Path(f"/proc/{router.process.pid}")

    def children():
        return "".join(each.read_text() for each in process.glob("task/*/children")).split()

    model.will("Hello.")
    assert streamed_text(router.invoke(asking("Hi")).body) == "Hello."
    assert not children()
    model.will(call("listPosts", userId=1), "Here they are.")
    router.invoke(asking("List them"))
    assert len(children()) == 1
    sql = "SELECT count(*) / 2 AS half, '2026-01-01 00:00Z'::TIMESTAMPTZ::DATE AS day FROM t1"
    model.will(call("listPosts", userId=1), call("query_results", sql=sql), "Done.")
    router.invoke(asking("Halve them"))
    assert tool_results(model.bodies[-1])[-1]["rows"] == [{"half": 2.5, "day": "2026-01-01"}]
    assert "duckdb" not in (process / "maps").read_text()
