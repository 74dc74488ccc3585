"""Finds the data that a turn asked for and never got. A gap stays until a later call fills it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from specwire.core.calls import ToolResult
from specwire.core.sql_tool import SQL, is_schema, question_in
from specwire.core.tools import ALL_PAGES, SEARCH_TOOL, Json
from specwire.tools.context import Step
from specwire.tools.table_tools import CHART, EXPORT, QUERY
from specwire.tools.workspace import Workspace

OVER_THE_LIMIT = "not run: this turn has reached its limit on tool calls"
FILE_TOOLS = (CHART.name, EXPORT.name)

# An API's error starts with the request, and a status if there was a response.
_REQUEST = re.compile(r"[A-Z]+ /\S* -> (\d{3}\b)?")
_BAD_ARGUMENTS = ("400", "422")
_OUT_OF_TIME = re.compile(r"timed out|out of time|in time")
_PAGING = re.compile(r"(?i)page|limit|offset|cursor|size|fields")
_READ_FROM = re.compile(r'(?i)\b(?:from|join)\s+([\w."]+)')

Kind = Literal["over_limit", "no_file", "out_of_time", "failed", "query", "incomplete", "unseen"]


@dataclass(frozen=True)
class Gap:
    """Something that an answer may lack, and why."""

    kind: Kind
    tool: str
    cause: str = ""  # why a table is incomplete, as a clause
    status: str = ""  # of a failed request
    is_one_page: bool = False  # the commonest cause, which the router words itself
    total: int | None = None  # of that page's list


def is_for_data(step: Step) -> bool:
    """Not a call that only found a tool or a schema, or that was answered with a question."""
    value = step.result.result
    return step.call.name != SEARCH_TOOL and not (is_schema(value) or question_in(value))


class Gaps:
    """`rounds` hold a turn's reads. The model saw only a part of the results in `cut`, by id."""

    def __init__(
        self, rounds: Sequence[Sequence[Step]], tables: Workspace, cut: Collection[str]
    ) -> None:
        self._steps = [(number, step) for number, steps in enumerate(rounds) for step in steps]
        self._tables = tables
        self._cut = cut

    def __iter__(self) -> Iterator[Gap]:
        worked = [(n, step) for n, step in self._steps if step.result.error is None]
        paged = list(_lists_read_by_pages([step for _, step in worked]))
        corrections: dict[int, list[Step]] = defaultdict(list)  # by the round of the failure
        for number, step in self._steps:
            if step.result.error is not None:
                later = [each for n, each in worked if n > number]
                if not _is_made_up_for(step, later, corrections[number]):
                    yield _failure(step)
                continue
            if step.result.file_error:
                yield Gap("no_file", step.call.name)
            others = [each for n, each in worked if n >= number and each is not step]
            inputs = self._inputs(step)
            is_paged = any(step.table in pages or pages == inputs for pages in paged)
            if (reason := _why_incomplete(step.result)) is not None and not is_paged:
                if not any(self._replaces(each, step) for each in others):
                    tools = ", ".join(sorted(self._sources(step)))
                    is_page, total = _is_one_page(step), step.result.paging.get("total")
                    yield Gap("incomplete", tools, reason, is_one_page=is_page, total=total)
            elif self._is_cut(step) and not any(self._reads_on(each, step) for each in others):
                yield Gap("unseen", step.call.name)

    def _replaces(self, other: Step, part: Step) -> bool:
        """Whether `other` is a whole result for what `part` asked."""
        if other.call.name != part.call.name or _why_incomplete(other.result) is not None:
            return False
        if self._inputs(part):
            return self._sources(other) >= self._sources(part)
        if _read_from(part):
            return _read_from(other) >= _read_from(part)
        # With no filter that the first call lacked, and no fewer rows.
        given = _arguments(part)
        filters = [name for name in _arguments(other) if not _PAGING.search(name)]
        is_as_wide = all(given.get(name) == _arguments(other)[name] for name in filters)
        return is_as_wide and _rows(other) >= _rows(part)

    def _reads_on(self, other: Step, preview: Step) -> bool:
        """Whether code has worked on all the rows of which the model saw the first."""
        if preview.table in self._inputs(other):
            return True
        return not self._is_cut(other) and self._replaces(other, preview)

    def _is_cut(self, step: Step) -> bool:
        # GitHub's records, for one, have a `truncated` of their own, which is usually false.
        value = step.result.result
        is_truncated = isinstance(value, dict) and bool(value.get("truncated"))
        return is_truncated or step.call.id in self._cut

    def _inputs(self, step: Step) -> set[str]:
        return {each.name for each in self._tables.named_by(step.call)} - {step.table}

    def _sources(self, step: Step) -> set[str]:
        return set(self._tables.entries[step.table].sources if step.table else [step.call.name])


