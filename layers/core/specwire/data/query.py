"""Runs a model's SQL over tables. DuckDB is never in this process: `worker` has it."""

import asyncio
import json
import logging
import pickle
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from specwire.core.calls import ToolResult
from specwire.core.errors import ToolError
from specwire.core.tables import ResultTable
from specwire.core.tools import Json
from specwire.core.truncation import within_budget
from specwire.data.processes import Pipe, query_process

QUERY_SECONDS = 10
MAX_SQL_CHARS = 20_000
PREVIEW_ROWS = 200
PREVIEW_BYTES = 12_000

_HINT = "The table holds all the rows. Query it again, or export it."
_TOO_LONG: Json = {
    "error": "the query took too long. Check the conditions of its joins",
    "reason": "time",
}
# DuckDB does not always survive a refused allocation.
_CRASHED: Json = {
    "error": "the query's process ended early, most likely for lack of memory. "
    "Choose fewer columns, or join on a key",
    "reason": "crash",
}

logger = logging.getLogger("specwire.data")

# Gives the table of a name in lower case, or raises ToolError.
TableLoader = Callable[[str], Awaitable[ResultTable]]


@dataclass(frozen=True)
class QueryResult:
    result: ToolResult
    read: list[str]  # the names of the tables that the query read


async def run_query(
    sql: str,
    load: TableLoader,
    timezone: str,
    deadline: float,
    *,
    caller: str = "",
    request_id: str = "",
    parameters: Mapping[str, Any] | None = None,
) -> QueryResult:
    """`parameters` are bound to `$name`. Each is a Python value, such as a date or a Decimal."""
    if len(sql) > MAX_SQL_CHARS:
        raise ToolError(f'"sql" is over the limit of {MAX_SQL_CHARS} characters')
    tables: dict[str, ResultTable] = {}
    try:
        async with asyncio.timeout(deadline - time.time()), query_process(caller) as process:
            async with asyncio.timeout(QUERY_SECONDS):
                job = (sql, timezone, dict(parameters or {}), QUERY_SECONDS)
                answer = await _ask(process, job)
                if "needs" in answer:
                    tables = {name: await load(name) for name in answer["needs"]}
                    answer = await _ask(process, tables)
    except TimeoutError:
        answer = _TOO_LONG
    except (ConnectionError, ValueError):
        answer = _CRASHED
    if "error" in answer:
        # The message may quote cells, so only its kind is logged.
        logger.info("query failed", extra={"request_id": request_id, "reason": answer["reason"]})
        raise ToolError(answer["error"])
    result = _result(ResultTable.from_json(answer["table"]), tables)
    if len({each.unit for table in tables.values() for each in table.columns} - {None}) > 1:
        from specwire.data.checks.units import with_mixed_units  # the parser is slow to import

        result = with_mixed_units(result, sql, tables)
    return QueryResult(result, list(tables))


async def _ask(process: Pipe, message: object) -> Json:
    """The answer comes as JSON and never as a pickle, since the process is not trusted."""
    reader, writer = process
    writer.write(pickle.dumps(message))
    await writer.drain()
    answer: Json = json.loads(await reader.readline())
    return answer


def _result(table: ResultTable, sources: Mapping[str, ResultTable]) -> ToolResult:
    notices = []
    if gap := next((each.incomplete for each in sources.values() if each.incomplete), None):
        table = replace(table, incomplete=f"it was computed from only a part of the data: {gap}")
        notices.append("Its counts and totals are not those of all the data. Tell the user so.")
    if not table.size:
        notices.append("No row matched.")
    return ToolResult(preview(table), notices=notices, table=table)


def preview(table: ResultTable) -> object:
    names = [column.name for column in table.columns]
    rows = [dict(zip(names, row, strict=True)) for row in islice(table.rows(), PREVIEW_ROWS)]
    shown = within_budget({"rows": rows}, PREVIEW_BYTES, _HINT, total=table.size)
    if len(rows) < table.size and "truncated" not in shown:
        cut = {"path": "rows", "shown": len(rows), "total": table.size, "unit": "items"}
        shown["truncated"] = cut | {"hint": _HINT}
    return shown
