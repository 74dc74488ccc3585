"""What an answer looks like in a chat, and what its buttons do."""

import io
import json
import re

import openpyxl
from markdown_it import MarkdownIt

from tests.support.channels import leaves
from tests.support.http import json_response
from tests.support.model import call, chunk, stream
from tests.support.router import NEW_POST, POST, tool_results

STATIONS = [POST | {"title": "大兴站", "userId": 12}, POST | {"id": 2, "title": "海淀站"}]


def test_a_thread_is_a_conversation_over_its_stored_tables(bot, app, model, server):
    running = bot()
    total = call("query_results", sql="SELECT sum(userId) AS n FROM t1")
    model.will("Which posts?", call("listPosts"), "Here.", total, "Done.")
    thread = running.say("Posts")
    running.say("All", thread=thread)
    running.say("Sum them", thread=thread)
    assert {(each.chat, each.thread) for each in app.sent} == {(app.direct("ann"), thread)}
    assert model.bodies[-1]["messages"][2]["content"] == "Which posts?"
    assert (tool_results(model.bodies[-1])[-1]["rows"], len(server.requests)) == ([{"n": 7}], 1)
    running.say("New")
    assert len(model.bodies[-1]["messages"]) == 2


def test_the_text_grows_while_it_is_written(bot, app, model):
    def slowly():
        yield chunk({"content": "The first sentence. "})
        app.wait(lambda: "first" in app.text)
        yield chunk({"content": "The second."}) + chunk({}, "stop") + b"data: [DONE]\n\n"

    model.will(stream(slowly()))
    bot().say("Hi")
    first, *_, growing, whole = [
        " ".join(leaves(v, "text", "content")) for v in app.sent[0].versions
    ]
    assert (first, whole) == ("Working on it…", "The first sentence. The second.")
    assert growing.endswith("Working on it…")


def test_an_answer_has_its_table_chart_and_file_and_no_link_to_them(bot, app, model, server):
    running = bot()
    server.handler = lambda request: json_response(STATIONS)
    model.will(
        call("listPosts"),
        call("show_chart", table="t1", kind="bar", x="title", y=["userId"], title="加注量"),
        call("export_result", table="t1"),
        "如下：\n\n| 站点 | 量 |\n|---|--:|\n| **大兴站** | 12 |\n| 海淀站 | |",
    )
    running.say("画图")
    [table], [chart], [(name, content)] = app.elements("table"), app.elements(app.chart), app.files
    assert [[cell.strip() for cell in row] for row in app.rows(table)] == [
        ["站点", "量"],
        ["大兴站", "12"],
        ["海淀站", ""],
    ]
    assert list(leaves(chart, "label", "value", "x", "y")) == ["大兴站", 12, "海淀站", 7]
    assert name.endswith(".xlsx")
    assert openpyxl.load_workbook(io.BytesIO(content)).active.max_row == 3
    assert "/results/" not in app.text


def test_names_that_the_data_masks_keep_their_asterisks_in_a_follow_up_too(bot, app, model, server):
    running = bot()
    names = ["北京**公司", "上海**公司", "张**", "李**"]
    server.handler = lambda request: json_response([POST | {"title": each} for each in names])
    answer = "北京**公司和上海**公司的**联系人**是张**和李**。"
    model.will(call("listPosts"), answer, answer)
    running.say("再说一遍", thread=running.say("哪些公司？"))
    shown = [each.get("text") or each["content"] for each in app.elements("markdown")]
    assert (
        list(map(MarkdownIt().renderInline, shown))
        == [answer.replace("**联系人**", "<strong>联系人</strong>")] * 2
    )


def test_a_file_is_a_table_for_the_rest_of_its_thread(bot, app, model):
    running = bot()
    model.will("Got it.", call("query_results", sql='SELECT sum("目标") AS n FROM t1'), "Done.")
    thread = running.say("", file=("目标.csv", "站点,目标\n甲,5\n乙,6\n".encode()))
    assert "目标.csv" in app.text
    running.say("Sum", thread=thread)
    assert "t1" in json.dumps(model.bodies[-2]["messages"][1:])
    assert tool_results(model.bodies[-1])[-1]["rows"] == [{"n": 11}]