def _is_made_up_for(failed: Step, later: Sequence[Step], corrections: list[Step]) -> bool:
    """`later` are the calls of later rounds that worked. One that corrects is noted."""
    name, error = failed.call.name, failed.result.error or ""
    if error.startswith("there is no tool"):
        return bool(later)
    again = [each for each in later if each.call.name == name]
    if any(_arguments(each) == _arguments(failed) for each in again):
        return True
    if any(_arguments(each).get("tool") == name for each in later):  # called for each row
        return True
    if request := _REQUEST.match(error):
        # A 404 was for a guessed id, if the model then looked up the right one.
        is_guess = request[1] == "404" and bool(again) and later[0].call.name != name
        if not (is_guess or request[1] in _BAD_ARGUMENTS):
            return False
    # The call itself was wrong, so the one that corrects it has other arguments. It may take
    # several tries, but two calls that failed side by side need a correction each.
    unused = [each for each in again if not any(each is used for used in corrections)]
    corrections += unused[:1]
    return bool(unused)


def _failure(step: Step) -> Gap:
    name, error = step.call.name, step.result.error or ""
    if error == OVER_THE_LIMIT:
        return Gap("over_limit", name)
    if name in FILE_TOOLS:
        return Gap("no_file", name)
    if name == QUERY.name:
        return Gap("query", name)
    if (request := _REQUEST.match(error)) and request[1]:
        return Gap("failed", name, status=f"HTTP {request[1]}")
    return Gap("out_of_time" if _OUT_OF_TIME.search(error) else "failed", name)


def _lists_read_by_pages(steps: Sequence[Step]) -> Iterator[set[str]]:
    """The tables of each list that the model has read from its first page to its last."""
    for first in steps:
        pages = [first]
        while following := _next_page(pages, steps):
            pages.append(following)
        if len(pages) == 1:
            continue
        if isinstance(total := first.result.paging.get("total"), int):
            is_whole = sum(map(_rows, pages)) >= total
        else:
            given, second = _arguments(first), _arguments(pages[1])
            is_first = all(given.get(name) in (None, 0, 1, second[name]) for name in second)
            is_last = pages[-1].result.paging.get("has_more") is False or not _rows(pages[-1])
            is_whole = is_first and is_last
        if is_whole:
            yield {page.table for page in pages}


def _next_page(pages: Sequence[Step], steps: Sequence[Step]) -> Step | None:
    last = pages[-1]
    if not (following := last.result.paging.get("next_arguments")):
        return None
    wanted = (last.call.name, _arguments(last) | following)
    unread = (each for each in steps if not any(each is page for page in pages))
    return next((each for each in unread if (each.call.name, _arguments(each)) == wanted), None)


def _why_incomplete(result: ToolResult) -> str | None:
    if result.table is not None and result.table.incomplete:
        return result.table.incomplete
    return "it is only one page" if result.paging.get("has_more") else None


def _is_one_page(step: Step) -> bool:
    """A query, or a reading of all pages, that leaves more rows has a cause of its own."""
    value = step.result.result
    has_own_cause = (isinstance(value, dict) and SQL in value) or _arguments(step).get(ALL_PAGES)
    return bool(step.result.paging.get("has_more")) and not has_own_cause


def _read_from(step: Step) -> set[str]:
    """The tables that a database's query names."""
    value = step.result.result
    sql = value.get("sql") if step.table and isinstance(value, dict) else None
    return set(_READ_FROM.findall(sql.lower())) if isinstance(sql, str) else set()


def _arguments(step: Step) -> Json:
    return step.call.arguments or {}


def _rows(step: Step) -> int:
    return step.result.table.size if step.result.table is not None else 0
