from datetime import date

import pytest

from specwire.core.errors import ToolError

SCRIPT = """
CREATE TABLE places (id integer PRIMARY KEY, city varchar(20), zone integer, password text);
CREATE TABLE sales (id integer PRIMARY KEY, billing_id integer, shipping_id integer,
    amount decimal(8, 2), sold_at timestamp NULL, channel varchar(9), is_gift boolean,
    FOREIGN KEY (billing_id) REFERENCES places (id),
    FOREIGN KEY (shipping_id) REFERENCES places (id));
CREATE TABLE items (sale_id integer, kind varchar(9), FOREIGN KEY (sale_id) REFERENCES sales (id));
INSERT INTO places VALUES (1, 'Leeds', 0, 'x'), (2, 'York', 1, 'y'), (3, 'O''Hare', 1, 'z');
INSERT INTO sales VALUES
    (1, 1, 2, 10, '2024-01-31 23:59:59', 'web', false), (2, 1, 1, 20, '2024-02-05', 'web', true),
    (3, 2, 2, 40, '2024-02-29 12:00', 'shop', false),
    (4, 2, 1, 30, '2024-03-12 09:00', 'Web', false);
INSERT INTO items VALUES (1, 'tea'), (1, 'tea'), (2, 'cake');
"""
SALES = {"table": "sales", "time": "sold_at"}
METRICS = {
    "revenue": SALES | {"value": "sum(amount) -- in pounds"},
    "hundreds": SALES | {"value": "sum(amount) / 100"},
    "mean": SALES | {"value": "avg(amount)"},
    "items": {"table": "items", "value": "count(*)", "time": "sales.sold_at"},
    "places": {"table": "places", "value": "count(*)"},
    "per_item": {"formula": "revenue / items"},
}
DIMENSIONS = {
    "city": {"column": "places.city", "via": "sales.billing_id", "synonyms": {"利兹": "Leeds"}},
    "ship_city": {"column": "places.city", "via": "sales.shipping_id"},
    "zone": {"column": "places.zone", "via": "sales.billing_id"},
    "channel": "sales.channel",
    "gift": "sales.is_gift",
    "kind": "items.kind",
}


@pytest.fixture(scope="module")
def url(engine):
    return engine.url_with(SCRIPT)


@pytest.fixture
def shop(define, url):
    return define(url, METRICS, dimensions=DIMENSIONS)


async def test_a_result_says_which_definitions_and_values_made_it(shop):
    outcome = await shop.call(
        metrics=["revenue"], by=["month"], where={"city": ["leeds"]}, period="last_month"
    )

    assert outcome.result["rows"] == [{"month": "2024-02-01", "revenue": 20}]
    assert [column.type for column in outcome.table.columns] == ["date", "decimal"]
    assert outcome.verified == {
        "names": ["revenue"],
        "arguments": {
            "metrics": ["revenue"],
            "by": ["month"],
            "where": {"city": ["Leeds"]},
            "from": "2024-02-01",
            "to": "2024-02-29",
        },
    }


async def test_arguments_are_read_as_a_small_model_sends_them(shop):
    unused = {"by": [], "from": "", "to": None, "compare": "none", "top": 0}
    for arguments in [
        {"metrics": "Revenue", "where": {"City": "LEEDS ", "kind": []}, "period": "Last Month"},
        {"metrics": '["revenue"]', "where": '{"city": ["Leeds"]}', "period": ["last-month"]},
        {"metrics": "revenue, revenue", "city": "Leeds", "period": "2024-02"} | unused,
        {"metrics": "revenue", "where": [{"zone": "0"}], "from": "2024/2/1", "to": "2024年2月"},
        {"metrics": "revenue", "where": {"gift": "TRUE"}, "period": "all_time", "top": "1"},
        {"metrics": "revenue", "period": "this_year", "from": "2024-02-01", "to": "2024-02-05"},
        {"metrics": "revenue", "where": {"city": "利兹"}, "period": "last_month"},
    ]:
        assert await shop.rows(**arguments) == [(20,)], arguments


