"""Runs one call within its deadline, and reports and audits it."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from specwire.core import jsontext
from specwire.core.calls import Mode, RequestContext, ToolRequest, ToolResult, ToolRunner
from specwire.core.deadlines import CLOSING_SECONDS, TOOL_GRACE_SECONDS
from specwire.core.errors import ToolError
from specwire.core.sql_tool import takes_sql
from specwire.core.tools import Json, Tool
from specwire.models.messages import ToolCall
from specwire.telemetry import spans
from specwire.tools.context import (
    BuiltinTool,
    CallContext,
    OnEvent,
    ToolFinished,
    ToolStarted,
    unreported,
)
from specwire.tools.writes import FOR_EACH

AuditOutcome = Literal["ok", "error", "refused", "proposed", "unknown", "interrupted", "skipped"]

logger = logging.getLogger("specwire.audit")


class CallExecutor:
    """The step below the session's rules: whatever it is given is allowed to run."""

    def __init__(
        self,
        runner: ToolRunner,
        builtins: Mapping[str, BuiltinTool],
        context: CallContext,
        on_event: OnEvent,
        audits_arguments: bool,
    ) -> None:
        self._runner = runner
        self._builtins = builtins
        self._audits_arguments = audits_arguments
        self._context = context
        self._on_event = on_event
        self.deadline = context.deadline

    def for_rows(self) -> "CallExecutor":
        """For calls that are reported as one. They end early, to leave time for their summary."""
        margin = min(CLOSING_SECONDS, max(self.deadline - time.time(), 0) / 4)
        context = replace(self._context, deadline=self.deadline - margin)
        return CallExecutor(self._runner, {}, context, unreported, self._audits_arguments)

    async def run(self, call: ToolCall, tool: Tool, mode: Mode = "run") -> ToolResult:
        call = replace(call, arguments=_arguments_for(tool, call.arguments, self._context))
        await self._on_event(ToolStarted(call.id, call.name, call.arguments or {}))
        started = time.perf_counter()
        outcome: AuditOutcome = "interrupted"
        try:
            with spans.span(f"execute_tool {tool.name}", _attributes(call, mode)) as span:
                span.set_content("gen_ai.tool.call.arguments", lambda: call.arguments)
                result = await self.send(tool, call.arguments, mode)
                outcome = _outcome_of(result, mode)
                span.set_content("gen_ai.tool.call.result", lambda: result.error or result.result)
                if result.error is not None:
                    span.fail(outcome)
                spans.adopt(result.spans)
        finally:
            ms = round((time.perf_counter() - started) * 1000, 1)
            if outcome != "proposed":  # which is true only once the proposal is stored
                self.audit(call, outcome, ms)
        was_write = tool.writes and mode == "run"
        finished = ToolFinished(call.id, call.name, result, ms, was_write, mode == "preview")
        await self._on_event(finished)
        return result

    async def report_writes(self, call: ToolCall, result: ToolResult, started: float) -> None:
        """Reports as one call the rows that have run. `started` is by `time.perf_counter`."""
        ms = round((time.perf_counter() - started) * 1000, 1)
        await self._on_event(ToolStarted(call.id, call.name, call.arguments or {}))
        await self._on_event(ToolFinished(call.id, call.name, result, ms, was_write=True))

    async def refuse(self, call: ToolCall, reason: str) -> ToolResult:
        result = ToolResult(error=reason)
        await self._on_event(ToolStarted(call.id, call.name, call.arguments or {}))
        self.audit(call, "refused")
        await self._on_event(ToolFinished(call.id, call.name, result, 0.0))
        return result

    async def refuse_unknown(self, call: ToolCall) -> ToolResult:
        # The same words for a tool that is closed to this caller, so that it stays unknown.
        return await self.refuse(call, f'there is no tool named "{call.name[:64]}"')

    def audit(self, call: ToolCall, outcome: AuditOutcome, ms: float = 0) -> None:
        """Logs who called what, and how it ended. The line never holds a result."""
        line: Json = {
            "request_id": self._context.request_id,
            "caller": self._context.caller.id,
            "tool": jsontext.visible(call.name[:64]),
            "outcome": outcome,
            "ms": ms,
        }
        if self._audits_arguments:
            line["arguments"] = call.arguments
        logger.info("tool call", extra=line)

    async def send(
        self, tool: Tool, arguments: Json | None, mode: Mode = "run", at_most: float = math.inf
    ) -> ToolResult:
        """The call alone, with no event and no audit line. `at_most` is in seconds."""
        if arguments is None:
            return ToolResult(error=f"{tool.name}: the arguments are not one valid JSON object")
        deadline = min(self._context.deadline, time.time() + at_most)
        if (seconds := deadline - time.time()) <= 0:
            return ToolResult(error=f"{tool.name} was not run: the turn is out of time")
        try:
            # Each of its rows has a deadline, and cutting it off would lose their outcomes.
            limit = (
                None if tool.name == FOR_EACH and not tool.source else seconds + TOOL_GRACE_SECONDS
            )
            async with asyncio.timeout(limit):
                if builtin := self._builtins.get(tool.name):
                    return await builtin.run(arguments)
                told = _told_to(tool, self._context, deadline)
                return await self._runner.run(ToolRequest(tool.name, arguments, told, mode))
        except ToolError as error:
            return ToolResult(error=f"{tool.name}: {error}")
        except TimeoutError:
            uncertain = tool.writes and mode == "run"
            return ToolResult(error=f"{tool.name} timed out", uncertain=uncertain)


def _outcome_of(result: ToolResult, mode: Mode) -> AuditOutcome:
    if result.error is None:
        return "proposed" if mode == "preview" else "ok"
    return "unknown" if result.uncertain else "error"


def _attributes(call: ToolCall, mode: Mode) -> Json:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.type": "function",
        "specwire.tool.mode": mode,
    }


def _arguments_for(tool: Tool, given: Json | None, context: CallContext) -> Json | None:
    """Where a tool takes a question and the model's is unreadable, the user's own will do."""
    if not (tool.question_argument and context.question):
        return given
    question = (given or {}).get(tool.question_argument)
    is_readable = isinstance(question, str) and question.strip()
    return {tool.question_argument: question if is_readable else context.question}


def _for(tool: Tool, message: Json) -> Json:
    """A database is shown only its own queries."""
    told = {"role": message["role"], "content": message["content"]}
    own = [each["sql"] for each in message.get("queries", ()) if each["tool"] == tool.name]
    return told | {"sql": own} if own else told


def _told_to(tool: Tool, context: CallContext, deadline: float) -> RequestContext:
    recent = context.recent if tool.question_argument or takes_sql(tool) else []
    return RequestContext(
        request_id=context.request_id,
        caller=context.caller.name,
        token=context.caller.token if tool.forward_token else None,
        deadline=deadline,
        turns=[_for(tool, each) for each in recent],
        traceparent=spans.traceparent(),
        trace_content=spans.takes_content(),
    )
