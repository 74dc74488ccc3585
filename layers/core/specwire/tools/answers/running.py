"""Runs a saved answer's calls, and makes one result of them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from specwire.core.calls import ToolRequest, ToolResult, ToolRunner
from specwire.core.sql_tool import CUT_TIE, NOT_STORED, is_database
from specwire.core.tools import Json, Tool
from specwire.models.messages import ToolCall
from specwire.settings import Settings
from specwire.settings.answers import SavedCall, as_json
from specwire.tools.context import Step
from specwire.tools.table_tools import CHART, EXPORT

# Runs calls in a session of their own, with these values for `$name`, until that Unix time.
RunApart = Callable[[Sequence[ToolCall], Json, float | None], Awaitable[list[Step]]]

_FILE_TOOLS = (CHART.name, EXPORT.name)


@dataclass(frozen=True)
class AnswerRunner:
    """A `ToolRunner` that runs saved answers itself, and passes any other call on."""

    _settings: Settings
    _tools: Mapping[str, Tool]
    _others: ToolRunner
    _run_apart: RunApart

    async def run(self, request: ToolRequest, /) -> ToolResult:
        if (answer := self._settings.answers.get(request.tool)) is None:
            return await self._others.run(request)
        from specwire.tools.answers.parameters import values_for

        today = datetime.now(ZoneInfo(self._settings.chat.timezone)).date()
        values = values_for(answer.parameters, request.arguments, today)
        used = as_json(values)
        calls = [
            ToolCall(f"call {number} of {request.tool}", call.name, self._arguments(call, used))
            for number, call in enumerate(answer.calls, 1)
        ]
        steps = await self._run_apart(calls, values, request.context.deadline)
        result = _result(steps, {"names": [request.tool], "arguments": used})
        # A default is the operator's own, and may well match nothing today.
        chosen = {name for name in used if used[name] != answer.parameters[name].get("default")}
        is_stored = all(map(chosen.isdisjoint, _stated(steps, NOT_STORED)))
        return result if is_stored else replace(result, verified={})

    def _arguments(self, call: SavedCall, values: Json) -> Json:
        from specwire.tools.answers.parameters import filled

        arguments = dict(call.arguments)
        tool = self._tools.get(call.name)
        query = {"sql": arguments.pop("sql")} if "sql" in arguments and not tool else {}
        if tool and is_database(tool):
            own = filled(arguments.get("parameters", {}), values)
            return arguments | {"parameters": values | own}
        return query | dict(filled(arguments, values))


def _result(steps: Sequence[Step], verified: Json) -> ToolResult:
    """That of the last call that reads. It is verified only if no step had a gap."""
    reads = [step for step in steps if step.call.name not in _FILE_TOOLS]
    last = reads[-1].result
    table = last.table
    if error := _first_error(reads):
        return ToolResult(error=error)
    # Today's rows may not suit a chart, as a loss suits no pie. They are still the answer.
    file_error = _first_error(steps)
    gap = next(filter(None, (_gap(step.result) for step in reads)), None)
    if gap and table is not None and not table.incomplete:
        table = replace(table, incomplete=gap)
    drifted = any(step.result.drifted for step in reads)
    notices = [notice for step in steps for notice in step.result.notices]
    if file_error:
        notices.append(f"Its chart or file could not be made: {file_error}.")
    elif len(reads) < len(steps):
        notices.append("The server adds its chart or file below your answer. Write no link.")
    if verified["arguments"]:
        values = ", ".join(f"{name} = {value}" for name, value in verified["arguments"].items())
        notices.append(f"This result is for {values}.")
    if (ties := _stated(reads, CUT_TIE)) and isinstance(last.result, dict):
        last = replace(last, result=last.result | {CUT_TIE: ties[0]})
    return replace(
        last,
        table=table,
        drifted=drifted,
        file_error=file_error,
        notices=list(dict.fromkeys(notices)),
        # Its next page has arguments that the saved answer does not take.
        paging={"has_more": True} if gap and table is None else {},
        verified={} if gap or drifted else verified,
    )


def _first_error(steps: Sequence[Step]) -> str:
    failed = (step for step in steps if step.result.error is not None)
    return next((f"{step.result.error} (in {step.call.id})" for step in failed), "")


def _stated(steps: Sequence[Step], key: str) -> list[Any]:
    """What the queries' results say beside their rows."""
    values = (step.result.result for step in steps)
    return [each[key] for each in values if isinstance(each, dict) and key in each]


def _gap(result: ToolResult) -> str | None:
    if result.table is not None and result.table.incomplete:
        return result.table.incomplete
    return "only one page of a list was read" if result.paging.get("has_more") else None
