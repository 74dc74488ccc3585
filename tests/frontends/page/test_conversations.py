"""Kept conversations, and keys, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import Paused
from tests.support.http import json_response
from tests.support.model import call

KEYS = {"access": {"keys_secret": "KEYS"}, "secrets": {"KEYS": '{"ann": "a", "bo": "b"}'}}


def test_conversations_and_drafts_outlast_a_reload(chat, router, model):
    chat.open(router(chat={"suggestions": ["<b>First</b>"]}))
    chat.button("<b>First</b>").click()
    chat.settled()
    chat.box.fill("A draft")
    chat.button("New chat").click()
    expect(chat.box).to_have_value("")
    chat.ask("Second")
    assert chat.history() == ["Second"]
    chat.box.fill("Another draft")
    chat.reload()
    expect(chat.box).to_have_value("Another draft")
    expect(chat.titles).to_have_text(["Second", "<b>First</b>"])
    chat.titles.last.click()
    expect(chat.box).to_have_value("A draft")
    chat.ask("More")
    assert chat.history() == ["<b>First</b>", "Hello.", "More"]

    chat.box.fill("Not sent yet")
    chat.button("Delete “<b>First</b>”").click()
    expect(chat.titles).to_have_text(["Second"])
    chat.button("Undo").click()
    expect(chat.answers).to_have_count(2)
    expect(chat.box).to_have_value("Not sent yet")
    chat.button("Delete “Second”").click()
    expect(chat.titles).to_have_count(1)
    chat.reload()
    expect(chat.titles).to_have_text(["<b>First</b>"])
    expect(chat.box).to_have_value("Not sent yet")


def test_an_answer_and_its_chart_come_while_another_chat_is_open(chat, router, model, clock):
    chart = call("show_chart", table="t1", kind="bar", x="title", y=["id"], title="Posts")
    model.will("Hello.", call("listPosts"), chart, reply := Paused("Half. ", "The rest."))
    chat.open(router())
    chat.ask("First")
    chat.button("New chat").click()
    chat.send("Second")
    expect(chat.answers.last).to_contain_text("Half")
    chat.button("First").click()
    expect(chat.answers.locator(".prose")).to_have_text(["Hello."])
    with chat.page.expect_response("**/results/*"):
        reply.go_on()
    clock(3601)
    chat.button("Second").click()
    expect(chat.answers.locator(".prose")).to_have_text(["Half. The rest."])
    expect(chat.answers.get_by_role("img", name="Posts")).to_be_visible()


def test_a_reload_in_the_middle_of_an_answer_says_that_it_is_incomplete(chat, router, model):
    model.will(reply := Paused("Half", " and the rest"), "Whole.")
    chat.open(router())
    chat.send("Hi")
    expect(chat.answers).to_contain_text("Half")
    chat.reload()
    reply.go_on()
    expect(chat.answers.locator(".failed")).to_contain_text("before the answer was complete")
    chat.button("Try again").click()
    expect(chat.answers.locator(".prose")).to_have_text(["Whole."])


def test_editing_the_last_question_replaces_it_and_an_earlier_one_branches(chat, router, model):
    def edit(number, text):
        chat.edit(number, text)
        chat.page.keyboard.press("Enter")
        expect(chat.page.locator(".bubble").last).to_have_text(text)
        chat.settled()

    chat.open(router())
    chat.ask("One")
    chat.ask("Two")
    edit(1, "Three")
    assert chat.history() == ["One", "Hello.", "Three"]
    edit(0, "Four")
    assert chat.history() == ["Four"]
    expect(chat.titles).to_have_text(["Four", "One"])


def test_a_second_tab_does_not_overwrite_the_first(chat, router, model):
    chat.open(router())
    chat.ask("One")
    other = chat.another_tab()
    other.button("One").click()
    expect(other.answers).to_have_count(1)
    other.ask("Two")
    expect(chat.answers.locator(".prose")).to_have_count(2)
    chat.settled()
    chat.ask("Three")
    assert chat.history()[::2] == ["One", "Two", "Three"]


@pytest.mark.parametrize("way", ["try again", "edit", "offline"])
def test_an_answer_stays_until_a_new_one_exists(chat, router, model, way):
    prose = chat.answers.locator(".prose")
    model.will("Old.", json_response({}, 402))
    chat.open(router())
    chat.ask("One")
    chat.page.context.set_offline(way == "offline")
    if way == "edit":
        chat.edit(0, "Two")
        chat.page.keyboard.press("Enter")
    else:
        chat.button("Try again").click()
    expect(chat.answers.locator(".failed")).to_be_visible()
    chat.settled()
    chat.page.context.set_offline(False)
    chat.reload()
    expect(prose).to_have_text(["Old."])

    model.will("New.")
    chat.button("Try again").click()
    expect(prose).to_have_text(["New."])
    chat.settled()
    asked = ["Two" if way == "edit" else "One"]
    assert chat.history() == asked
    chat.reload()
    expect(chat.answers).to_have_count(1)
    expect(chat.titles).to_have_text(asked)


def test_a_second_press_neither_branches_nor_deletes_again(chat, router):
    chat.open(router())
    chat.ask("One")
    chat.ask("Two")
    chat.edit(0, "Three")
    chat.page.locator(".editor .primary").evaluate("send => [send.click(), send.click()]")
    expect(chat.page.locator(".bubble")).to_have_text(["Three"])
    chat.settled()
    expect(chat.titles).to_have_text(["Three", "One"])
    chat.button("Delete “Three”").click()
    expect(chat.titles).to_have_text(["One"])
    chat.page.mouse.down()
    chat.page.mouse.up()
    chat.reload()
    expect(chat.titles).to_have_text(["One"])


def test_a_question_joins_no_chat_that_is_not_shown(chat, router):
    chat.open(router())
    chat.ask("One")
    chat.page.route("**/page/session", lambda route: route.abort(), times=1)
    chat.reload()
    expect(chat.page.get_by_text("cannot be reached")).to_be_visible()
    chat.ask("Two")
    assert chat.history() == ["Two"]
    expect(chat.titles).to_have_text(["Two", "One"])


def test_the_page_works_where_the_browser_keeps_nothing(chat, router):
    chat.page.add_init_script("indexedDB.open = () => { throw new DOMException('off'); }")
    chat.open(router())
    expect(chat.ask("Hi")).to_contain_text("Hello.")
    expect(chat.page.get_by_text("could not save the chat")).to_be_visible()


def test_enter_does_not_send_while_chinese_is_being_typed(chat, router):
    chat.open(router())
    chat.box.fill("ku cun")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    chat.box.press("Shift+Enter")
    expect(chat.box).to_have_value("ku cun\n")
    expect(chat.answers).to_have_count(0)


def test_the_key_dialog_explains_and_can_be_cancelled_and_users_are_kept_apart(chat, router):
    chat.open(router(**KEYS))
    chat.button("Cancel").click()
    chat.box.fill("Ann's question")
    chat.box.press("Enter")
    chat.button("Cancel").click()
    expect(chat.box).to_have_value("Ann's question")
    chat.box.press("Enter")
    for wrong in ["wrong", "密钥"]:
        chat.use_key(wrong)
        expect(chat.page.get_by_role("alert")).to_have_text("That key is not valid.")
    chat.use_key(" a ")
    expect(chat.settled()).to_contain_text("Hello.")
    chat.box.fill("Ann's draft")
    for key, name, kept, draft in [("b", "bo", [], ""), ("a", "ann", ["Ann's question"], "")]:
        chat.button("Sign out").click()
        chat.use_key(key)
        expect(chat.page.locator(".account .name")).to_have_text(name)
        expect(chat.titles).to_have_text(kept)
        expect(chat.box).to_have_value(draft)
