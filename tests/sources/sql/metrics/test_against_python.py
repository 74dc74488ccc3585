"""Random requests on random rows, with nulls, gaps and ties, against a plain computation."""

import calendar
import random
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cache

import pytest

TODAY = date(2024, 3, 12)
DAY = timedelta(1)
SCHEMA = """
CREATE TABLE regions (id integer PRIMARY KEY, name varchar(9));
CREATE TABLE shops (id integer PRIMARY KEY, name varchar(9), region_id integer,
    FOREIGN KEY (region_id) REFERENCES regions (id));
CREATE TABLE sales (shop_id integer, name varchar(9), buyer integer, amount integer,
    sold_at timestamp NULL, FOREIGN KEY (shop_id) REFERENCES shops (id));
CREATE TABLE costs (shop_id integer, amount decimal(6, 1), paid_on date);
"""
PAID = {"table": "sales", "where": "name = 'paid' OR name = 'sent'", "time": "sold_at"}
METRICS = {
    "revenue": PAID | {"value": "sum(amount)"},
    "orders": PAID | {"value": "count(*)"},
    "buyers": PAID | {"value": "count(DISTINCT buyer)"},
    "largest": {"table": "sales", "value": "max(amount)", "time": "sold_at"},
    "cost": {"table": "costs", "value": "sum(amount)", "time": "paid_on"},
    "average": {"formula": "revenue / orders"},
    "margin": {"formula": "100 * (revenue - cost) / revenue"},
}
SETTINGS = {
    "dimensions": {"shop": "shops.name", "region": "regions.name"},
    "joins": {"costs.shop_id": "shops.id"},
    "max_rows": 5000,
    "max_result_bytes": 1_000_000,
}
REGIONS = {1: "north", 2: "south", 3: None}
SHOPS = {1: ("a", 1), 2: ("b", 1), 3: ("c", 2), 4: ("a", 2), 5: ("d", None), 6: (None, 3)}

dice = random.Random(27)
DAYS = [
    day
    for day in (TODAY - n * DAY for n in range(470))
    if day.month not in (7, 12) and (day.day in (1, 28, 29, 30, 31) or dice.random() < 0.2)
]


def _moment():
    seconds = dice.choice([0, 43_200, 86_399])
    return datetime.combine(dice.choice(DAYS), datetime.min.time()) + timedelta(seconds=seconds)


def _or_null(value):
    return None if dice.random() < 0.1 else value


SALES = [
    (
        _or_null(dice.choice([*SHOPS])),
        dice.choice(["paid", "paid", "sent", "void", None]),
        _or_null(dice.randint(1, 4)),
        _or_null(dice.choice([0, 10, 10, 20, -10])),
        _or_null(_moment()),
    )
    for _ in range(300)
]
COSTS = [
    (_or_null(dice.choice([*SHOPS, 99])), dice.choice([2.5, 5]), _or_null(dice.choice(DAYS)))
    for _ in range(80)
]


def _insert(table, rows):
    def cell(value):
        return "NULL" if value is None else value if type(value) in (int, float) else f"'{value}'"

    values = ", ".join(f"({', '.join(str(cell(each)) for each in row)})" for row in rows)
    return f"INSERT INTO {table} VALUES {values}"


@pytest.fixture(scope="module")
def url(engine):
    shops = [(key, *rest) for key, rest in SHOPS.items()]
    tables = {"regions": REGIONS.items(), "shops": shops, "sales": SALES, "costs": COSTS}
    return engine.url_with(SCHEMA + ";".join(_insert(*each) for each in tables.items()))


def _place(shop_id):
    name, region = SHOPS.get(shop_id, (None, None))
    return {"shop": name, "region": REGIONS.get(region)}


FACTS = {
    "sales": [
        _place(shop) | {"state": state, "buyer": buyer, "amount": amount, "day": at and at.date()}
        for shop, state, buyer, amount, at in SALES
    ],
    "costs": [_place(shop) | {"amount": Fraction(a), "day": day} for shop, a, day in COSTS],
}
FACTS["paid"] = [row for row in FACTS["sales"] if row["state"] in ("paid", "sent")]
SOURCES = {"largest": ["sales"], "cost": ["costs"], "margin": ["paid", "costs"]}


def value(metric, rows):
    """`rows(kind)` gives the facts of one group."""
    if metric in ("average", "margin"):
        revenue = value("revenue", rows)
        if revenue is None:
            return None
        above = revenue if metric == "average" else 100 * (revenue - value("cost", rows))
        below = value("orders", rows) if metric == "average" else revenue
        return Fraction(above) / below if below else None
    [kind] = SOURCES.get(metric, ["paid"])
    amounts = [row["amount"] for row in rows(kind) if row["amount"] is not None]
    if metric == "orders":
        return len(rows(kind))
    if metric == "buyers":
        return len({row["buyer"] for row in rows(kind)} - {None})
    if metric == "largest":
        return max(amounts, default=None)
    return sum(amounts) if amounts or not rows(kind) else None


