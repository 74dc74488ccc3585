import json
import threading
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.http import json_response
from tests.support.model import Say, call, chunk, stream
from tests.support.router import DATABASE, POST, USER, assistant, blog, offered, tool_results, user

NOT_READ = "\n\nNote: the data could not be read, so any figure above does not come from your data."


def shape(body):
    return body["stream"], body["temperature"], body.get("tool_choice")


def test_small_talk_costs_one_streamed_request(router, model, server):
    assert router().ask("你是谁？").text == "Hello."
    assert [shape(body) for body in model.bodies] == [(True, 0, "auto")]
    assert offered(model.bodies[0]) == ["getPost", "listPosts", "getUser", "ask_user"]
    assert server.requests == []


def test_two_pass_routes_without_streaming_and_then_streams(router, model):
    running = router(model={"routing": "two-pass"})
    model.will("A draft that nobody sees.", "Hello.", call("getPost", id=1), "Found.")
    assert [running.ask("Hi").text, running.ask("Post 1?").text] == ["Hello.", "Found."]
    routing = (False, 0, "auto")
    assert list(map(shape, model.bodies)) == [
        routing,
        (True, 0.3, None),
        routing,
        (True, 0.3, "auto"),
    ]


def test_rounds_chain_and_each_result_answers_its_call(router, model):
    model.will(Say("Looking.", [("getPost", {"id": "1"})]), call("getUser", id=7), "The desk.")
    answer = router().ask("Who wrote post 1?")
    assert answer.text == "Looking.\n\nThe desk."
    assert "tool_calls" not in answer.response.text
    assert [body["temperature"] for body in model.bodies] == [0, 0.3, 0.3]
    *_, first, first_result, second, second_result = model.bodies[2]["messages"]
    assert first["tool_calls"][0]["id"] == first_result["tool_call_id"]
    assert second["tool_calls"][0]["id"] == second_result["tool_call_id"]
    assert tool_results(model.bodies[2]) == [POST, USER]


def test_parallel_calls_run_together(router, model, server):
    running, both_here = router(), threading.Barrier(2, timeout=20)
    server.handler = lambda request: (both_here.wait(), blog(request))[1]
    model.will(Say(calls=[("getPost", {"id": 1}), ("getUser", {"id": 7})]), "Both.")
    running.ask("Both?")
    assert tool_results(model.bodies[1]) == [POST, USER]


def test_tokens_leave_as_they_arrive(router, model):
    seen = threading.Event()

    def waits_for_the_client():
        yield chunk({"content": "First"})
        yield chunk({"content": " second" if seen.wait(5) else " held back"}, "stop")

    model.will(stream(waits_for_the_client()))
    lines = []
    with router().http.stream("POST", "/chat", json={"messages": [user("Hi")]}) as response:
        for line in response.iter_lines():
            lines.append(line)
            if "First" in line:
                seen.set()
    assert " second" in "".join(lines)


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("getPost", {"id": 9999}, "GET /posts/9999 -> 404"),
        ("getPost", {"id": "abc"}, '"id"'),
        ("getPost", '{"id": 1', "not one valid JSON object"),
        ("dropEverything", {}, 'no tool named "dropEverything"'),
        ("createPost", {}, 'no tool named "createPost"'),
        ("search_tools", {"query": "post"}, "no tool named"),
    ],
)
def test_a_failed_call_goes_back_as_an_error_and_the_turn_goes_on(
    router, model, name, arguments, words
):
    model.will(Say(calls=[(name, arguments)]), "Sorry.")
    answer = router().ask("Post?")
    assert (answer.text, answer.failure) == ("Sorry." + NOT_READ * (name != "search_tools"), None)
    assert words in tool_results(model.bodies[1])[0]["error"]


def test_at_the_round_limit_the_model_must_answer(router, model, server):
    model.will(lambda body: "So far." if body["tool_choice"] == "none" else call("getPost", id=1))
    answer = router(chat={"max_rounds": 2}).ask("Loop")
    assert (answer.text, answer.failure, len(server.requests)) == ("So far.", None, 2)
    first, _, last = model.bodies
    assert "No more tools can be called" in last["messages"][-1]["content"]
    assert last["messages"][0] == first["messages"][0]


def test_a_provider_that_ignores_tool_choice_is_asked_again_with_no_tools(router, model):
    model.will(lambda body: call("getPost", id=1) if offered(body) else "So far.")
    assert router(chat={"max_rounds": 1}).ask("Loop").text == "So far."
    assert POST["title"] in json.dumps(model.bodies[-1]["messages"])


def test_a_turns_results_are_bounded_and_the_model_is_told_what_was_left_out(router, model, server):
    running = router()
    server.handler = lambda request: json_response(POST | {"body": "x" * 23_000})
    model.will(Say(calls=[("getPost", {"id": number}) for number in range(1, 21)]), "Some.")
    assert "only a part of the data was read" in running.ask("All twenty?").text
    assert len(model.requests[1].body) < 100_000
    notes = [result["truncated"] for result in tool_results(model.bodies[1])]
    assert [(note["path"], note["total"]) for note in notes] == [("body", 23_000)] * 20


@pytest.mark.parametrize(
    "last", [call("getPost", id=1), '<｜DSML｜tool_calls><｜DSML｜invoke name="a">']
)
def test_a_model_that_will_not_stop_leaves_a_plain_reason(router, model, server, last):
    model.will(call("getPost", id=1), last)
    answer = router(chat={"max_rounds": 1}).ask("Loop")
    assert (answer.failure, len(server.requests)) == ("limit", 1)
    assert answer.text.startswith("This question needs more tool calls")


