"""What every protocol does. Each request is also checked against its provider's SDK types."""

import json
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pytest

from specwire.core.errors import ModelError
from specwire.models.messages import (
    AssistantMessage,
    ModelRequest,
    SystemMessage,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tests.support.http import Response, json_response
from tests.support.provider_streams import REDACTED, SIGNATURE, STREAMS, Reply
from tests.support.providers import HELLO, LOOKUP, PROTOCOLS, ask, refusal
from tests.support.router import assistant

each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
TWO_CALLS = [("getPost", {"id": 1}), ("getUser", {"id": 7})]
THOUGHT = "I should look."
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}


def history(body):
    return body.get("messages") or body["input"]


def unmarked(value):
    """Without cache points, which a provider leaves out when it compares prefixes."""
    if isinstance(value, list):
        return [unmarked(each) for each in value if each != {"cachePoint": {"type": "default"}}]
    if isinstance(value, dict):
        return {key: unmarked(each) for key, each in value.items() if key != "cache_control"}
    return value


@each_protocol
def test_a_turn_with_parallel_calls(router, provider, server, protocol):
    running = provider(protocol, Reply("先查。", TWO_CALLS, THOUGHT), "作者是调度台。")
    answer = router(model=running.settings).ask("Hi", assistant("Hello."), "Who wrote post 1?")
    assert (answer.text, answer.failure) == ("先查。\n\n作者是调度台。", None)
    assert sorted(request.target for request in server.requests) == ["/posts/1", "/users/7"]
    assert all(text in str(running.bodies[1]) for text in ("Night shifts", "Dispatch Desk"))
    assert THOUGHT not in answer.response.text
    assert answer.chunks[-1]["usage"] == {
        "prompt_tokens": 200,
        "completion_tokens": 14,
        "total_tokens": 214,
        "prompt_tokens_details": {"cached_tokens": 120},
    }


@pytest.mark.parametrize(
    ("protocol", "find", "sent_back"),
    [
        ("openai-chat", lambda sent: sent[-2]["reasoning_content"], THOUGHT),
        (
            "openai-responses",
            lambda sent: sent[1],
            {
                "type": "reasoning",
                "id": "rs_1",
                "summary": [{"type": "summary_text", "text": THOUGHT}],
                "encrypted_content": SIGNATURE,
            },
        ),
        (
            "anthropic",
            lambda sent: sent[1]["content"][:3],
            [
                {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE},
                {"type": "redacted_thinking", "data": REDACTED},
                {"type": "text", "text": "Wait."},
            ],
        ),
        (
            "bedrock",
            lambda sent: sent[1]["content"][:3],
            [
                {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}},
                {"reasoningContent": {"redactedContent": REDACTED}},
                {"text": "Wait."},
            ],
        ),
    ],
)
def test_reasoning_goes_back_unchanged(router, provider, protocol, find, sent_back):
    running = provider(protocol, Reply("Wait.", TWO_CALLS[:1], THOUGHT), "Done.")
    router(model=running.settings).ask("Post 1?")
    assert find(history(running.bodies[1])) == sent_back


@each_protocol
def test_the_prompt_only_grows_up_to_the_last_round(router, provider, protocol):
    calling = Reply("", TWO_CALLS, THOUGHT)
    running = provider(protocol, calling, calling, "So far.")
    assert router(model=running.settings, chat={"max_rounds": 2}).ask("Hi").text == "So far."
    first, second, last = map(unmarked, running.bodies)
    for field in {"tools", "toolConfig", "system", "instructions"} & first.keys():
        assert first[field] == second[field] == last[field]
    assert history(second)[: len(history(first))] == history(first)
    assert str(history(last)).startswith(str(history(second)).rstrip("]}"))
    choice = last.get("additionalModelRequestFields", last)["tool_choice"]
    assert choice in ("none", {"type": "none"})


