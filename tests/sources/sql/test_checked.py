"""Mistakes of a query that would give a plausible answer. None of them costs a model request."""

import pytest

from specwire.sources.sql.values import lookup

SCRIPT = """
CREATE TABLE sales (
    id integer PRIMARY KEY, shop varchar(9), region varchar(9), state varchar(9), n integer,
    sold_on date, birth_date date
);
INSERT INTO sales VALUES
    (1, 'a', 'WA', 'refund', 9, '2025-03-04', '1990-01-02'),
    (2, 'b', 'WA', 'refund', 7, '2025-08-01', '1991-01-02'),
    (3, 'c', 'US', 'paid', 7, '2026-01-01', NULL),
    (4, 'd', 'US', 'paid', 7, '2026-02-01', NULL),
    (5, 'e', 'CA', 'paid', 2, '2026-06-30', NULL),
    (6, 'f', 'CA', 'paid', 1, NULL, NULL)
"""


@pytest.fixture(scope="module")
def url(engine):
    return engine.url_with(SCRIPT)


@pytest.fixture
def sales(connect, url, monkeypatch):
    for name in ["READ_SECONDS", "COLD_READ_SECONDS"]:
        monkeypatch.setattr(lookup, name, 30)
    return lambda **settings: connect(url, tables=["sales"], **settings)


async def test_a_division_keeps_its_fraction_with_no_second_request(sales, model):
    [row] = await sales().rows("SELECT sum(CASE WHEN n < 7 THEN 1 END) / count(*) AS s FROM sales")

    assert (round(float(row["s"]), 3), len(model.requests)) == (0.333, 1)


NUMBERED = "SELECT shop, rn FROM (SELECT shop, row_number() OVER ({}) AS rn FROM sales) s WHERE {}"
CORRELATED = "SELECT id, (SELECT {} FROM sales WHERE region = o.region ORDER BY {} LIMIT 1) AS x"
CORRELATED += " FROM sales o"
FIRST = "SELECT DISTINCT region, {} OVER (PARTITION BY region ORDER BY {}) AS x FROM sales"
WHOLE_GROUP = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"


@pytest.mark.parametrize(
    ("sql", "left_out"),
    [
        ("SELECT shop, n FROM sales ORDER BY n DESC LIMIT 2", 2),
        ("SELECT shop FROM sales ORDER BY -n LIMIT 3;", 1),
        ("SELECT * FROM sales s ORDER BY s.n DESC LIMIT 1 OFFSET 1", 2),
        ("SELECT shop, sum(n) AS total FROM sales GROUP BY 1 ORDER BY 2 DESC LIMIT 2", 2),
        ("SELECT shop, sum(n) AS n FROM sales GROUP BY shop ORDER BY n DESC LIMIT 2", 2),
        ("SELECT region FROM sales GROUP BY region ORDER BY count(*) DESC LIMIT 1", 2),
        ("SELECT DISTINCT region, n FROM sales ORDER BY n DESC LIMIT 2", 1),
        ("SELECT shop, n FROM sales UNION ALL SELECT 'z', 7 ORDER BY n DESC LIMIT 2", 3),
        (
            "WITH s AS (SELECT * FROM sales), best AS (SELECT shop FROM s ORDER BY n DESC LIMIT 2)"
            " SELECT count(*) AS shops FROM best",
            2,
        ),
        ("SELECT n FROM sales WHERE id = (SELECT id FROM sales ORDER BY state LIMIT 1)", 3),
        ("SELECT shop, n FROM sales ORDER BY n DESC LIMIT 1", None),
        ("SELECT shop, n FROM sales ORDER BY n DESC LIMIT 4", None),
        ("SELECT shop, n FROM sales ORDER BY n DESC LIMIT 60", None),
        ("SELECT shop, n FROM sales ORDER BY n DESC, shop LIMIT 2", None),
        ("SELECT n FROM sales ORDER BY n DESC LIMIT 2", None),
        (CORRELATED.format("shop", "n DESC"), 2),
        (CORRELATED.format("shop", "n DESC, id"), None),
        (CORRELATED.format("state", "n DESC"), None),
        (
            "SELECT shop FROM sales o WHERE id ="
            " (SELECT id FROM sales WHERE region = o.region ORDER BY n DESC LIMIT 1)",
            1,
        ),
        (FIRST.format("first_value(shop)", "n DESC"), 1),
        (FIRST.format("first_value(shop)", "n DESC, id"), None),
        (FIRST.format("first_value(state)", "n DESC"), None),
        (FIRST.format("first_value(shop)", "n DESC ROWS CURRENT ROW"), None),
        (FIRST.format("last_value(shop)", f"n {WHOLE_GROUP}"), 1),
        (NUMBERED.format("PARTITION BY region ORDER BY n DESC", "rn = 1"), 1),
        (NUMBERED.format("ORDER BY n DESC", "s.rn <= 2"), 2),
        (NUMBERED.format("ORDER BY n DESC", "4 > rn"), 1),
        (NUMBERED.format("ORDER BY n DESC", "rn BETWEEN 1 AND 2"), 2),
        (NUMBERED.format("ORDER BY n DESC", "rn IN (1, 2)"), 2),
        (NUMBERED.format("ORDER BY n DESC", "rn <= 4"), None),
        (NUMBERED.format("ORDER BY n DESC", "true"), None),
        (NUMBERED.format("ORDER BY n DESC, shop", "rn <= 2"), None),
        (
            "WITH s AS (SELECT * FROM sales), r AS (SELECT region, row_number() OVER w AS place"
            " FROM s GROUP BY region WINDOW w AS (ORDER BY count(*))) SELECT * FROM r"
            " WHERE place = 1",
            2,
        ),
        (
            "SELECT state FROM (SELECT state, row_number() OVER (PARTITION BY state ORDER BY state)"
            " AS rn FROM sales) s WHERE rn = 1",
            None,
        ),
    ],
)
async def test_a_tie_that_a_limit_cuts_is_told(sales, model, sql, left_out):
    outcome = await sales().ask(sql)

    assert (outcome.result.get("tied_rows_left_out"), len(model.requests)) == (left_out, 1)
    assert ("cuts a tie" in str(outcome.notices)) == bool(left_out)