async def test_a_wrong_call_is_told_why(shop):
    for arguments, message in [
        ({"metrics": []}, '"metrics" is required. Choose from: revenue'),
        ({"metrics": ["profit"]}, 'no metric "profit"'),
        ({"limit": 3}, 'no argument "limit"'),
        ({"where": "city = 'Leeds'"}, '"where" must look like'),
        ({"where": {"month": "2024-02"}}, 'outside "where"'),
        ({"where": {"city": {"not": "York"}}}, "takes a list"),
        ({"where": {"city": ["York", "Leds"]}}, 'stored as "Leds". The nearest values are ."Leeds'),
        ({"where": {"city": "' OR ''='"}}, "no city is stored"),
        ({"where": {"zone": "north"}}, "no zone is stored"),
        ({"from": "03/04/2024"}, '"from" must be a date'),
        ({"from": "2024-03-04 15:00"}, '"from" must be a date'),
        ({"from": "2024-03-04", "to": "2024-03-03"}, "is after"),
        ({"period": "last_month", "from": "2023-02-01"}, "Give either"),
        ({"compare": "previous_period"}, "needs a"),
        ({"compare": "previous_week", "period": "last_month"}, "no comparison"),
        ({"top": 5}, '"top" needs "by"'),
        ({"by": "kind"}, "revenue cannot be grouped or filtered by kind"),
        ({"metrics": "places", "period": "today"}, "places has no dates"),
        ({"by": "day", "from": "1900-01-01", "to": "2024-03-01", "top": "x"}, "whole number"),
        ({"by": ["day", "city"], "from": "1900-01-01"}, "over 50,000 rows"),
    ]:
        with pytest.raises(ToolError, match=message):
            await shop.call(**{"metrics": ["revenue"]} | arguments)


async def test_a_table_with_several_rows_for_each_sale_repeats_no_amount(shop):
    assert await shop.rows(metrics=["revenue", "items", "per_item"], by=["city"]) == [
        ("York", 70, 0, None),
        ("Leeds", 30, 3, 10),
    ]


async def test_two_ways_to_one_table_are_each_followed_once_they_are_named(shop):
    rows = await shop.rows(metrics="revenue", by="ship_city", where={"city": "York"})

    assert rows == [("York", 40), ("Leeds", 30)]


async def test_no_rows_make_a_sum_zero_and_leave_an_average_unknown(shop):
    outcome = await shop.call(metrics="revenue,hundreds,mean", by="city", where={"city": "O'Hare"})

    assert outcome.result["rows"] == [{"city": "O'Hare", "revenue": 0, "hundreds": 0, "mean": None}]
    assert "No rows match, so say that nothing is recorded." in outcome.notices


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "for all dates"),
        ({"where": {"city": ["York", "Leeds"]}}, "all those values of city together"),
        ({"by": "city", "top": 1}, "only 1 of the 2 rows"),
    ],
)
async def test_the_model_is_told_what_the_figures_stand_for(shop, arguments, words):
    assert words in " ".join((await shop.call(metrics="revenue", **arguments)).notices)
    plain = await shop.call(metrics="revenue", by="city", period="this_year")
    assert words not in " ".join(plain.notices)


async def test_the_calendar_is_filled_up_to_today_and_no_further(shop):
    rows = await shop.rows(metrics="revenue", by="day", period="this_week")

    assert rows == [("2024-03-11", 0), ("2024-03-12", 30)]


@pytest.mark.parametrize(
    ("today", "arguments", "earlier", "row"),
    [
        ("2024-03-12", {"period": "this_month"}, "02-01 to 2024-02-12", (30, 20, 10, 50)),
        ("2024-03-12", {"from": "2024-03-01"}, "02-01 to 2024-02-12", (30, 20, 10, 50)),
        ("2024-03-30", {"period": "this_month"}, "02-01 to 2024-02-29", (30, 60, -30, -50)),
        ("2024-03-12", {"period": "last_month"}, "01-01 to 2024-01-31", (60, 10, 50, 500)),
        ("2024-03-12", {"period": "last_7_days"}, "02-28 to 2024-03-05", (30, 40, -10, -25)),
    ],
)
async def test_a_period_is_compared_with_its_like(define, url, today, arguments, earlier, row):
    shop = define(url, METRICS, date.fromisoformat(today))

    outcome = await shop.call(metrics="revenue", compare="previous_period", **arguments)

    assert tuple(outcome.result["rows"][0].values()) == row
    assert f"_previous is for the days from 2024-{earlier}." in outcome.notices
    is_open = arguments.get("period") != "last_month"
    assert any("not over" in each for each in outcome.notices) == is_open


