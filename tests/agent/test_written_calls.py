"""A call that a model writes as text, where its server does not see it."""

import json

import pytest

from tests.support.model import call
from tests.support.router import NEW_POST, POST, tool_results

GET = json.dumps({"name": "getPost", "arguments": {"id": 1}})


@pytest.mark.parametrize("written", [GET, f"{GET}\n", GET.replace(" ", "\n  ")])
def test_a_read_at_the_end_of_the_text_runs_and_is_not_shown(router, model, written):
    model.will(f"I will look.\n\n{written}", "It is about night shifts.")
    words = router().ask("Post 1?").text.split()
    assert " ".join(words) == "I will look. It is about night shifts."
    assert tool_results(model.bodies[1])[0]["title"] == POST["title"]


@pytest.mark.parametrize(
    "text",
    [
        f"Send {GET} to read it.",
        f"It looks like this:\n\n```json\n{GET}\n```",
        json.dumps({"name": "createPost", "arguments": NEW_POST}),
        'Use `id`, as in {"name": "getPost"}',
        'It ends with {"na',
    ],
)
def test_a_write_or_a_quotation_stays_text(router, model, server, text):
    model.will(text)
    assert router(api={"writes": "allow"}).ask("How?").text == text
    assert not server.requests


def test_a_call_that_was_made_before_is_being_quoted(router, model, server):
    model.will(call("getPost", id=1), f"I sent {GET}")
    assert router().ask("Post 1, and your call?").text == f"I sent {GET}"
    assert len(server.requests) == 1


def test_a_tool_that_is_only_named_is_asked_for_once(router, model):
    model.will("I need getPost for that.", call("getPost", id=1), "Night shifts.")
    assert router().ask("Post 1?").text == "I need getPost for that.\n\nNight shifts."


@pytest.mark.parametrize("second", ["As I said.", call("createPost", **NEW_POST)])
def test_an_answer_about_a_tool_stands_if_no_read_follows(router, model, server, second):
    model.will("I can use getPost.", second)
    assert router(api={"writes": "allow"}).ask("What can you do?").text == "I can use getPost."
    assert (len(model.requests), server.requests) == (2, [])


def test_another_tool_that_is_named_after_a_failure_is_asked_for(router, model):
    model.will(call("getPost", id=9), "Try listPosts.", call("listPosts"), "Night shifts.")
    assert "Night shifts." in router().ask("Post 9?").text


def test_an_answer_that_explains_a_failure_costs_no_request(router, model):
    model.will(call("getPost", id=9), "getPost found no such post.")
    router().ask("Post 9?")
    assert len(model.requests) == 2


def test_a_reminder_cannot_lead_to_a_write(router, model, server):
    offer = "Shall I find it with listPosts, and post it again?"
    model.will(offer, call("listPosts"), call("createPost", **NEW_POST), "Done.")
    router(api={"writes": "allow"}).ask("What about the old post?")
    assert [request.method for request in server.requests] == ["GET"]


def test_a_list_of_what_it_can_do_costs_no_request(router, model):
    model.will("I have getPost, listPosts and getUser.")
    router().ask("What can you do?")
    assert len(model.requests) == 1
