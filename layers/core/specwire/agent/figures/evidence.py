"""The numbers that the model was shown, with the row and the column in which each stands."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from specwire.agent.figures.reading import DATE, figures_in
from specwire.core import jsontext
from specwire.core.columns import Column
from specwire.core.sql_tool import ASSUMPTION, QUESTION_FOR_USER

_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d{1,2})?", re.ASCII)
_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)(?=[-/年])", re.ASCII)
_DURATION = re.compile(r"-?(\d+):(\d\d):(\d\d(?:\.\d+)?)", re.ASCII)
_AMOUNT = re.compile(r"[-$¥￥€£]*\d[\d,.]* ?\D{0,4}")
_PHONE = re.compile(r"(?:\d{2,4}[ -]){2,3}\d{3,4}", re.ASCII)
_LONGEST_NAME = 120
_MOST_RUNS = 20
# These say that a list is only a part, so that its length and its sums are not the whole's.
_SIGNS_OF_MORE = ("truncated", "has_more", "incomplete")


@dataclass(eq=False)
class Row:
    """One record. Its values are by column, and a nested object's fields are columns too."""

    amounts: dict[str, Decimal] = field(default_factory=dict)
    ids: dict[str, Decimal] = field(default_factory=dict)  # they name a thing, and count nothing
    names: dict[str, str] = field(default_factory=dict)  # short texts, in lower case
    mentioned: list[Decimal] = field(default_factory=list)  # inside its texts

    @property
    def values(self) -> list[Decimal]:
        return [*self.amounts.values(), *self.mentioned]

    def is_named_in(self, text: str) -> bool:
        return any(mentions(text, name) for name in self.names.values())


@dataclass
class Rows:
    """The records of one list."""

    rows: list[Row]
    is_whole: bool
    is_list: bool = True  # or else it is a result's own fields, as one row

    @property
    def is_cut(self) -> bool:
        return self.is_list and not self.is_whole

    @cached_property
    def columns(self) -> dict[str, list[Decimal]]:
        return columns_of(self.rows)

    @cached_property
    def summary(self) -> list[Decimal]:
        """What can be said of these rows with no word on any one."""
        distinct = defaultdict(set)
        for row in self.rows:
            for column, value in [*row.names.items(), *row.ids.items()]:
                distinct[column].add(value)
        return [*summary_of(self.rows), *(Decimal(len(each)) for each in distinct.values())]


@dataclass
class Evidence:
    """All that an answer's figures may come from."""

    said: list[Decimal] = field(default_factory=list)  # by the user, the operator or an answer
    years: set[Decimal] = field(default_factory=set)
    lists: list[Rows] = field(default_factory=list)
    in_calls: set[Decimal] = field(default_factory=set)  # long numbers that the model sent

    def add_text(self, text: str, *, only_quantities: bool = False) -> None:
        figures = figures_in(text)
        self.said += [each.value for each in figures if each.is_quantity or not only_quantities]
        self._add_years(text)

    def add_result(self, text: str, arguments: str = "") -> None:
        """A tool's result, in the JSON in which the model read it.

        A long number of the call's `arguments` is the model's own, even if the result repeats it.
        """
        try:
            value = jsontext.loads(text)
        except (ValueError, RecursionError):
            value = text
        self._add_years(text)
        first = len(self.lists)
        row = self._row(value, is_whole=not _has_more(value))
        self.lists.append(Rows([row], is_whole=False, is_list=False))
        if own := _long_numbers(arguments):
            self.in_calls |= own
            for rows in self.lists[first:]:
                # Among other values it is a row's own, which a filter has let through.
                echoes = {name for name, all_ in columns_of(rows.rows).items() if {*all_} <= own}
                for row in rows.rows:
                    row.amounts = {name: n for name, n in row.amounts.items() if name not in echoes}
                    row.mentioned = [each for each in row.mentioned if each not in own]

    def _add_years(self, text: str) -> None:
        # "Last year" and "next year" are written as years too.
        self.years |= {Decimal(int(y) + step) for y in _YEAR.findall(text) for step in (-1, 0, 1)}

    def _row(self, record: Any, *, is_whole: bool) -> Row:
        row = Row()
        for column, value in _fields("", record):
            if column.partition(".")[0] in (QUESTION_FOR_USER, ASSUMPTION):  # a model wrote them
                continue
            if isinstance(value, list):
                rows = [self._row(each, is_whole=True) for each in value]
                if column == "notices":  # the router's own sentences, which are no records
                    row.mentioned += [number for each in rows for number in each.values]
                    continue
                self.lists.append(Rows(rows, is_whole))
            else:
                _add_cell(row, column, value)
        return row