async def test_spellings_are_one_group_only_where_the_database_says_so(shop, engine):
    rows = await shop.rows(
        metrics="revenue", by="channel", period="this_month", compare="previous_period"
    )

    apart = [("Web", 30, 0, 30, None), ("web", 0, 20, -20, -100)]
    assert rows == (apart if engine.name == "postgresql" else [("Web", 30, 20, 10, 50)])


async def test_right_definitions_pass_the_check(shop):
    assert await shop.findings() == []


async def test_the_check_names_each_wrong_definition_and_its_cause(define, url):
    wrong = {
        "renamed": (SALES | {"value": "sum(total)"}, "total"),
        "unlisted": ({"table": "nowhere", "value": "count(*)"}, '"nowhere" does not exist'),
        "undated": (SALES | {"value": "count(*)", "time": "channel"}, "must be a date"),
        "wordy": (SALES | {"value": "max(channel)"}, "must be a number"),
        "double": (SALES | {"value": "count(*), sum(amount)"}, "is not one expression"),
        "prying": ({"table": "places", "value": "count(password)"}, "password"),
        "writing": (SALES | {"value": "count(*)", "where": "true); DELETE FROM sales"}, "one stat"),
        "resting": ({"formula": "2 * renamed"}, "total"),
    }
    dimensions = {"city": "places.city", "secret": "places.password", "kind": "items.kind"}
    metrics = {"revenue": METRICS["revenue"]} | {name: each for name, (each, _) in wrong.items()}
    shop = define(url, metrics, dimensions=dimensions, joins={"sales.id": "items.sale_id"})
    causes = {f"metrics.{name}:": cause for name, (_, cause) in wrong.items()} | {
        "dimensions.city:": "sales to places: by sales.billing_id, and by sales.shipping_id",
        "dimensions.secret:": "does not exist, or is hidden",
        "dimensions.kind:": "items.sale_id has repeated values",
    }

    findings = dict(each.split(" ", 1) for each in await shop.findings())

    assert findings.keys() == causes.keys()
    assert [name for name in causes if causes[name] not in findings[name]] == []


async def test_a_dimension_that_no_metric_reaches_fails_the_check(define, url):
    shop = define(url, {"places": METRICS["places"]}, dimensions={"kind": "items.kind"})

    assert "State one in `joins`" in (await shop.findings())[0]


async def test_a_stated_join_on_a_missing_column_is_named(define, url):
    shop = define(url, METRICS, joins={"sales.place": "places.id"})

    with pytest.raises(ToolError, match=r'in `joins`, the column "sales\.place" does not'):
        await shop.call(metrics="revenue")


async def test_a_false_beside_where_is_still_a_filter(shop):
    assert await shop.rows(metrics=["revenue"], gift=False, compare=False) == [(80,)]


async def test_the_last_days_are_compared_with_the_days_just_before(define, url):
    shop = define(url, METRICS, today=date(2024, 3, 7))

    rows = await shop.rows(metrics=["revenue"], period="last_7_days", compare="previous_period")

    assert rows == [(0, 40, -40, -100)]


async def test_a_hidden_key_does_not_send_a_dimension_another_way(define, url):
    dimensions = {"city": "places.city", "ship_city": DIMENSIONS["ship_city"]}
    shop = define(url, METRICS, dimensions=dimensions, hide=["sales.billing_id"])

    with pytest.raises(ToolError, match="a hidden key of sales"):
        await shop.rows(metrics=["revenue"], by=["city"])
    assert await shop.rows(metrics=["revenue"], where={"ship_city": "York"}) == [(50,)]


async def test_a_known_value_after_its_dimension_is_a_filter(shop):
    assert await shop.rows(metrics="revenue", by=["city", "利兹"]) == [("Leeds", 30)]


async def test_the_previous_month_is_a_months_previous_period(shop):
    rows = await shop.rows(metrics="revenue", period="last_month", compare="previous_month")
    assert rows == [(60, 10, 50, 500)]


async def test_a_metric_that_divides_whole_numbers_keeps_the_fraction(define, url):
    zones = define(url, {"share": {"table": "places", "value": "sum(zone) / 8"}})
    assert await zones.rows(metrics="share") == [(0.25,)]