def test_a_file_that_is_too_large_or_no_spreadsheet_is_named_as_the_cause(bot, app, model):
    running = bot()
    running.say("", file=("a.csv", b"1\n" * 2_100_000))
    running.say("", file=("a.pdf", b"%PDF"))
    assert ["4 MB" in app.sent[0].text, "only CSV and XLSX" in app.sent[1].text] == [True, True]
    assert model.requests == []


def test_a_saved_question_has_the_verified_line_and_its_rows(bot, app, model, server):
    saved = {"description": "Posts", "questions": ["Posts?"], "calls": [{"name": "listPosts"}]}
    running = bot(answers={"posts": saved})
    server.handler = lambda request: json_response(STATIONS)
    running.say("Posts?")
    assert "大兴站" in app.rows(*app.elements("table"))[1]
    assert "Verified" in app.text and model.requests == []


def test_an_option_is_a_button_that_answers_the_question(bot, app, model):
    running = bot()
    model.will(call("ask_user", question="Which city?", options=["北京", "上海"]), "Fine.")
    running.say("Sales")
    running.press("上海")
    *_, asked, answered = model.bodies[-1]["messages"]
    assert "Which city?" in asked["content"] and "上海" in answered["content"]
    assert "You chose: 上海" in app.text


def test_only_the_asker_can_approve_and_a_double_press_writes_once(bot, app, model, server):
    running = bot({"answer_in": [app.group]}, api={"writes": "confirm"})
    model.will(call("createPost", **NEW_POST), "Posted.")
    running.say("Post it", chat=app.group)
    assert "Back on Monday" in app.text
    message, value = app.button("Approve")
    running.press("Approve", who="bob")
    assert (app.sent[-1].chat, server.requests) == (app.direct("bob"), [])
    running.deliver(app.press(message, value), app.press(message, value))
    assert [request.json for request in server.requests] == [NEW_POST]
    assert (app.text.count("Posted."), app.buttons(message)) == (1, [])


def test_a_declined_write_cannot_be_approved_after_all(bot, app, model, server):
    running = bot(chat={"keep_hours": 0}, api={"writes": "confirm"})
    model.will(call("createPost", **NEW_POST))
    running.say("发布")
    approve = json.dumps(app.button("确认执行")[1])
    running.press("取消")
    assert "您选择了：取消" in app.text
    running.say("confirm " + re.search(r" (\w{4,8})\\?\"}", approve)[1])
    assert (server.requests, len(model.requests)) == ([], 1)


def test_a_thumb_is_a_rating_of_its_turn(bot, app, caplog):
    running = bot()
    running.say("Hi")
    assert "A rating shares this question" in app.text
    with caplog.at_level("INFO", "specwire.feedback"):
        running.press("👎")
    [line] = [each for each in caplog.records if each.message == "feedback"]
    assert (line.rating, line.caller) == ("down", f"{app.name}:ann@example.com")
    assert app.sent[-1].text == "Thank you for your rating."


def test_a_link_is_kept_whole_and_leaves_no_draft_behind(bot, app, model):
    model.will("See [this](https://example.com/?a=b&c=d).")
    bot().say("Hi")
    assert [each.text for each in app.sent[:-1]] == ["See [this](https://example.com/?a=b&c=d)."]


def test_two_threads_with_the_same_words_each_keep_their_own_rows(bot, app, model, server):
    running = bot()
    for rows in [STATIONS[:1], STATIONS]:
        server.handler = lambda request, rows=rows: json_response(rows)
        model.will(call("listPosts"), "Here.")
        thread = running.say("Posts")
    model.will(call("query_results", sql="SELECT count(*) AS n FROM t1"), "Done.")
    running.say("Count them", thread=thread)
    assert tool_results(model.bodies[-1])[-1]["rows"] == [{"n": 2}]
