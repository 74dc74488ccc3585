"""Reads a call's arguments, in the forms in which models really send them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from specwire.core import jsontext
from specwire.core.dates import read_dates
from specwire.core.errors import ToolError
from specwire.core.periods import periods_around
from specwire.core.sql_tool import METRICS
from specwire.core.tools import Json
from specwire.settings import DatabaseSettings
from specwire.settings.metrics import GRAINS, DimensionSettings, Grain
from specwire.sources.sql.metrics.calendar import DAY, STEPS, DateRange, Shift, length_of
from specwire.sources.sql.metrics.definition import ALL_TIME, COMPARISONS, PERIODS

MAX_FILTER_VALUES = 100

_ARGUMENTS = [METRICS, "by", "where", "period", "from", "to", "compare", "top"]
_YEARS = range(1900, 2200)


@dataclass(frozen=True)
class MetricRequest:
    """What to compute. Every name in it is one that the settings define."""

    metrics: list[str]
    by: list[str]  # dimensions, and at most one grain
    where: dict[str, list[Any]]
    dates: DateRange
    compare: str = ""
    shift: Shift | None = None  # from the earlier rows to those that they are compared with
    top: int = 0

    @property
    def grain(self) -> Grain | None:
        return next((grain for grain in GRAINS if grain in self.by), None)

    @property
    def dimensions(self) -> list[str]:
        return [name for name in self.by if name not in GRAINS]

    def to_arguments(self) -> Json:
        """The same call, with the dates that were used in place of a period's name."""
        start, last = self.dates.start, self.dates.end and self.dates.end - DAY
        days = [day and day.isoformat() for day in (start, last)]
        values = [self.metrics, self.by, self.where, None, *days, self.compare, self.top]
        return {name: value for name, value in zip(_ARGUMENTS, values, strict=True) if value}


def read_request(arguments: Json, database: DatabaseSettings, today: date) -> MetricRequest:
    given, filters = _sorted_out(arguments, database)
    if not (metrics := _names(given.get(METRICS), database.metrics, "metric")):
        raise ToolError(f'"{METRICS}" is required. Choose from: {", ".join(database.metrics)}')
    groups: list[str] = []
    for each in _parts(given.get("by")):
        # As in ["city", "Leeds"], where the second is a filter.
        if groups and _stored(each, database.dimensions.get(groups[-1])) is not None:
            filters.append({groups[-1]: each})
        else:
            groups.append(_one_of(each, [*database.dimensions, *GRAINS], "dimension"))
    grain = next((each for each in GRAINS if each in groups), None)  # a month says its year too
    by = [name for name in dict.fromkeys(groups) if name == grain or name not in GRAINS]
    where = _filters(filters, database.dimensions)
    dates, compare, shift = _dates(given, today), "", None
    if "compare" in given:
        compare, shift = _comparison(given, dates, grain, today)
        if dates.holds(today):  # the days so far, against as many days of the earlier period
            dates = DateRange(dates.start, today + DAY)
    if abs(top := _top(given)) > 1 and not by:
        # A total would pass for a ranking. Some models give 1 with every call.
        choices = ", ".join([*database.dimensions, *GRAINS])
        raise ToolError(f'"top" needs "by", to say what is ranked. Choose from: {choices}')
    return MetricRequest(metrics, by, where, dates, compare, shift, top if by else 0)


def _sorted_out(arguments: Json, database: DatabaseSettings) -> tuple[Json, list[Any]]:
    """The arguments by their right names, and the objects of filters."""
    given: Json = {}
    beside: Json = {}
    for key, value in arguments.items():
        # A filter is sometimes put beside `where`, and not inside it. There, false is a value.
        is_filter = _spelling(key) in map(_spelling, database.dimensions)
        if not _is_unused(value := jsontext.unquoted(value)) or (is_filter and value is False):
            name = _one_of(key, [*_ARGUMENTS, *database.dimensions], "argument")
            (given if name in _ARGUMENTS else beside)[name] = value
    return given, [*_items(given.get("where")), beside]


