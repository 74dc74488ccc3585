"""Makes a list into a tool's result: a preview, a table, and what is known of the whole."""

from dataclasses import replace
from typing import Any

from specwire.core import jsontext
from specwire.core.calls import ToolResult
from specwire.core.tables import MAX_TABLE_ROWS, ResultTable
from specwire.core.tools import ALL_PAGES, Json
from specwire.core.truncation import within_budget
from specwire.sources.openapi.plan import Plan
from specwire.sources.openapi.runtime.paging.columns import declared_columns
from specwire.sources.openapi.runtime.paging.extent import Extent, extent_of
from specwire.sources.openapi.runtime.paging.pages import Page
from specwire.sources.openapi.runtime.paging.records import (
    Keys,
    member_at,
    records_path,
    with_member,
)
from specwire.sources.openapi.runtime.response_result import plain_result, uncut_result
from specwire.sources.openapi.runtime.responses import Answer, narrowing_hint
from specwire.sources.openapi.vocabulary import is_about_the_response

# Whoever asks for every page wants a count or a file, which the table gives.
_ALL_PAGES_PREVIEW_BYTES = 4_000
_ONE_PAGE = f'This is one page. To count or list them all, call again with "{ALL_PAGES}": true.'


def one_page_result(plan: Plan, arguments: Json, answer: Answer) -> ToolResult:
    if (page := Page.of(plan, arguments, answer)) is None:
        return plain_result(plan, answer)
    extent = extent_of(page)
    result = _list_result(page, page.records, extent, plan["max_result_bytes"])
    notices, reason = result.notices, extent.incomplete if extent else None
    is_told = page.flaw or page.limit_reached(len(page.records))
    if reason and (page.style or page.signs.next_url) and reason != is_told:
        # In words too, since a model that has read a page of records tends to count them.
        total = f" The whole list has {extent.total} items." if extent and extent.total else ""
        notices = [*notices, _ONE_PAGE + total]
    elif reason and (is_told or page.signs.unknown or (extent and extent.has_more)):
        notices = [*notices, f"The list is incomplete, because {reason}."]
    return replace(result, notices=notices, drifted=result.drifted or answer.has_drifted)


def all_pages_result(records: list[Any], last: Page, extent: Extent, drifted: bool) -> ToolResult:
    result = _list_result(last, records, extent, _ALL_PAGES_PREVIEW_BYTES)
    notices = result.notices
    if result.table and (reason := result.table.incomplete):
        notices = [*notices, f"The list is incomplete, because {reason}."]
    if len(records) > len(last.records) and (others := _other_lists(result.result, last.path)):
        notices = [*notices, f"These other lists are from one page only: {others}."]
    # One page's headers would be misread as the whole list's.
    return replace(result, notices=notices, headers={}, drifted=result.drifted or drifted)


def _other_lists(value: Any, path: Keys) -> str:
    holder = member_at(value, path[:-1]) if path else None
    names = [
        name
        for name, member in (holder.items() if isinstance(holder, dict) else ())
        if isinstance(member, list) and member and name != path[-1]
    ]
    return ", ".join(name for name in names if not is_about_the_response(name))[:200]


def _list_result(page: Page, records: list[Any], extent: Extent | None, preview: int) -> ToolResult:
    """The records, in the page's envelope. If they do not all fit, `preview` bytes are shown."""
    budget, hint = page.plan["max_result_bytes"], narrowing_hint(page.plan)
    total = extent.total if extent else len(records)
    # The one record too many tells the table that it is incomplete.
    body = with_member(page.answer.content.value, page.path, records[: MAX_TABLE_ROWS + 1])
    whole = uncut_result(page.plan, page.answer, body, is_in_doubt=bool(page.flaw or not records))
    if extent:  # a cursor may come from a header
        extent = replace(extent, next_arguments=page.answer.redactor.value(extent.next_arguments))
    whole, value = replace(whole, paging=extent.to_json() if extent else {}), whole.result
    path: Keys | None = page.path
    if not isinstance(member_at(value, page.path), list):  # trimming moved it, or left it out
        path = records_path(value, is_paged=extent is not None) if whole.drifted else None
    if path is None:
        return replace(whole, result=within_budget(value, budget, hint))
    kept = member_at(value, path)
    incomplete = extent.incomplete if extent else None
    table = ResultTable.of_records(kept, declared_columns(page.answer.contract, path), incomplete)
    # Only the start of a long list can be shown, so only that is measured.
    start = with_member(value, path, _just_over(kept, budget))
    result = within_budget(start, budget, hint, total=total)
    if result is not start and preview < budget:
        result = within_budget(start, preview, hint, total=total)
    return replace(whole, result=result, table=table)


def _just_over(records: list[Any], budget: int) -> list[Any]:
    for count, record in enumerate(records):
        if budget < 0:
            return records[: count + 1]
        budget -= len(jsontext.dumps(record))
    return records