@each_protocol
def test_a_doubtful_call_is_asked_for_again(router, provider, server, protocol):
    calls = [{"name": "getPost", "arguments": {"id": "$id"}}]
    post = {"description": "A post.", "parameters": {"id": {"type": "integer"}}, "calls": calls}
    replies = (Reply("", [("post", {"id": number})], THOUGHT) for number in (9, 1))
    running = provider(protocol, *replies, "Night shifts.")
    answer = router(model=running.settings, answers={"post": post}).ask("Post 1?")
    assert answer.text.startswith("Night shifts.") and answer.failure is None
    assert [request.target for request in server.requests] == ["/posts/1"]
    assert ["did not say id = 9" in str(each) for each in running.bodies] == [False, True, False]


@each_protocol
def test_a_provider_that_ignores_tool_choice_still_gives_an_answer(router, provider, protocol):
    def stubborn(body):
        return (
            Reply("", TWO_CALLS[:1]) if body.keys() & {"tools", "toolConfig"} else "Night shifts."
        )

    running = provider(protocol, stubborn)
    answer = router(model=running.settings, chat={"max_rounds": 1}).ask("Post 1?")
    assert (answer.text, answer.failure) == ("Night shifts.", None)
    assert "Night shifts" in str(running.bodies[-1])


@each_protocol
@pytest.mark.parametrize("tools", [[LOOKUP], []], ids=["tools", "no tools"])
def test_any_history_is_put_into_a_form_that_the_provider_accepts(provider, protocol, tools):
    def round_of(call_id, name, result):
        return [
            AssistantMessage(" ", [ToolCall(call_id, name, None)]),
            ToolMessage(call_id, result),
        ]

    messages = [
        *(SystemMessage("rule-1"), AssistantMessage("welcome"), UserMessage("question-1")),
        *(UserMessage("question-2"), SystemMessage("rule-2"), AssistantMessage("remark")),
        *round_of("confirmed_0", "lookup", "result-1"),
        *(UserMessage("question-3"), AssistantMessage(""), UserMessage("question-4")),
        *round_of("confirmed_0", "lookup", "result-2"),
        *round_of("functions.查:0" * 9, "made up!", ""),
        UserMessage("question-5"),
    ]
    running = provider(protocol)
    ask(running, ModelRequest(messages, tools))
    sent = str(history(running.bodies[0]))
    said = [each.text for each in messages if not isinstance(each, SystemMessage)]
    places = [sent.index(text) for text in said if text.strip()]
    assert places == sorted(places)
    assert "rule-1\\n\\nrule-2" in str(running.bodies[0])


@each_protocol
def test_a_stream_may_be_split_anywhere_and_numbers_keep_their_digits(provider, protocol):
    calls = [("lookup", {"城市": "佛山", "n": 12345678901234567890}), ("lookup", {})]
    data = b"".join(STREAMS[protocol](Reply("好的😀", calls, THOUGHT)))
    running = provider(protocol)
    running.will(running.streaming([data[n : n + 7] for n in range(0, len(data), 7)]))
    message = ask(running).message
    assert (message.text, [(c.name, c.arguments) for c in message.tool_calls]) == ("好的😀", calls)


@each_protocol
def test_a_stream_that_stops_anywhere_before_its_end_gives_no_call(provider, protocol):
    events = list(STREAMS[protocol](Reply("", [("lookup", {"id": 12})])))
    after_ending = {"openai-chat": 2, "openai-responses": 0, "anthropic": 1, "bedrock": 1}[protocol]
    running = provider(protocol)
    for count in range(len(events) - after_ending):
        running.will(running.streaming([*events[:count], events[count][:-9]]))
        with pytest.raises(ModelError) as raised:
            ask(running)
        assert raised.value.fault == "broken"


@each_protocol
@pytest.mark.parametrize(
    "response",
    [Response(b"<html>Sign in to the proxy</html>"), json_response([1]), json_response({"a": 1})],
    ids=["html", "list", "object"],
)
def test_a_response_in_another_format_is_a_failure(provider, protocol, response):
    with pytest.raises(ModelError) as raised:
        ask(provider(protocol, response))
    assert raised.value.fault == "broken"


