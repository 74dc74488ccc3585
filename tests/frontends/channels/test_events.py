"""Which events count, and whose."""

import asyncio
import threading
from contextlib import suppress

import pytest

from specwire.core.errors import StoreError
from specwire.core.store import MemoryStore
from tests.support.channels import Event, FakeFeishu, FakeSlack
from tests.support.http import json_response
from tests.support.router import offered

only_feishu = pytest.mark.parametrize("app", [FakeFeishu], indirect=True)
only_slack = pytest.mark.parametrize("app", [FakeSlack], indirect=True)


def test_the_challenge_is_answered_only_with_the_right_key(bot, app):
    running = bot()
    assert running.deliver(app.challenge()).json() == {"challenge": "c1"}
    assert running.deliver(app.challenge(key="other")).status_code == 401


def test_an_event_that_is_unsigned_altered_or_stale_is_refused(bot, app, model):
    running, good, other = bot(), app.message("Hi"), app.message("Bye")
    for event in [
        Event(good.body, {}),
        Event(other.body, good.headers),
        Event(b"\xff[", good.headers),
        Event(b'{"encrypt": 1}', {}),
        app.message("Hi", key="other"),
        app.message("Hi", age=400),
        app.message("Hi", age=-400),
    ]:
        assert running.deliver(event).status_code == 401
    assert (model.requests, app.requests) == ([], [])


@only_feishu
def test_feishu_is_judged_by_the_events_time_where_the_requests_is_no_number(bot, app):
    running, stamp = bot(), "2026-03-05 09:30:00 +0800 CST"
    assert running.deliver(app.message("Hi", stamp=stamp, created_ago=9 * 3600)).status_code == 401
    running.say("Hi", stamp=stamp, created_ago=7 * 3600)
    assert "Hello." in app.text


def test_an_event_is_acknowledged_before_the_model_answers_and_a_retry_adds_nothing(
    bot, app, model
):
    may_answer = threading.Event()
    model.will(lambda body: may_answer.wait(60) and "Hello.")
    running, event = bot(), app.message("Hi")
    assert running.acknowledge(event).status_code == 200
    assert running.deliver(event).status_code == 200
    assert "Hello." not in app.text
    may_answer.set()
    running.deliver(event)
    assert running.ended.acquire(timeout=60)
    assert (len(model.requests), app.text.count("Hello.")) == (1, 1)


def test_a_bot_is_never_answered(bot, app):
    running = bot()
    running.say("Hi", is_bot=True)
    running.say("Hi", chat=app.group, is_bot=True)
    assert app.requests == []


@only_feishu
def test_a_mention_of_somebody_else_is_not_answered(bot, app):
    bot().say("Hi", chat=app.group, to="ou_bob")
    assert app.sent == []


def test_guests_outsiders_and_people_with_no_verified_email_are_refused(bot, app, model):
    running = bot()
    for who in ["guest", "outsider", "nameless", "unverified"]:
        running.say("Hi", who=who)
    assert app.text.count("only members of this organisation") == len(app.sent) == 4
    assert model.requests == []


def test_the_sender_has_the_groups_of_the_settings_and_a_budget_of_their_own(bot, app, model):
    running = bot(
        {"groups": {"finance": ["Ann@example.com"]}},
        api={"groups": ["finance"]},
        access={"tokens_per_day": 1},
    )
    for who in ["ann", "bob", "ann"]:
        running.say("Hi", who=who)
    assert ["getPost" in offered(body) for body in model.bodies] == [True, False]
    assert "You have reached your limit" in app.sent[-1].text


def test_a_question_in_a_group_is_answered_only_to_its_asker(bot, app, model):
    running = bot()
    model.will("The secret sum.", "More of it.", "The rest.")
    thread = running.say("Sum?", chat=app.group)
    running.say("More?", chat=app.group, thread=thread)
    quote = app.sent[0]
    running.say("And?", thread=quote.id)
    [public] = [each for each in app.sent if each.chat != app.direct("ann")]
    assert (public.thread, public.text) == (thread, "I will answer you in a direct message.")
    assert quote.text == "You asked in a group: Sum?"
    said = [each["content"] for each in model.bodies[-1]["messages"][1:]]
    assert said == ["Sum?", "The secret sum.", "More?", "More of it.", "And?"]


def test_a_group_in_answer_in_reads_the_answer_but_each_asker_has_their_own_history(
    bot, app, model
):
    running = bot({"answer_in": [app.group]})
    thread = running.say("Mine?", chat=app.group)
    running.say("And mine?", who="bob", chat=app.group, thread=thread)
    assert {(each.chat, each.thread) for each in app.sent} == {(app.group, thread)}
    assert [each["content"] for each in model.bodies[-1]["messages"][1:]] == ["And mine?"]


@only_slack
def test_slacks_markup_reaches_the_model_as_it_was_typed(bot, app, model):
    bot().say("Is <mailto:a@b.cn|a@b.cn> at <http://b.cn|b.cn> &lt; 5 &amp; more?")
    assert model.bodies[0]["messages"][-1]["content"] == "Is a@b.cn at b.cn < 5 & more?"


@only_slack
def test_the_token_goes_only_to_slack(bot, app, server):
    running = bot()
    app.url = server.url  # where the event says that the file is
    running.say("This", file=("a.csv", b""))
    assert server.requests == []
    assert "Something went wrong" in app.text


@only_feishu
def test_a_token_that_feishu_has_ended_is_replaced(bot, app):
    running = bot()
    running.say("Hi")
    app.token = "t-2"
    running.say("Hi")
    assert app.text.count("Hello.") == 2


def test_a_failed_turn_says_so(bot, app, model):
    model.will(json_response({}, 400))
    bot().say("你好")
    [message] = app.sent
    assert "模型" in message.text and "正在处理" not in message.text


def test_a_store_that_is_down_is_said_in_the_chat(bot, app):
    class Down(MemoryStore):
        async def get(self, key):
            raise StoreError("down")

    bot(store=Down()).say("Hi")
    assert "Something went wrong" in app.text


def test_an_answer_that_a_crash_ended_is_not_left_waiting_and_is_not_run_again(router, app, model):
    class Crashing(MemoryStore):
        has_crashed = False

        async def get(self, key):
            if key.startswith("thread#") and not self.has_crashed:
                self.has_crashed = True
                raise asyncio.CancelledError  # no handler runs, as when the process is killed
            return await super().get(key)

    ended = threading.Semaphore(0)

    def as_lambda_retries(inner):
        async def with_one_id(scope, receive, send):
            with suppress(asyncio.CancelledError):
                await inner(scope | {"state": {"request_id": "kept"}}, receive, send)
            ended.release()

        return with_one_id

    secrets, event = {app.settings["secret"]: app.secret}, app.message("Hi")
    options = {"channels": {app.name: app.settings}, "secrets": secrets, "store": Crashing()}
    running = router(wrap=as_lambda_retries, **options)
    for _ in range(3):
        running.http.post(f"/channels/{app.name}", content=event.body, headers=event.headers)
        assert ended.acquire(timeout=60)
    assert (app.text.count("Something went wrong"), model.requests) == (1, [])
