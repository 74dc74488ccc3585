"""The tools that query, chart and export tables."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from specwire.core.calls import ToolResult
from specwire.core.errors import ToolError
from specwire.core.tables import ResultTable
from specwire.core.tools import Json, Tool
from specwire.data.checks.signs import may_cut_a_tie, may_lose_a_day
from specwire.settings import ChatSettings
from specwire.tools.context import BuiltinTool, CallContext
from specwire.tools.shared_files import FileSharing, SharedFile
from specwire.tools.workspace import Workspace

if TYPE_CHECKING:
    from specwire.data.checks.probes import Prober
    from specwire.data.query import QueryResult

_LINK_FOLLOWS = "The server adds it below your answer. Do not write a link or an image yourself."


def _tool(name: str, description: str, required: list[str], **properties: Json) -> Tool:
    parameters = {"type": "object", "properties": properties, "required": required}
    return Tool(name, description, parameters, source="")


SQL_RULES = (
    "Columns have the listed types, and times are already in the user's zone. A month is "
    "strftime(x, '%Y-%m'). End a range of times with < and the next day."
)
_TABLE = {"type": "string", "description": "Such as t1."}

QUERY = _tool(
    "query_results",
    "Runs one DuckDB SELECT over all the rows of the tables t1, t2, …. Use it to count, sum, "
    "group, sort or join them: never calculate from a preview. Its result is a new table. "
    + SQL_RULES,
    ["sql"],
    sql={"type": "string"},
)
CHART = _tool(
    "show_chart",
    "Shows the user a chart of a table that has one row for each x.",
    ["table", "kind", "x", "y"],
    table=_TABLE,
    kind={"type": "string", "enum": ["bar", "line", "pie"]},
    x={"type": "string", "description": "The column of labels or dates."},
    y={"type": "array", "items": {"type": "string"}, "description": "Columns of numbers."},
    series={"type": "string", "description": "A column that splits one y into several series."},
    title={"type": "string"},
)
EXPORT = _tool(
    "export_result",
    "Gives the user all the rows of a table as a file.",
    ["table"],
    table=_TABLE,
    format={"type": "string", "enum": ["xlsx", "csv"], "description": "csv only if asked for."},
)


class TableTools:
    """What works on rows is imported when it is first used."""

    def __init__(
        self, settings: ChatSettings, tables: Workspace, sharing: FileSharing, context: CallContext
    ) -> None:
        self._settings = settings
        self._tables = tables
        self._sharing = sharing
        self._context = context

    def builtins(self) -> list[BuiltinTool]:
        tools = [(QUERY, self._query), (CHART, self._chart), (EXPORT, self._export)]
        enabled = self._settings.result_tools
        return [BuiltinTool(*each, uses_tables=True) for each in tools if each[0].name in enabled]

    async def select(self, arguments: Json) -> "QueryResult":
        sql = arguments.get("sql")
        if not isinstance(sql, str) or not sql.strip():
            raise ToolError('"sql" must be one SELECT statement')
        found = await self._run(sql)
        columns = [each for name in found.read for each in (await self._tables.get(name)).columns]
        times = {each.name.lower() for each in columns if each.type in ("timestamp", "instant")}
        if may_lose_a_day(sql, times):
            from specwire.data.checks.last_day import cut_at_midnight

            if value := await cut_at_midnight(self._prober(sql), times):
                raise ToolError(
                    f"{value} has times of day, and a date alone means its midnight. "
                    f"To take in the whole day, compare CAST({value} AS DATE)"
                )
        return found

    def _prober(self, sql: str) -> "Prober":
        from specwire.data.checks.probes import Prober

        async def run(probe: str) -> ToolResult:
            return (await self._run(probe)).result

        return Prober(sql, "duckdb", self._context.parameters, run)

    async def _run(self, sql: str) -> "QueryResult":
        from specwire.data.query import run_query

        return await run_query(
            sql,
            partial(self._tables.read_for, sql),
            self._settings.timezone,
            self._context.deadline,
            caller=self._context.caller.id,
            request_id=self._context.request_id,
            parameters=self._context.parameters,
        )

    async def _query(self, arguments: Json) -> ToolResult:
        result = (await self.select(arguments)).result
        if not may_cut_a_tie(sql := arguments["sql"]):
            return result
        from specwire.data.checks.ties import with_cut_tie

        return await with_cut_tie(result, self._prober(sql))

    async def _export(self, arguments: Json) -> ToolResult:
        table = await self._table(arguments)
        file_format = str(arguments.get("format") or "xlsx").strip().lower()
        return _shared(await self._sharing.export(table, file_format), table, [])

    async def _chart(self, arguments: Json) -> ToolResult:
        from specwire.data.charts.data import read_chart
        from specwire.data.charts.drawing import draw

        table = await self._table(arguments)
        chart = await asyncio.to_thread(read_chart, table, arguments, self._settings)
        file = await self._sharing.chart(table, chart, await asyncio.to_thread(draw, chart))
        return _shared(file, table, chart.notices)

    async def _table(self, arguments: Json) -> ResultTable:
        return await self._tables.get(str(arguments.get("table")).strip().lower())


def _shared(file: SharedFile, table: ResultTable, notices: list[str]) -> ToolResult:
    if table.incomplete:
        notices = [*notices, f"It lacks some rows, because {table.incomplete}. Say so."]
    return ToolResult({file.kind: _LINK_FOLLOWS, "rows": file.rows}, notices=notices)
