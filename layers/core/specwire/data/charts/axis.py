"""The order, spacing and labels of a chart's x values, by their type."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from specwire.core.cells import cell_of, cell_text
from specwire.core.columns import Column
from specwire.core.dates import MONTH_NUMBERS

# Periods of a named year, which have no column type, by how many there are in a year.
_PERIODS = {
    12: r"(\d{4})[-/.年] ?(0?[1-9]|1[0-2])月?",
    4: r"(\d{4})[-/年 ]* ?(?:Q|第(?=.季))([1-4])(?:季度?)?",
    2: r"(\d{4})[-/年 ]*H([12])",
    1: r"(?:FY ?)?(\d{4})()(?:年度?)?",
}
_WEEK = r"(\d{4})[-/年 ]*(?:W|第(?=\d+周))(\d\d?)周?"
# A place in a cycle, with no year.
_PLACE = r"(?:Q|W|week ?)(\d\d?)|第?(\d\d?)(?:月份?|周|季度?|日|时|点)|(\d\d?)"
_CYCLE_NAME = re.compile(r"(?i)quarter|month|week|day|dow|hour|minute|[季月周日时]|星期")
_CYCLE_LENGTHS = (4, 7, 12, 24, 28, 29, 30, 31, 52, 53, 60)


@dataclass(frozen=True)
class Axis:
    """The values of x, in the order in which they are shown."""

    values: list[Any]
    labels: list[str]
    positions: list[float] | None = None  # rising; None for categories, which have no distances


def read_axis(column: Column, runs: Sequence[Sequence[Any]], seen: Axis, zone: ZoneInfo) -> Axis:
    """`runs` are the values of each series, and `seen` has all of them in the rows' order."""
    values = _merged(runs, seen.values)
    labels = dict(zip(seen.values, seen.labels, strict=True))
    known = [value for value in values if value is not None]
    places = _places(column, known, runs, zone) if known else None
    if places is None:
        return Axis(values, [labels[value] for value in values])
    known.sort(key=places.__getitem__)
    positions = [places[value] for value in known]
    if isinstance(known[0], date):
        labels |= dict(zip(known, _date_labels(known, zone), strict=True))
    if None in labels:  # it has no place of its own, so it stands apart at the end
        known.append(None)
        positions.append(positions[-1] + max((positions[-1] - positions[0]) / 5, 1))
    return Axis(known, [labels[value] for value in known], positions)


def label_of(value: Any, column: Column) -> str:
    if isinstance(value, time) and not (value.second or value.microsecond):
        return value.isoformat("minutes")
    text = cell_text(cell_of(value))
    return f"{text} {column.unit}" if text and column.unit else text


def _merged(runs: Sequence[Sequence[Any]], seen: list[Any]) -> list[Any]:
    """The rows' order. Where they go series by series, what the first lacks is fitted in."""
    merged: list[Any] = []
    waiting, rank = [list(reversed(run)) for run in runs], {x: n for n, x in enumerate(seen)}
    unplaced = [set(run) for run in runs]
    while heads := {run[-1] for run in waiting if run}:
        pairs = list(zip(waiting, unplaced, strict=True))
        free = [x for x in heads if all(x not in left or run[-1] == x for run, left in pairs)]
        if not free:  # the series disagree, as when the rows are ranked by y
            return list(seen)
        merged.append(first := min(free, key=rank.__getitem__))
        for run, left in pairs:
            if first in left:
                left.remove(run.pop())
    return merged


def _places(
    column: Column, values: list[Any], runs: Sequence[Sequence[Any]], zone: ZoneInfo
) -> dict[Any, float] | None:
    numbers: Sequence[float] | None
    if isinstance(values[0], date):
        numbers = _date_numbers(values, zone)
    elif isinstance(values[0], timedelta):
        numbers = [value.total_seconds() for value in values]
    elif isinstance(values[0], time):
        day = [x.hour * 3600 + x.minute * 60 + x.second + x.microsecond / 1e6 for x in values]
        numbers = _unwrapped(day, 86_400, is_cycle=True) or day
    elif column.is_code:
        return None
    elif column.is_number:
        plain = list(map(float, values))
        numbers = _around(plain, is_cycle=bool(_CYCLE_NAME.search(column.name))) or plain
    else:
        numbers = _period_numbers(values) or _cycle_numbers(values, runs)
    if not numbers or len(set(numbers)) < len(values):
        return None
    return dict(zip(values, numbers, strict=True))


