"""Reading many pages."""

import asyncio
import json
import time
from collections.abc import Iterator

import httpx

from benchmarks.figures import Ratio, by_turns
from benchmarks.rig import Rig
from specwire.core.calls import ToolRequest
from specwire.core.secrets import EnvironmentSecrets
from specwire.sources.openapi.runtime.operation import Operation
from tests.support.apis import compile_file, document
from tests.support.http import Server
from tests.support.paged import OPERATIONS, PagedServer, rows

PAGES, PAGE_SIZE, LATENCY = 100, 50, 0.05


def many_pages(rig: Rig) -> Iterator[Ratio]:
    listing = PagedServer("page", rows(PAGES * PAGE_SIZE), cap=PAGE_SIZE)

    def slowly(request):
        time.sleep(LATENCY)
        return listing(request)

    def all_pages_ms() -> float:
        started = time.perf_counter()
        result = runner.run(operation.run(ToolRequest("it", {"all_pages": True})))
        assert (result.table.size, result.table.incomplete) == (len(listing.rows), None)
        return (time.perf_counter() - started) * 1000

    def loop_ms() -> float:
        started, found = time.perf_counter(), []
        for page in range(1, PAGES + 1):
            found += http.get(f"{api.url}/a", params={"page": page, "limit": PAGE_SIZE}).json()
        assert found == listing.rows
        return (time.perf_counter() - started) * 1000

    path = rig.folder / "paged.json"
    path.write_text(json.dumps(document({"GET /a": OPERATIONS["page"]})))
    with Server(slowly) as api, httpx.Client() as http, asyncio.Runner() as runner:
        plan = compile_file(path, base_url=api.url).plans["it"]
        operation = Operation(plan, EnvironmentSecrets({}))
        ours, theirs = by_turns(3, all_pages_ms, loop_ms)
        runner.run(operation.aclose())
    work = f"Fetching {PAGES} numbered pages that take {LATENCY * 1000:.0f} ms each"
    yield Ratio(work, "a sequential httpx loop", ours, theirs, 0.3)
