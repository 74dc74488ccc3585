"""Has the model write the query for a question."""

import asyncio
from typing import TYPE_CHECKING

from specwire.core.calls import RequestContext
from specwire.core.errors import ToolError
from specwire.core.tools import Json
from specwire.models.messages import ModelRequest
from specwire.models.metering import Meter
from specwire.sources.sql.database import Database
from specwire.sources.sql.extraction import find_requested_tables
from specwire.sources.sql.prompt import ShownValues, SqlAttempts, SqlPrompt
from specwire.sources.sql.schema import Table

if TYPE_CHECKING:
    from specwire.sources.sql.values.lookup import ValueLookup

_TABLE_REQUESTS = 2


class QueryWriter:
    """Shows the model the schema and the stored values."""

    def __init__(self, database: Database, model_seconds: float) -> None:
        self._database = database
        self._model_seconds = model_seconds
        self._prompt: SqlPrompt | None = None
        self._lookup = _open_lookup(database) if database.settings.values else None

    async def write(self, attempts: SqlAttempts, meter: Meter, context: RequestContext) -> str:
        """The model's text, which should hold the query."""
        prompt = await self._current_prompt(context)
        text = await self._ask(prompt, attempts, meter, context)
        for _ in range(_TABLE_REQUESTS if prompt.is_large else 0):
            if names := find_requested_tables(text):
                attempts.requested = f"{names} {attempts.requested}"
                text = await self._ask(prompt, attempts, meter, context)
        return text

    async def describe(self, attempts: SqlAttempts, context: RequestContext) -> Json:
        """What `write` tells its model, for a caller whose own model writes the query."""
        prompt = await self._current_prompt(context)
        tables = prompt.tables_for(attempts)
        return prompt.description(attempts, tables, await self._values(attempts, tables, context))

    async def unmatched_values(
        self, sql: str, context: RequestContext, *, in_any_column: bool = False
    ) -> list[str]:
        """Sentences on the query's strings that match no stored value."""
        lookup = self._lookup or _open_lookup(self._database)
        prompt = self._prompt or await self._current_prompt(context)
        return await lookup.unmatched(sql, prompt.tables, context, in_any_column=in_any_column)

    async def date_ranges(self, sql: str, context: RequestContext) -> str:
        """A sentence on the range of each date column that the query names."""
        if self._lookup is None:
            return ""
        return await self._lookup.ranges_in(sql, await self._database.tables(context), context)

    async def _ask(
        self, prompt: SqlPrompt, attempts: SqlAttempts, meter: Meter, context: RequestContext
    ) -> str:
        tables = prompt.tables_for(attempts)
        messages = prompt.messages(attempts, tables, await self._values(attempts, tables, context))
        try:
            async with asyncio.timeout(context.seconds_left(self._model_seconds)):
                response = await meter.ask(ModelRequest(messages, streamed=False))
        except TimeoutError:
            raise ToolError("the model did not write the SQL in time") from None
        return response.message.text

    async def _values(
        self, attempts: SqlAttempts, tables: list[Table], context: RequestContext
    ) -> ShownValues:
        if self._lookup is None:
            return ShownValues()
        key = frozenset(table.sql_name for table in tables)
        if key not in attempts.values:
            words = "\n".join(attempts.user_texts)
            attempts.values[key] = await self._lookup.for_question(words, tables, context)
        return attempts.values[key]

    async def _current_prompt(self, context: RequestContext) -> SqlPrompt:
        database = self._database
        tables = await database.tables(context)
        if self._prompt is None or self._prompt.tables is not tables:
            self._prompt = SqlPrompt(tables, database.settings, database.dialect)
        return self._prompt


def _open_lookup(database: Database) -> "ValueLookup":
    from specwire.sources.sql.values.lookup import ValueLookup

    return ValueLookup(database)
