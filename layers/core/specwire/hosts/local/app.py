"""A whole project in one process: the router, its tools and its state."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from starlette.types import ASGIApp

from specwire.agent.assistant import Assistant
from specwire.core.calls import ToolRunner
from specwire.core.catalog import Catalog
from specwire.core.secrets import Secrets
from specwire.frontends.app import router_app
from specwire.hosts.local.tools import local_runner
from specwire.models.registry import open_model
from specwire.settings import Settings
from specwire.tools.service import ToolService

if TYPE_CHECKING:
    from specwire.hosts.local.state import StateFolder


def local_app(
    settings: Settings,
    catalog: Catalog,
    secrets: Secrets,
    state: "StateFolder | None" = None,
    *,
    on_loopback: bool = True,
) -> ASGIApp:
    """With no `state`, approvals, links and turns last only as long as the process."""
    chat = settings.chat
    if on_loopback and "show_tools" not in chat.model_fields_set:
        settings = settings.model_copy(
            update={"chat": chat.model_copy(update={"show_tools": True})}
        )
    runner = local_runner(settings, catalog, secrets)
    kept_in = (state.store, state.files) if state else ()
    tools = ToolService(settings, catalog.tools, catalog.index, runner, *kept_in)
    return router_app(tools, secrets, on_loopback=on_loopback)


async def require_model_key(settings: Settings, secrets: Secrets) -> None:
    """Names a missing model key at the start, as no turn could work without it."""
    if key := settings.required_model().secret:
        await secrets.get(key)


@asynccontextmanager
async def local_assistant(
    settings: Settings, catalog: Catalog, runner: ToolRunner, secrets: Secrets
) -> AsyncIterator[Assistant]:
    await require_model_key(settings, secrets)
    tools = ToolService(settings, catalog.tools, catalog.index, runner)
    async with aclosing(open_model(settings, secrets)) as model:
        yield Assistant(settings, model, tools)
