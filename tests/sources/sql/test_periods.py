"""The calendar's dates are worked out by code."""

import re
from datetime import date

import pytest

from specwire.core.periods import periods_around, periods_in


@pytest.mark.parametrize(
    ("today", "period", "start", "end"),
    [
        ("2026-01-15", "last_month", "2025-12-01", "2026-01-01"),
        ("2026-01-15", "last_quarter", "2025-10-01", "2026-01-01"),
        ("2026-01-15", "last_year", "2025-01-01", "2026-01-01"),
        ("2026-01-18", "this_week", "2026-01-12", "2026-01-19"),
        ("2026-01-19", "last_week", "2026-01-12", "2026-01-19"),
        ("2026-12-31", "this_month", "2026-12-01", "2027-01-01"),
        ("2026-12-31", "this_quarter", "2026-10-01", "2027-01-01"),
        ("2028-03-01", "yesterday", "2028-02-29", "2028-03-01"),
    ],
)
def test_a_period_has_its_start_and_its_end(today, period, start, end):
    assert tuple(map(str, periods_around(date.fromisoformat(today))[period])) == (start, end)


async def test_the_dates_reach_the_model_however_the_question_is_worded(connect, cases_url):
    database = connect(cases_url)

    await database.rows("SELECT 1", question="Orders per day in the previous year?")

    year = int(re.search(r"Today is \w+, (\d+)", database.prompt)[1])
    assert f"last year: >= '{year - 1}-01-01' and < '{year}-01-01'" in database.prompt
    assert "last month" not in database.prompt


@pytest.mark.parametrize(
    ("question", "periods"),
    [
        ("有几辆车的年检快到期了？", []),
        ("How many orders were refunded?", []),
        ("上个月的销售额", ["this_month", "last_month"]),
        ("Sales Yesterday and in Q1?", ["today", "yesterday", "this_quarter", "last_quarter"]),
    ],
)
def test_only_the_periods_of_a_unit_that_the_question_mentions_are_shown(question, periods):
    assert list(periods_in(question, date(2026, 1, 15))) == periods
