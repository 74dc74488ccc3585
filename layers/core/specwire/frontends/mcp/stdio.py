"""MCP's stdio transport: one JSON-RPC message on each line."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from specwire.access.caller import Caller
from specwire.core.errors import RequestError, StoreError, ToolError
from specwire.core.tools import Json
from specwire.data.files import StoredFile
from specwire.frontends.encoding import MAX_BODY_BYTES, encode
from specwire.frontends.mcp import protocol
from specwire.frontends.mcp.protocol import ProtocolError, Request, RequestId
from specwire.frontends.mcp.server import Client, McpServer
from specwire.tools.links import LINK_MINUTES
from specwire.tools.shared_files import SharedFile

logger = logging.getLogger("specwire.mcp")


class StdioConnection:
    """Serves the one client that started this process. Its requests run side by side."""

    def __init__(
        self,
        server: McpServer,
        caller: Caller,
        output: BinaryIO,
        save: Callable[[StoredFile], Path],
    ) -> None:
        self._save_file = save
        self._server = server
        self._caller = caller
        self._output = output
        self._shows_forms = False
        self._has_ended = False
        self._running: dict[RequestId | None, asyncio.Task[None]] = {}
        self._asked: dict[RequestId | None, asyncio.Future[object]] = {}

    async def serve(self, source: BinaryIO) -> None:
        """Returns once the input has ended and each request has its answer."""
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def read() -> None:
            with suppress(RuntimeError):  # the loop has closed
                for line in _lines(source):
                    loop.call_soon_threadsafe(lines.put_nowait, line)

        # asyncio cannot wait for a file, or on Windows for a pipe.
        threading.Thread(target=read, daemon=True).start()
        async with asyncio.TaskGroup() as group:
            while line := await lines.get():
                if line.strip():
                    self._receive(line, group)
            self._has_ended = True
            for answer in self._asked.values():
                if not answer.done():
                    answer.set_result(None)

    def _receive(self, line: bytes, group: asyncio.TaskGroup) -> None:
        message: Json = {}
        try:
            if len(line) > MAX_BODY_BYTES:
                reason = f"The message is over the limit of {MAX_BODY_BYTES} bytes."
                raise ProtocolError(protocol.INVALID_REQUEST, reason)
            message = protocol.read_message(line)
            if protocol.is_response(message):
                if (answer := self._asked.get(protocol.id_of(message))) and not answer.done():
                    answer.set_result(message.get("result"))
                return
            request = Request.of(message)
        except ProtocolError as error:
            self._send(error.response(protocol.id_of(message)))
            return
        if request.method == "initialize":
            self._shows_forms = protocol.can_show_forms(request.params.get("capabilities"))
        if request.id is not None:
            task = self._running[request.id] = group.create_task(self._respond(request))
            task.add_done_callback(lambda _: self._running.pop(request.id, None))
        elif request.method == "notifications/cancelled":
            cancelled = protocol.id_of({"id": request.params.get("requestId")})
            if cancelled in self._running:
                self._running[cancelled].cancel()

    async def _respond(self, request: Request) -> None:
        try:
            response = request.response(await self._result_of(request))
        except ProtocolError as error:
            response = error.response(request.id)
        except RequestError as error:
            response = ProtocolError(error.status, str(error)).response(request.id)
        except Exception:
            logger.exception("a request failed")
            reason = "Something went wrong on the server."
            response = ProtocolError(protocol.INTERNAL_ERROR, reason).response(request.id)
        self._send(response)

    async def _result_of(self, request: Request) -> Json:
        client = Client(self._caller, self._save, self._shows_forms)
        result = await self._server.result_of(request, client)
        # A client with a handshake does not call again by itself. It is sent a request.
        while "inputRequests" in result and not request.is_stateless:
            answers = {key: await self._ask(each) for key, each in result["inputRequests"].items()}
            retry = {"requestState": result["requestState"], "inputResponses": answers}
            request = replace(request, params=request.params | retry)
            result = await self._server.result_of(request, client)
        return result

    async def _ask(self, question: Json) -> object:
        """The client's answer. An error or a closed input counts as a dismissed form."""
        question_id, answer = str(uuid4()), None
        self._asked[question_id] = asyncio.get_running_loop().create_future()
        try:
            if not self._has_ended:
                self._send({"jsonrpc": "2.0", "id": question_id, **question})
                answer = await self._asked[question_id]
        finally:
            del self._asked[question_id]
        is_accepted = isinstance(answer, dict) and answer.get("action") == "accept"
        return answer if is_accepted else {"action": "cancel"}

    async def _save(self, file: SharedFile) -> Json:
        """No server is there for a link to lead to, and the user is at this computer."""
        stored = await self._server.tools.links.open(file.link.token, "")
        assert stored is not None
        try:
            path = await asyncio.to_thread(self._save_file, stored)
        except StoreError as error:
            raise ToolError(f"the file could not be saved: {error}") from None
        return {"path": str(path), "url": path.as_uri(), "deleted_after_minutes": LINK_MINUTES}

    def _send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # the client has gone, and the input will end too
            self._output.write(encode(message) + b"\n")
            self._output.flush()


def _lines(source: BinaryIO) -> Iterator[bytes]:
    """Each line, or the start of one that is too long. An empty one marks the end."""
    while line := source.readline(MAX_BODY_BYTES + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = source.readline(MAX_BODY_BYTES)
    yield b""
