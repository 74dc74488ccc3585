"""The example's metrics, through the runner that every front end uses."""

from contextlib import aclosing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from specwire.core.calls import RequestContext, ToolRequest, ToolResult
from specwire.core.secrets import EnvironmentSecrets
from specwire.demo.postgres import load_example
from specwire.evals.cases import load_cases
from specwire.evals.scoring import score
from specwire.evals.transcript import Call, Transcript
from specwire.settings import load_settings
from specwire.sources.sql.source import DatabaseSource
from tests.support.needs import ROOT

SQL, METRICS = "query_hydrogen_business_data", "hydrogen_metrics"
SETTINGS = load_settings(ROOT / "specwire.toml")


def source(**changes):
    database = SETTINGS.databases["hydrogen"].model_copy(update={"sql_by": "chat"} | changes)
    return DatabaseSource(
        "hydrogen", SETTINGS.model_copy(update={"databases": {"hydrogen": database}})
    )


def opened(url, **changes):
    return aclosing(source(**changes).open(None, EnvironmentSecrets({"DATABASE_URL": url})))


def calls():
    """A right call for each of the shipped cases, in their order."""
    month = (datetime.now(ZoneInfo("Asia/Shanghai")).replace(day=1) - timedelta(1)).strftime(
        "%Y-%m"
    )
    before = {"compare": "previous_period"}
    return [
        ("revenue", "last_month", {}),
        ("hydrogen_sold", "last_week", {}),
        ("completed_orders", "yesterday", {}),
        ("distance", "this_month", {}),
        ("hydrogen_sold", None, {"from": f"{month}-01", "to": f"{month}-15"}),
        ("revenue, completed_orders", "this_quarter", {}),
        ("revenue", "last_month", {"city": "佛山"}),
        ("revenue", "last_week", {"city": "北京"}),
        ("hydrogen_sold", "this_month", {"vehicle_kind": "重卡"}),
        ("hydrogen_delivered", "last_month", {"city": "武汉"}),
        ("revenue", "this_year", {"station": "黄埔云埔加氢站"}),
        ("completed_orders", "last_month", {"vehicle_kind": "公交车", "city": "上海"}),
        ("revenue", "last_month", {"by": "city"}),
        ("hydrogen_sold", "last_week", {"by": "vehicle_kind"}),
        ("revenue", "last_week", {"by": "day"}),
        ("hydrogen_delivered", "last_month", {"by": "supplier"}),
        ("completed_orders", "this_month", {"by": "station", "city": "上海"}),
        ("revenue", "this_quarter", {"by": "month"}),
        ("revenue", "last_month", before),
        ("hydrogen_sold", "last_week", before),
        ("hydrogen_sold", "last_month", {"by": "city", "city": ["广州", "成都"]}),
        ("revenue", "last_month", {"by": "station", "top": 3}),
        ("hydrogen_sold", "last_week", {"by": "city", "top": 1}),
        ("distance", "last_month", {"by": "fleet", "top": 2}),
        ("revenue", "this_year", {"by": "station", "top": 5}),
        ("average_order", "last_month", {}),
        ("average_order", "last_week", {"by": "city"}),
        ("consumption_per_100km", "last_month", {"by": "vehicle_kind"}),
        ("consumption_per_100km", "last_week", {"vehicle_kind": "重卡"}),
        ("supply_surplus", "last_month", {}),
    ]


async def test_the_metrics_answer_every_shipped_case_as_its_reference_does(postgres):
    # The shared database may be from before midnight, and a month that began then has no rows.
    url = load_example(postgres, "shipped_metrics")
    tools = {tool.name: tool for tool in source().compile([]).tools}
    cases = load_cases(ROOT / "evals/hydrogen-metrics.toml", tools, SETTINGS)
    async with opened(url) as runner:
        for case, (metrics, period, rest) in zip(cases, calls(), strict=True):
            arguments = {"metrics": metrics, "period": period} | rest
            outcome = await runner.run(ToolRequest(METRICS, arguments))
            reference = await runner.run(ToolRequest(SQL, {"sql": case.sql}))
            transcript = Transcript(calls=[Call(METRICS, arguments, outcome.result, ok=True)])

            assert ToolResult.from_reply(outcome.to_reply()).verified and not reference.verified
            assert score(case, transcript, reference.result["rows"], tools).miss is None


async def test_each_user_gets_their_own_rows_and_learns_no_other_value(postgres, hydrogen_url):
    url = hydrogen_url.replace("hydrogen_reader", "hydrogen_manager")
    async with opened(url, identity=True) as runner:

        async def call(caller, mode="run", **arguments):
            arguments = {"metrics": "revenue"} | arguments
            return await runner.run(
                ToolRequest(METRICS, arguments, RequestContext(caller=caller), mode)
            )

        own = await call("manager-foshan", by="city")
        other = await call("manager-foshan", where={"city": "上海"})

        assert [row["city"] for row in own.result["rows"]] == ["佛山"]
        assert 'no city is stored as "上海". The nearest values are ["佛山"]' in other.error
        assert "needs a caller" in (await call(None)).error
        assert (await call(None, "check")).result == {"findings": []}


async def test_a_word_that_is_no_label_of_an_enum_gets_the_labels(hydrogen_url):
    city = SETTINGS.databases["hydrogen"].dimensions["city"]
    dimensions = {"state": city.model_copy(update={"column": "stations.status"})}
    async with opened(hydrogen_url, dimensions=dimensions) as runner:
        outcome = await runner.run(ToolRequest(METRICS, {"metrics": "revenue", "state": "open"}))

    assert '["检修中", "运营中"]' in outcome.error


async def test_the_writer_of_open_queries_is_shown_the_definitions(hydrogen_url):
    async with opened(hydrogen_url) as runner:
        outcome = await runner.run(ToolRequest(SQL, {"schema_for": "revenue"}))

    assert "= sum(amount) FROM orders WHERE status = '已完成'" in outcome.result["schema"]


def test_both_tools_share_a_function_and_its_groups():
    compiled = source(groups=("finance",)).compile([])

    assert {tool.name: tool.groups for tool in compiled.tools} == {
        SQL: ["finance"],
        METRICS: ["finance"],
    }
    assert compiled.functions[SQL] == compiled.functions[METRICS]
