"""`specwire mcp`."""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from specwire.access.caller import Caller
from specwire.cli import options
from specwire.cli.output import log_from
from specwire.settings import Settings


def mcp(
    user: options.User = None,
    group: options.Groups = None,
    config: options.Config = None,
    openapi: options.OpenApi = None,
    base_url: options.BaseUrl = None,
    writes: options.Writes = None,
) -> None:
    """Serve the tools to an MCP client over standard input and output. It needs no model."""
    # httpx imports its own command, and with it rich and pygments: a sixth of this start.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    source, output = _take_standard_streams()
    settings = options.settings_from(config, openapi, base_url, writes)
    log_from(logging.INFO)
    with suppress(KeyboardInterrupt):
        caller = Caller("local", user, frozenset(group or ()))
        asyncio.run(_serve(settings, config, caller, source, output))


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """From here on, what a Python tool prints goes to standard error, and not to the client."""
    source, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return source, output


async def _serve(
    settings: Settings, config: Path | None, caller: Caller, source: BinaryIO, output: BinaryIO
) -> None:
    from specwire.frontends.mcp.server import McpServer
    from specwire.frontends.mcp.stdio import StdioConnection
    from specwire.tools.service import ToolService

    catalog = options.catalog_of(settings)
    async with options.runner_of(settings, catalog) as runner:
        tools = ToolService(settings, catalog.tools, catalog.index, runner)
        save = options.state_folder(config).save
        await StdioConnection(McpServer(tools), caller, output, save).serve(source)