async def test_an_unknown_value_is_not_taken_for_the_highest_or_the_lowest(sales, engine):
    order, right = ("DESC", "e") if engine.name == "postgresql" else ("ASC", "a")
    top = f"SELECT shop FROM sales {{}} ORDER BY sold_on {order} LIMIT 1"

    for sql in [top.format(""), NUMBERED.format(f"ORDER BY sold_on {order}", "rn = 1")]:
        assert "NULL sorts first" in (await sales().call(sql=sql)).error
    assert await sales().rows(top.format("WHERE sold_on IS NOT NULL")) == [{"shop": right}]
    assert await sales().rows(top.format("WHERE id = 6")) == [{"shop": "f"}]
    wanted = "SELECT shop FROM sales ORDER BY sold_on IS NULL DESC LIMIT 1"
    assert await sales().rows(wanted) == [{"shop": "f"}]


async def test_the_tied_rows_are_named_and_a_limit_may_be_a_parameter(sales):
    sql = "SELECT shop FROM sales WHERE n > $least ORDER BY n DESC LIMIT $top"

    outcome = await sales().call(sql=sql, parameters={"least": 1, "top": 2})

    assert len(outcome.result["rows"]) == 2
    assert [shop for shop in "abcde" if f'"{shop}"' in outcome.notices[0]] == ["b", "c", "d"]


@pytest.mark.parametrize(
    ("settings", "is_shown"),
    [
        ({"values": True}, True),
        ({"values": ["sales.sold_on"]}, True),
        ({"values": ["sales.region"]}, False),
        ({}, False),
    ],
)
async def test_both_models_are_shown_the_range_of_dates(sales, settings, is_shown):
    asker = sales(**settings)

    sql = "SELECT count(sold_on), count(birth_date) AS b FROM sales"
    outcome = await asker.ask(sql, question="How many in 2025?")

    for text in (asker.prompt, str(outcome.notices)):
        assert ("sales.sold_on: 2025-03-04 to 2026-06-30" in text) == is_shown
        assert "1990" not in text


