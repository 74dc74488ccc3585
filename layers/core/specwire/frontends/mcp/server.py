"""Answers MCP's requests, whichever transport they came by. It keeps nothing between them."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import uuid4

from specwire import __version__
from specwire.access.caller import Caller
from specwire.agent.events import TurnReport
from specwire.core import jsontext
from specwire.core.calls import ToolResult
from specwire.core.deadlines import CLOSING_SECONDS, TOOL_GRACE_SECONDS
from specwire.core.errors import RequestError, StoreError, ToolError
from specwire.core.tools import Json, source_notes
from specwire.frontends.mcp import protocol
from specwire.frontends.mcp.approvals import ApprovalForm, verdict_in
from specwire.frontends.mcp.definitions import INSTRUCTIONS
from specwire.frontends.mcp.protocol import INVALID_PARAMS, ProtocolError, Request
from specwire.frontends.mcp.toolset import Locate, Toolset
from specwire.models.messages import ToolCall
from specwire.tools.context import CallContext, ToolFinished, ToolStarted
from specwire.tools.service import ToolService
from specwire.tools.session import ToolSession

_SERVER = {"name": "specwire", "version": __version__}
# The list and the notes depend on the caller's groups.
_CACHING = {"ttlMs": 60_000, "cacheScope": "private"}

logger = logging.getLogger("specwire.mcp")


@dataclass(frozen=True)
class Client:
    """What a transport knows about the sender of a request."""

    caller: Caller
    locate: Locate
    shows_forms: bool = False  # by its handshake, on a connection that can carry our requests
    request_id: str = field(default_factory=lambda: str(uuid4()))
    base_url: str = ""
    host_deadline: float | None = None


@dataclass(frozen=True)
class McpServer:
    """The tool service's front end for MCP."""

    tools: ToolService
    on_call: Callable[[TurnReport], None] | None = None

    async def result_of(self, request: Request, client: Client) -> Json:
        """Raises ProtocolError, or what `Budgets.admit` does."""
        if not request.is_stateless:
            return await self._dispatch(request, client)
        request.check_meta()
        common = {"resultType": "complete", "_meta": {f"{protocol.META}serverInfo": _SERVER}}
        return common | await self._dispatch(request, client)

    async def _dispatch(self, request: Request, client: Client) -> Json:
        match request.method, request.is_stateless:
            case "tools/call", _:
                return await self._call(request, client)
            case "tools/list", is_stateless:
                if request.params.get("cursor"):
                    raise ProtocolError(INVALID_PARAMS, "The list has only one page.")
                session = self._session(client, TurnReport())
                tools = Toolset(self.tools, session, client.locate).listed()
                return {"tools": tools, **(_CACHING if is_stateless else {})}
            case "server/discover", True:
                return {
                    "supportedVersions": list(protocol.VERSIONS),
                    **self._offer(client),
                    **_CACHING,
                }
            case "initialize", False:
                asked, known = request.params.get("protocolVersion"), protocol.HANDSHAKE_VERSIONS
                version = asked if asked in known else known[0]
                return {"protocolVersion": version, "serverInfo": _SERVER, **self._offer(client)}
            case "ping", False:
                return {}
        message = f'There is no method "{request.method[:100]}". This server has only tools.'
        raise ProtocolError(protocol.METHOD_NOT_FOUND, message, 404)

    def _offer(self, client: Client) -> Json:
        notes = source_notes(self.tools.list(client.caller))
        return {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS + notes}

    async def _call(self, request: Request, client: Client) -> Json:
        name, arguments = (
            request.params.get("name"),
            jsontext.unquoted(request.params.get("arguments")),
        )
        if not (isinstance(name, str) and isinstance(arguments, dict | None)):
            raise ProtocolError(INVALID_PARAMS, '"name" must be text, and "arguments" an object.')
        report, started = TurnReport(), time.perf_counter()
        session = self._session(client, report)
        toolset = Toolset(self.tools, session, client.locate)
        given = ToolCall(str(request.id)[:64], name, arguments or {})
        try:
            await self.tools.budgets.admit(client.caller)
        except RequestError:
            if not _is_decline(request, given, toolset, session):
                raise
        try:
            call = toolset.resolve(given)
            if session.needs_approval(call):
                result = await self._write(call, request, client, session, toolset)
            else:
                result = await toolset.run(call)
        except ToolError as error:
            result = ToolResult(error=f"{name}: {error}")
        except StoreError as error:
            logger.error("cannot use approvals", extra={"reason": str(error)})
            report.failure = "store"
            result = ToolResult(error="Approvals cannot be used now. This request changed nothing.")
        finally:
            await self.tools.budgets.charge(client.caller, report.usage.charged_tokens)
        report.total_ms = round((time.perf_counter() - started) * 1000, 1)
        if self.on_call:
            self.on_call(report)
        if not isinstance(result, ToolResult):
            return result
        if not toolset.has(name):  # only now, so that the service has audited it
            raise ProtocolError(INVALID_PARAMS, f'There is no tool named "{name[:64]}".', 200)
        content = toolset.content_of(result)
        # The text keeps the digits of long numbers, which a JavaScript client would round.
        text = {"type": "text", "text": jsontext.dumps(content)}
        return {
            "content": [text],
            "structuredContent": content,
            "isError": result.error is not None,
        }

    async def _write(
        self,
        call: ToolCall,
        request: Request,
        client: Client,
        session: ToolSession,
        toolset: Toolset,
    ) -> ToolResult | Json:
        form = ApprovalForm(session, self.tools.store, call)
        state, responses = request.params.get("requestState"), request.params.get("inputResponses")
        if state is not None and (settled := await form.settle(state, responses)):
            return settled
        declares_forms = protocol.can_show_forms(request.meta("clientCapabilities"))
        if declares_forms if request.is_stateless else client.shows_forms:
            return await form.ask(await toolset.step(call), self.tools.settings.chat.language)
        reason = (
            f"{call.name} was not run. It needs the user's approval, and this client cannot be "
            "asked for it. Use the chat, or a client with form elicitation (over HTTP, one that "
            f"speaks MCP {protocol.STATELESS_VERSION})."
        )
        refused = await session.refuse(call, reason)
        if request.is_stateless:
            needed: Json = {"requiredCapabilities": {"elicitation": {"form": {}}}}
            raise ProtocolError(protocol.MISSING_CAPABILITY, reason, data=needed)
        return refused.result

    def _session(self, client: Client, report: TurnReport) -> ToolSession:
        async def note(event: ToolStarted | ToolFinished) -> None:
            if isinstance(event, ToolFinished):
                report.tools.append(event)
                report.usage += event.result.usage

        deadline = time.time() + self.tools.settings.chat.timeout
        if client.host_deadline is not None:
            deadline = min(deadline, client.host_deadline - CLOSING_SECONDS - TOOL_GRACE_SECONDS)
        base_url = self.tools.settings.chat.public_url or client.base_url
        context = CallContext(client.caller, client.request_id, deadline, base_url)
        return self.tools.open(context, note)


def _is_decline(request: Request, call: ToolCall, toolset: Toolset, session: ToolSession) -> bool:
    """Such a request can only take a write back, so no budget refuses it."""
    params = request.params
    if params.get("requestState") is None or verdict_in(params.get("inputResponses")) is not False:
        return False
    try:
        return session.needs_approval(toolset.resolve(call))
    except ToolError:
        return False
