import json
import threading

import pytest

from specwire.evals.answers import holds
from specwire.evals.rows import same_answer
from tests.support.http import json_response
from tests.support.model import call
from tests.support.needs import ROOT, specwire
from tests.support.router import DATABASE as SETTINGS
from tests.support.router import NEW_POST, blog, tool_results

DATABASE = "query_hydrogen_business_data"
CASES = f"""
case = [
  {{ question = "Hello", tools = [] }},
  {{ question = "Thanks", tools = [] }},
  {{ question = "And its author?", history = ["Post 1?", "By user 7."], tools = ["getUser"] }},
  {{ question = "Post it", tools = ["createPost"] }},
  {{ question = "How many?", tools = ["{DATABASE}"], sql = "SELECT count(*) FROM stations" }},
  {{ question = "Cities?", tools = ["{DATABASE}"], sql = "SELECT DISTINCT city FROM stations" }},
]
"""


@pytest.fixture
def evaluate(model, server, hydrogen_url, tmp_path):
    server.handler = blog
    settings = (ROOT / "specwire.toml").read_text(encoding="utf-8")
    for folder in ["openapi", "tools"]:
        (tmp_path / folder).symlink_to(ROOT / folder)

    def run(cases, *flags, writes="allow"):
        (tmp_path / "specwire.toml").write_text(
            settings.replace('"confirm"', f'"{writes}"'), "utf-8"
        )
        (tmp_path / "cases.toml").write_text(cases, encoding="utf-8")
        local = (
            flags
            if "--url" in flags
            else ["--model-url", model.url, "--base-url", server.url, *flags]
        )
        return specwire(
            "eval", "cases.toml", *local, cwd=tmp_path, env={"DATABASE_URL": hydrogen_url}
        )

    return run


def answering(routes, queries, answer="Done."):
    def reply(body):
        said = [each["content"] for each in body["messages"] if each["role"] == "user"]
        asked = [text for text in said if "are not in the data" not in text][-1]
        if "tools" not in body:
            return next(sql for question, sql in queries.items() if asked.endswith(question))
        return answer if tool_results(body) else routes[asked]

    return reply


def test_answers_with_a_figure_that_the_data_did_not_give_are_counted(evaluate, model):
    case = '[[case]]\nquestion = "{}"\ntools = ["getPost"]\n'
    model.will(call("getPost", id=1), "User 7 wrote it.", call("getPost", id=1), "It has 95 words.")
    done = evaluate(case.format("Who?") + case.format("How long?"), "--json")
    report = json.loads(done.stdout)
    assert report["figures"] == {"marked": 1, "unmarked": 0}
    assert "95" in report["cases"][1]["figures"]["marked"][0]


def test_a_lists_total_is_a_figure_of_the_data(evaluate, model, server):
    server.handler = lambda _: json_response([{"id": 1}], headers={"X-Total-Count": "730"})
    model.will(call("listPosts"), "There are 730 posts.")
    done = evaluate('[[case]]\nquestion = "How many?"\ntools = ["listPosts"]\n', "--json")
    assert json.loads(done.stdout)["figures"] == {"marked": 0, "unmarked": 0}


def test_a_model_that_is_right_on_some_and_wrong_on_others(evaluate, model, server):
    queries = {
        "How many?": "SELECT 'all' AS kind, count(id) AS n FROM stations",
        "Cities?": "SELECT city FROM stations",
    }
    routes = {
        "Hello": "Hi.",
        "Thanks": call("getPost", id=1),
        "And its author?": call("getUser", id=7),
        "Post it": call("createPost", **NEW_POST),
    } | {question: call(DATABASE, question=question) for question in queries}
    model.will(answering(routes, queries))
    done = evaluate(CASES, "--min-score", "0.6")
    assert done.returncode == 0
    assert "miss Thanks\n     expected no tool, called getPost\nmiss Cities?" in done.stdout
    tokens = 15 * len(model.requests)
    assert "score   4/6 (0.67)\nrouting 5/6\nsql     1/2\n" in done.stdout
    assert f"tokens  {tokens}\n" in done.stdout
    assert "[6/6] miss Cities?" in done.stderr
    assert {request.method for request in server.requests} == {"GET"}
    assert evaluate(CASES, "--min-score", "0.7").returncode == 1


