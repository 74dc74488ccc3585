import re
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from specwire.core.columns import Column
from specwire.core.errors import ToolError
from specwire.core.tables import ResultTable, TableBuilder
from specwire.data.query import run_query
from specwire.models.messages import ToolCall

STATIONS = [{"id": 1, "name": "临港"}, {"id": 2, "name": "佛山"}]
ORDERS = [{"station": {"id": str(n % 2 + 1)}, "kg": n} for n in range(5)]


async def test_tables_are_joined_and_grouped_though_their_ids_differ_in_type(tables):
    sql = """SELECT name, count(*) AS n, sum("kg") FROM t1 JOIN T2 ON t1.id = t2.station_id
             GROUP BY name ORDER BY n DESC;"""
    result = await tables(STATIONS, ORDERS).call("query_results", sql=sql)
    assert list(result.table.rows()) == [("临港", 3, 6), ("佛山", 2, 4)]
    assert [column.type for column in result.table.columns] == ["text", "integer", "integer"]


@pytest.mark.parametrize("amount", [0.1, "0.10", Decimal("0.10")])
async def test_ten_thousand_amounts_of_ten_cents_make_a_thousand(tables, amount):
    sql = "SELECT sum(amount), avg(amount), sum(amount * 3), sum(amount) > 999 FROM t1"
    assert await tables([{"amount": amount}] * 10_000).rows(sql) == [(1000, 0.1, 3000, True)]


async def test_a_difference_of_amounts_has_no_float_noise(tables):
    sql = "SELECT max(price - cost), sum(price - cost), 1.0 / 3 FROM t1"
    rows = await tables([{"price": 1000.1, "cost": 1000.0}] * 1000).rows(sql)
    assert rows == [(0.1, 100, 0.333333333333333)]


async def test_long_numbers_keep_every_digit_and_their_order(tables):
    low, high = Decimal("12345678901234567.88"), Decimal("12345678901234567.89")
    turn = tables([{"n": high, "id": 2**64 + 1}, {"n": 5, "id": 1}, {"n": low, "id": 2**64}])
    assert await turn.rows("SELECT n, id FROM t1 WHERE n > 6 ORDER BY n") == [
        (low, 2**64),
        (high, 2**64 + 1),
    ]
    assert await turn.rows("SELECT sum(n), sum(id) FROM t1") == [(low + high + 5, 2**65 + 2)]


async def test_a_running_total_is_exact(tables):
    sql = "SELECT sum(x) OVER (ORDER BY n ROWS 2 PRECEDING) FROM t1"
    rows = await tables([{"n": n, "x": 0.1} for n in range(4)]).rows(sql)
    assert rows == [(0.1,), (0.2,), (0.3,), (0.3,)]


@pytest.mark.parametrize(
    "sql", ["SELECT * FROM t1", "SELECT t1.* FROM t1", "SELECT *\nFROM t1 NATURAL JOIN t1 AS b"]
)
async def test_a_star_gives_every_column(tables, sql):
    records = [{'a"b': 1, "c`d": [1, 2], "名 称": None}]
    result = await tables(records).call("query_results", sql=sql)
    assert [column.name for column in result.table.columns] == list(records[0])


async def test_a_long_result_is_previewed_with_its_true_size(tables):
    result = await tables([{"n": n} for n in range(900)]).call(
        "query_results", sql="SELECT n FROM t1"
    )
    cut = result.result["truncated"]
    assert (len(result.result["rows"]), cut["total"], result.table.size) == (200, 900, 900)


def column(*values, name="x"):
    return [{name: value} for value in values]


def declared(kind, *values):
    builder = TableBuilder([Column("x", kind)])
    assert all(builder.add([value]) for value in values)
    return builder.finish()


async def query(sql, parameters=None, **tables):
    async def load(name):
        return tables[name]

    return await run_query(sql, load, "UTC", time.time() + 60, parameters=parameters)


