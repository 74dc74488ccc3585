"""Reads a list to its end, for `all_pages`. Whatever stops it, the records that came are kept."""

import math
from dataclasses import dataclass, replace
from typing import Any

from specwire.core.tables import MAX_TABLE_ROWS
from specwire.sources.openapi.runtime.paging.blank_pages import (
    is_an_empty_page,
    is_how_the_list_ends,
)
from specwire.sources.openapi.runtime.paging.collection import Collection, Novelty
from specwire.sources.openapi.runtime.paging.extent import Extent, may_be_full, unknown_sign
from specwire.sources.openapi.runtime.paging.fetcher import PAGES_AT_ONCE, PageFetcher, PageRequest
from specwire.sources.openapi.runtime.paging.links import ignored_filter
from specwire.sources.openapi.runtime.paging.pages import NUMBERED, Page, with_argument
from specwire.sources.openapi.runtime.responses import CallFailedError

MAX_PAGES = 2_000
MAX_BYTES = 40_000_000
_MAX_REPEATED_PAGES = 2  # in a row
_MAX_EMPTY_PAGES = 20  # in a row; a server that filters after it pages sends some
_PAST_THE_END = (400, 404, 416)
_NO_PAGE_ZERO = (200, 400, 404, 416, 422, 500)  # a negative offset often fails in the database
_REPEATED = "the API repeated a page, so others may be missing"
_LOST = "a response was lost, and the API may have scrolled past that page"


@dataclass(frozen=True)
class WholeList:
    """All the records that came. The last page lends its envelope."""

    records: list[Any]
    last: Page
    extent: Extent
    drifted: bool
    size: int  # of the responses, in bytes


