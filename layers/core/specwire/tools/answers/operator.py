"""Runs saved answers where there is no chat: for `specwire call` and the contract checks."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from specwire.access.caller import Caller
from specwire.core.calls import Finding, ToolRequest, ToolResult, ToolRunner
from specwire.core.tools import Tool
from specwire.models.messages import ToolCall
from specwire.settings import Settings
from specwire.tools.context import CallContext, unreported
from specwire.tools.service import ToolService

# Row-level security shows it no rows, but its queries are still read and planned.
CHECK_USER = "specwire-check"


@dataclass(frozen=True)
class OperatorRunner:
    """A `ToolRunner` for someone who may use every tool. Any other call goes to `_others`."""

    _settings: Settings
    _tools: Mapping[str, Tool]
    _others: ToolRunner

    async def run(self, request: ToolRequest, /) -> ToolResult:
        if request.tool not in self._settings.answers:
            return await self._others.run(request)
        is_check, told = request.mode == "check", request.context
        groups = frozenset(group for tool in self._tools.values() for group in tool.groups)
        caller = Caller("operator", CHECK_USER if is_check else told.caller, groups)
        deadline = time.time() + told.seconds_left(self._settings.chat.timeout)
        context = CallContext(caller, told.request_id, deadline)
        service = ToolService(self._settings, self._tools, {}, self._others)
        session = service.open(context, unreported)
        result = (await session.call(ToolCall("", request.tool, request.arguments))).result
        if not is_check or result.error is not None:
            return result
        if result.file_error:
            return ToolResult(error=result.file_error)
        return ToolResult({"findings": [vars(each) for each in _findings(result)]})


def _findings(result: ToolResult) -> list[Finding]:
    causes = [
        result.drifted and "a response is not what its OpenAPI document declares",
        result.table and result.table.incomplete,
        result.paging and "only one page of a list was read",
    ]
    return [Finding("warn", f"it is not verified, because {each}") for each in causes if each]