@pytest.mark.parametrize(
    ("table", "sql", "right"),
    [
        (
            [{"done": 7, "total": 2}, {"done": 1, "total": 4}],
            "SELECT done / total FROM t1",
            [3.5, 0.25],
        ),
        (
            column("9.50", "100.00", "20.00", name="p"),
            "WITH a AS (SELECT p AS x FROM t1) SELECT count(*) FROM a WHERE coalesce(x,0) > 10",
            [2],
        ),
        (declared("decimal", "$950.00", "$1,200.00"), "SELECT max(x) FROM t1", [1200]),
        (declared("decimal", "$950.00", "$1,200.00"), "SELECT sum(x * 2) FROM t1", [4300]),
        (column(9, 120, "-", name="kg"), "SELECT kg FROM t1 WHERE kg > 50", [120]),
        (
            [{"price": "1,200.00", "qty": 2}, {"price": "950.00", "qty": 1}],
            "SELECT sum(price * qty) FROM t1",
            [3350],
        ),
        (column("2026/3/5", "2026/11/15", name="day"), "SELECT max(day) FROM t1", ["2026-11-15"]),
        (
            column("2026-01-01", "2026-01-31"),
            "SELECT count(*) FROM t1 "
            "WHERE x BETWEEN '2026-01-01 00:00:00' AND '2026-01-31 23:59:59'",
            [2],
        ),
        (column(True, False, name="paid"), "SELECT count(*) FROM t1 WHERE paid = 'true'", [1]),
        (column(1, 0), "SELECT 1 / x FROM t1", [1, None]),
        (column(0.0, 0.1 + 0.2), "SELECT 1 / x FROM t1 WHERE x = 0", [None]),
        (
            column(Decimal("99999999999.99")),
            "SELECT x * x FROM t1",
            [Decimal("9999999999998000000000.0001")],
        ),
        ([{"a": 1.5, "b": 1.2345}], "SELECT coalesce(b, a) FROM t1", [1.2345]),
        (column(1.5), "SELECT CASE WHEN true THEN sum(x) ELSE 0.00 END FROM t1", [1.5]),
        (column("012", "007", "100"), "SELECT x FROM t1 ORDER BY x", ["007", "012", "100"]),
        (column("2026-10", "2026-09"), "SELECT max(x) FROM t1", ["2026-10"]),
        (column("9", "10", "many"), "SELECT max(try_cast(x AS INT)) FROM t1", [10]),
        (column("9", "10", "many"), "SELECT x FROM t1 ORDER BY encode(x)", ["10", "9", "many"]),
        (column("26:00:00", "0:30:00"), "SELECT to_seconds(sum(epoch(x))) FROM t1", ["26:30:00"]),
        (
            column([{"n": "a"}, {"n": "b"}]),
            "SELECT value->>'n' FROM t1, json_each(x) ORDER BY 1",
            ["a", "b"],
        ),
        (column("甲;"), "SELECT x FROM t1 WHERE x = '甲;'; -- 完", ["甲;"]),
        (column(1), "SELECT r FROM t1 AS r", [{"x": 1}]),
    ],
)
async def test_a_query_gives_the_right_value(tables, table, sql, right):
    assert [cell for (cell,) in await tables(table).rows(sql)] == right


async def test_times_are_in_the_users_zone(tables):
    times = ["2026-01-31T15:59:00Z", "2026-02-01T00:10:00+08:00", "2026-01-31T16:30:00Z", None]
    sql = """SELECT count(*), max(x), min(x::DATE), min(strftime(x, '%m %H')), min(to_timestamp(0))
             FROM t1 WHERE x >= '2026-02-01'"""
    assert await tables(column(*times), timezone="Asia/Shanghai").rows(sql) == [
        (2, "2026-02-01T00:30:00+08:00", "2026-02-01", "02 00", "1970-01-01T08:00:00+08:00")
    ]


