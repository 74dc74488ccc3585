"""What the user reads when the model writes a figure that the data did not give."""

import json
import threading

import pytest

from specwire.agent.figures.evidence import Evidence
from specwire.agent.figures.turn_check import MARKED
from tests.support.http import json_response
from tests.support.model import Say, call, chunk, stream
from tests.support.router import DATABASE, assistant, offered

SALES = [
    {"id": 1, "title": "Leeds", "body": "854539"},
    {"id": 2, "title": "York", "body": "6120"},
]
RIGHT = "There are two shops. Leeds took 854,539 yuan. York took 6,120."
WRONG = RIGHT.replace("854", "954")


@pytest.fixture
def shop(router, server):
    def start(**sections):
        started = router(**sections)
        server.handler = lambda _: json_response(SALES)
        return started

    return start


def test_a_right_answer_is_unchanged_and_costs_no_request(shop, model):
    model.will(call("listPosts"), RIGHT)
    assert shop().ask("Sales?").content == RIGHT
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "correction",
    [
        [RIGHT],
        ["Leeds took 854,539 yuan. York took 6,120."],
        ["I apologise for the mistake.\n\nThere are two shops here. " + RIGHT[21:]],
        [Say("Let me see.", [("query_results", {"sql": "SELECT * FROM t1"})]), RIGHT],
    ],
)
def test_the_user_reads_one_whole_answer_after_a_correction(shop, model, correction):
    model.will(call("listPosts"), WRONG, *correction)
    assert shop().ask("Sales?").content == RIGHT
    assert "954,539" in model.bodies[2]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("wrong", "correction", "read"),
    [
        ("Leeds took 954,539.", "Leeds took 854,539.", "Leeds took 854,539."),
        ("Leeds took 954,539.", "854,539.", "Leeds took 854,539."),
        ("The revenue is 954,539.", "Revenue is 854,539.", "The revenue is 854,539."),
        ("营收为 **95.45 万**元。", "营收为 **85.45 万**元。", "营收为 **85.45 万**元。"),
        ("Leeds took 954,539.", "York took 6,120.", "Leeds took …\n\nYork took 6,120."),
    ],
)
def test_a_first_sentence_goes_on_from_its_opening_words(shop, model, wrong, correction, read):
    model.will(call("listPosts"), wrong, correction)
    assert shop().ask("Sales?").content == read


@pytest.mark.parametrize(
    ("wrong", "correction", "read"),
    [
        ("Hull took 777.", "Sorry, Hull is missing.", "Hull took …\n\nSorry, Hull is missing."),
        ("赫尔的营收为 777 元。", "抱歉，没有赫尔。", "赫尔的营收为 …\n\n抱歉，没有赫尔。"),
        ("Leeds leads. Hull took 777.", "Sorry, no Hull.", "Leeds leads. Sorry, no Hull."),
    ],
)
def test_an_apology_that_is_the_answer_is_read(shop, model, wrong, correction, read):
    model.will(call("listPosts"), wrong, correction)
    assert shop().ask("Sales?").content == read


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("names", [("Shop A", "Shop B"), ("2026-01-05", "2026-01-06")])
def test_a_corrected_row_is_no_repeat_of_another(router, model, server, names, start):
    running, rows = router(), [f"- {name}: 45\n" for name in names]
    server.handler = lambda _: json_response([{"title": name, "body": "45"} for name in names])
    model.will(call("listPosts"), rows[0] + rows[1].replace("45", "731"), "".join(rows[start:]))
    assert running.ask("Sales?").content == "".join(rows)


def test_a_number_that_a_failure_may_have_cut_is_not_shown(shop, model):
    model.will(call("listPosts"), stream([chunk({"content": "York took 6,120. Leeds took 2"})]))
    assert shop().ask("Sales?").text.startswith("York took 6,120. Leeds took …\n\n")


def test_a_table_goes_on_from_its_wrong_row(shop, model):
    table = "Sales:\n\n|Shop|Yuan|\n|---|---|\n| Leeds | 854,539 |\n| York | 6,120 |\n\nNo more."
    model.will(call("listPosts"), table.replace("6,120", "6,210"), table)
    assert shop().ask("Sales?").content == table


def test_a_figure_that_the_model_insists_on_is_marked_and_the_rows_are_shown(shop, model):
    model.will(call("listPosts"), WRONG)
    router = shop()
    text = router.ask("Sales?").text
    assert text.startswith(RIGHT.replace("854,539", "[not from the data: 954,539]"))
    assert "| 1 | Leeds | 854539 |" in text
    assert len(model.requests) == 3
    # Sent back by the client, it is still no data.
    model.will("It was 954,539.")
    assert "[not from the data: 954,539]" in router.ask("Sales?", assistant(text), "Again?").text


