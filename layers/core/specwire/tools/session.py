"""Runs the calls of one request, and owns the tables that they give."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from specwire.core.calls import ToolResult, ToolRunner
from specwire.core.sql_tool import SCHEMA_FOR, takes_sql
from specwire.core.store import Store
from specwire.core.tools import Json, Tool
from specwire.models.messages import ToolCall
from specwire.settings import Settings
from specwire.settings.chat import ChatSettings
from specwire.tools.answers.running import AnswerRunner
from specwire.tools.approvals import Approvals
from specwire.tools.context import BuiltinTool, CallContext, OnEvent, Step, unreported
from specwire.tools.executor import CallExecutor
from specwire.tools.for_each import DEFINITION, ForEach
from specwire.tools.links import Links
from specwire.tools.repeats import Repeats
from specwire.tools.shared_files import FileSharing
from specwire.tools.table_tools import QUERY, TableTools
from specwire.tools.workspace import Workspace
from specwire.tools.write_gate import Approval, BatchResult, WriteGate
from specwire.tools.writes import FOR_EACH, Write, WriteOutcome

_SCHEMA_SECONDS = 8  # so that a database that is down does not hold up every turn


class ToolSession:
    """One caller's tools, for the time of one request. `ToolService.open` makes it."""

    def __init__(
        self,
        settings: Settings,
        tools: Mapping[str, Tool],
        runner: ToolRunner,
        store: Store,
        links: Links,
        context: CallContext,
        on_event: OnEvent,
        outer: FileSharing | None = None,  # of the session whose saved answer this one runs
    ) -> None:
        self.context = context
        self.approvals = Approvals(store, context.caller)
        self.allowed = {name: tool for name, tool in tools.items() if context.caller.may_use(tool)}
        self.tables = Workspace()
        self.steps: list[Step] = []  # of every list that was run, in order
        self._taken = tools.keys()
        self._builtins: dict[str, BuiltinTool] = {}
        sharing = outer or FileSharing(links, settings.chat.timezone, context)
        self.files = sharing.files  # the charts and exports that the calls have made
        self._inner = partial(ToolSession, settings, tools, runner, store, links, outer=sharing)
        runner = AnswerRunner(settings, tools, runner, self._run_apart)
        audits_arguments = settings.access.audit_arguments
        self._executor = CallExecutor(runner, self._builtins, context, on_event, audits_arguments)
        self._repeats = Repeats(self._executor, store, context)
        self._writes = WriteGate(self.allowed, self._executor, self.approvals, self._repeats)
        if self.allowed:
            # `result_tools` limits what a model may call, and not what the operator has saved.
            every = {"result_tools": ChatSettings().result_tools}
            chat = settings.chat.model_copy(update=every) if outer else settings.chat
            on_tables = TableTools(chat, self.tables, sharing, context)
            for builtin in on_tables.builtins():
                self.add(builtin)
            if FOR_EACH in chat.result_tools:
                rows = ForEach(self.allowed, on_tables, self.tables, self._executor, self._writes)
                self.add(BuiltinTool(DEFINITION, rows.run, uses_tables=True))

    def add(self, builtin: BuiltinTool) -> None:
        """Makes it callable, unless a source's tool has its name."""
        if builtin.tool.name not in self._taken:
            self._builtins[builtin.tool.name] = builtin

    def builtins(self) -> list[Tool]:
        """Those that can be of use now."""
        return [
            each.tool for each in self._builtins.values() if self.tables or not each.uses_tables
        ]

    def table_tools(self) -> dict[str, Tool]:
        return {name: each.tool for name, each in self._builtins.items() if each.uses_tables}

    def tool(self, name: str) -> Tool | None:
        """None also for a tool that is closed to the caller."""
        return self._builtins[name].tool if name in self._builtins else self.allowed.get(name)

    def write_in(self, call: ToolCall) -> Tool | None:
        """The tool that the call would change data with, by itself or for each row."""
        is_batch = call.name == FOR_EACH and FOR_EACH in self._builtins
        tool = self.allowed.get(str((call.arguments or {}).get("tool")) if is_batch else call.name)
        return tool if tool and tool.writes else None

    def needs_approval(self, call: ToolCall) -> bool:
        return (tool := self.write_in(call)) is not None and tool.confirm

    async def run(self, calls: Sequence[ToolCall]) -> list[Step]:
        """Runs a list of calls, and names their tables in the order of the list.

        Calls run at the same time, except that one which uses tables waits for all before it.
        """
        first = len(self.steps)
        for batch in self._batches(calls):
            for step in await asyncio.gather(*map(self.call, batch)):
                if step.result.table is not None:
                    step = replace(step, table=self.tables.add(step.result.table, step.call))
                self.steps.append(step)
        if self.tables and QUERY.name in self._builtins:
            from specwire.data.processes import warm_up

            warm_up()
        return self.steps[first:]

    async def call(self, call: ToolCall) -> Step:
        """One call, under the same rules, whose table is not kept: for a tool that calls others."""
        tool = self.tool(call.name)
        if tool is None:
            return Step(call, await self._executor.refuse_unknown(call))
        if tool.writes:
            return await self._writes.call(call, tool)
        result = await self._executor.run(call, tool)
        if isinstance(result, BatchResult):
            return Step(call, result.bare(), waiting=result.waiting, outcomes=result.outcomes)
        return self._unsent(call, result)

    def describe(self, step: Step) -> Json:
        """What a model is told about the step's table, if it has one."""
        told = self.tables.describe(step.table) if step.table else {}
        return told if self.table_tools() else {k: told[k] for k in told.keys() & {"incomplete"}}

    async def refuse(self, call: ToolCall, reason: str) -> Step:
        """For a call that a front end cannot let through. It is audited like any other."""
        return self._unsent(call, await self._executor.refuse(call, reason))

    async def propose(self, writes: Sequence[Write]) -> str:
        """For the writes that steps have left waiting. Gives the code that releases them."""
        return await self._writes.propose(list(writes))

    def hold_back(self) -> None:
        """Gives up the writes that steps have left waiting."""
        self._writes.hold_back()

    async def approve(self, code: str) -> Approval | None:
        return await self._writes.approve(code)

    async def is_retry(self, failed: ToolCall, call: ToolCall) -> bool:
        tool = self.allowed.get(call.name) if failed.name == call.name else None
        return bool(tool and await self._repeats.is_retry(tool, failed.arguments, call.arguments))

    async def schemas(self) -> dict[str, ToolResult]:
        """By tool, what a model must know of each of the caller's databases that takes SQL."""
        tools = list(filter(takes_sql, self.allowed.values()))
        arguments = {SCHEMA_FOR: self.context.question}
        calls = (self._executor.send(tool, arguments, at_most=_SCHEMA_SECONDS) for tool in tools)
        return dict(zip((tool.name for tool in tools), await asyncio.gather(*calls), strict=True))

    async def _run_apart(
        self, calls: Sequence[ToolCall], parameters: Json, deadline: float | None
    ) -> list[Step]:
        """For a saved answer: as the same caller, with no conversation, and tables from t1."""
        context = replace(self.context, question="", recent=(), parameters=parameters)
        context = replace(context, deadline=deadline or context.deadline)
        return await self._inner(context, unreported).run(calls)

    def _unsent(self, call: ToolCall, result: ToolResult) -> Step:
        """The step of a call that has sent no write, whether or not it asked for one."""
        if (tool := self.write_in(call)) is None:
            return Step(call, result)
        meant = call if tool.name == call.name else ToolCall(call.id, tool.name, None)
        return Step(
            call, result, outcomes=[(meant, WriteOutcome(tool.name, "skipped", result.error))]
        )

    def _batches(self, calls: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
        batch: list[ToolCall] = []
        for call in calls:
            if call.name in self.table_tools():
                yield from (batch, [call])
                batch = []
            else:
                batch.append(call)
        yield batch
