"""What a model is told of the metrics."""

import json
from datetime import date

import pytest

from specwire.settings import DatabaseSettings
from specwire.sources.sql.metrics.definition import definitions_for_sql, metrics_tool
from specwire.sources.sql.metrics.request import read_request

SALES = {"description": "", "table": "sales", "where": "paid"}
METRICS = {
    "net": SALES | {"value": "sum(gross) - sum(tax)"},
    "sales": SALES | {"value": "count(*)"},
    "mean": {"description": "", "formula": "net / sales"},
    "shops": {"description": "", "table": "shops", "value": "count(*)"},
    "per_shop": {"description": "", "formula": "net / shops"},
}
CITY = {"city": {"column": "shops.city", "synonyms": {"Foshan": "佛山"}}}


def database(**settings):
    return DatabaseSettings(tool="ask", description="", secret="DB", tables=["*"], **settings)


def test_the_sql_step_is_shown_formulas_in_columns_and_the_synonyms():
    lines = definitions_for_sql(database(metrics=METRICS, dimensions=CITY)).splitlines()
    assert "- mean:  = (sum(gross) - sum(tax)) / count(*) FROM sales WHERE paid" in lines
    assert "- per_shop:  = net / shops, each in a subquery of its own" in lines
    assert "- city = shops.city: Foshan is '佛山'" in lines


@pytest.mark.parametrize(("time", "dimensions", "count"), [("at", CITY, 5), ("", {}, 1)])
def test_each_example_is_a_call_that_the_tool_takes(time, dimensions, count):
    settings = database(metrics={"net": METRICS["net"] | {"time": time}}, dimensions=dimensions)
    examples = metrics_tool("m", "", settings).description.partition("Examples:\n")[2].splitlines()
    calls = [json.loads(line.partition(": ")[2])["arguments"] for line in examples]
    requests = [read_request(each, settings, date(2024, 3, 12)) for each in calls]
    assert [bool(each.dates) for each in requests] == [bool(time)] * count
