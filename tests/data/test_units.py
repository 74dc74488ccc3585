"""Amounts in different units that a query brings into one column."""

import pytest

TABLES = [
    [{"id": 1, "usd": "$5", "kg": "1 kg"}],
    [{"id": 2, "eur": "€7", "kg": "2 kg"}],
    [{"usd": "€9", "id": 3}],
]
BOTH = "SELECT usd FROM t1 UNION ALL SELECT eur FROM t2"


@pytest.mark.parametrize(
    ("sql", "is_told", "units"),
    [
        (BOTH, True, [None]),
        ("FROM t1 UNION FROM T2", True, [None, None, "kg"]),
        ("FROM t1 UNION ALL BY NAME FROM t3", True, [None, None, "kg"]),
        (f"SELECT sum(usd) FROM ({BOTH})", True, [None]),
        ("WITH a AS (SELECT sum(eur) AS x FROM t2) SELECT usd FROM t1 UNION FROM a", True, [None]),
        ("SELECT round(usd + eur) FROM t1, t2", True, [None]),
        ("SELECT (SELECT sum(usd) FROM t1) - (SELECT sum(eur) FROM t2)", True, [None]),
        ("FROM t1 UNION ALL BY NAME FROM t2", False, [None, "$", "kg", "€"]),
        ("SELECT usd FROM t1 UNION ALL SELECT eur * 1.1 FROM t2", False, ["$"]),
        ("SELECT kg FROM t1 UNION ALL SELECT kg FROM t2", False, ["kg"]),
        ("SELECT usd / kg FROM t1", False, [None]),
    ],
)
async def test_a_column_of_mixed_units_has_a_notice_and_no_unit(tables, sql, is_told, units):
    result = await tables(*TABLES).call("query_results", sql=sql)

    assert any("$ and €" in each for each in result.notices) == is_told
    assert [each.unit for each in result.table.columns] == units


async def test_a_query_that_cannot_be_followed_is_not_quoted_in_the_log(tables, caplog):
    sql = "WITH a AS (UNPIVOT t1 ON usd) FROM a"
    assert (await tables(*TABLES).call("query_results", sql=sql)).error is None
    assert "PIVOT" not in caplog.text
