"""The metrics tool: names go in, and code writes the SQL and computes the rows."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from specwire.core import jsontext
from specwire.core.calls import RequestContext, ToolResult
from specwire.core.columns import Column, ColumnType
from specwire.core.errors import ToolError
from specwire.core.tools import Json
from specwire.settings.metrics import COMPARISON_SUFFIXES, aggregates_of
from specwire.sources.sql.checked import keeping_fractions
from specwire.sources.sql.database import Database
from specwire.sources.sql.metrics.calendar import DateRange
from specwire.sources.sql.metrics.figures import ASK_FOR_LESS, Figure, Figures, result_rows
from specwire.sources.sql.metrics.filters import StoredValues
from specwire.sources.sql.metrics.joins import Join, JoinGraph
from specwire.sources.sql.metrics.notices import notices_on
from specwire.sources.sql.metrics.query import (
    MetricQuery,
    is_zero_without_rows,
    write_queries,
)
from specwire.sources.sql.metrics.request import MetricRequest, read_request
from specwire.sources.sql.rows import RowCollector


class MetricsTool:
    """Every query goes through `Database.run`, so the guard and each user's own rows apply."""

    def __init__(self, database: Database, today: date) -> None:
        self._database = database
        self.settings = database.settings
        self.today = today

    async def run(self, arguments: Json, context: RequestContext) -> ToolResult:
        try:
            request = read_request(arguments, self.settings, self.today)
        except ToolError as error:
            raise ToolError(f"{error}. Call again, or else ask {self.settings.tool}") from None
        graph = await self.graph(context)
        where = {}
        for name, values in request.where.items():
            stored = self._stored(name, graph, context)
            where[name] = list(dict.fromkeys([await stored.spelled(name, v) for v in values]))
        return await self._compute(replace(request, where=where), graph, context)

    async def try_grouping(self, request: MetricRequest, context: RequestContext) -> None:
        """Has the database accept the request's queries, without reading their rows."""
        for query in self._queries(request, request.dates, await self.graph(context)):
            await self._require_unique(query.joins, context)
            await self._database.run(f"{query.sql} LIMIT 0", context)

    async def graph(self, context: RequestContext) -> JoinGraph:
        return JoinGraph(await self._database.tables(context), self.settings.joins)

    async def _compute(
        self, request: MetricRequest, graph: JoinGraph, context: RequestContext
    ) -> ToolResult:
        metrics, dialect = self.settings.metrics, self._database.dialect
        queries = self._queries(request, request.dates, graph)
        await self._require_unique([join for query in queries for join in query.joins], context)
        names = [name for query in queries for name in query.metrics]
        zeros = {name for name in names if is_zero_without_rows(metrics[name].value, dialect)}
        current, previous = Figures(metrics, zeros), Figures(metrics, zeros)
        runs = [(query, current) for query in queries]
        if request.shift:
            earlier = request.dates.shifted(-request.shift)
            runs += [(query, previous) for query in self._queries(request, earlier, graph)]
        types: dict[str, ColumnType] = {}
        for query, figures in runs:
            types = await self._read(query, request, figures, context) | types
        for position, name in enumerate(request.dimensions):
            asked = request.where.get(name, [])
            found = [values[position] for _, values in [*current.groups, *previous.groups]]
            if spellings := await self._stored(name, graph, context).synonyms(found + asked):
                current.respell(position, spellings)
                previous.respell(position, spellings)
                asked[:] = [spellings.get(each, each) for each in asked]
        rows = result_rows(request, current, previous, self.today)
        sql = ";\n".join(query.sql for query, _ in runs)
        collector = RowCollector(sql, _columns(request, types), self.settings)
        for row in rows:
            if not collector.add([None if c is None else jsontext.dumps(c).encode() for c in row]):
                break
        result = collector.to_result()
        return replace(
            result,
            notices=result.notices + notices_on(request, current, previous, len(rows), self.today),
            verified={"names": request.metrics, "arguments": request.to_arguments()},
        )

    def _stored(self, name: str, graph: JoinGraph, context: RequestContext) -> StoredValues:
        column = graph.column(self.settings.dimensions[name].column)
        return StoredValues(self._database, *column, context)

    def _queries(
        self, request: MetricRequest, dates: DateRange, graph: JoinGraph
    ) -> list[MetricQuery]:
        settings = self.settings
        names = {
            part: None for name in request.metrics for part in aggregates_of(name, settings.metrics)
        }
        return write_queries([*names], request, dates, graph, settings, self._database.dialect)

    async def _read(
        self, query: MetricQuery, request: MetricRequest, figures: Figures, context: RequestContext
    ) -> dict[str, ColumnType]:
        """Adds the query's rows to `figures`, and gives the types of its columns."""
        sql = await keeping_fractions(self._database, query.sql, context, request.where)
        table = (await self._database.run(sql, context, request.where)).table
        if table is None or table.incomplete:
            reason = table and table.incomplete
            raise ToolError(f"the figures would be incomplete, as {reason}. {ASK_FOR_LESS}")
        names = [*request.by, *query.metrics]
        if len(table.columns) != len(names) + 1:
            raise ToolError(f"the `value` of {' or '.join(query.metrics)} is not one expression")
        columns = dict(zip(names, table.columns, strict=False))
        if wrong := [name for name in query.metrics if not columns[name].is_number]:
            raise ToolError(f"{wrong[0]} must be a number, and is {columns[wrong[0]].type}")
        for row in table.rows(as_written=True):
            if row[-1]:
                cells = dict(zip(names, row, strict=False))
                day = cells[request.grain] if request.grain else None
                values = tuple(_hashable(cells[name]) for name in request.dimensions)
                found = figures.groups.setdefault((_day(day), values), {})
                found |= {name: _figure(name, cells[name]) for name in query.metrics}
        return {name: column.type for name, column in columns.items()}

    async def _require_unique(self, joins: list[Join], context: RequestContext) -> None:
        """A join that the settings state may lead to a key that nothing keeps unique."""
        for join in {str(each): each for each in joins if not each.is_declared_unique}.values():
            keys = [key.sql_name for key in join.keys]
            sql = (
                f"SELECT 1 FROM {join.target.sql_name} WHERE {keys[0]} IS NOT NULL"
                f" GROUP BY {', '.join(keys)} HAVING count(*) > 1 LIMIT 1"
            )
            if (await self._database.run(sql, context)).result["rows"]:
                raise ToolError(
                    f"{join.target.name}.{join.keys[0].name} has repeated values,"
                    f" so the join from {join} would count rows twice"
                )


def _columns(request: MetricRequest, types: dict[str, ColumnType]) -> list[Column]:
    columns = [
        Column(name, "date" if name == request.grain else types[name]) for name in request.by
    ]
    for name in request.metrics:
        kind: ColumnType = "integer" if types.get(name) == "integer" else "decimal"
        columns.append(Column(name, kind))
        if request.shift:
            previous, change, percent = (name + suffix for suffix in COMPARISON_SUFFIXES)
            columns += [
                Column(previous, kind),
                Column(change, kind),
                Column(percent, "decimal", "%"),
            ]
    return columns


def _hashable(cell: Any) -> Any:
    return jsontext.dumps(cell) if isinstance(cell, list | dict) else cell


def _day(cell: str | None) -> date | None:
    try:
        return None if cell is None else date.fromisoformat(cell[:10])
    except ValueError:
        raise ToolError(f'some rows are dated {cell}, so give a "period"') from None


def _figure(name: str, cell: Any) -> Figure:
    if cell is not None and not Decimal(str(cell)).is_finite():
        raise ToolError(f"{name} is {cell}, because some of its rows are")
    return None if cell is None else Decimal(str(cell))