def test_a_model_with_ever_new_figures_is_asked_twice(shop, model):
    model.will(call("listPosts"), "It is 111.", "It is 222.", "It is 333.")
    assert shop().ask("Sales?").text.startswith("It is [not from the data: 333].")
    assert len(model.requests) == 4


def test_a_correction_cannot_lead_to_a_write(shop, model, server):
    write = call("createPost", userId=1, title="Again", body="Again")
    model.will(call("listPosts"), WRONG, write, RIGHT)
    shop(api={"writes": "allow"}).ask("Sales?")
    assert "createPost" in offered(model.bodies[1])
    assert "createPost" not in offered(model.bodies[2])
    assert [request.method for request in server.requests] == ["GET"]


def test_a_wrong_figure_before_a_call_is_left_out(shop, model):
    preamble = Say("Leeds leads. It has 99% of it. ", [("query_results", {"sql": "FROM t1"})])
    model.will(call("listPosts"), Say(preamble.text.replace("99", "77"), preamble.calls), RIGHT)
    assert shop().ask("Sales?").content == f"Leeds leads. \n\n{RIGHT}"


def test_text_streams_before_the_model_has_finished(shop, model):
    was_read = threading.Event()

    def pieces():
        yield chunk({"content": "Leeds took 854,539 yuan. York"})
        assert was_read.wait(20)
        yield chunk({"content": " took less."}, "stop") + b"data: [DONE]\n\n"

    model.will(call("listPosts"), stream(pieces()))
    body = {"messages": [{"role": "user", "content": "Sales?"}]}
    with shop().http.stream("POST", "/chat", json=body) as response:
        for line in response.iter_lines():
            if "854,539" in line:
                was_read.set()
            if "took less" in line:
                return
    pytest.fail("the answer did not end")


def test_general_knowledge_in_a_chat_with_no_data_is_left_alone(shop, model):
    router = shop()
    model.will("It boils at -252.9 °C.", "It boils at -268.9 °C.")
    first = router.ask("When does hydrogen boil?").text
    second = router.ask("When does hydrogen boil?", assistant(first), "And helium?").text
    assert (first, second) == ("It boils at -252.9 °C.", "It boils at -268.9 °C.")
    assert len(model.requests) == 2


@pytest.mark.parametrize("keep_hours", [24, 0])
def test_a_follow_up_may_calculate_but_must_look_a_new_figure_up(shop, model, keep_hours):
    router = shop(chat={"keep_hours": keep_hours})
    model.will(call("listPosts"), RIGHT, "Leeds took 848,419 more.")
    earlier = ["Sales?", assistant(router.ask("Sales?").text)]
    assert router.ask(*earlier, "The difference?").content == "Leeds took 848,419 more."
    model.will("Bath took 7,300.", call("listPosts"), "Bath took nothing.")
    assert router.ask(*earlier, "And Bath?").content == "Bath took nothing."


def test_a_total_of_rows_that_the_model_was_not_shown_passes(router, model, server):
    started = router()
    rows = [{"id": n, "title": f"Shop {n}" * 9, "body": str(n * 7)} for n in range(1, 2001)]
    server.handler = lambda _: json_response(rows)
    model.will(call("listPosts"), "They took 14,007,000 yuan.")
    assert started.ask("Sales?").text.startswith("They took 14,007,000 yuan.")
    assert len(model.requests) == 2


@pytest.mark.parametrize(("second", "failure"), [(854539, None), (954539, "unsupported_json")])
def test_a_json_answer_is_checked(shop, model, second, failure):
    answers = [json.dumps({"shop": "Leeds", "revenue": n}) for n in (954539, second)]
    model.will(call("listPosts"), "Leeds leads.", *answers)
    answer = shop().ask("Sales?", response_format={"type": "json_object"})
    assert answer.failure == failure
    assert "954539" not in answer.text
    assert failure or json.loads(answer.text)["revenue"] == 854539


DEFINED = DATABASE | {
    "description": "Resupply dispatches (补氢调度、库存).",
    "metrics": {"revenue": {"description": "In yuan (营收)", "table": "orders", "value": "sum(x)"}},
    "dimensions": {"city": {"column": "stations.city", "synonyms": {"Foshan": "佛山"}}},
}


@pytest.mark.parametrize("question", ["上个月的营收是多少？", "Our revenues?", "还有多少库存？"])
def test_a_first_answer_about_the_data_cannot_invent_a_figure(shop, model, question):
    router = shop(databases={"hydrogen": DEFINED})
    model.will("1,200 yuan.", call("listPosts"), "854,539 yuan.")
    assert router.ask(question).content == "854,539 yuan."
    model.will("1,200 yuan.")
    assert "1,200" in MARKED.findall(router.ask(question).text)[0]


