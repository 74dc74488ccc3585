"""A tie that LIMIT cuts, in a query over the turn's tables."""

import pytest

from tests.support.http import json_response
from tests.support.model import call
from tests.support.router import POST, tool_results

POSTS = [POST | {"id": n, "userId": user} for n, user in enumerate([1, 1, 1, 2, 2, 3, 3, 4, 4])]
TOP = "SELECT userId, count(*) AS n FROM t1 GROUP BY ALL ORDER BY n DESC LIMIT {}"
NOTE = "Note: there is a tie for the last place. The result leaves out 2 or more tied rows."


@pytest.mark.parametrize(("limits", "text"), [([2], f"Done.\n\n{NOTE}"), ([2, 4], "Done.")])
def test_the_user_is_told_unless_the_model_reads_all_of_the_tie(
    router, model, server, limits, text
):
    running = router()
    server.handler = lambda request: json_response(POSTS)
    queries = [call("query_results", sql=TOP.format(limit)) for limit in limits]
    model.will(call("listPosts"), *queries, "Done.")

    assert running.ask("Who posts most?").text == text
    result = tool_results(model.bodies[2])[1]
    assert (len(result["rows"]), result["notices"][0].count("userId")) == (2, 3)


STOCK = [("a", "x", 5), ("b", "x", 5), ("c", "x", 1), ("d", "y", 2), ("e", "y", 1)]
MOST = "SELECT name FROM t1 WHERE city = o.city ORDER BY kg DESC LIMIT 1"


@pytest.mark.parametrize(
    ("sql", "left_out"),
    [
        ("FROM t1 QUALIFY row_number() OVER (PARTITION BY city ORDER BY kg DESC) = 1", 1),
        ("SELECT name, row_number() OVER (ORDER BY kg) AS n FROM t1 QUALIFY n <= 1", 1),
        ("FROM t1 QUALIFY row_number() OVER (PARTITION BY city ORDER BY kg) = 1", None),
        ("SELECT DISTINCT ON (city) name, kg AS k FROM t1 ORDER BY city, k DESC", 1),
        ("SELECT DISTINCT ON (1) city, name, kg FROM t1 ORDER BY 1, 3 DESC", 1),
        ("SELECT DISTINCT ON (city) name FROM t1 ORDER BY city, kg", None),
        ("SELECT city, arg_max(name, kg) FROM t1 GROUP BY ALL", 1),
        ("SELECT city AS c, max_by(name, kg), sum(kg) FROM t1 GROUP BY c ORDER BY 3", 1),
        ("SELECT arg_min(name, kg) FROM t1", 1),
        ("SELECT city, arg_min(name, kg) FROM t1 GROUP BY 1", None),
        ("SELECT arg_max(city, kg) FROM t1", None),
        ("SELECT city, first(name ORDER BY kg DESC) FROM t1 GROUP BY ALL", 1),
        ("SELECT city, last(name ORDER BY kg DESC) FROM t1 GROUP BY ALL", None),
        ("SELECT first_value(name) OVER w FROM t1 WINDOW w AS (ORDER BY kg)", 1),
        (f"SELECT * FROM (VALUES ('x'), ('y')) o(city), LATERAL ({MOST})", 1),
        (f"SELECT ({MOST}), random() FROM (VALUES ('y')) o(city)", None),
    ],
)
async def test_a_tie_is_found_however_the_first_rows_are_chosen(tables, sql, left_out):
    turn = tables([dict(zip(["name", "city", "kg"], row, strict=True)) for row in STOCK])
    result = await turn.call("query_results", sql=sql)
    assert result.result.get("tied_rows_left_out") == left_out


def test_a_later_query_for_something_else_keeps_the_note(router, model, server):
    running = router()
    server.handler = lambda request: json_response(POSTS)
    queries = [call("query_results", sql=sql) for sql in (TOP.format(2), "SELECT count(*) FROM t1")]
    model.will(call("listPosts"), *queries, "Done.")
    assert running.ask("Who posts most?").text == f"Done.\n\n{NOTE}"
