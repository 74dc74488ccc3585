"""`specwire call`: runs one tool, with no model choosing it."""

import asyncio
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Annotated

import typer

from specwire.cli.options import BaseUrl, Config, OpenApi, User, Writes, runner_of, settings_from
from specwire.cli.output import print_json
from specwire.core import jsontext
from specwire.core.calls import RequestContext, ToolRequest, ToolResult
from specwire.core.catalog import Catalog
from specwire.core.errors import SettingsError, ToolError
from specwire.core.jsontext import printable
from specwire.core.report import ReportLine
from specwire.core.tools import Json
from specwire.settings import Settings


def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="The tool's name.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="Its arguments.")] = "{}",
    user: User = None,
    config: Config = None,
    openapi: OpenApi = None,
    base_url: BaseUrl = None,
    writes: Writes = None,
) -> None:
    """Run one tool and print its result as JSON. Typing a write here approves it."""
    from specwire.stack.compiler import compile_catalog

    request = ToolRequest(tool, _parsed(arguments), RequestContext(caller=user))
    settings = settings_from(config, openapi, base_url, writes)
    catalog, report = compile_catalog(settings)
    if tool not in catalog.tools:
        raise SettingsError(_no_such_tool(tool, catalog, report))
    result = asyncio.run(run_tool(settings, catalog, request))
    if result.error is not None:
        doubt = "\nThe write may have taken effect: look before you repeat it."
        raise ToolError(result.error + (doubt if result.uncertain else ""))
    for line in _summary(result):
        print(printable(line), file=sys.stderr)
    print_json(result.result, compact=not sys.stdout.isatty())


def _summary(result: ToolResult) -> Iterator[str]:
    """What the tool said beside its result."""
    if result.drifted:
        yield "warning: the response is not what the OpenAPI document declares"
    yield from (f"note: {notice}" for notice in result.notices)
    yield from (f"header {name}: {value}" for name, value in result.headers.items())
    if result.paging:
        yield f"paging: {jsontext.readable(result.paging)}"
    if (table := result.table) and (table.incomplete or result.paging or _is_cut(result.result)):
        incomplete = f"; incomplete, because {table.incomplete}" if table.incomplete else ""
        yield f"table: {table.size} rows{incomplete}"


def _is_cut(value: object) -> bool:
    return isinstance(value, dict) and "truncated" in value


def _parsed(text: str) -> Json:
    try:
        arguments = jsontext.loads(text)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"the arguments are not valid JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise SettingsError("""the arguments must be a JSON object, such as '{"id": 1}'""")
    return arguments


def _no_such_tool(name: str, catalog: Catalog, report: list[ReportLine]) -> str:
    reasons = [line.text for line in report if line.kind == "left out" and line.tool == name]
    nearest = [f'Did you mean "{each}"?' for each in get_close_matches(name, catalog.tools, n=1)]
    advice = reasons or nearest or ["`specwire generate` lists the tools."]
    return "\n".join([f'there is no tool named "{name}"', *advice])


async def run_tool(settings: Settings, catalog: Catalog, request: ToolRequest) -> ToolResult:
    from specwire.hosts.local.tools import with_saved_answers

    async with runner_of(settings, catalog) as runner:
        # A fault of the settings has another exit status than a failed call.
        if request.tool not in settings.answers:
            await runner.check_settings(request.tool)
        return await with_saved_answers(settings, catalog, runner).run(request)