CHECKED = f"""
case = [
  {{ question = "Post 1?", tools = ["getPost"], arguments.getPost.id = 1, answer = ["SHIFTS"] }},
  {{ question = "User 1?", tools = ["getUser"], arguments.getUser.id = 1, tags = ["Users"] }},
  {{ question = "Post 1 again?", tools = ["getPost"], answer = [["seven", 7], "desk"] }},
  {{ question = "How many?", tools = ["{DATABASE}"], sql = "SELECT 11", answer_holds_rows = true }},
]
"""
ROUTES = {
    "Post 1?": call("getPost", id="1"),
    "User 1?": call("getUser", id=7),
    "Post 1 again?": call("getPost", id=1),
    "How many?": call(DATABASE, question="How many?"),
}


def checks(done):
    return [case["checks"] for case in json.loads(done.stdout)["cases"]]


def test_arguments_and_answers_are_scored_here_or_on_a_router(
    evaluate, model, router, hydrogen_url, tmp_path
):
    model.will(answering(ROUTES, {"How many?": "SELECT 11"}, "Night shifts, by user 7.\u2028"))
    running = router(
        chat={"show_tools": True},
        databases={"db": SETTINGS | {"tool": DATABASE}},
        secrets={"DATABASE_URL": hydrogen_url},
    )

    here = evaluate(CHECKED, "--json")
    there = evaluate(CHECKED, "--json", "--url", running.url + "/v1/", writes="confirm")

    assert (
        checks(here)
        == checks(there)
        == [
            {"routing": True, "arguments": True, "answer": True},
            {"routing": True, "arguments": False},
            {"routing": True, "answer": False},
            {"routing": True, "sql": True, "answer": False},
        ]
    )
    report = json.loads(there.stdout)
    assert (report["score"], report["tokens"]) == ({"right": 1, "of": 4}, 15 * 10)
    assert report["cases"][1]["miss"] == 'expected getUser with {"id": 1}, got {"id": 7}'

    (tmp_path / "before.json").write_text(there.stdout, encoding="utf-16")  # as PowerShell does
    model.will(answering(ROUTES | {"User 1?": call("getUser", id=1)}, {}, "Nothing."))
    done = evaluate(CHECKED, "--only", "users", "--only", "post 1?", "--compare", "before.json")

    assert "arguments 2/2\nsql     0/0\nanswer  0/1\n" in done.stdout
    assert done.stdout.endswith(
        "before  1/2, and now 1/2, on the cases that both runs have\n"
        "fixed   User 1?\nbroken  Post 1?\n"
    )


def test_cases_run_at_once_and_are_reported_in_order(evaluate, model):
    together = threading.Barrier(3, timeout=30)
    model.will(lambda body: str(together.wait()))
    cases = "".join(f'[[case]]\nquestion = "Q{n}"\ntools = []\n' for n in range(6))

    report = json.loads(evaluate(cases, "--jobs", "3", "--json").stdout)

    assert [(c["question"], c["ok"]) for c in report["cases"]] == [
        (f"Q{n}", True) for n in range(6)
    ]


