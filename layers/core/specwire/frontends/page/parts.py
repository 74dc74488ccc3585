"""Tool calls, tables and proposals as the page shows them.

Every value goes as text, since JavaScript would round a long number and reorder numeric keys.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Any

from specwire.agent.result_budget import result_value
from specwire.core import jsontext
from specwire.core.calls import ToolResult
from specwire.core.cells import cell_text
from specwire.core.columns import Column
from specwire.core.errors import ToolError
from specwire.core.tables import ResultTable
from specwire.core.tools import Json, Tool
from specwire.frontends.page.tables import rows_that_fit, shown_column
from specwire.tools.approvals import Status
from specwire.tools.context import ToolFinished, ToolStarted
from specwire.tools.shared_files import SharedFile

_TITLE_CHARS = 120

Export = Callable[[ResultTable, str], Awaitable[SharedFile]]

logger = logging.getLogger("specwire.web")


def started_call(event: ToolStarted) -> Json:
    arguments = jsontext.dumps(event.arguments, indent=2, separators=(",", ": "))
    return {"type": "call", "id": event.id, "name": event.name, "arguments": arguments}


async def finished_call(event: ToolFinished, export: Export, timezone: str) -> Json:
    result = event.result
    part: Json = {"type": "result", "id": event.id, "ok": result.error is None, "ms": event.ms}
    part["preview"] = event.was_preview
    if result.table is None:
        output = jsontext.dumps(result_value(result), indent=2, separators=(",", ": "))
        return part | {"output": result.error or output}
    if isinstance(value := result.result, dict) and isinstance(value.get("sql"), str):
        part["sql"] = value["sql"]
    return part | {"table": await _table(result.table, result, export, timezone)}


async def _table(table: ResultTable, result: ToolResult, export: Export, timezone: str) -> Json:
    rows = list(rows_that_fit(table))
    total = result.paging.get("total")
    total = total if isinstance(total, int) and total > table.size else None
    shown: Json = {
        "columns": [shown_column(each, timezone) for each in table.columns],
        "rows": rows,
        "size": table.size,
        "total": total,  # at the source, where that is known and is more
        "complete": not (table.incomplete or total or result.paging.get("has_more")),
    }
    if len(rows) < table.size:
        try:
            file = await export(table, "xlsx")
            shown["file"] = _stored(file.name, file.link.url, file.link.expires)
        except ToolError as error:
            logger.warning("a table has no download", extra={"reason": str(error)})
    return shown


def router_part(part: Json, tools: Mapping[str, Tool], timezone: str) -> Json:
    """One of the router's own paragraphs."""
    match part["type"]:
        case "proposal":
            writes = list(_proposed(part["writes"], iter(part.get("tables", [])), tools))
            return {key: part[key] for key in ("type", "code", "seconds")} | {"writes": writes}
        case "table":
            columns = [shown_column(Column(**each), timezone) for each in part["columns"]]
            return part | {"columns": columns, "total": None}
        case "chart" | "export":
            facts = {key: part[key] for key in ("type", "title", "rows", "complete")}
            return facts | {"file": _stored(part["name"], part["url"], part["expires"])}
    return part


def proposal_record(status: Status) -> Json | None:
    """None if the router has forgotten the proposal."""
    if status.state == "running" or not status.outcomes:
        is_known = status.state != "unknown"
        return {"state": status.state, "seconds": status.seconds} if is_known else None
    return {"state": "settled", "seconds": 0, "outcomes": list(map(vars, status.outcomes))}


def _stored(name: str, url: str, expires: int) -> Json:
    # The page may fetch only from its own origin, and its clock may differ from ours.
    return {"name": name, "token": url.rpartition("/")[2], "seconds": int(expires - time.time())}


def _proposed(
    writes: list[Json], tables: Iterator[Json], tools: Mapping[str, Tool]
) -> Iterator[Json]:
    """A batch is shown as one write with a table. `positions` finds its outcomes."""
    groups: dict[object, list[int]] = {}
    for position, write in enumerate(writes):
        groups.setdefault(write.get("batch") or position, []).append(position)
    for positions in groups.values():
        write = writes[positions[0]]
        each = _batch(next(tables), tools) if write.get("batch") else _write(write, tools)
        yield each | {"positions": positions}


def _batch(table: Json, tools: Mapping[str, Tool]) -> Json:
    return _write(table | {"arguments": table["shared"]}, tools) | {
        "table": {
            "sent": list(map(_visible, table["sent"])),
            "about": list(map(_visible, table["about"])),
            "rows": [list(map(_visible, row)) for row in table["rows"]],
        }
    }


def _write(write: Json, tools: Mapping[str, Tool]) -> Json:
    description = tools[write["tool"]].description if write["tool"] in tools else ""
    title = description.partition("\n")[0].partition(". ")[0].removesuffix(".")
    arguments = jsontext.loads(write["arguments"])
    return {
        "tool": write["tool"],
        "request": _visible(write["request"]),
        "title": title if len(title) <= _TITLE_CHARS else "",
        "fields": [field for name, value in arguments.items() for field in _fields([name], value)],
    }


def _fields(path: list[str], value: Any) -> Iterator[Json]:
    """One for each value, however deep. A literal is marked, so that null and "null" differ."""
    if isinstance(value, dict) and value:
        for name, member in value.items():
            yield from _fields([*path, name], member)
    elif isinstance(value, list) and value:
        for number, item in enumerate(value, 1):
            yield from _fields([*path, str(number)], item)
    else:
        is_text = isinstance(value, str) and value.strip()
        text = cell_text(value) if is_text or isinstance(value, float) else jsontext.dumps(value)
        yield {"path": list(map(_visible, path)), "text": _visible(text), "literal": not is_text}


def _visible(text: str) -> str:
    """Spells out the characters that cannot be seen, or that could reorder those around them."""
    return "\n".join(map(jsontext.visible, text.split("\n")))
