"""The database tool: a question or a query goes in, and the SQL and its rows come out."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from specwire.core.calls import Finding, RequestContext, ToolRequest, ToolResult
from specwire.core.errors import ToolError
from specwire.core.jsontext import strings_in
from specwire.core.secrets import Secrets
from specwire.core.sql_tool import ASSUMPTION, NOT_STORED, QUESTION_FOR_USER, SCHEMA_FOR, SQL
from specwire.core.tools import Json
from specwire.models.metering import Meter
from specwire.models.model import Model
from specwire.search.known_values import never_named, strings_in_sql, values_among
from specwire.settings import DatabaseSettings
from specwire.sources.sql.checked import run_checked
from specwire.sources.sql.column_advice import column_advice
from specwire.sources.sql.database import Database
from specwire.sources.sql.dialect import MAX_SQL_CHARS, UNSTORABLE
from specwire.sources.sql.errors import FAILURES, NoTablesError, QueryError, explain
from specwire.sources.sql.extraction import find_assumption, find_question, find_sql, without_fence
from specwire.sources.sql.prompt import SqlAttempts
from specwire.sources.sql.schema import hidden_by_default
from specwire.sources.sql.writer import QueryWriter

if TYPE_CHECKING:
    from specwire.sources.sql.metrics.tool import MetricsTool

MAX_TRIES = 3
MAX_QUESTION_CHARS = 8_000
QUESTION = "question"
PARAMETERS = "parameters"  # beside `sql`, for a query that code wrote

_CORRECT_IT = "Write a corrected query."
_NOT_NAMED = (
    "The question does not name {values}. Unless it means that in other words, write the query"
    " again. Filter only on what the question names, in its own words."
)
_FOUND_NOTHING = "That found nothing."
_RESPELL = (
    "If one of them is the same thing, under a longer name or in another language, write the query"
    " with that exact value. If none is, keep your query."
)
_RESPELLED = "The first query found nothing, and was written again."
_SAY_WHICH = "Tell the user which stored value this result is for."
_ASK_THE_USER = (
    "No query has run. Ask the user this, with its options. If the conversation settles it, or you"
    " cannot ask, call again and say which reading you mean."
)
_STATE_IT = "State the assumption in your answer."
_QUERY_AGAIN = (
    "If a stored value is the very thing that the user means, query again with it."
    " If not, say that there is no such value."
)

logger = logging.getLogger("specwire.sql")


class DatabaseTool:
    """Answers a question: the model writes a query, and corrects it if it fails."""

    def __init__(
        self,
        settings: DatabaseSettings,
        timezone: str,
        model: Model | None,
        secrets: Secrets,
        model_seconds: float = 600,
        metrics_tool: str | None = None,
    ) -> None:
        self._metrics_tool = metrics_tool
        self._settings = settings
        self._zone = ZoneInfo(timezone)
        self._model = model
        self._database = Database(settings, timezone, secrets)
        self._writer = QueryWriter(self._database, model_seconds)

    async def run(self, request: ToolRequest) -> ToolResult:
        """Never raises for a failed call."""
        if request.mode == "check":
            findings = await self._check(request)
            return ToolResult({"findings": [vars(finding) for finding in findings]})
        meter = Meter(self._model) if self._model else None
        try:
            result = await self._dispatch(request, meter)
        except FAILURES as failure:
            # The message may quote text that is not valid Unicode.
            result = ToolResult(error=UNSTORABLE.sub("?", f"{request.tool}: {explain(failure)}"))
        return replace(result, usage=meter.usage) if meter else result

    async def aclose(self) -> None:
        await self._database.aclose()
        if self._model:
            await self._model.aclose()

    def _metrics(self) -> "MetricsTool":
        from specwire.sources.sql.metrics.tool import MetricsTool

        return MetricsTool(self._database, datetime.now(self._zone).date())

    async def _check(self, request: ToolRequest) -> list[Finding]:
        context = request.context
        try:
            if request.tool == self._metrics_tool:
                from specwire.sources.sql.metrics.check import check_metrics

                return await check_metrics(self._metrics(), context)
            findings = await self._database.engine.check(context)
            with suppress(NoTablesError):  # the findings say why
                notes = hidden_by_default(await self._database.engine.read_schema(context))
                findings += [Finding("note", note) for note in notes]
            return findings
        except FAILURES as failure:
            return [Finding("fail", explain(failure))]

    async def _dispatch(self, request: ToolRequest, meter: Meter | None) -> ToolResult:
        context = request.context
        if request.mode != "run":
            raise ToolError(f'a database tool has no mode "{request.mode}"')
        self._database.require_caller(context)
        if request.tool == self._metrics_tool:
            return await self._metrics().run(request.arguments, context)
        name, text = _only_argument(request, SQL if self._settings.sql_by == "chat" else QUESTION)
        if name == SQL and (parameters := request.arguments.get(PARAMETERS)) is not None:
            if not isinstance(parameters, dict):
                raise ToolError(f'"{PARAMETERS}" must be an object, with a value for each $name')
            return await self._run_bound(text, parameters, context)
        if name == SQL:
            result, unmatched = await self._run(without_fence(text), context)
            return _with_notices(result, *unmatched, _QUERY_AGAIN * bool(unmatched))
        if name == SCHEMA_FOR:
            attempts = SqlAttempts(text, context.turns, datetime.now(self._zone))
            return ToolResult(await self._writer.describe(attempts, context))
        if self._settings.sql_by == "chat":
            raise ToolError(f'this tool takes "{SQL}" or "{SCHEMA_FOR}", and no question')
        if meter is None:
            raise ToolError("no model is set, and one is needed to write the SQL")
        # The model that words the answer has not seen the notes, such as "amounts are in cents".
        notes = self._settings.notes.strip()
        result = await self._answer(text, meter, context)
        return _with_notices(result, notes and f"The notes on this database say: {notes}")

    async def _answer(self, question: str, meter: Meter, context: RequestContext) -> ToolResult:
        attempts = SqlAttempts(question, context.turns, datetime.now(self._zone))
        assumption = ""  # a corrected query seldom states it again
        for attempt in range(1, MAX_TRIES + 1):
            written = await self._writer.write(attempts, meter, context)
            if asked := find_question(written, self._database.dialect):
                return ToolResult({QUESTION_FOR_USER: asked}, notices=[_ASK_THE_USER])
            assumption = find_assumption(written) or assumption
            try:
                sql = find_sql(written, self._database.dialect)
                if attempt == 1 and (values := self._never_named(sql, attempts)):
                    attempts.failures.append((written, _NOT_NAMED.format(values=values)))
                    assumption = ""
                    continue
                result, unmatched = await self._run(sql, context)
            except QueryError as error:
                about = {"attempt": attempt, "reason": error.kind, "request_id": context.request_id}
                logger.info("query failed", extra=about | {"tool": self._settings.tool})
                attempts.failures.append((written, f"That failed: {error}\n\n{_CORRECT_IT}"))
                last = error
                continue
            if unmatched:
                advice = " ".join([_FOUND_NOTHING, *unmatched, _RESPELL])
                attempts.failures.append((written, advice))
                result = await self._try_once_more(attempts, result, unmatched, meter, context)
            if not assumption:
                return result
            stated = replace(result, result=result.result | {ASSUMPTION: assumption})
            return _with_notices(stated, _STATE_IT)
        raise ToolError(f"no query worked in {MAX_TRIES} tries. The last: {last}")

    def _never_named(self, sql: str, attempts: SqlAttempts) -> str:
        """A model puts a value that it was shown in place of one that it was not, or adds one."""
        known = self._settings.known_values
        said = [attempts.question, *strings_in(attempts.recent)]
        values = never_named(values_among(strings_in_sql(sql), known), known, said)
        return ", ".join(f"'{each}'" for each in values)

    async def _try_once_more(
        self,
        attempts: SqlAttempts,
        first: ToolResult,
        unmatched: list[str],
        meter: Meter,
        context: RequestContext,
    ) -> ToolResult:
        """Unless the new query finds something, the first one's "none" stands."""
        from specwire.sources.sql.values.filters import is_respelling

        dialect = self._database.dialect
        with suppress(*FAILURES):
            sql = find_sql(await self._writer.write(attempts, meter, context), dialect)
            before = list(dialect.tokenize(find_sql(attempts.failures[-1][0], dialect)))
            if is_respelling(before, list(dialect.tokenize(sql)), " ".join(unmatched)):
                second, still_unmatched = await self._run(sql, context)
                if set(still_unmatched) < set(unmatched):
                    return _with_notices(second, " ".join([_RESPELLED, *unmatched, _SAY_WHICH]))
        return _with_notices(first, *unmatched)

    async def _run_bound(self, sql: str, parameters: Json, context: RequestContext) -> ToolResult:
        """A misspelt value must not pass for a true zero."""
        result = await run_checked(self._database, sql, context, parameters)
        if not _found_nothing(result.result, sql):
            return result
        from specwire.sources.sql.values.filters import literals_of, spelled_out

        dialect = self._database.dialect
        literals = literals_of(parameters, dialect)
        if not any(literals.values()):
            return result
        spelled = spelled_out(sql, literals, dialect)
        hints = await self._writer.unmatched_values(spelled, context, in_any_column=True)
        names = [n for n in literals if any(each in " ".join(hints) for each in literals[n])]
        if not names:
            return result
        noted = replace(result, result=result.result | {NOT_STORED: names})
        return _with_notices(noted, *hints, _QUERY_AGAIN)

    async def _run(self, sql: str, context: RequestContext) -> tuple[ToolResult, list[str]]:
        """The result, and if it found nothing, sentences on the strings that are not stored."""
        dimensions = self._settings.dimensions.values()
        if len(sql) <= MAX_SQL_CHARS and any(each.synonyms for each in dimensions):
            from specwire.sources.sql.values.filters import with_synonyms

            sql = with_synonyms(sql, dimensions, self._database.dialect)
        try:
            result = await run_checked(self._database, sql, context, {})
        except QueryError as error:
            if not error.missing_column:
                raise
            tokens = list(self._database.dialect.tokenize(sql))
            tables = await self._database.tables(context)
            advice = column_advice(error.missing_column, tokens, tables)
            raise QueryError(f"{error}\n{advice}", error.kind) from None
        result = _with_notices(result, await self._writer.date_ranges(sql, context))
        if not (self._settings.values and _found_nothing(result.result, sql)):
            return result, []
        return result, await self._writer.unmatched_values(sql, context)