def _period_numbers(texts: list[str]) -> list[float] | None:
    for in_a_year, layout in _PERIODS.items():
        if periods := _matches(layout, texts):
            return [int(year) * in_a_year + int(part or 0) for year, part in periods]
    if weeks := _matches(_WEEK, texts):
        # The fourth of January is always in a year's first week.
        firsts = [(date(max(int(year), 1), 1, 4).toordinal() - 1) // 7 for year, _ in weeks]
        return [first + int(week) for first, (_, week) in zip(firsts, weeks, strict=True)]
    return None


def _cycle_numbers(texts: list[str], runs: Sequence[Sequence[Any]]) -> list[float] | None:
    """Text such as Q3, 11月 or Jan has distances too. It keeps the rows' order."""
    places = _matches(_PLACE, [str(MONTH_NUMBERS.get(str(text).lower(), text)) for text in texts])
    if not places:
        return None
    number_of = {text: float("".join(place)) for text, place in zip(texts, places, strict=True)}
    numbers = list(number_of.values())
    steps = [pair for run in runs for pair in pairwise(x for x in run if x is not None)]
    rises = steps and all(number_of[earlier] < number_of[later] for earlier, later in steps)
    return _around(numbers, is_cycle=True) or (numbers if rises else None)


def _matches(layout: str, texts: list[str]) -> list[tuple[str, ...]] | None:
    found = [re.fullmatch(layout, str(text), re.IGNORECASE | re.ASCII) for text in texts]
    return [each.groups("") for each in found if each] if all(found) else None


def _around(numbers: list[float], *, is_cycle: bool) -> list[float] | None:
    """Months 11, 12, 1, 2 become 11, 12, 13, 14. Likewise hours, weeks and days."""
    least, most = min(numbers), max(numbers) + (0 in numbers)
    length = next((each for each in _CYCLE_LENGTHS if each >= most), None)
    if length is None or least < 0 or not all(each.is_integer() for each in numbers):
        return None
    return _unwrapped(numbers, length, is_cycle=is_cycle)


def _unwrapped(numbers: list[float], length: int, *, is_cycle: bool) -> list[float] | None:
    """None unless the numbers go once past the end of their cycle, and not by chance."""
    onward = [each + length * (each < numbers[0]) for each in numbers]
    steps = {later - earlier for earlier, later in pairwise(onward)}
    if not steps or min(steps) <= 0:
        return None
    is_closer = onward[-1] - onward[0] <= max(numbers) - min(numbers)
    return onward if steps == {1} or (is_cycle and (is_closer or len(numbers) > 3)) else None


def _local(value: date, zone: ZoneInfo) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time.min)
    # The first and the last year stand for "always" and "never", and cannot be moved.
    return value.astimezone(zone) if value.tzinfo and 1 < value.year < 9999 else value


def _date_numbers(values: list[date], zone: ZoneInfo) -> list[float]:
    """Months and days count as equal, although their lengths differ."""
    moments = [_local(value, zone) for value in values]
    if any(each.time() != time.min for each in moments):
        return [each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments]
    if all(each.day == 1 for each in moments):
        return [each.year * 12 + each.month for each in moments]
    return [each.toordinal() for each in moments]


def _date_labels(values: list[date], zone: ZoneInfo) -> list[str]:
    """With no more parts than the dates need."""
    moments = [_local(value, zone) for value in values]
    if all(each.time() == time.min for each in moments):
        are_months = len(moments) > 1 and all(each.day == 1 for each in moments)
        are_years = are_months and all(each.month == 1 for each in moments)
        return [each.isoformat()[: 4 if are_years else 7 if are_months else 10] for each in moments]
    day = "%m-%d" if moments[0].year == moments[-1].year else "%Y-%m-%d"
    seconds = ":%S" * any(each.second for each in moments)
    # An hour comes twice when summer time ends, and only its offset tells the two apart.
    for clock in (f"%H:%M{seconds}", f"%H:%M{seconds} %z", "%H:%M:%S.%f %z"):
        labels = [each.strftime(f"{day} {clock}").strip() for each in moments]
        if len(set(labels)) == len(labels):
            break
    return labels
