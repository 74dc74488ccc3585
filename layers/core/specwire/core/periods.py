"""The calendar's periods around today.

Left to itself, a model often takes "last month" for the last 30 days, or gives it no end.
"""

import re
from datetime import date, timedelta

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_WORDS = {  # by the end of a period's name
    "day": r"today|yesterday|tonight|[今昨当本][天日晚]",
    "week": r"week|\bwtd\b|[周週]|星期|[礼禮]拜",
    "month": r"month|\bmtd\b|月",
    "quarter": r"quarter|\bq(?:[1-4]|td)\b|季",
    "year": r"year|annual|\bytd\b|[今去前本上全]一?年|年[初底度]|同比",
}


def periods_around(today: date) -> dict[str, tuple[date, date]]:
    """Each period's first day and the day after its last, by a name such as `last_month`."""
    day, week = timedelta(1), timedelta(7)
    monday = today - today.weekday() * day
    periods = {
        "today": (today, today + day),
        "yesterday": (today - day, today),
        "this_week": (monday, monday + week),
        "last_week": (monday - week, monday),
    }
    for unit, months in _MONTHS.items():
        first = (today.year * 12 + today.month - 1) // months * months
        before, start, end = (_first_day(first + step * months) for step in (-1, 0, 1))
        periods |= {f"this_{unit}": (start, end), f"last_{unit}": (before, start)}
    return periods


def periods_in(text: str, today: date) -> dict[str, tuple[date, date]]:
    """Those whose unit the text mentions. A model that is shown any other tends to filter on it."""
    units = tuple(unit for unit, words in _WORDS.items() if re.search(words, text.lower()))
    return {name: days for name, days in periods_around(today).items() if name.endswith(units)}


def speaks_of_time(text: str) -> bool:
    return re.search("|".join([*_WORDS.values(), r"(?:19|20)\d\d"]), text.lower()) is not None


def _first_day(month: int) -> date:
    return date(month // 12, month % 12 + 1, 1)