class Walk:
    """One reading of a list, from the page that the call asked for."""

    def __init__(self, first: Page, fetcher: PageFetcher) -> None:
        self._fetcher, self._collection = fetcher, Collection()
        self._first = self._page = self._last_with_records = first
        self._total = first.signs.total
        # A model writes page 1 for the start, even where pages count from 0.
        self._began_at_one = first.style == "page" and str(first.position) == "1"
        self._from_start = first.is_first or self._began_at_one
        self._asked = {PageRequest(first.arguments).key}
        self._scrolls = "scroll" in str(first.spec.get("position")).lower()
        self._pages, self._restores = 1, True
        self._bytes, self._repeats, self._empties = first.answer.size, 0, 0
        self._filled = 1  # pages that had new records
        self._drifted = first.answer.has_drifted
        self._flaw = first.flaw
        self._has_shrunk = self._has_ended = self._has_lost_a_response = False
        self._doubt: str | None = None  # a reason that reaching the total disproves
        self._collection.add(first.records, is_counted=self._total is not None)

    async def run(self) -> WholeList:
        stopped = None
        while request := self._next_request():
            if stopped := self._limit() or await self._read(request):
                break
        if not stopped and self._began_at_one and self._missing != 0:
            await self._read_page_zero()
        if self._total is not None:
            self._collection.drop_older_versions(self._total)
        extent = self._stopped(stopped, request) if stopped and request else self._ended()
        records, last = self._collection.records, self._last_with_records
        return WholeList(records, last, extent, self._drifted, self._bytes)

    @property
    def _count(self) -> int:
        return len(self._collection.records)

    @property
    def _missing(self) -> int | None:
        """How many records are still to come, if the total is known and has not proved wrong."""
        if not self._from_start or self._total is None or self._total < self._count:
            return None
        return self._total - self._count

    @property
    def _looks_like_the_last(self) -> bool:
        is_short = len(self._page.records) < len(self._first.records)
        return is_short or not may_be_full(self._first, is_strict=True)

    def _next_request(self) -> PageRequest | None:
        page, signs = self._page, self._page.signs
        if self._is_at_the_end():
            return None
        arguments = page.linked_arguments()
        has_cursor = page.style == "cursor" and signs.next_position is not None
        if arguments is None and signs.next_url and not has_cursor:
            request = PageRequest(page.arguments, signs.next_url, self._restores)
        elif arguments is None and page.style == "page" and page.position is None:
            # Page 1 is either the first again or the second. Asking for it skips neither.
            request = self._sized(page.moved_to(1))
        elif arguments := arguments or page.next_arguments():
            request = self._sized(arguments)
        else:
            self._doubt = self._why_it_may_go_on() or self._doubt
            return None
        # A scroll token stays the same while the server moves on.
        is_scrolling = page.style not in NUMBERED and not self._empties
        if request.key in self._asked and not is_scrolling:
            self._doubt = _REPEATED if page.records else self._doubt
            return None
        return request

    def _why_it_may_go_on(self) -> str | None:
        """For a page that gives no way on. After pages that did give one, that marks the end."""
        page, signs = self._page, self._page.signs
        is_unsure = page.style == "last_id" or (
            page is self._first and not page.spec.get("declares_next")
        )
        has_others = (signs.page_count or 0) > self._filled and not signs.total
        if signs.has_more or has_others or (is_unsure and may_be_full(page)):
            return unknown_sign(page) or "the API gives no way to ask for the next page"
        return unknown_sign(page)

    def _is_at_the_end(self) -> bool:
        page, has_more = self._page, self._page.signs.has_more
        # Gitea works out its links from the size that was asked for, and not from its cap.
        must_go_on = page.style in NUMBERED and bool(self._missing)
        if self._has_ended or self._repeats >= _MAX_REPEATED_PAGES:
            return True
        if not page.records:
            # Many servers link to a next page for ever, so only a flag outweighs an empty page.
            is_stated = page.signs.states_more and self._missing != 0
            return not has_more or (page.style in NUMBERED and not (must_go_on or is_stated))
        if has_more is not None:
            return not (has_more or must_go_on)
        is_sized = page is not self._first or len(page.records) == page.asked_size
        if is_sized and self._from_start and self._filled == page.signs.page_count:
            return not must_go_on
        # A total that equals the first page's length may be only that length.
        is_real = self._count > len(self._first.records) or self._looks_like_the_last
        return self._missing == 0 and is_real

    def _sized(self, arguments: dict[str, Any]) -> PageRequest:
        """A server that caps a page may still skip ahead by the size that it was asked for."""
        first, length = self._first, len(self._first.records)
        is_capped = first.spec.get("smallest_size", 1) <= length < (first.asked_size or 0)
        if first.style == "page" and is_capped and self._from_start:
            arguments = with_argument(first.spec, arguments, "size", length)
        return PageRequest(arguments)

    def _limit(self) -> str | None:
        if self._count >= MAX_TABLE_ROWS:
            return f"a table holds at most {MAX_TABLE_ROWS:,} rows"
        if self._pages >= MAX_PAGES or self._empties >= _MAX_EMPTY_PAGES:
            return f"it stopped after {self._pages:,} pages"
        if self._bytes > MAX_BYTES:
            return f"the pages passed {MAX_BYTES // 10**6} MB"
        return None

    async def _read(self, request: PageRequest) -> str | None:
        """Gives the reason, if the page failed."""
        self._scrolls |= request.key in self._asked
        self._asked.add(request.key)
        self._pages += 1
        self._fetcher.expect(self._upcoming(request))
        try:
            page = await self._get(request)
        except CallFailedError as error:
            if request.url and self._restores and error.status in (400, 422):
                self._restores = False  # some tokens hold the filters, and refuse them beside it
                return await self._read(replace(request, restores=False))
            is_past = error.status in _PAST_THE_END and self._looks_like_the_last
            is_unneeded = self._missing == 0 or (is_past and self._missing is None)
            if is_unneeded and not self._page.signs.has_more:
                self._has_ended = True
                return None
            if self._fetcher.seconds_left <= 0:
                return "the time for the call ran out"
            return f"a later page failed ({error})"
        first = self._first
        if request.url and (
            name := ignored_filter(first.arguments, request.url, first.records, page.records)
        ):
            return f'the API\'s next page ignores "{name}"'
        self._take(page)
        if request.url and not (page.signs.next_url or page.signs.has_more):
            self._has_ended, self._doubt = True, unknown_sign(page) or self._doubt
        return None

    async def _get(self, request: PageRequest) -> Page:
        answer = await self._fetcher.get(request)
        page = Page(self._first.plan, request.arguments, answer, self._first.path)
        if not (page.records or await self._is_an_empty_page(page, request)):
            told = "is empty" if answer.content.kind == "empty" else "holds no list"
            raise CallFailedError(f"its response {told}", may_have_run=False, status=200)
        return page

    async def _is_an_empty_page(self, page: Page, request: PageRequest) -> bool:
        before, missing = self._page, self._missing
        is_expected = missing == 0 or (missing is None and self._looks_like_the_last)
        is_expected &= not before.signs.has_more
        is_short = len(before.records) < len(self._first.records) and not missing
        if is_an_empty_page(page, self._first, is_expected=is_expected, is_after_short=is_short):
            return True
        goes_on = missing or before.signs.has_more or request.url or before.signs.page_count
        return not goes_on and await is_how_the_list_ends(page, before, self._fetcher)

    def _take(self, page: Page) -> None:
        may_be_the_first = page.style == "page" and page.number <= 1 and not self._first.position
        is_counted = self._total is not None and not may_be_the_first
        novelty = self._collection.add(page.records, is_counted=is_counted)
        is_new = novelty == "new"
        if not (is_new or (page.style == "page" and page.number <= 1)):
            self._judge_known_records(page, novelty)
        self._filled += is_new and bool(page.records)
        self._repeats = 0 if is_new else self._repeats
        self._empties = 0 if is_new and page.records else self._empties + 1
        if page.style in NUMBERED and page.signs.total and self._total is not None:
            self._has_shrunk |= len(page.records) < page.signs.total < self._total
            self._total = max(self._total, page.signs.total)
        self._bytes += page.answer.size
        self._has_lost_a_response |= page.answer.is_after_a_lost_one
        self._flaw = self._flaw or page.flaw
        self._page = page
        if page.records:
            self._drifted = self._drifted or page.answer.has_drifted
            self._last_with_records = page

    def _judge_known_records(self, page: Page, novelty: Novelty) -> None:
        # Some servers send the last page for any later number, or a page's last record again.
        is_the_end = novelty == "repeat" or (
            page.style != "page" and page.records[-1] == self._collection.records[-1]
        )
        if page.style in NUMBERED and not is_the_end:
            return  # a server that filters after it pages has moved further than its records show
        self._repeats += 1
        if is_the_end and self._looks_like_the_last and not (self._missing or page.signs.has_more):
            self._has_ended = True
        else:
            self._doubt = _REPEATED

    def _upcoming(self, request: PageRequest) -> list[PageRequest]:
        """The pages that the total says must follow, from this one on."""
        first, size = self._first, len(self._first.records)
        if first.style not in NUMBERED or request.url or not (size and self._missing):
            return []
        needed = math.ceil(min(self._missing, MAX_TABLE_ROWS - self._count) / size)
        affordable = (MAX_BYTES - self._bytes) // first.answer.size + 1
        start = replace(first, arguments=request.arguments)
        step, count = 1 if first.style == "page" else size, min(needed, affordable, PAGES_AT_ONCE)
        return [PageRequest(start.moved_to(start.number + step * ahead)) for ahead in range(count)]

    async def _read_page_zero(self) -> None:
        first, known = self._first.spec.get("first"), self._first.records
        if first == 1:
            return
        try:
            records = (await self._get(self._sized(self._first.moved_to(0)))).records
        except CallFailedError as error:
            if error.status not in _NO_PAGE_ZERO or (first == 0 and error.status == 500):
                self._doubt = f"page 0 failed ({error})"
            return
        if not (known and records[: len(known)] == known):  # to some servers, 0 means no paging
            self._collection.add(records, at_the_start=True, is_counted=False)

    def _stopped(self, reason: str, unread: PageRequest) -> Extent:
        has_more = bool(self._missing) or self._page.signs.has_more or None
        total = self._total if (self._total or 0) > self._count else None
        return Extent(total, has_more, None if unread.url else unread.arguments, reason)

    def _ended(self) -> Extent:
        has_more = self._page.signs.has_more or None
        if not self._from_start:
            reason = self._doubt or "it leaves out the pages before the one that was asked for"
            return Extent(self._total, incomplete=reason)
        if self._has_shrunk:
            return Extent(incomplete="records were removed while the list was read")
        if self._flaw:
            return Extent(incomplete=self._flaw)
        if self._collection.was_reordered and self._total is None and self._first.style in NUMBERED:
            return Extent(incomplete="the list's order changed while it was read")
        # With no ids, a surplus may be records that came twice.
        has_surplus = len(self._first.records) < (self._total or 0) < self._count
        if self._missing or (has_surplus and not self._collection.has_distinct_ids):
            told = f"the API counts {self._total:,} records, and sent {self._count:,}"
            return Extent(self._total, has_more, incomplete=self._doubt or told)
        is_proved = self._missing == 0 and (self._count > len(self._first.records) or not has_more)
        doubt = _LOST if self._scrolls and self._has_lost_a_response else self._doubt
        if doubt and not is_proved:
            return Extent(has_more=has_more, incomplete=doubt)
        return Extent(self._count, has_more=False)