@pytest.mark.parametrize(
    ("values", "sql"),
    [
        (["9", "120", "about 5"], "SELECT max(x) FROM t1"),
        (["9", "120", "about 5"], "WITH a AS (SELECT x AS y FROM t1) FROM a ORDER BY y"),
        (["9", "120", "about 5"], "SELECT * FROM t1 WHERE coalesce(x, '0') > '50'"),
        (["$9", "€120"], "SELECT arg_max(1, x) FROM t1"),
        (["09", "120"], "SELECT rank() OVER (ORDER BY x) FROM t1"),
        (["1.9", "1.10", "1.1"], "SELECT 1 FROM t1 a JOIN t1 b ON a.x < b.x"),
        (["03/04/2026", "01/05/2026"], "SELECT min(x) FROM t1"),
        (["03/04/2026", "01/05/2026"], "FROM t1 WHERE x BETWEEN '01/04/2026' AND '30/04/2026'"),
        (["9月", "10月"], "SELECT x FROM t1 ORDER BY 1"),
        ([10**40, 9], "SELECT max(x) FROM t1"),
    ],
)
async def test_text_of_numbers_or_dates_is_not_put_in_the_order_of_its_letters(tables, values, sql):
    with pytest.raises(ToolError, match=r"cannot be sorted or compared by size: t1\.x"):
        await tables(column(*values)).rows(sql)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ('SELECT count(*) FROM t1 WHERE "nam" <> 1', "Similar columns: name"),
        ("SELECT sum(name) FROM t1", "not all numbers or dates"),
        ("SELECT * FROM t1 WHERE name > 5", "not all numbers or dates"),
        ("SELECT name::DATE FROM t1", "invalid date"),
        ("SELECT * FROM t9", "t1"),
        ("SELECT at FROM t1", "double quotes"),
        ("SELECT 1e308 * 10", "too large"),
        ("SELECT $city", "$city has no value"),
        # DuckDB would answer each of these, and wrongly.
        ("SELECT sum(a) FROM t1 UNION ALL SELECT sum(b) FROM t1", "DECIMAL(38,3)"),
        ("SELECT median(a) FILTER (a > 0) FROM t1", "median(x::DOUBLE)"),
        ("SELECT * FROM t1 WHERE n > '6.5'", "without quotes"),
        ("SELECT * FROM t1 WHERE day < '2026-01-31 23:59:59'", "no time of day"),
    ],
)
async def test_a_wrong_query_gets_a_reason(tables, sql, words):
    record = {"name": "临港", "a": 1.5, "b": 0.125, "n": 7, "day": "2026-01-31"}
    with pytest.raises(ToolError, match=re.escape(words)):
        await tables([record]).rows(sql)


@pytest.mark.parametrize(
    ("sql", "read"),
    [
        ("SELECT 't2' AS t2 FROM T1 -- t2", ["t1"]),
        ("WITH t2 AS (SELECT 1) SELECT * FROM t1, t2", ["t1"]),
        ("WITH t2 AS (FROM t2) SELECT * FROM t2", ["t2"]),
        ("WITH t2 AS (SELECT 1) SELECT * FROM main.t2", ["t2"]),
        ("WITH RECURSIVE t2(n) AS (SELECT 1 UNION SELECT n FROM t2) FROM t2", []),
        ('SELECT (SELECT count(*) FROM "t2") FROM t1', ["t1", "t2"]),
    ],
)
async def test_a_result_is_incomplete_if_a_table_that_was_really_read_is(sql, read):
    part = ResultTable.of_records(ORDERS, incomplete="page 2 failed")
    found = await query(sql, t1=ResultTable.of_records(STATIONS), t2=part)
    assert sorted(found.read) == read
    assert ("page 2 failed" in (found.result.table.incomplete or "")) == ("t2" in read)
    assert len(found.result.notices) == ("t2" in read)


async def test_parameters_are_bound_with_their_types():
    table = ResultTable.of_records([{"city": "约克'", "day": "2026-03-05", "kg": 1.5}])
    values = {"city": "约克'", "day": date(2026, 3, 1), "rate": Decimal("1.10"), "spare": 1}
    values |= {"cities": ["约克'"], "now": datetime(2026, 1, 1, tzinfo=UTC), "sql": "' OR 1=1 --"}
    sql = """SELECT '甲$city', $day + 1, kg * $rate, $now, $sql FROM t1
             WHERE city = $city AND day >= $day AND city IN $cities LIMIT $spare"""
    found = await query(sql, values, t1=table)
    assert list(found.result.table.rows()) == [
        ("甲$city", "2026-03-02", 1.65, "2026-01-01T00:00:00+00:00", values["sql"])
    ]


async def test_a_column_keeps_its_unit_while_it_keeps_its_name(tables):
    sql = "SELECT share, price / 2 AS price FROM t1"
    result = await tables([{"share": "12.5%", "price": "$3"}]).call("query_results", sql=sql)
    assert result.table.columns == [Column("share", "decimal", "%"), Column("price", "float")]


async def test_a_calls_inputs_are_the_tables_that_it_read_and_not_those_that_it_mentions(tables):
    turn, sql = tables(STATIONS, ORDERS), "SELECT 't2' FROM t1 AS t2"
    await turn.rows(sql)
    inputs = turn.workspace.named_by(ToolCall("1", "query_results", {"sql": sql}))
    assert [each.name for each in inputs] == ["t1"]