def test_a_router_that_cannot_be_scored_says_why(evaluate, router, model, server):
    cases = '[[case]]\nquestion = "Post 1?"\ntools = ["getPost"]'
    model.will(answering(ROUTES, {}))
    silent = router().url

    assert "would really run createPost" in evaluate(cases, "--url", silent).stderr
    assert "show_tools = true" in evaluate(cases, "--url", silent, writes="off").stderr
    server.handler = lambda request: json_response({}, 401)
    assert "set SPECWIRE_KEY" in evaluate(cases, "--url", server.url, writes="off").stderr


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ('tools = ["getPots"]', '"getPots", which is not a tool'),
        ("tool = []", 'Did you mean "tools"?'),
        ('tools = []\nsql = "SELECT 1"', "exactly one database tool"),
        ('tools = []\nhistory = ["Hi"]', "an answer after each question"),
        ("tools = []\narguments.getPost.id = 1", "not among its tools"),
        (f'tools = ["{DATABASE}"]\nsql = "SELECT nothing FROM stations"', "nothing"),
        (f'tools = ["{DATABASE}"]\nsql = "SELECT id FROM orders"', "more rows"),
    ],
)
def test_a_broken_case_stops_the_run_before_any_model_call(evaluate, model, case, cause):
    done = evaluate(f'[[case]]\nquestion = "Q"\n{case}')
    assert (done.returncode, model.requests) == (2, [])
    assert cause in done.stderr


def test_a_refused_key_stops_the_run(evaluate, model):
    model.will(json_response({}, 401))
    assert (evaluate(CASES).returncode, len(model.requests)) == (1, 1)


def test_rounding_is_postgresqls():
    assert same_answer(rows((10.125, -0.001)), rows((10.13, 0)), ordered=True)


def rows(*values):
    return [dict(enumerate(row)) for row in values]


@pytest.mark.parametrize(
    ("got", "ordered", "same"),
    [
        (rows((2.5, "b", 0), (100.0, "a", 0)), False, True),
        (rows(("a", "100.00000000000000001"), ("b", 2.501)), True, True),
        (rows(("b", 2.5), ("a", 100)), True, False),
        (rows(("a", 2.5), ("b", 100)), False, False),
        (rows(("a", 100), ("b", 2.51)), False, False),
        (rows(("a", 1.0), ("b", 2.5)), False, False),
        (rows(("a",), ("b",)), False, False),
        (rows(("a", 100), ("b", 2.5), ("b", 2.5)), False, False),
    ],
)
def test_rows_are_compared_by_their_values(got, ordered, same):
    assert same_answer(rows(("a", 100), ("b", 2.5)), got, ordered=ordered) == same


@pytest.mark.parametrize(
    ("answer", "wanted", "is_held"),
    [
        ("共1,685.00千克", 1685, True),
        ("It is 6.96 yuan.", 6.9612, True),
        ("约 12.35 万元", 123456.78, True),
        ("有３个", 3, True),
        ("有两个站", 2, True),
        ("There are Three.", 3, True),
        ("共 300 篇", 30, False),
        ("3.5 kg", 3, False),
        ("1,300 kg", 300, False),
        ("On 2026-03-12 at 12:03, H3 said", 3, False),
        ("1. Foshan\n2. Wuhan", 2, False),
        ("有十三个", 3, False),
        ("It is 7 yuan", 6.96, False),
    ],
)
def test_a_number_counts_however_it_is_written(answer, wanted, is_held):
    assert holds(answer, wanted) == is_held


def test_a_case_that_follows_gets_the_models_own_answer_and_its_tables(evaluate, model):
    cases = """case = [
      { question = "Posts?", tools = ["listPosts"] },
      { question = "Export them", follows = true, tools = ["export_result"] },
      { question = "Thanks", follows = true, tools = ["getPost"] },
      { question = "Hello", tools = [] },
    ]"""
    model.will(call("listPosts"), "Night shifts.", call("export_result", table="t1"), "Done.")
    report = json.loads(evaluate(cases, "--json", "--only", "export").stdout)
    assert [case["ok"] for case in report["cases"]] == [True, True, False]
    assert report["cases"][1]["history"] == ["Posts?", "Night shifts."]
    assert report["cases"][1]["calls"][0]["ok"]
    assert report["conversations"] == {"right": 0, "of": 1}