async def test_a_question_with_no_period_is_shown_no_dates_to_filter_on(sales):
    asker = sales(values=True)

    outcome = await asker.ask("SELECT max(sold_on) FROM sales", question="The newest sale?")

    assert "2025-03-04" not in asker.prompt and "2025-03-04" in str(outcome.notices)


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("What was the top category for each user? Tell us.", []),
        ("Is anything unpaid, or refundable?", []),
        ("Refunds in WA, and what is paid in the US", ["US", "WA", "paid", "refund"]),
        ("CA的销量", ["CA"]),
    ],
)
async def test_a_value_is_named_only_by_a_whole_word(sales, question, named):
    outcome = await sales(values=["sales.region", "sales.state"]).call(schema_for=question)

    _, _, matched = outcome.result["for_question"].partition("that the question may name")
    assert [
        each for each in ["CA", "US", "WA", "paid", "refund"] if f"'{each}'" in matched
    ] == named


@pytest.fixture(scope="module")
def visits_url(engine):
    return engine.url_with("""
        CREATE TABLE visits (seen_at timestamp NULL, due_at timestamp NULL);
        CREATE TABLE days (seen_at date);
        INSERT INTO visits VALUES ('2026-01-01', '2026-01-01'), ('2026-01-31 09:30', '2026-01-31');
        INSERT INTO days VALUES ('2026-01-31')""")


async def test_a_query_that_loses_its_last_day_is_sent_back(connect, visits_url):
    visits = connect(visits_url, tables=["visits", "days"])
    for condition in [
        "seen_at <= '2026-01-31'",
        "v.seen_at BETWEEN '2026-01-01' AND DATE '2026-01-31'",
        "'2026-01-31' >= v.seen_at",
        "SEEN_AT = '2026-01-31'",
        "seen_at <= DATE '2026-02-01' - INTERVAL '1' DAY",
        "seen_at BETWEEN $first AND $last",
    ]:
        outcome = await visits.call(
            sql=f"SELECT count(*) FROM visits v WHERE {condition}",
            parameters={"first": "2026-01-01", "last": "2026-01-31"},
        )
        assert "seen_at has times of day" in (outcome.error or "").lower(), condition


async def test_a_wrapped_or_renamed_time_loses_its_last_day_too(connect, visits_url):
    visits = connect(visits_url, tables=["visits", "days"])
    for rest in [
        "FROM visits WHERE coalesce(seen_at, due_at) <= '2026-01-31'",
        "FROM visits WHERE (seen_at) + INTERVAL '1' HOUR BETWEEN '2026-01-01' AND '2026-01-31'",
        "FROM (SELECT seen_at AS t FROM visits) v WHERE t <= '2026-01-31'",
        "FROM (WITH v (t) AS (SELECT seen_at FROM visits) SELECT t FROM v"
        " WHERE t = '2026-01-31') x",
        "FROM visits v JOIN (SELECT seen_at AS x FROM days) d ON true"
        " WHERE v.seen_at <= CAST(x AS DATE)",
        "FROM visits HAVING max(seen_at) <= '2026-01-31'",
        "FROM days d LEFT JOIN visits v ON v.seen_at <= '2026-01-31' AND d.seen_at IS NOT NULL",
        ", sum(CASE WHEN greatest(seen_at, due_at) <= '2026-01-31' THEN 1 END) AS s FROM visits",
        "FROM visits v WHERE EXISTS (SELECT 1 FROM days WHERE v.seen_at <= '2026-01-31')",
    ]:
        outcome = await visits.call(sql=f"SELECT count(*) AS n {rest}")
        assert "has times of day" in (outcome.error or ""), rest


async def test_a_query_that_loses_no_row_to_midnight_runs(connect, visits_url):
    visits = connect(visits_url, tables=["visits", "days"])
    for rest, count in [
        ("visits WHERE due_at <= '2026-01-31'", 2),
        ("visits WHERE seen_at < '2026-01-31'", 1),
        ("visits WHERE seen_at <= '2026-01-31 00:00'", 1),
        ("visits WHERE seen_at <= now() + INTERVAL '9' YEAR", 2),
        ("visits WHERE CAST(seen_at AS DATE) <= '2026-01-31'", 2),
        ("visits, days d WHERE d.seen_at <= '2026-01-31'", 2),
        ("(SELECT date(seen_at) AS seen_at FROM visits) v WHERE seen_at = '2026-01-31'", 1),
    ]:
        outcome = await visits.call(sql=f"SELECT count(*) AS n FROM {rest}")
        assert (outcome.error, outcome.result["rows"]) == (None, [{"n": count}]), rest