def _is_unused(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in ("", "null", "none")
    return value is None or value is False or value in ([], {})


def _items(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [each for each in items if each is not None and each != ""]


def _spelling(name: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def _one_of(given: Any, known: Collection[str], kind: str) -> str:
    if isinstance(given, list) and len(given) == 1:
        given = given[0]
    for name in known:
        if _spelling(name) == _spelling(given):
            return name
    raise _unknown(given, known, kind)


def _unknown(given: Any, known: Collection[str], kind: str) -> ToolError:
    choices = ", ".join(known) or "nothing"
    return ToolError(f'there is no {kind} "{str(given)[:100]}". Choose from: {choices}')


def _parts(given: Any) -> list[str]:
    parts = (part for each in _items(given) for part in re.split("[,，、]", str(each)))
    return [part for part in parts if part.strip()]


def _names(given: Any, known: Collection[str], kind: str) -> list[str]:
    return list(dict.fromkeys(_one_of(part, known, kind) for part in _parts(given)))


def _stored(given: Any, dimension: DimensionSettings | None) -> str | None:
    """The stored value, if the settings know it by this name."""
    pairs = dimension.synonyms.items() if dimension else ()
    return next((pair[1] for pair in pairs if _spelling(given) in map(_spelling, pair)), None)


def _filters(objects: list[Any], dimensions: Mapping[str, DimensionSettings]) -> Json:
    where: dict[str, list[Any]] = {}
    for each in objects:
        if not isinstance(each, dict):
            raise ToolError('"where" must look like {"DIMENSION": ["VALUE"]}')
        for key, value in each.items():
            if values := _items(jsontext.unquoted(value)):
                if _spelling(key) in [*GRAINS, "period", "from", "to", "date"]:
                    raise ToolError('give dates as "period", or "from" and "to", outside "where"')
                name = _one_of(key, dimensions, "dimension")
                stored = (_stored(value, dimensions[name]) or value for value in values)
                where.setdefault(name, []).extend(stored)
    for name, values in where.items():
        if len(values) > MAX_FILTER_VALUES or any(isinstance(v, list | dict) for v in values):
            raise ToolError(f'"where" takes a list of up to {MAX_FILTER_VALUES} values for {name}')
    return where


def _dates(given: Json, today: date) -> DateRange:
    start = _span(given["from"], "from")[0] if "from" in given else None
    end = _span(given["to"], "to")[1] if "to" in given else None
    period = _period(given.get("period", ALL_TIME), today)
    # Dates beside a period may narrow it. If they leave it, one of the two is a mistake.
    if (start and not period.holds(start)) or (end and not period.holds(end - DAY)):
        raise ToolError(f'"period" is {period}. Give either it, or "from" and "to"')
    if start and end and start >= end:
        raise ToolError('"from" is after "to"')
    return DateRange(start or period.start, end or period.end)


def _period(given: Any, today: date) -> DateRange:
    if days := re.fullmatch(r"(?:last|past)_([1-9]\d{0,3})_days", _spelling(given)):
        return DateRange(today - (int(days[1]) - 1) * DAY, today + DAY)
    if str(given)[:4].isdecimal():
        return DateRange(*_span(given, "period"))
    name = _one_of(given, PERIODS, "period")
    if name.endswith("_days"):
        return _period(name, today)
    return DateRange() if name == ALL_TIME else DateRange(*periods_around(today)[name])


def _span(given: Any, argument: str) -> tuple[date, date]:
    """The first day and the end of a day, a month such as 2026-03, or a year."""
    text, step = str(given).strip(), STEPS["day"]
    if found := re.fullmatch(r"(\d{4})年?(?:[-/年](\d\d?)月?)?", text):
        text, step = f"{found[1]}-{found[2] or 1}-1", STEPS["month" if found[2] else "year"]
    cell = reading[1][text] if (reading := read_dates([text], compact=True)) else ""
    # Any other time of day asks for less than the whole day that it would get.
    if not cell or int(cell[:4]) not in _YEARS or cell[11:16] not in ("", "00:00", "23:59"):
        raise ToolError(f'"{argument}" must be a date, as YYYY-MM-DD, not "{str(given)[:100]}"')
    day = date.fromisoformat(cell[:10])
    return day, step.of(day)


def _comparison(
    given: Json, dates: DateRange, grain: Grain | None, today: date
) -> tuple[str, Shift]:
    """`previous_month` and the like pass where they mean the same as `previous_period`."""
    steps = {f"previous_{name}": step for name, step in STEPS.items() if name != "year"}
    step = steps.get(_spelling(given["compare"]))
    name = COMPARISONS[0] if step else _one_of(given["compare"], COMPARISONS, "comparison")
    shift = _shift(name, dates, grain, today, is_rolling=_is_rolling(given))
    if step not in (None, shift):
        raise _unknown(given["compare"], COMPARISONS, "comparison")
    return name, shift


def _is_rolling(given: Json) -> bool:
    """The last 7 days are no month so far, even on the 7th."""
    return any(_spelling(each).endswith("_days") for each in _items(given.get("period")))


def _shift(
    compare: str, dates: DateRange, grain: Grain | None, today: date, *, is_rolling: bool
) -> Shift:
    if not (grain or dates.start):
        raise ToolError('"compare" needs a "period", or "from" and "to"')
    if compare == "previous_year":
        return Shift(days=52 * 7) if grain == "week" else STEPS["year"]
    if grain:
        return STEPS[grain]
    start = dates.start or today
    end = dates.end or max(today, start) + DAY
    return Shift(days=(end - start).days) if is_rolling else length_of(start, end, today)


def _top(given: Json) -> int:
    if not (found := re.fullmatch(r"(-?\d{1,9})(\.0)?", str(given.get("top", 0)).strip())):
        raise ToolError('"top" must be a whole number')
    return int(found[1])
