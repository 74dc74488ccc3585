"""Reads what a chart shows from a table, and refuses one that would mislead. It draws nothing."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from specwire.core.cells import cell_text
from specwire.core.columns import Column
from specwire.core.errors import ToolError
from specwire.core.jsontext import printable
from specwire.core.tables import ResultTable
from specwire.core.tools import Json
from specwire.data.charts.axis import Axis, label_of, read_axis
from specwire.settings import ChatSettings

MAX_SERIES = 10
MAX_POINTS = {"bar": 100, "line": 5_000, "pie": 1_000}
MAX_CATEGORIES = 100  # of a line, since each needs its label
_LONGEST_LABEL = 120

_WORDS = {
    "en": {
        "empty": "No data",
        "other": "Others",
        "blank": "(empty)",
        "partial": "Incomplete data",
        "uneven": "The rows are not evenly far apart",
        "hours": "hours",
    },
    "zh": {
        "empty": "没有数据",
        "other": "其他",
        "blank": "（空）",
        "partial": "数据不完整",
        "uneven": "各行的间隔并不相等",
        "hours": "小时",
    },
}

Points = dict[tuple[int, Any], dict[Any, float | None]]  # by y's column and series, and then by x


@dataclass(frozen=True)
class Chart:
    """All that is needed to draw one. Its texts are printable, and no two labels are equal."""

    kind: str
    title: str
    labels: list[str]  # none if there is nothing to draw
    positions: list[float] | None  # each label's place on the axis, unless they are categories
    series: dict[str, list[float | None]]  # each has a value or a gap for every label
    words: dict[str, str]
    is_complete: bool

    @property
    def notices(self) -> list[str]:
        nothing = "There is nothing to draw, so the chart says that it has no data."
        return [] if self.labels else [nothing]


def read_chart(table: ResultTable, arguments: Json, settings: ChatSettings) -> Chart:
    kind, words = str(arguments.get("kind")).strip().lower(), _WORDS[settings.language]
    if kind not in MAX_POINTS:
        raise ToolError('"kind" must be "bar", "line" or "pie"')
    axis, series = _plotted(table, arguments, kind, settings) if table.size else (Axis([], []), {})
    numbers = [value for values in series.values() for value in values if value is not None]
    labels = _distinct(axis.labels, words["blank"])
    if kind == "pie":
        if len(series) > 1 or min(numbers, default=0) < 0:
            raise ToolError("a pie chart takes one series with no negative number. Use a bar chart")
        labels, series = _slices(labels, series, words["other"]) if any(numbers) else ([], {})
    title = _printable(str(arguments.get("title") or "")) or ", ".join(series) or words["empty"]
    labels = labels if numbers else []
    return Chart(kind, title[:120], labels, axis.positions, series, words, not table.incomplete)


def _plotted(
    table: ResultTable, arguments: Json, kind: str, settings: ChatSettings
) -> tuple[Axis, dict[str, list[float | None]]]:
    columns, words = table.columns, _WORDS[settings.language]
    x, ys, split = _chosen([column.name for column in columns], arguments)
    points, xs = _points(table, x, ys, split)
    _check_size(len(xs), MAX_POINTS[kind], f"a {kind} chart shows", "Group or limit its rows first")
    axis = Axis(xs, [label_of(value, columns[x]) for value in xs])
    if kind != "pie" and not (kind == "bar" and _is_ranking(columns[x], xs, points)):
        runs = [list(values) for values in points.values()]
        axis = read_axis(columns[x], runs, axis, ZoneInfo(settings.timezone))
    if kind == "line" and axis.positions is None:
        remedy = "Make x a date or a number, or group the rows first"
        _check_size(len(xs), MAX_CATEGORIES, "a line over names shows", remedy)
    names = []
    for y, value in points:
        name = columns[y].name if split is None else label_of(value, columns[split])
        unit = words["hours"] if columns[y].type == "duration" else columns[y].unit
        names.append(f"{name or words['blank']} ({unit})" if unit else name)
    series = [[values.get(each) for each in axis.values] for values in points.values()]
    return axis, dict(zip(_distinct(names, words["blank"]), series, strict=True))


def _check_size(size: int, most: int, subject: str, remedy: str) -> None:
    if size > most:
        raise ToolError(f"{subject} at most {most} values of x, and the table has {size}. {remedy}")


def _chosen(names: list[str], arguments: Json) -> tuple[int, list[int], int | None]:
    """The columns of x, y and series."""

    def column(argument: str, given: object) -> int:
        lowered = [name.lower() for name in names]
        if str(given).lower() not in lowered:
            listed = ", ".join(names)[:1000]
            raise ToolError(f'"{argument}" must name a column of the table: {listed}')
        return lowered.index(str(given).lower())

    given = arguments.get("y")
    if isinstance(given, str) and given not in names:
        given = [name.strip(" \"'") for name in given.strip("[]").split(",")]
    listed = given if isinstance(given, list) and given else [given]
    ys = list(dict.fromkeys(column("y", each) for each in listed))
    split = column("series", arguments["series"]) if arguments.get("series") else None
    if split is not None and len(ys) > 1:
        raise ToolError('with "series", "y" must name one column')
    return column("x", arguments.get("x")), ys, split


def _points(
    table: ResultTable, x: int, ys: list[int], split: int | None
) -> tuple[Points, list[Any]]:
    """With the values of x, in the rows' order."""
    points: Points = {}
    xs: dict[Any, None] = {}
    for row in table.values():
        xs[place := _key(row[x], table.columns[x])] = None
        for y in ys:
            part = None if split is None else _key(row[split], table.columns[split])
            values = points.setdefault((y, part), {})
            if place in values:
                name, label = table.columns[x].name, label_of(place, table.columns[x])
                raise ToolError(
                    f'several rows have {name} = "{label[:50]}". Group the rows first, or '
                    'name the column that tells them apart as "series"'
                )
            values[place] = _number(row[y], table.columns[y])
        if len(points) > MAX_SERIES:
            raise ToolError(f"a chart shows at most {MAX_SERIES} series")
    return points, list(xs)


