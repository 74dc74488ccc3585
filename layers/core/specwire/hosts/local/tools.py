"""Runs tools in this process, with the code that the tool functions use."""

import logging
from collections.abc import Mapping

from specwire.core.calls import ToolRequest, ToolResult, ToolRunner
from specwire.core.catalog import Catalog
from specwire.core.errors import SpecwireError
from specwire.core.secrets import Secrets
from specwire.core.tools import Tool
from specwire.settings import Settings
from specwire.sources.registry import sources_of
from specwire.sources.source import PlanReader, Source, SourceRunner

logger = logging.getLogger("specwire.local")


class LocalRunner:
    """Passes each call to its tool's source, which is opened when it is first needed."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        tools: Mapping[str, Tool],
        plans: PlanReader,
        secrets: Secrets,
    ) -> None:
        self._sources = sources
        self._tools = tools
        self._plans = plans
        self._secrets = secrets
        self._open: dict[str, SourceRunner] = {}

    async def run(self, request: ToolRequest) -> ToolResult:
        tool = self._tools.get(request.tool)
        if tool is None:
            return ToolResult(error=f'there is no tool named "{request.tool}"')
        try:
            if tool.source not in self._open:
                source = self._sources[tool.source]
                self._open[tool.source] = source.open(self._plans, self._secrets)
            return await self._open[tool.source].run(request)
        except SpecwireError as error:
            return ToolResult(error=str(error))
        except Exception:
            # As on Lambda, where a crash in one function does not reach the router.
            logger.exception("a tool crashed", extra={"tool": tool.name})
            uncertain = tool.writes and request.mode == "run"
            return ToolResult(error=f"{tool.name} failed unexpectedly", uncertain=uncertain)

    async def check_settings(self, tool: str) -> None:
        source = self._sources[self._tools[tool].source]
        await source.check_settings(tool, self._plans, self._secrets)

    async def aclose(self) -> None:
        for runner in self._open.values():
            await runner.aclose()


def local_runner(settings: Settings, catalog: Catalog, secrets: Secrets) -> LocalRunner:
    return LocalRunner(sources_of(settings), catalog.tools, catalog.plans.__getitem__, secrets)


def with_saved_answers(settings: Settings, catalog: Catalog, runner: ToolRunner) -> ToolRunner:
    """For a command that calls tools with no router, which would run the saved answers."""
    if not settings.answers:
        return runner
    from specwire.tools.answers.operator import OperatorRunner

    return OperatorRunner(settings, catalog.tools, runner)