def _found_nothing(result: Json, sql: str) -> bool:
    """No rows, or an aggregate over no rows, which may stand beside labels and other figures."""
    cells = (cell for row in result["rows"] for cell in row.values())
    if re.search(r"(?i)\b(?:count|sum|avg)\s*\(", sql) and any(cell in (0, None) for cell in cells):
        return True
    if len(result["rows"]) != 1:
        return not result["rows"]
    figures = [cell for cell in result["rows"][0].values() if not isinstance(cell, str)]
    return bool(figures) and not any(figures)


def _with_notices(result: ToolResult, *notices: str) -> ToolResult:
    return replace(result, notices=[*result.notices, *filter(None, notices)])


def _only_argument(request: ToolRequest, usual: str) -> tuple[str, str]:
    """The argument's name and its text. `usual` is the one that the tool's definition shows."""
    known = {QUESTION, SQL, SCHEMA_FOR}
    companions = {PARAMETERS} if SQL in request.arguments else set()
    if unknown := sorted(request.arguments.keys() - known - companions):
        raise ToolError(f'unknown argument "{unknown[0][:100]}"; give "{usual}"')
    # Some models fill every optional argument, with null or with nothing.
    given = {name: text for name, text in request.arguments.items() if text not in (None, "")}
    if QUESTION in given and len(given) > 1:
        raise ToolError(f'give only one of "{QUESTION}", "{SQL}" and "{SCHEMA_FOR}"')
    if not given and request.arguments.get(SCHEMA_FOR) == "":
        return SCHEMA_FOR, ""
    name = SQL if SQL in given else next(iter(given), usual)
    if not isinstance(text := given.get(name), str) or not (text.strip() or name == SCHEMA_FOR):
        raise ToolError(f'"{name}" is required, as text')
    if name == QUESTION and len(text) > MAX_QUESTION_CHARS:
        raise ToolError(f'"{name}" is longer than {MAX_QUESTION_CHARS} characters')
    return name, text.strip() if name == SQL else text.strip()[:MAX_QUESTION_CHARS]