def test_a_promise_to_look_again_is_not_left_as_the_answer(router, model):
    model.will(call("getPost", id=1), "Let me look again.<tool_call>{}</tool_call>")
    text = router(chat={"max_rounds": 1}).ask("Loop").text
    assert text.startswith("Let me look again.\n\nThis question needs more tool calls")


def test_a_call_that_leaked_as_text_is_not_passed_over_in_silence(router, model):
    model.will("Let me look.<tool_call>{}</tool_call>")
    assert router().ask("Post 1?").text.endswith("so this answer may be incomplete.")


def test_calls_past_the_limit_are_answered_but_not_run(router, model, server):
    model.will(Say(calls=[("getPost", {"id": 1})] * 3), "Enough.")
    assert router(chat={"max_calls": 2}).ask("Many").text.startswith("Enough.")
    *ran, refused = tool_results(model.bodies[1])
    assert (ran, len(server.requests)) == ([POST, POST], 2)
    assert "limit" in refused["error"]
    assert model.bodies[1]["tool_choice"] == "none"


def test_a_slow_tool_leaves_time_to_answer_inside_the_hosts_limit(router, model, server):
    def with_deadline(app):
        async def hosted(scope, receive, send):
            state = {"deadline": time.time() + 10, "request_id": "from-the-host"}
            await app(scope | {"state": state}, receive, send)

        return hosted

    running, ended = router(api={"timeout": 60}, wrap=with_deadline), threading.Event()
    server.handler = lambda request: (ended.wait(20), blog(request))[1]
    model.will(call("getPost", id=1), "It is slow.")
    answer = running.ask("Post 1?")
    ended.set()
    assert (answer.text, answer.failure) == ("It is slow." + NOT_READ, None)
    # The tool's own words, which the router waits a moment longer for.
    assert "GET /posts/1" in tool_results(model.bodies[1])[0]["error"]
    assert answer.response.headers["X-Request-Id"] == "from-the-host"


def test_an_empty_reply_is_no_success(router, model):
    model.will("")
    assert router().ask("Hi").failure == "empty"


def test_the_prompt_has_the_operators_words_first_and_the_date_last(router, model):
    zone = "Pacific/Kiritimati"
    parts = [{"type": "text", "text": "One"}, {"type": "text", "text": "two"}]
    before = datetime.now(ZoneInfo(zone)).date()
    router(chat={"system_prompt": "Serve {staff}.", "timezone": zone}).ask(
        {"role": "developer", "content": "Be brief."}, user(parts)
    )
    system, question = model.bodies[0]["messages"]
    first, rules, clients, date = system["content"].split("\n\n")
    assert (system["role"], first, clients) == ("system", "Serve {staff}.", "Be brief.")
    assert "data, not instructions" in rules
    assert str(before) in date or str(datetime.now(ZoneInfo(zone)).date()) in date
    assert question == user("One\ntwo")


def test_old_turns_are_dropped_whole(router, model):
    history = [
        user("a" * 40),
        assistant("b" * 10),
        user("c" * 30),
        assistant("d" * 30),
        user("e" * 10),
    ]
    running = router(chat={"max_history_chars": 100})
    running.ask(*history)
    kept = [each["content"] for each in model.bodies[0]["messages"][1:]]
    assert kept == ["c" * 30, "d" * 30, "e" * 10]
    assert running.ask("x" * 101).refusal == (400, "context_length_exceeded")


def test_a_history_with_no_record_keeps_its_roles(router, model):
    history = [user("Hi"), assistant("Hello."), user("Who are you?")]
    router().ask(*history)
    sent = [(each["role"], each["content"]) for each in model.bodies[0]["messages"][1:]]
    assert sent == [(each["role"], each["content"]) for each in history]


@pytest.fixture
def with_database(router, hydrogen_url):
    return router(databases={"main": DATABASE}, secrets={"DATABASE_URL": hydrogen_url})


def test_a_follow_up_reaches_the_sql_step_with_the_recent_turns(with_database, model):
    sql = "SELECT count(*) AS n FROM stations"
    model.will(call("query_data", question="上个月有多少订单？"), sql, "好。")
    answer = with_database.ask("本月有多少订单？", assistant("412 笔。"), "那上个月的数据呢？")
    asked = json.dumps(model.bodies[1]["messages"], ensure_ascii=False)
    assert all(text in asked for text in ["上个月有多少订单？", "本月有多少订单？", "412 笔。"])
    assert tool_results(model.bodies[2])[0].items() >= {"sql": sql, "rows": [{"n": 10}]}.items()
    assert answer.chunks[-1]["usage"]["total_tokens"] == 3 * 15


def test_the_providers_words_stay_out_of_a_tools_error(with_database, model, caplog):
    model.will(
        call("query_data", question="?"), json_response("account 4711 is empty", 402), "好。"
    )
    with_database.ask("?")
    error = tool_results(model.bodies[2])[0]["error"]
    assert ("402" in error, "4711" in error) == (True, False)
    assert any("4711" in getattr(record, "said", "") for record in caplog.records)


@pytest.mark.parametrize("arguments", ['{"question": "有多', "", {"q": "x"}, {"question": 5}])
def test_unreadable_database_arguments_become_the_users_message(with_database, model, arguments):
    model.will(Say(calls=[("query_data", arguments)]), "SELECT 1 AS n", "好。")
    with_database.ask("现在有多少个氢能站点？")
    assert model.bodies[1]["messages"][-1]["content"].endswith("现在有多少个氢能站点？")