@pytest.mark.parametrize(
    ("protocol", "whole"),
    [
        (
            "openai-chat",
            '{"choices":[{"message":{"content":"Hi","tool_calls":[{"function":%s}]}}]}',
        ),
        (
            "anthropic",
            '{"content":[{"type":"text","text":"Hi"},%s],"stop_reason":"tool_use"}',
        ),
        (
            "openai-responses",
            '{"output":[{"type":"message","content":[{"text":"Hi"}]},%s],"status":"completed"}',
        ),
    ],
)
def test_a_server_that_ignores_stream_is_read_with_every_digit(provider, protocol, whole):
    kind, key = ("tool_use", "input") if protocol == "anthropic" else ("function_call", "arguments")
    call = f'{{"type":"{kind}","name":"lookup","{key}":{{"n":12345678901234567.89}}}}'
    response = Response((whole % call).encode(), headers={"Content-Type": "application/json"})
    message = ask(provider(protocol, response)).message
    assert message.text == "Hi"
    assert message.tool_calls[0].arguments == {"n": Decimal("12345678901234567.89")}


@each_protocol
def test_a_request_that_is_not_streamed_gives_no_deltas(provider, protocol):
    whole = json_response({"choices": [{"message": {"content": "SELECT 1"}}]})
    running = provider(protocol, whole if protocol == "openai-chat" else "SELECT 1")
    assert ask(running, replace(HELLO, streamed=False)).message.text == "SELECT 1"


@pytest.mark.parametrize(
    ("protocol", "field"),
    list(zip(PROTOCOLS, ["response_format", "text", "output_config", "outputConfig"], strict=True)),
)
def test_a_response_format_is_mapped_or_else_only_asked_for(provider, protocol, field):
    wanted = {"type": "json_schema", "json_schema": {"name": "count", "schema": SCHEMA}}
    request = replace(HELLO, response_format=wanted)
    running = provider(protocol, refusal(400, f"{field}.format is unavailable"), "{}")
    ask(running, request, request, replace(HELLO, response_format={"type": "json_object"}))
    # One client's schema may be the cause, so the next request has the field again.
    assert [field in body for body in running.bodies[:3]] == [True, False, True]
    assert "integer" in str(running.bodies[0][field])
    assert json.dumps(SCHEMA, separators=(",", ":")) in str(running.bodies[1])
    assert "one JSON object" in str(running.bodies[3])


@each_protocol
def test_headers_and_a_query_are_sent_and_the_key_is_never_quoted(provider, protocol):
    running = provider(protocol, refusal(400, "sk-123 may not do this"), secret="KEY")
    running.settings["base_url"] += "/?api-version=2024-10-21"
    running.settings["headers"] = {"X-Team": "a b", "Anthropic-Version": "2030-01-01"}
    with pytest.raises(ModelError) as raised:
        ask(running, secrets={"KEY": "sk-123"})
    assert "[secret] may not" in raised.value.provider_message
    [request] = running.requests
    ending = {"openai-chat": "/v1/chat/completions", "openai-responses": "/v1/responses"}
    ending |= {"anthropic": "/v1/messages", "bedrock": "%3A0/converse-stream"}
    assert request.target.endswith(f"{ending[protocol]}?api-version=2024-10-21")
    assert "//" not in request.target
    assert request.headers["x-api-key" if protocol == "anthropic" else "api-key"] == "sk-123"
    assert request.headers["X-Team"] == "a b"
    assert request.headers.get_all("anthropic-version") == ["2030-01-01"]


def test_only_the_configured_protocol_is_imported():
    script = (
        "import sys; from specwire.frontends.app import open_model, Settings;"
        "open_model(Settings(model={'base_url': 'http://127.0.0.1:9', 'name': 'm'}), None);"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    unused = ["anthropic", "bedrock", "openai_responses", "blocks", "fallback", "check"]
    assert "specwire.models.openai_chat.adapter" in loaded
    assert not {"botocore", *(f"specwire.models.{name}" for name in unused)} & set(loaded)
