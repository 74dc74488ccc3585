import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.apis import INTEGER, STRING, array, document, obj, op, param
from tests.support.http import json_response
from tests.support.model import Say, call
from tests.support.router import DATABASE, POST, USER, tool_results

PAGE_ONE = call("listPosts", per_page=10)
ALL_PAGES = call("listPosts", all_pages=True)
SUM = call("query_results", sql="SELECT sum(id) FROM t1")
RECORD = call("getUser", id=7)
MISSING = call("getUser", id=8)
ONE_PAGE = "Rows are missing, because it is only one page"


def together(*says):
    return Say(calls=[each for say in says for each in say.calls])


def page(number):
    return call("listPosts", per_page=10, page=number)


def api(posts=30, broken_page=None):
    def handle(request):
        url = urlsplit(request.target)
        if url.path != "/posts":
            return json_response(USER) if url.path.endswith("/7") else json_response({}, 404)
        query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
        number, size = query.get("page", 1), min(query.get("per_page", 10), 10)
        if number == broken_page:
            return json_response({}, 403)
        rows = [POST | {"id": n} for n in range(1 if "userId" in query else posts)]
        shown = rows[(number - 1) * size : number * size]
        return json_response(shown, headers={"X-Total-Count": str(len(rows))})

    return handle


@pytest.fixture
def note(router, server, model, tmp_path):
    query = [param(name, schema=INTEGER) for name in ("page", "per_page", "userId")]
    operations = {
        "GET /posts": op("listPosts", *query, returns=array(obj(id=INTEGER, body=STRING))),
        "GET /users/{id}": op("getUser", param("id", "path", INTEGER)),
    }
    (file := tmp_path / "api.json").write_text(json.dumps(document(operations)))

    def after(*steps, handler=None, question="How many?", **sections):
        running = router(api={"openapi": file}, **sections)
        server.handler = handler or api()
        model.will(*steps, "Answer.")
        paragraphs = running.ask(question).text.split("\n\n")
        assert paragraphs[0] == "Answer."
        return "".join(each for each in paragraphs[1:] if "/results/" not in each)

    return after


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([PAGE_ONE, SUM, RECORD], ONE_PAGE),
        ([PAGE_ONE, call("listPosts", userId=7, all_pages=True)], ONE_PAGE),
        ([PAGE_ONE, SUM, ALL_PAGES], "computed from only a part"),
        ([PAGE_ONE, page(2)], ONE_PAGE),
        ([page(2), page(3)], ONE_PAGE),
        ([together(ALL_PAGES, MISSING), SUM], "A lookup failed (HTTP 404)."),
        ([MISSING, RECORD], "A lookup failed (HTTP 404)."),
        ([together(RECORD, call("getUser", id="x"))], "A lookup failed."),
        (
            [ALL_PAGES, call("query_results", sql="SELECT nope FROM t1")],
            "calculation on the rows failed",
        ),
        ([ALL_PAGES, call("export_result", table="t9")], "could not be made"),
        (
            [ALL_PAGES, call("show_chart", table="t1"), call("export_result", table="t1")],
            "not be made",
        ),
    ],
)
def test_a_gap_is_named_until_it_is_filled(note, steps, cause):
    assert cause in note(*steps)


@pytest.mark.parametrize(
    "steps",
    [
        [ALL_PAGES, SUM, RECORD],
        [PAGE_ONE, ALL_PAGES],
        [PAGE_ONE, SUM, ALL_PAGES, call("query_results", sql="SELECT sum(id) FROM t3")],
        [PAGE_ONE, page(2), page(3)],
        [
            together(page(1), page(2), page(3)),
            call("query_results", sql="FROM t1 UNION FROM t2 UNION FROM t3"),
        ],
        [call("getUser", id="x"), call("getUser"), RECORD],
        [call("findUser"), RECORD],
        [MISSING, ALL_PAGES, RECORD],
        [ALL_PAGES, call("query_results", sql="SELECT nope FROM t1"), SUM],
        [ALL_PAGES, call("export_result", table="t9"), call("export_result", table="t1")],
    ],
)
def test_a_whole_answer_gets_no_note(note, steps):
    assert note(*steps) == ""


def test_a_page_that_failed_is_not_forgotten_after_another_read(note):
    text = note(ALL_PAGES, SUM, RECORD, handler=api(100, broken_page=7), chat={"show_tools": True})
    assert (text.count("listPosts"), "403" in text) == (1, True)


def test_page_one_stays_a_gap_when_it_feeds_a_database(note, hydrogen_url):
    sections = {"databases": {"main": DATABASE}, "secrets": {"DATABASE_URL": hydrogen_url}}
    ask = call("query_data", question="?")
    assert ONE_PAGE in note(PAGE_ONE, ask, "SELECT 1", **sections)
    orders, count = "SELECT * FROM orders", "SELECT count(*) FROM "
    assert "only the start" in note(ask, orders, ask, count + "stations", **sections)
    assert note(ask, orders, ask, count + "orders", **sections) == ""


def test_calls_over_theper_page_are_counted_in_the_users_language(note):
    assert "limit on calls, so 20 did not run" in note(together(*[RECORD] * 40))
    assert "20 次调用未执行" in note(together(*[RECORD] * 40), question="有多少？")


def test_one_page_is_explained_in_the_users_language(note):
    assert note(PAGE_ONE, question="有多少？").endswith(
        "缺少部分行：只读取了一页，整个列表共 30 条。"
    )
    assert note(PAGE_ONE).endswith(f"{ONE_PAGE} of a list of 30.")
    assert "403" in note(ALL_PAGES, handler=api(100, broken_page=7), question="有多少？")


def test_a_long_list_is_previewed_and_a_query_reads_the_rest(note, model):
    posts = [POST | {"id": number, "body": "x" * 100} for number in range(100)]

    def whole(request):
        return json_response(posts, headers={"X-Total-Count": "100"})

    rest = call("query_results", sql="SELECT id FROM t1")
    assert note(call("listPosts"), rest, handler=whole) == ""
    listed, queried = tool_results(model.bodies[-1])
    assert (len(listed["items"]) < 15, listed["table"]["rows"]) == (True, 100)
    assert len(queried["rows"]) == 100
    assert "only the start" in note(call("listPosts"), handler=whole)
    without = {"chat": {"result_tools": []}}
    assert note(call("listPosts"), handler=whole, **without) == ""