@pytest.mark.parametrize(
    "question", ["补氢速率一般是多少？", "How fast is a resupply?", "In Foshan?"]
)
def test_one_word_of_a_term_does_not_make_a_question_about_the_data(shop, model, question):
    model.will("About 3.6 kg a minute.")
    assert shop(databases={"hydrogen": DEFINED}).ask(question).content == "About 3.6 kg a minute."


@pytest.mark.parametrize("sql", ["SELECT 954539 AS total FROM t1", 'SELECT "954539 kg" FROM t1'])
def test_a_number_that_the_model_put_in_its_own_call_is_not_data(shop, model, sql):
    model.will(call("listPosts"), call("query_results", sql=sql), "The total is 954,539.")
    assert "954,539" in MARKED.findall(shop().ask("Sales?").text)[0]


def test_a_true_figure_stays_true_when_a_call_repeats_it(shop, model):
    sql = "SELECT title, body FROM t1 WHERE body = '854539'"
    model.will(call("listPosts"), call("query_results", sql=sql), "Leeds took 854,539 yuan.")
    assert shop().ask("Sales?").content == "Leeds took 854,539 yuan."


@pytest.mark.parametrize(
    "claim", ["根据查询结果，共 1200 千克。", "Sure. According to our live data, it is 1,200 kg."]
)
def test_a_figure_after_a_claim_of_data_is_stopped_and_looked_up(shop, model, claim):
    model.will(claim, call("listPosts"), "Leeds took 854,539.")
    text = shop().ask("How much?").text
    assert text.startswith(claim.partition("1")[0].strip()) and text.endswith("took 854,539.")
    assert "200" not in text
    assert "You have called no tool" in model.bodies[1]["messages"][-1]["content"]


def test_a_figure_before_a_claim_of_data_is_disowned_and_looked_up(shop, model):
    claim = "It is 1,200 kg, which is a lot, according to our live data."
    model.will(claim, call("listPosts"), "Leeds took 854,539.")
    router = shop()
    whole = router.ask("How much?")
    first, note, answer = whole.text.split("\n\n")
    assert (first, answer) == (claim, "Leeds took 854,539.")
    assert "does not come from your data" in note
    router.ask("How much?", assistant(whole.content), "Thanks")
    assert note in str(model.bodies[-1]["messages"])


def test_a_figure_after_a_failed_call_brings_a_request_to_correct_the_call(shop, model):
    model.will(call("getPost", id="x"), "It is 1,200.", call("listPosts"), "It is 854,539.")
    assert shop().ask("Sales of Leeds?").text.startswith("It is 854,539.")
    told = model.bodies[2]["messages"][-1]["content"]
    assert "That call failed" in told and told.endswith("Sales of Leeds?")


@pytest.mark.parametrize("order", [1, -1])
def test_a_wrong_figure_is_not_blamed_on_a_failed_call_beside_one_that_worked(shop, model, order):
    model.will(Say(calls=[("listPosts", {}), ("getPost", {"id": "x"})][::order]), WRONG, RIGHT)
    assert shop().ask("Sales?").text.startswith(RIGHT)
    assert "Write that sentence again" in model.bodies[2]["messages"][-1]["content"]


def test_an_answer_with_no_call_to_a_question_with_a_business_term_is_asked_for_one(shop, model):
    router = shop(databases={"hydrogen": DEFINED})
    model.will("Leeds has the most.", call("listPosts"), "Leeds has 854,539.")
    assert router.ask("Who has the most revenue?").text.endswith("most.\n\nLeeds has 854,539.")


def test_the_operators_description_of_an_operation_has_business_terms_too(shop, model):
    operations = {"listPosts": {"description": "All notices (公告)."}}
    model.will("有 1200 条。", call("listPosts"), "有 2 条。")
    assert "1200" not in shop(api={"operations": operations}).ask("有多少公告？").text


@pytest.mark.parametrize(
    "text", ["Based on the data you gave, 20.", "根据您提供的数据，平均是 20。"]
)
def test_a_figure_from_the_users_own_data_is_not_disowned(shop, model, text):
    model.will(text)
    assert shop().ask("The mean of 10 and 30?").text == text


def test_a_filters_limit_stays_in_the_row_that_has_it():
    evidence = Evidence()
    evidence.add_result('{"rows": [{"kg": 1234.56}, {"kg": 2500.25}]}', "kg >= 1234.56")
    assert [str(each) for each in evidence.lists[0].columns["kg"]] == ["1234.56", "2500.25"]
