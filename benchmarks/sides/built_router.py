"""The router function's own app, with its logs and metrics, for uvicorn to serve."""

from types import SimpleNamespace

from app import handler  # the function's entry point, which is the same in every commit
from starlette.types import Receive, Scope, Send

CONTEXT = SimpleNamespace(aws_request_id="benchmark", get_remaining_time_in_millis=lambda: 600_000)
EVENT = {"requestContext": {}}


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    await handler.app({**scope, "aws.context": CONTEXT, "aws.event": EVENT}, receive, send)
