"""The built router behind each endpoint: files, links, and the Runtime API's bytes."""

import base64
import io
import random
import re
import threading
from dataclasses import replace
from urllib.parse import urlsplit

import boto3
import openpyxl
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from specwire.hosts.aws.bucket import MAX_BUFFERED_BYTES, S3Files
from tests.support.http import json_response
from tests.support.lambdas import asking, rest_event, streamed_text, url_event
from tests.support.model import Say, call
from tests.support.sam import BUCKET

TOTALS = 'SELECT "userId" AS 用户, count(*) AS n FROM t1 GROUP BY 1'


def will_export(model):
    model.will(
        call("listPosts", userId=1),
        call("query_results", sql=TOTALS),
        call("export_result", table="t2", format="xlsx"),
        "Here it is.",
    )


def link_in(body):
    [link] = re.findall(r"\((https://\S+/results/\S+)\)", streamed_text(body))
    return link


def rows_of(workbook):
    return list(openpyxl.load_workbook(io.BytesIO(workbook)).active.values)


@pytest.mark.parametrize(
    ("event", "options", "base"),
    [
        (url_event, {}, "https://test.lambda-url.us-east-1.on.aws/"),
        (rest_event, {}, "https://id.execute-api.eu-central-2.amazonaws.com/live/"),
        (rest_event, {"host": "chat.example.com"}, "https://chat.example.com/"),
    ],
)
def test_an_export_is_computed_stored_and_served_under_the_endpoints_url(
    lambdas, model, event, options, base
):
    will_export(model)
    router = lambdas["RouterFunction"]
    link = link_in(router.invoke(asking("Export", event=event, **options)).body)
    assert link.startswith(f"{base}results/")
    download = router.invoke(event("/" + link.removeprefix(base), **options))
    assert rows_of(download.body) == [("用户", "n"), (1, 5)]


def test_another_router_serves_the_file_whole_behind_api_gateway(stack, lambdas, start, model):
    will_export(model)
    link = link_in(lambdas["RouterFunction"].invoke(asking("Export")).body)
    buffered = start("RouterFunction", stack.having(Endpoint="api-gateway"))
    response = buffered.invoke(url_event(urlsplit(link).path)).json
    assert response["isBase64Encoded"]
    assert rows_of(base64.b64decode(response["body"])) == [("用户", "n"), (1, 5)]


async def test_the_largest_buffered_file_fits_lambdas_limit(stack, lambdas, start, model, moto_url):
    will_export(model)
    link = link_in(lambdas["RouterFunction"].invoke(asking("Export")).body)
    s3 = boto3.client("s3", endpoint_url=moto_url)
    files = S3Files(BUCKET, lambda: s3)
    quotes = b'"' * MAX_BUFFERED_BYTES  # as JSON text, these would take twice the room
    for key in [each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET)["Contents"]]:
        await files.put(key, replace(await files.get(key), media_type="text/csv", content=quotes))
    buffered = start("RouterFunction", stack.having(Endpoint="api-gateway"))
    download = buffered.invoke(url_event(urlsplit(link).path))
    assert base64.b64decode(download.json["body"]) == quotes
    assert len(download.payload) < 6 * 2**20


def test_a_stack_can_have_its_own_model_name_and_issuer(stack, start, model):
    model.will("Hello.")
    start("RouterFunction", stack.having(ModelName="staging-model")).invoke(asking("Hi"))
    assert model.bodies[-1]["model"] == "staging-model"
    # The example has no [access.oidc], and a stack that seems to have sign-in must not start.
    router = start("RouterFunction", stack.having(OidcIssuer="https://id.invalid"))
    assert router.invoke(url_event("/healthz")).kind == "error"
    assert "need [access.oidc]" in router.log


def test_a_trace_with_the_tool_functions_spans_leaves_after_the_stream(
    stack, lambdas, start, model, server
):
    ended = threading.Event()
    server.handler = lambda request: json_response(ended.wait(60))
    traced = stack.having(TracesEndpoint=server.url)
    router = start("RouterFunction", traced, AWS_ENDPOINT_URL_LAMBDA=lambdas.url)
    both = [("getPost", {"id": 1}), ("query_hydrogen_business_data", {"question": "How many?"})]
    model.will(Say(calls=both), "SELECT count(*) FROM stations", "Ten.")
    response = router.send(asking("Hi")).wait()
    assert (streamed_text(response.body), response.idle) == ("Ten.", False)
    ended.set()
    response.wait(lambda response: response.idle)
    [group] = ExportTraceServiceRequest.FromString(server.requests[0].body).resource_spans
    spans = {span.span_id: span for span in group.scope_spans[0].spans}
    links = {
        (spans[span.parent_span_id].name, span.name.split()[0])
        for span in spans.values()
        if span.parent_span_id in spans
    }
    assert {("execute_tool getPost", "function"), (f"function {both[1][0]}", "chat")} <= links


UNUSUAL_APP = """
import random
from mangum import Mangum

async def app(scope, receive, send):
    headers = [(b"set-cookie", b"a=1"), (b"vary", b"a"), (b"vary", b"b"), (b"content-length", b"0")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    size = int(scope["query_string"] or 0)
    body = {"body": random.Random(1).randbytes(size), "more_body": scope["path"] == "/crash"}
    await send({"type": "http.response.body", **body})
    if scope["path"] == "/crash":
        raise KeyError("marker")

handler = Mangum(app, lifespan="off")
"""


@pytest.fixture
def unusual(start, tmp_path):
    """Starts the router's function with another app in it."""
    (tmp_path / "unusual.py").write_text(UNUSUAL_APP)
    variables = {"LAMBDA_TASK_ROOT": str(tmp_path), "_HANDLER": "unusual.handler"}
    return lambda **others: start("RouterFunction", **variables | others)


def test_the_loop_pads_an_empty_body_and_reports_a_crash_in_trailers(unusual):
    router = unusual()
    crash = router.invoke(url_event("/crash")).trailers
    assert crash["Lambda-Runtime-Function-Error-Type"] == "KeyError"
    assert b"marker" not in base64.b64decode(crash["Lambda-Runtime-Function-Error-Body"])
    empty = router.invoke(url_event("/"))
    assert empty.prelude == {"statusCode": 200, "headers": {"vary": "a, b"}, "cookies": ["a=1"]}
    assert empty.body == b"\n"


def test_twenty_megabytes_of_any_bytes_stream_unchanged(unusual):
    download = unusual().invoke(url_event("/") | {"rawQueryString": "20000000"})
    assert download.body == random.Random(1).randbytes(20_000_000)


def test_a_response_that_lambda_refuses_is_logged_and_the_next_is_served(unusual):
    router = unusual()
    router.send(url_event("/"), status=413).wait()
    assert router.invoke(url_event("/")).prelude["statusCode"] == 200
    assert re.findall(r"refused a post with (\d+)", router.log) == ["413"]


def test_a_start_up_error_is_in_the_log_before_lambda_hears_of_it(unusual):
    router = unusual(_HANDLER="absent.handler")
    report = router.send(url_event("/"), hold=True).wait(lambda report: report.chunks)
    assert "No module named 'absent'" in router.log
    report.released.set()