@cache
def start_of(day, grain):
    while (
        day
        and not {
            "day": True,
            "week": day.weekday() == 0,
            "month": day.day == 1,
            "quarter": day.day == 1 and day.month % 3 == 1,
            "year": day.day == day.month == 1,
        }[grain]
    ):
        day -= DAY
    return day


def months_back(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 - months, 12)
    length = calendar.monthrange(year, month + 1)[1]
    return date(year, month + 1, min(day.day, length))


def expected_rows(request):
    by, first, last = request["by"], request.get("from"), request.get("to")
    grain = next((name for name in by if name not in SETTINGS["dimensions"]), None)
    dimensions = [name for name in by if name != grain]
    kinds = {kind for name in request["metrics"] for kind in SOURCES.get(name, ["paid"])}

    def grouped(first, last):
        groups = {}
        for kind in kinds:
            for row in FACTS[kind]:
                in_time = not first or (row["day"] and first <= row["day"] <= last)
                if in_time and all(row[name] in each for name, each in request["where"].items()):
                    key = (grain and start_of(row["day"], grain), *map(row.get, dimensions))
                    groups.setdefault(key, {}).setdefault(kind, []).append(row)
        return groups

    def back(day):
        if request["compare"] == "previous_year":
            return day - 364 * DAY if grain == "week" else months_back(day, 12)
        if months := {"month": 1, "quarter": 3, "year": 12}.get(grain):
            return months_back(day, months)
        return day - {"day": DAY, "week": 7 * DAY, None: last - first + DAY}[grain]

    now = grouped(first, last)
    before = grouped(back(first), back(last)) if "compare" in request else {}
    series = {key[1:] for key in [*now, *before]} if dimensions else {()}
    if len(dimensions) == 1:
        series |= {(each,) for each in request["where"].get(dimensions[0], [])}
    days = {None}
    if grain:
        seen = [key[0] for key in now if key[0]]
        low, high = (
            (first, last) if first else (min(seen, default=TODAY), max(seen, default=date.min))
        )
        days = {start_of(low + n * DAY, grain) for n in range((high - low).days + 1)}
    rows = []
    for key in {(day, *each) for day in days for each in series} | set(now):
        row = dict(zip(dimensions, key[1:], strict=True))
        row |= {grain: key[0] and str(key[0])} if grain else {}
        for name in request["metrics"]:
            row[name] = a = value(name, lambda kind, key=key: now.get(key, {}).get(kind, []))
            if "compare" in request:
                earlier = before.get((key[0] and back(key[0]), *key[1:]), {})
                b = value(name, lambda kind, earlier=earlier: earlier.get(kind, []))
                b = None if key[0] == date(2024, 2, 29) and back(key[0]).year == 2023 else b
                change = None if None in (a, b) else a - b
                percent = Fraction(100 * change) / abs(b) if b and change is not None else None
                row[f"{name}_previous"], row[f"{name}_change"] = b, change
                row[f"{name}_change_percent"] = percent
        rows.append(row)
    top, ranked = request["top"], request["metrics"][0]
    known = [row for row in rows if row[ranked] is not None]
    if not (top and by and known):
        return rows
    figures = [row[ranked] * top for row in known]
    return [row for row in known if sum(f > row[ranked] * top for f in figures) < abs(top)]


def random_request(dice):
    grain = dice.choice([None, None, "day", "week", "month", "quarter", "year"])
    filters = {"shop": dice.sample("abcd", 2), "region": [dice.choice(["north", "south"])]}
    request = {
        "metrics": dice.sample([*METRICS], dice.randint(1, 3)),
        "by": dice.sample(["shop", "region"], dice.randint(0, 2)) + [grain] * bool(grain),
        "where": {name: values for name, values in filters.items() if dice.random() < 0.25},
        "top": dice.choice([0, 0, 0, 1, 3, -2]),
    }
    if grain == "day" or dice.random() < 0.8:
        last = TODAY - dice.randint(0, 120) * DAY
        first = last - dice.randint(0, 30 if grain == "day" else 200) * DAY
        request |= {"from": first, "to": last}
        # What a month's last days compare with is a rule of its own, which has its own test.
        if 1 < first.day < 28 and last.day < 28 and dice.random() < 0.6:
            request["compare"] = dice.choice(["previous_period", "previous_year"])
    return request


def comparable(rows):
    def cell(each):
        return each if each is None or isinstance(each, str) else round(float(each) + 1e-5, 3)

    return sorted(repr(sorted((name, cell(each)) for name, each in row.items())) for row in rows)


async def test_metrics_agree_with_a_plain_computation(define, url):
    metrics = define(url, METRICS, TODAY, **SETTINGS)
    ties = 0
    for seed in range(70):
        request = random_request(random.Random(seed))
        request["top"] *= bool(request["by"])  # a total cannot be ranked
        dates = {name: str(request[name]) for name in ("from", "to") if name in request}

        rows = (await metrics.call(**request | dates)).result["rows"]

        assert comparable(rows) == comparable(expected_rows(request)), request
        ties += len(rows) > abs(request["top"]) > 0
    assert ties > 2
