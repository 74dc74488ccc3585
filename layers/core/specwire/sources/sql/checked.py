"""Runs a query, and catches the mistakes that would give a plausible answer.

No check asks a model. The parser is imported only for a query that may have the mistake.
"""

import re
from dataclasses import replace
from functools import partial

from specwire.core.calls import RequestContext, ToolResult
from specwire.data.checks.signs import may_cut_a_tie, may_lose_a_day
from specwire.sources.sql.database import Database
from specwire.sources.sql.engine import Parameters
from specwire.sources.sql.errors import QueryError

_DROPS_FRACTIONS = (
    "This query divides whole numbers, which drops the fraction. If a figure needs it, query again"
    " with a decimal operand."
)


async def run_checked(
    database: Database, sql: str, context: RequestContext, parameters: Parameters
) -> ToolResult:
    run = partial(database.run, context=context, parameters=parameters)
    exact = await keeping_fractions(database, sql, context, parameters)
    try:
        result, sql = await run(exact), exact
    except QueryError:
        if exact == sql:
            raise
        # The quotient may go where only a whole number is taken.
        result = await run(sql)
        result = replace(result, notices=[*result.notices, _DROPS_FRACTIONS])
    dialect, times = database.dialect.sqlglot, set[str]()
    if re.search(r"(?i)=|<>|\b(?:between|in)\b", sql):  # otherwise the schema need not be read
        columns = (each for table in await database.tables(context) for each in table.columns)
        times = {column.name.lower() for column in columns if column.has_times}
    if may_lose_a_day(sql, times):
        from specwire.data.checks.last_day import cut_at_midnight
        from specwire.data.checks.probes import Prober

        if value := await cut_at_midnight(Prober(sql, dialect, parameters, run), times):
            raise QueryError(
                f"{value} has times of day, and a date alone means its midnight, so the rest of"
                f" that day is lost. Compare CAST({value} AS DATE), or use < with the next day"
            )
    if not may_cut_a_tie(sql):
        return result
    from specwire.data.checks.probes import Prober
    from specwire.data.checks.ties import NullFirstError, with_cut_tie

    try:
        return await with_cut_tie(result, Prober(sql, dialect, parameters, run))
    except NullFirstError as error:
        raise QueryError(str(error)) from None


async def keeping_fractions(
    database: Database, sql: str, context: RequestContext, parameters: Parameters
) -> str:
    """The query, in which dividing whole numbers keeps the fraction unless it plainly must not."""
    if "/" in sql and (positions := await database.whole_divisions(sql, context, parameters)):
        from specwire.sources.sql.divisions import with_exact_divisions

        return with_exact_divisions(sql, database.dialect, positions)
    return sql
