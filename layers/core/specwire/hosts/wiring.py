"""Puts the router's parts together. Both hosts, Lambda and a local process, use this."""

from collections.abc import Callable

from starlette.types import ASGIApp

from specwire.access.authenticator import Authenticator
from specwire.agent.events import TurnReport
from specwire.core.secrets import Secrets
from specwire.frontends.app import Routes
from specwire.models.registry import open_model
from specwire.settings import Settings
from specwire.telemetry import spans
from specwire.tools.service import ToolService


def router_app(
    settings: Settings,
    tools: ToolService,
    secrets: Secrets,
    *,
    on_loopback: bool,
    on_turn: Callable[[TurnReport], None] | None = None,
) -> ASGIApp:
    model = open_model(settings, secrets) if settings.model else None
    authenticator = Authenticator(settings.access, secrets, on_loopback=on_loopback)
    app = Routes(settings, model, tools, secrets, authenticator, on_loopback, on_turn).app()
    if not spans.is_on():
        return app

    from specwire.telemetry.otlp import Traced

    return Traced(app, secrets)