def _key(value: Any, column: Column) -> Any:
    if column.is_number:
        _number(value, column)
    return cell_text(value) if column.type == "json" else value


def _number(value: Any, column: Column) -> float | None:
    if value is None or value == "":
        return None
    if isinstance(value, timedelta):
        return value / timedelta(hours=1)
    if column.is_number and abs(value) < 1e100 and math.isfinite(value):
        return float(value)
    raise ToolError(
        f'"{column.name}" must hold numbers, but its type is {column.type} and it holds '
        f'"{label_of(value, column)[:50]}"'
    )


def _is_ranking(x: Column, xs: list[Any], points: Points) -> bool:
    """Whether numbers in x are only the names of rows that were sorted by y."""
    if not x.is_number or None in xs or xs in (sorted(xs), sorted(xs, reverse=True)):
        return False
    first = [value or 0 for value in next(iter(points.values())).values()]
    return len(first) == len(xs) and all(earlier >= later for earlier, later in pairwise(first))


def _slices(
    labels: list[str], series: dict[str, list[float | None]], other: str
) -> tuple[list[str], dict[str, list[float | None]]]:
    """Largest first. The smallest are gathered, since each slice needs a colour of its own."""
    [(name, values)] = series.items()
    slices = sorted(zip(labels, values, strict=True), key=lambda pair: -(pair[1] or 0))
    if len(slices) > MAX_SERIES:
        rest = [value or 0 for _, value in slices[MAX_SERIES - 1 :]]
        slices[MAX_SERIES - 1 :] = [(f"{other} ({len(rest)})", math.fsum(rest))]
    return [label for label, _ in slices], {name: [value for _, value in slices]}


def _distinct(texts: Iterable[str], blank: str) -> list[str]:
    labels, counts = [], Counter[str]()
    for text in texts:
        label = _printable(text) or blank
        if len(label) > _LONGEST_LABEL:
            label = f"{label[: _LONGEST_LABEL // 2]}…{label[-_LONGEST_LABEL // 2 :]}"
        counts[label] += 1
        labels.append(label if counts[label] == 1 else f"{label} [{counts[label]}]")
    return labels


def _printable(text: str) -> str:
    """XML cannot hold a control character, and a terminal would obey it."""
    return " ".join(printable(text).split())
