"""The router's app, which both hosts serve: Lambda and a local process."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from specwire.access.authenticator import Authenticator
from specwire.access.caller import Caller
from specwire.agent.assistant import Assistant
from specwire.agent.events import TurnReport
from specwire.core.errors import RequestError, SpecwireError
from specwire.core.secrets import Secrets
from specwire.frontends.bodies import json_response
from specwire.frontends.chat import ChatEndpoints
from specwire.frontends.downloads import download
from specwire.frontends.failures import refusal
from specwire.frontends.invocation import request_id_of
from specwire.frontends.origins import check_origin
from specwire.frontends.page.routes import page_routes
from specwire.models.registry import open_model
from specwire.settings import Settings
from specwire.telemetry import spans
from specwire.tools.service import ToolService

if TYPE_CHECKING:
    from specwire.frontends.mcp.http import McpEndpoints

_METADATA = "/.well-known/oauth-protected-resource"


def router_app(
    tools: ToolService,
    secrets: Secrets,
    *,
    on_loopback: bool,
    on_turn: Callable[[TurnReport], None] | None = None,
) -> ASGIApp:
    authenticator = Authenticator(tools.settings.access, secrets, on_loopback=on_loopback)
    app = _Routes(tools.settings, tools, secrets, authenticator, on_loopback, on_turn).app()
    if not spans.is_on():
        return app

    from specwire.telemetry.otlp import Traced

    return Traced(app, secrets)


@dataclass(frozen=True)
class _Routes:
    """The HTTP front ends. Without a model, there is only MCP."""

    settings: Settings
    tools: ToolService
    secrets: Secrets
    authenticator: Authenticator
    on_loopback: bool
    on_turn: Callable[[TurnReport], None] | None

    def app(self) -> ASGIApp:
        app = Starlette(
            routes=[
                *self._chat_routes(),
                Route("/mcp", self._mcp, methods=["POST"]),
                Route(_METADATA, self._metadata),
                Route(f"{_METADATA}/mcp", self._metadata),
                Route("/results/{token:path}", self._download),
                Route("/healthz", self._health),
            ],
            exception_handlers=dict.fromkeys(
                [SpecwireError, HTTPException, ClientDisconnect, Exception], refusal
            ),
        )
        if not self.settings.chat.cors_origins:
            return app
        return CORSMiddleware(
            app,
            allow_origins=self.settings.chat.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "WWW-Authenticate", "X-Request-Id", "X-Should-Retry"],
        )

    def _chat_routes(self) -> list[Route]:
        if self.settings.model is None:
            paths = ("/", "/chat", "/v1/{rest:path}")
            return [Route(path, _no_model, methods=["GET", "POST"]) for path in paths]
        assistant = Assistant(self.settings, open_model(self.settings, self.secrets), self.tools)
        chat = ChatEndpoints(assistant, self._caller, self.on_turn)
        return [
            *chat.routes(),
            *self._channel_routes(assistant),
            *page_routes(assistant, self.tools.store, self._caller, chat.answer),
        ]

    def _channel_routes(self, assistant: Assistant) -> Iterator[Route]:
        for name in self.settings.channels.in_use:
            from specwire.frontends.channels.routes import ChannelEndpoint

            endpoint = ChannelEndpoint(
                name, assistant, self.tools.store, self.secrets, self.on_turn
            )
            yield Route(f"/channels/{name}", endpoint.post, methods=["POST"])

    @cached_property
    def _mcp_endpoints(self) -> "McpEndpoints":
        from specwire.frontends.mcp.http import McpEndpoints
        from specwire.frontends.mcp.server import McpServer

        server = McpServer(self.tools, self.on_turn)
        # Never from the request, whose Host header the holder of another site's token could choose.
        public_url = self.settings.chat.public_url
        authenticate = partial(self._caller, resource=public_url and f"{public_url}/mcp")
        return McpEndpoints(server, authenticate, self.settings)

    async def _mcp(self, request: Request) -> Response:
        return await self._mcp_endpoints.post(request)

    async def _metadata(self, request: Request) -> Response:
        return await self._mcp_endpoints.metadata(request)

    async def _download(self, request: Request) -> Response:
        token = request.path_params["token"]
        return await download(self.tools.links, token, request_id_of(request))

    async def _health(self, request: Request) -> Response:
        return json_response({"status": "ok"})

    async def _caller(self, request: Request, resource: str | None = None) -> Caller:
        if self.on_loopback and self.authenticator.is_open:
            check_origin(request.headers, self.settings.chat.cors_origins)
        return await self.authenticator.caller(request.headers, resource)


async def _no_model(request: Request) -> Response:
    message = "This server has no [model] in its settings, so it serves only MCP, at POST /mcp."
    raise RequestError(404, "no_model", message)
