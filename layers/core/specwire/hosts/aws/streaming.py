"""Serves the router through Lambda's Runtime API, sending each chunk as it is written.

Lambda's own Python runtime sends a response only when it is whole. The layer's wrapper runs this
module in its place.
"""

import asyncio
import base64
import importlib
import json
import logging
import os
import sys
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Any

from mangum import Mangum

_log = logging.getLogger("specwire.streaming")

_ERROR_TYPE = "Lambda-Runtime-Function-Error-Type"
_ERROR_BODY = "Lambda-Runtime-Function-Error-Body"
_INVOCATION_ID = "Lambda-Runtime-Invocation-Id"


@dataclass(frozen=True)
class _Invocation:
    """Stands in for the context that Lambda's own runtime gives a handler."""

    aws_request_id: str
    deadline_ms: int
    echoed: Mapping[str, str]

    def get_remaining_time_in_millis(self) -> int:
        return self.deadline_ms - int(time.time() * 1000)


class _RuntimeApi:
    def __init__(self, address: str) -> None:
        self._address = address

    def next(self) -> tuple[bytes, _Invocation]:
        with closing(HTTPConnection(self._address)) as connection:
            connection.request("GET", "/2018-06-01/runtime/invocation/next")
            response = connection.getresponse()
            event, headers = response.read(), response.headers
        # botocore passes this on, which joins the tool functions to the request's trace.
        os.environ["_X_AMZN_TRACE_ID"] = headers.get("Lambda-Runtime-Trace-Id", "")
        return event, _Invocation(
            headers["Lambda-Runtime-Aws-Request-Id"],
            int(headers["Lambda-Runtime-Deadline-Ms"]),
            {name: headers[name] for name in [_INVOCATION_ID] if name in headers},
        )

    def post(self, path: str, headers: Mapping[str, str], body: bytes | None) -> HTTPConnection:
        connection = HTTPConnection(self._address)
        connection.request("POST", f"/2018-06-01/runtime/{path}", body, dict(headers))
        return connection

    def post_error(self, path: str, headers: Mapping[str, str], error: Exception) -> None:
        all_headers = {**headers, _ERROR_TYPE: "Unhandled"}
        with closing(self.post(path, all_headers, _report(error))) as sent:
            _log_refusal(sent)


def _log_refusal(sent: HTTPConnection) -> None:
    """Reads the Runtime API's response to a post. A refusal shows nowhere but in this log."""
    response = sent.getresponse()
    reason = response.read().decode(errors="replace")[:400]
    if response.status != 202:
        _log.error("the Runtime API refused a post with %d: %s", response.status, reason)


class _StreamedResponse:
    """One invocation's response, from ASGI messages."""

    def __init__(self, api: _RuntimeApi, invocation: _Invocation) -> None:
        self._api = api
        self._invocation = invocation
        self._path = f"invocation/{invocation.aws_request_id}"
        self._stream: HTTPConnection | None = None
        self._is_empty = True
        self._has_ended = False
        self._status = 0

    async def send(self, message: Mapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            headers = {
                **self._invocation.echoed,
                "Lambda-Runtime-Function-Response-Mode": "streaming",
                "Content-Type": "application/vnd.awslambda.http-integration-response",
                "Transfer-Encoding": "chunked",
                "Trailer": f"{_ERROR_TYPE}, {_ERROR_BODY}",
            }
            self._stream = self._api.post(f"{self._path}/response", headers, None)
            self._stream.send(_chunk(_prelude(message)))
            self._status = message["status"]
        elif self._stream and not self._has_ended:
            if message.get("body"):
                self._is_empty = False
                self._stream.send(_chunk(message["body"]))
            # The client need not wait for what the app does next, such as sending a trace. But
            # Starlette raises a crash after its 500, and Lambda must hear of that in the trailers.
            if not message.get("more_body") and self._status != 500:
                self.end(None)

    def end(self, error: Exception | None) -> None:
        """Only the first call counts. Lambda freezes the function later, when it asks for more."""
        if self._has_ended:
            return
        self._has_ended = True
        try:
            self._post_end(error)
        except (OSError, HTTPException):
            _log.warning("Lambda closed the response before its end")

    def _post_end(self, error: Exception | None) -> None:
        if self._stream is None:
            failure = error or RuntimeError("the app sent no response")
            self._api.post_error(f"{self._path}/error", self._invocation.echoed, failure)
            return
        trailers = ""
        if error:
            body = base64.b64encode(_report(error)).decode()
            trailers = f"{_ERROR_TYPE}: {type(error).__name__}\r\n{_ERROR_BODY}: {body}\r\n"
        # A function URL can hang on an empty body.
        padding = _chunk(b"\n") if self._is_empty else b""
        with closing(self._stream):
            # If Lambda has refused the response and hung up, its status can still be read.
            with suppress(ConnectionError):
                self._stream.send(padding + f"0\r\n{trailers}\r\n".encode())
            _log_refusal(self._stream)


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _prelude(start: Mapping[str, Any]) -> bytes:
    headers: dict[str, str] = {}
    cookies = []
    for raw_name, raw_value in start.get("headers", ()):
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        if name == "set-cookie":
            cookies.append(value)
        elif name != "content-length":  # the endpoint frames the body itself
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    prelude = {"statusCode": start["status"], "headers": headers, "cookies": cookies}
    return json.dumps(prelude).encode() + bytes(8)


def _report(error: Exception) -> bytes:
    # It can reach the client, so it holds no more than the type.
    report = {"errorType": type(error).__name__, "errorMessage": "see the function's log"}
    return json.dumps(report).encode()


async def _answer(handler: Mangum, event: bytes, invocation: Any, reply: _StreamedResponse) -> None:
    request = handler.infer(json.loads(event), invocation)
    # After the body, `receive` waits for good: Lambda never says that the client has left.
    messages: asyncio.Queue[Any] = asyncio.Queue()
    messages.put_nowait({"type": "http.request", "body": request.body})
    await handler.app(request.scope, messages.get, reply.send)


def main() -> None:
    api = _RuntimeApi(os.environ["AWS_LAMBDA_RUNTIME_API"])
    # The layer has no plugin, and pydantic would read every package's metadata to learn that.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        module, name = os.environ["_HANDLER"].rsplit(".", 1)
        handler = getattr(importlib.import_module(module), name)
    except Exception as error:
        # Lambda may end the process as soon as it has the report.
        _log.exception("the function could not start")
        api.post_error("init/error", {}, error)
        sys.exit(1)
    loop = asyncio.get_event_loop()
    while True:
        event, invocation = api.next()
        reply, failure = _StreamedResponse(api, invocation), None
        try:
            loop.run_until_complete(_answer(handler, event, invocation, reply))
        except Exception as error:
            _log.exception("the request failed")
            failure = error
        reply.end(failure)


if __name__ == "__main__":
    main()