def columns_of(rows: Iterable[Row]) -> dict[str, list[Decimal]]:
    columns = defaultdict(list)
    for row in rows:
        for column, value in row.amounts.items():
            columns[column].append(value)
    return columns


def summary_of(rows: list[Row]) -> list[Decimal]:
    """The number of rows, and each column's total and average."""
    sums = [(sum(each, Decimal(0)), len(each)) for each in columns_of(rows).values()]
    return [Decimal(len(rows)), *(value for total, n in sums for value in (total, total / n))]


def mentions(text: str, name: str) -> bool:
    """`text` is in lower case. Chinese has no spaces, so only Latin names need whole words."""
    if name not in text or not name.isascii():
        return name in text
    return re.search(rf"(?<![a-z0-9]){re.escape(name)}(?:e?s)?(?![a-z0-9])", text) is not None


def _long_numbers(text: str) -> set[Decimal]:
    """A short or round one, such as a limit, often equals a true figure."""
    numbers = map(Decimal, re.findall(r"[0-9]{1,30}(?:\.[0-9]{1,30})?", DATE.sub(" ", text)))
    return {each for each in numbers if len(each.normalize().as_tuple().digits) > 3}


def _fields(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict):
        yield path, value
        return
    for key, member in value.items():
        yield from _fields(f"{path}.{key}" if path else key, member)


def _has_more(value: Any) -> bool:
    signs = (column.split(".") for column, cell in _fields("", value) if cell)
    return any(key in _SIGNS_OF_MORE for keys in signs for key in keys)


@lru_cache(1024)
def _is_id(column: str) -> bool:
    return Column(column).is_identifier


def _add_cell(row: Row, column: str, value: Any) -> None:
    if value is None:
        return
    if isinstance(value, bool):
        # "3 are paid" names the rows in which `paid` is true.
        word = column.rpartition(".")[2].lower().removeprefix("is_").replace("_", " ")
        row.names[column] = word if value else f"not {word}"
        return
    text = str(value).strip()
    if _NUMBER.fullmatch(text) or not isinstance(value, str):
        with suppress(ArithmeticError):
            if (number := Decimal(text)).is_finite():
                (row.ids if _is_id(column) else row.amounts)[column] = number
        return
    if duration := _DURATION.fullmatch(text):
        hours, minutes, seconds = map(Decimal, duration.groups())
        row.amounts[column] = hours * 3600 + minutes * 60 + seconds
        row.mentioned += [hours, minutes, seconds, *divmod(hours, 24)]
        return
    figures = figures_in(text)
    if len(figures) == 1 and _AMOUNT.fullmatch(text):
        row.amounts[column] = figures[0].value
    else:
        row.mentioned += [each.value for each in figures if each.is_quantity]
        if _PHONE.fullmatch(text):
            row.ids[column] = Decimal(re.sub(r"\D", "", text))
        runs = re.finditer(r"[0-9]{1,30}", DATE.sub(" ", text))
        row.ids |= {f"{column}#{run.start()}": Decimal(run[0]) for run in islice(runs, _MOST_RUNS)}
    if 1 < len(text) <= _LONGEST_NAME:
        row.names[column] = text.lower()
