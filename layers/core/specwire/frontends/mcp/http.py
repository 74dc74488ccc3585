"""MCP's Streamable HTTP transport, with no sessions. Every answer is one JSON body."""

import base64
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from specwire.access.caller import Caller
from specwire.core.errors import RequestError, SpecwireError
from specwire.core.tools import Json
from specwire.frontends.bodies import bounded_body, json_response
from specwire.frontends.disconnects import cancel_on_disconnect
from specwire.frontends.downloads import base_url_of
from specwire.frontends.failures import as_request_error, headers_of
from specwire.frontends.invocation import deadline_of, request_id_of
from specwire.frontends.mcp import protocol
from specwire.frontends.mcp.protocol import ProtocolError, Request
from specwire.frontends.mcp.server import Client, McpServer
from specwire.frontends.origins import check_site
from specwire.settings import Settings
from specwire.tools.links import LINK_MINUTES
from specwire.tools.shared_files import SharedFile


@dataclass(frozen=True)
class McpEndpoints:
    """`POST /mcp`, and the metadata that tells a client where to sign in."""

    server: McpServer
    authenticate: Callable[[HttpRequest], Awaitable[Caller]]
    settings: Settings

    async def post(self, http: HttpRequest) -> Response:
        message: Json = {}
        request_id = request_id_of(http)
        headers = {"X-Request-Id": request_id}
        try:
            check_site(http.headers, self._base_url(http), self.settings.chat.cors_origins)
            caller = await self.authenticate(http)
            message = protocol.read_message(await bounded_body(http))
            if protocol.is_response(message) or (request := Request.of(message)).id is None:
                return Response(status_code=202)
            _check_headers(http.headers, request)
            client = Client(caller, _link, False, request_id, base_url_of(http), deadline_of(http))
            return await self._answer(http, request, client, headers)
        except ProtocolError as error:
            return json_response(error.response(protocol.id_of(message)), error.status, headers)
        except SpecwireError as error:
            refused = as_request_error(error)
            headers |= headers_of(refused)
            if refused.status == 401 and self.settings.access.oidc:
                metadata = f"{self._base_url(http)}/.well-known/oauth-protected-resource/mcp"
                headers["WWW-Authenticate"] = f'Bearer resource_metadata="{metadata}"'
            body = ProtocolError(refused.status, str(refused)).response(protocol.id_of(message))
            return json_response(body, refused.status, headers)

    async def metadata(self, http: HttpRequest) -> Response:
        """RFC 9728. AWS renames the header that points to it, so clients look for it by path."""
        if (oidc := self.settings.access.oidc) is None:
            raise RequestError(404, "unknown_route", "This server has no OAuth sign-in.")
        return json_response(
            {
                "resource": f"{self._base_url(http)}/mcp",
                "authorization_servers": [oidc.issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": oidc.scope.split()} if oidc.scope else {}),
            }
        )

    async def _answer(
        self, http: HttpRequest, request: Request, client: Client, headers: dict[str, str]
    ) -> Response:
        async with cancel_on_disconnect(http.receive):
            try:
                result = await self.server.result_of(request, client)
            except ProtocolError as error:
                # To a client with a handshake, a 404 would mean that its session has ended.
                status = error.status if request.is_stateless else 200
                return json_response(error.response(request.id), status, headers)
            return json_response(request.response(result), 200, headers)
        return Response(status_code=400)  # the client has left

    def _base_url(self, http: HttpRequest) -> str:
        return self.settings.chat.public_url or base_url_of(http)


async def _link(file: SharedFile) -> Json:
    return {"url": file.link.url, "expires_in_minutes": LINK_MINUTES}


def _check_headers(headers: Mapping[str, str], request: Request) -> None:
    """A gateway may have acted on the headers, so the body must not say something else."""
    version = headers.get("mcp-protocol-version")
    if request.meta("protocolVersion") is None:
        if version == protocol.STATELESS_VERSION and request.method != "initialize":
            request.check_meta()
        if version and version not in protocol.VERSIONS:
            raise protocol.unsupported_version(version)
        return
    expected = {"MCP-Protocol-Version": request.meta("protocolVersion")}
    if request.is_stateless:
        expected["Mcp-Method"] = request.method
        if request.method == "tools/call":
            expected["Mcp-Name"] = request.params.get("name")
    for name, value in expected.items():
        if _decoded(headers.get(name.lower())) != value:
            message = f"The header {name} is missing, or differs from the body."
            raise ProtocolError(protocol.HEADER_MISMATCH, message)


def _decoded(value: str | None) -> str | None:
    if not (value and value.startswith("=?base64?") and value.endswith("?=")):
        return value and value.strip()
    try:
        return base64.b64decode(value[9:-2], validate=True).decode()
    except ValueError:
        return None
