"""The tools that one caller has over MCP, for the time of one request."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from specwire.agent.result_budget import notes_on, result_value
from specwire.agent.statements import statement
from specwire.core import jsontext
from specwire.core.calls import ToolResult
from specwire.core.errors import ToolError
from specwire.core.sql_tool import taking_sql
from specwire.core.tools import SEARCH_TOOL, Json, Tool
from specwire.frontends.mcp import definitions
from specwire.frontends.mcp.definitions import CALL_READ, CALL_WRITE
from specwire.models.messages import ToolCall
from specwire.tools.context import Step
from specwire.tools.selector import ToolSelector
from specwire.tools.service import ToolService
from specwire.tools.session import ToolSession
from specwire.tools.shared_files import SharedFile
from specwire.tools.table_tools import QUERY
from specwire.tools.writes import FOR_EACH

SCHEMA_CHARS_EACH_SEARCH = 20_000

Locate = Callable[[SharedFile], Awaitable[Json]]  # says where the user finds a file


class Toolset:
    """Lists the caller's tools, and adds what a turn would: search, and work on whole tables."""

    def __init__(self, service: ToolService, session: ToolSession, locate: Locate) -> None:
        self._session = session
        self._locate = locate
        self._files: list[Json] = []  # of a saved answer, which a chat would show below its text
        self._most_calls = service.settings.chat.max_calls
        self._allowed = session.allowed
        self._search_tool = ToolSelector(service, session).search_tool
        self._is_large = self._search_tool is not None
        has_reads = not all(tool.writes for tool in self._allowed.values())
        self._on_tables = session.table_tools() if has_reads else {}

    def listed(self) -> list[Json]:
        tools = list(self._allowed.values())
        if self._search_tool:
            tools = [each for each in tools if each.always_offered]
            tools += definitions.search_and_call(self._search_tool, self._allowed.values())
        tools += map(self._taking_calls, self._on_tables)
        return [definitions.listed(taking_sql(tool)) for tool in tools]

    def has(self, name: str) -> bool:
        is_own = self._is_large and name in (SEARCH_TOOL, CALL_READ, CALL_WRITE)
        return is_own or name in self._allowed or name in self._on_tables

    def resolve(self, call: ToolCall) -> ToolCall:
        """The call that is meant: for the two tools that call others, the one inside."""
        if not (self._is_large and call.name in (CALL_READ, CALL_WRITE)):
            return call
        inner = _as_call(call.id, call.arguments, "")
        if call.name == CALL_READ and self._session.write_in(inner):
            raise ToolError(f'"name": {inner.name} changes data, so use {CALL_WRITE}')
        return inner

    async def run(self, call: ToolCall) -> ToolResult:
        """For any call but a write that needs approval. It may raise ToolError."""
        if call.name in self._on_tables and call.name != FOR_EACH:
            return await self._run_on_tables(call)
        if self._is_large and call.name == SEARCH_TOOL:
            return await self._search(call)
        step = await self.step(call)
        if step.result.error and any(outcome.record for _, outcome in step.outcomes):
            return replace(step.result, error=statement("en", [o for _, o in step.outcomes])[0])
        self._files = [await self._described(each) for each in self._session.files]
        # The notice that the server shows those files is for a chat.
        told = [each for each in step.result.notices if not (self._files and "no link" in each)]
        return replace(step.result, notices=told)

    async def step(self, call: ToolCall) -> Step:
        """Runs a source's tool, once or for each row. It may raise ToolError."""
        if call.name == FOR_EACH and FOR_EACH in self._on_tables:
            call = replace(call, arguments=(await self._read_tables(call))[0])
        [step] = await self._session.run([call])
        return step

    def content_of(self, result: ToolResult) -> Json:
        """The result and what is known beside it, as the one object that MCP asks for."""
        notes, value = notes_on(result), result_value(result)
        if result.table is not None and self._session.steps:
            told = self._session.describe(self._session.steps[-1])
            if table := {key: told[key] for key in told if key != "name"}:
                notes["table"] = table
        notes |= {"files": self._files} if self._files else {}
        if not isinstance(value, dict) or value.keys() & notes.keys():
            value = {"items" if isinstance(value, list) else "result": value}
        return {**value, **notes}

    async def _call(self, call: ToolCall) -> ToolResult:
        [step] = await self._session.run([call])
        return step.result

    async def _search(self, call: ToolCall) -> ToolResult:
        """A turn would list the tools that were found. Here the result must describe them."""
        result = await self._call(call)
        if result.error is not None:
            return result
        shown: list[Json] = []
        room = SCHEMA_CHARS_EACH_SEARCH
        for tool in (taking_sql(self._allowed[name]) for name in result.result["tools"]):
            room -= len(jsontext.dumps(tool.parameters))
            schema = tool.parameters if room >= 0 or not shown else "Search for its name to get it."
            call_with = CALL_WRITE if tool.writes else CALL_READ
            described = {"name": tool.name, "description": tool.description}
            shown.append(described | {"call_with": call_with, "inputSchema": schema})
        return replace(result, result=result.result | {"tools": shown})

    async def _read_tables(self, call: ToolCall) -> tuple[Json, list[str]]:
        """No table outlives a request, so each one fetches the rows that it works on.

        Gives the call's other arguments, and the notices on the tables.
        """
        arguments, shape = dict(call.arguments or {}), self._taking_calls(call.name).parameters
        _check_names(arguments, shape["properties"], shape["required"], "")
        reads = self._reads_in(jsontext.unquoted(arguments.pop("calls")))
        if len(reads) > 1 and not arguments.get("sql"):
            raise ToolError('"sql" is needed to make one table of several "calls"')
        notices = []
        for step in await self._session.run(reads):
            if not step.table:
                reason = step.result.error or f"{step.call.name} gave no rows"
                raise ToolError(f"{step.call.id}: {reason}")
            notices += [f"{step.table}: {notice}" for notice in step.result.notices]
        return arguments, notices

    async def _run_on_tables(self, call: ToolCall) -> ToolResult:
        arguments, notices = await self._read_tables(call)
        step, sql = self._session.steps[-1], arguments.pop("sql", None)
        if sql or call.name == QUERY.name:
            [step] = await self._session.run([ToolCall("sql", QUERY.name, {"sql": sql})])
            notices += step.result.notices
            if call.name == QUERY.name or not step.table:
                return replace(step.result, notices=notices)
        result = await self._call(replace(call, arguments=arguments | {"table": step.table}))
        if result.error is not None:
            return result
        file = await self._described(self._session.files[-1])
        return ToolResult(file, notices=notices + result.notices)

    async def _described(self, file: SharedFile) -> Json:
        facts = {"name": file.name, "rows": file.rows, "complete": file.is_complete}
        return await self._locate(file) | facts

    def _reads_in(self, given: object) -> list[ToolCall]:
        most = self._most_calls
        if not (isinstance(given, list) and 0 < len(given) <= most):
            raise ToolError(f'"calls" must be a list of 1 to {most} calls')
        reads = [_as_call(f"calls[{n}]", each, f"calls[{n}].") for n, each in enumerate(given)]
        for read in reads:
            if self._session.write_in(read):
                raise ToolError(
                    f'"{read.id}.name": {read.name} changes data. Only reads can go here'
                )
        return reads

    def _taking_calls(self, name: str) -> Tool:
        tool = definitions.taking_calls(self._on_tables[name], self._on_tables)
        can_write = name == FOR_EACH and any(each.writes for each in self._allowed.values())
        return replace(tool, writes=can_write)


def _as_call(call_id: str, given: object, place: str) -> ToolCall:
    if not isinstance(given := jsontext.unquoted(given), dict):
        raise ToolError(f'"{place.rstrip(".")}" must be an object with "name" and "arguments"')
    _check_names(given, {"name": None, "arguments": None}, ["name"], place)
    if not isinstance(given["name"], str):
        raise ToolError(f'"{place}name" must be the name of a tool')
    if not isinstance(arguments := jsontext.unquoted(given.get("arguments")), dict | None):
        raise ToolError(f'"{place}arguments" must be an object')
    return ToolCall(call_id, given["name"], arguments or {})


def _check_names(given: Json, known: Json, required: list[str], place: str) -> None:
    if unknown := sorted(given.keys() - known.keys()):
        names = ", ".join(known)
        raise ToolError(f'unknown argument "{place}{unknown[0][:100]}"; it takes {names}')
    if missing := [name for name in required if name not in given]:
        raise ToolError(f'"{place}{missing[0]}" is required')