REFUELS = [
    {"at": "2026-01-30T00:00:00+08:00", "kg": 1.01, "ms": 1767196800000, "tags": ["late"]},
    {"at": "2026-01-31T09:30:00+08:00", "kg": 1.02, "ms": 1767196800000, "tags": ["a", "b"]},
]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("median(kg)", 1.015),
        ("quantile_cont(kg, 0.9)", 1.019),
        ("max(median(kg)) OVER ()", 1.015),
        ("corr(kg, 1)", None),
        ("max(epoch_ms(ms)::DATE)", "2026-01-01"),
        ('min(epoch_ms("at"))', 1769702400000),
        ("""count_if("at"::DATE <= '2026-01-31')""", 2),
        ("""count_if("at" <= '2026-01-31 23:59:59')""", 2),
        ("""count_if(date_trunc('month', "at") = '2026-01-01')""", 2),
        ("""count_if(list_contains(tags::VARCHAR[], 'a'))""", 1),
    ],
)
async def test_a_usual_expression_gives_the_right_value(tables, cell, expected):
    turn = tables(REFUELS, timezone="Asia/Shanghai")
    assert await turn.rows(f"SELECT {cell} FROM t1") == [(expected,)]


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        (""""at" BETWEEN '2026-01-01' AND '2026-01-31'""", "has times of day"),
        (""""at" <= (SELECT max("at"::DATE) FROM t1)""", "has times of day"),
        (""""at" <= DATE '2026-01-31'""", "has times of day"),
        ("""'2026-01-31' >= t1."at" """, "has times of day"),
        (""""at" = '2026-01-31'""", "has times of day"),
        ("""coalesce("at", now()) <= '2026-01-31'""", "has times of day"),
        ("""ms IN (SELECT ms FROM (SELECT ms, "at" t FROM t1) WHERE t <= '2026-1-31')""", "of day"),
        (""""at" IN ('2026-01-29', '2026-01-31')""", "has times of day"),
        (""""at" <> '2026-01-31'""", "has times of day"),
        ("len(tags) > 1", "tags::VARCHAR[]"),
        ("'a' IN tags", "tags::VARCHAR[]"),
        ("list_contains(tags, 'a')", "::VARCHAR[]"),
        ("ms IN (SELECT 'S1')", "cast the number to VARCHAR"),
    ],
)
async def test_a_condition_that_would_pick_wrong_rows_is_refused(tables, condition, advice):
    with pytest.raises(ToolError, match=re.escape(advice)):
        await tables(REFUELS, timezone="Asia/Shanghai").rows(f"FROM t1 WHERE {condition}")


@pytest.mark.parametrize(
    "rest",
    [
        "t1 JOIN t2 USING (id)",
        "t1 WHERE id IN (SELECT id FROM t2)",
        "(FROM t1 INTERSECT FROM t2)",
        "t1 WHERE id = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    ],
)
async def test_a_uuid_matches_in_any_letter_case(tables, rest):
    given = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"
    turn = tables(column(given, "N/A", name="id"), column(given.lower(), name="id"))
    assert await turn.rows(f"SELECT id FROM {rest}") == [(given,)]


async def test_a_column_does_not_take_the_unit_of_its_namesake(tables):
    turn = tables([{"price": "$5", "kg": "1 kg"}], [{"price": "€7"}])
    result = await turn.call("query_results", sql="SELECT t1.price, kg FROM t1, t2")
    assert [each.unit for each in result.table.columns] == [None, "kg"]


async def test_times_that_are_all_midnight_compare_with_a_date(tables):
    turn = tables(REFUELS[:1], timezone="Asia/Shanghai")
    assert await turn.rows("""SELECT count(*) FROM t1 WHERE "at" <= '2026-01-30'""") == [(1,)]


@pytest.mark.parametrize("name", ["idCard", "bank_card", "imei", "身份证"])
async def test_the_digits_of_a_card_or_a_device_stay_text(tables, name):
    turn = tables([{name: "310101199001011234"}])
    assert await turn.rows(f"SELECT substr({name}, 7, 4) FROM t1") == [("1990",)]


async def test_a_number_does_not_join_two_codes_that_differ_only_in_zeros(tables):
    join = "SELECT count(*) FROM t1 JOIN t2 ON t1.id = t2.code"
    with pytest.raises(ToolError, match="'007' and '7'"):
        await tables([{"id": 7}], [{"code": "007"}, {"code": "7"}]).rows(join)
    assert await tables([{"id": 7}], [{"code": "007"}, {"code": "008"}]).rows(join) == [(1,)]
