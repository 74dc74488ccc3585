import json
import threading
from http.client import HTTPConnection

import pytest

from specwire.frontends import sse
from tests.support.http import json_response
from tests.support.model import Say, call, chunk, stream
from tests.support.router import POST, Answer, assistant, user

HI = [user("Hi")]
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


@pytest.mark.parametrize(
    ("path", "given", "streams"),
    [
        ("/chat", {}, True),
        ("/chat", {"stream": False}, False),
        ("/v1/chat/completions", {}, False),
        ("/v1/chat/completions", {"stream": True}, True),
    ],
)
def test_each_route_has_its_own_default(router, path, given, streams):
    response = router().http.post(path, json={"messages": HI, **given})
    if streams:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        assert Answer(response).text == "Hello."
    else:
        assert response.json()["choices"][0]["message"] == assistant("Hello.")


def test_every_chunk_has_one_choice_and_the_last_says_stop(router, model):
    model.will(call("getPost", id=1), "Found.")
    chunks = router(chat={"show_tools": True}).ask("Hi").chunks
    assert {(each["object"], each["id"], len(each["choices"])) for each in chunks} == {
        ("chat.completion.chunk", chunks[0]["id"], 1)
    }
    assert [each["choices"][0]["finish_reason"] for each in chunks][-2:] == [None, "stop"]


def test_tool_details_are_sent_only_where_the_setting_allows(router, model):
    model.will(call("getPost", id=1), "Found.", call("getPost", id=1), "Found.")
    assert "getPost" not in router().ask("Hi", show_tools=True).response.text
    chunks = router(chat={"show_tools": True}).ask("Hi").chunks
    started, finished = [each["tool"] for each in chunks if "tool" in each]
    assert (started["name"], started["arguments"]) == ("getPost", {"id": 1})
    assert (finished["id"], json.loads(finished["output"])) == (started["id"], POST)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "JSON"),
        (b"{", "JSON"),
        (b"\xff\xfe", "JSON"),
        (b'{"x":' + b"[" * 5000, "JSON"),
        (b'{"messages":[{"role":"user","content":"\\ud800"}]}', "JSON"),
        ([], "object"),
        ({}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": "Hi"}, "messages"),
        ({"messages": [user(" ")]}, "last"),
        ({"messages": [*HI, assistant("Hello."), user("")]}, "last"),
        ({"messages": [*HI, user("")]}, "last"),
        ({"messages": [*HI, assistant("Hello.")]}, "last"),
        ({"messages": [user(5)]}, "messages.0.content"),
        ({"messages": [user([IMAGE])]}, "image_url"),
        ({"messages": [{"role": "robot", "content": "x"}]}, "messages.0.role"),
        ({"messages": [*HI, {"role": "tool", "content": "x"}]}, '"tool"'),
        ({"messages": [user([{"type": "hologram"}])]}, '"hologram"'),
        ({"messages": [user([{"type": "text", "text": 5}])]}, "each part"),
        ({"messages": HI, "stream": "yes"}, "stream"),
        ({"messages": HI, "tool_choice": {"function": {"name": "x"}}}, '"tool_choice"'),
        ({"messages": HI, "function_call": {"name": "x"}}, '"function_call"'),
        ({"messages": HI, "stop": [5]}, "stop.0"),
        ({"messages": HI, "stop": ["x"] * 17}, "stop"),
        ({"messages": HI, "tool_choice": "required"}, '"tool_choice"'),
        ({"messages": HI, "n": 2}, '"n"'),
        ({"messages": HI, "response_format": {"type": "json_schema"}}, "response_format"),
        ({"messages": HI, "response_format": "json"}, "response_format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause(router, model, body, cause):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = router().http.post("/chat", content=content)
    assert (response.status_code, model.requests) == (400, [])
    assert cause in response.json()["error"]["message"]


def test_what_clients_always_send_is_accepted(router):
    usual = {"model": "gpt", "temperature": 1, "tools": [], "n": 1, "stop": None, "user": "x"}
    body = b"\xef\xbb\xbf" + json.dumps({"messages": [assistant(None), *HI], **usual}).encode()
    assert Answer(router().http.post("/chat", content=body)).text == "Hello."


def test_a_body_over_the_limit_is_refused(router):
    assert router().ask("x" * 1_000_001).refusal == (413, "request_too_large")


def test_other_routes_answer_in_json(router):
    http = router().http
    assert http.get("/healthz").json() == {"status": "ok"}
    assert Answer(http.get("/nothing")).refusal == (404, "unknown_route")
    assert Answer(http.get("/chat")).refusal == (405, "unknown_route")


def test_a_whole_reply_that_failed_is_a_status_and_one_that_was_cut_says_so(router, model):
    running = router()
    model.will(json_response({}, 402), Say("Half", finish_reason="length"))
    assert running.ask("Hi", stream=False).refusal == (502, "balance")
    [choice] = running.ask("Hi", stream=False).response.json()["choices"]
    assert choice["finish_reason"] == "length"
    assert choice["message"]["content"].startswith("Half\n\n🛡️ The answer was cut off")


def test_heartbeats_are_chunks_with_an_empty_delta(router, model, monkeypatch):
    monkeypatch.setattr(sse, "HEARTBEAT_SECONDS", 0.02)
    beaten, deltas = threading.Event(), []
    model.will(lambda body: "Late." if beaten.wait(5) else "No heartbeat.")
    with router().http.stream("POST", "/chat", json={"messages": HI}) as response:
        for line in response.iter_lines():
            if line.startswith("data: {"):
                deltas.append(json.loads(line[6:])["choices"][0]["delta"])
            if deltas.count({}) == 2:
                beaten.set()
    assert "".join(delta.get("content", "") for delta in deltas) == "Late."


@pytest.mark.parametrize("path", ["/chat", "/v1/chat/completions"])
def test_a_client_that_leaves_ends_the_models_stream(router, model, caplog, path):
    begun, closed = threading.Event(), threading.Event()

    def endless():
        begun.set()
        try:
            while not closed.wait(0.01):
                yield chunk({"reasoning_content": "more"})
        finally:
            closed.set()

    model.will(lambda body: stream(endless()))
    client = HTTPConnection(router().url.removeprefix("http://"))
    client.request("POST", path, json.dumps({"messages": HI}), {"Content-Type": "application/json"})
    assert begun.wait(30)
    client.close()
    assert closed.wait(30)
    assert caplog.records == []


def test_cors_is_off_until_an_origin_is_listed(router):
    site = "https://intranet.example.com"

    def allowed(running, origin):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        asking["Access-Control-Request-Headers"] = "authorization, x-stainless-os"
        return running.http.options("/chat", headers=asking).headers.get(
            "Access-Control-Allow-Origin"
        )

    listed = router(chat={"cors_origins": [site.replace("intranet", "Intranet")]})
    assert allowed(router(), site) is None
    assert (allowed(listed, site), allowed(listed, "https://other.example.com")) == (site, None)
    answer = listed.ask("Hi", headers={"Origin": site})
    assert (answer.text, answer.response.headers["Access-Control-Allow-Origin"]) == ("Hello.", site)
