"""The router's function: the app, told of its invocation, and measured."""

import asyncio
import logging
import os
import time
from functools import partial
from typing import Any

from mangum import Mangum

from specwire.agent.events import TurnReport
from specwire.core.catalog import read_index, read_tools
from specwire.core.tools import Json
from specwire.core.transport import load_authorities_ahead
from specwire.data.files import FileStore, TemporaryFiles
from specwire.frontends.app import router_app
from specwire.hosts.aws import finish_start_up
from specwire.hosts.aws.bucket import MAX_BUFFERED_BYTES, S3Files
from specwire.hosts.aws.deployment import COMPILED, Deployment, LambdaContext
from specwire.hosts.aws.telemetry import Telemetry
from specwire.tools.service import ToolService

_log = logging.getLogger("specwire.router")

# Any other body goes as base64. A CSV file's quotes, escaped as JSON, could take more room.
_TEXT_TYPES = ["application/json", "text/event-stream", "text/html"]


def router_handler() -> Mangum:
    # Mangum and the streaming loop both run on this one, which keeps connections open.
    asyncio.set_event_loop(asyncio.new_event_loop())
    handler = Mangum(_Router(Deployment()), lifespan="off", text_mime_types=_TEXT_TYPES)
    finish_start_up()
    return handler


def _file_store(deployment: Deployment) -> FileStore:
    if deployment.is_local:
        return TemporaryFiles()
    is_buffered = os.environ.get("SPECWIRE_ENDPOINT") == "api-gateway"
    s3 = partial(deployment.clients.get, "s3")
    return S3Files(os.environ["SPECWIRE_BUCKET"], s3, MAX_BUFFERED_BYTES if is_buffered else None)


def _stage_prefix(event: Json) -> str:
    """A REST API's own URL has the stage before every path, and links to the router need it too."""
    request = event["requestContext"]
    has_stage = "resource" in event and ".execute-api." in request.get("domainName", "")
    return f"/{request['stage']}" if has_stage else ""


class _Router:
    def __init__(self, deployment: Deployment) -> None:
        load_authorities_ahead()
        self._telemetry = Telemetry(deployment.stack)
        self._tools = read_tools(COMPILED)
        self._turns: list[TurnReport] = []
        settings = deployment.settings()
        secrets = [settings.access.keys_secret, *settings.model_secrets()[:1]]  # no fallback's
        with deployment.secrets.fetching_ahead(*secrets):
            runner = deployment.runner(self._tools)
            store, files = deployment.store(), _file_store(deployment)
            # A client that is made during start-up is off the call's clock, and gets more CPU.
            if not deployment.is_local:
                deployment.clients.get("lambda")
            self._app = router_app(
                ToolService(settings, self._tools, read_index(COMPILED), runner, store, files),
                deployment.secrets,
                on_loopback=deployment.is_local,
                on_turn=self._turns.append,
            )
        self._hand_over = None
        is_behind_a_url = os.environ.get("SPECWIRE_ENDPOINT") != "channels"
        if settings.channels.in_use and is_behind_a_url and not deployment.is_local:
            from specwire.hosts.aws.channels import hand_over

            self._hand_over = partial(hand_over, deployment)
        if settings.channels.in_use:
            deployment.clients.get("secretsmanager")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        context: LambdaContext = scope["aws.context"]
        deadline = time.time() + context.get_remaining_time_in_millis() / 1000
        scope["state"] = {"deadline": deadline, "request_id": context.aws_request_id}
        if self._hand_over:
            scope["state"]["hand_over"] = partial(self._hand_over, scope["aws.event"])
        if stage := _stage_prefix(scope["aws.event"]):
            scope["root_path"], scope["path"] = stage, stage + scope["path"]
        self._telemetry.begin(context.aws_request_id)
        status = 500

        async def send_noting_status(message: Any) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noting_status)
        finally:
            turn = self._turns.pop() if self._turns else None
            self._report(status, turn, scope["state"].get("rating"))

    def _report(self, status: int, turn: TurnReport | None, rating: str | None) -> None:
        failure = turn.failure if turn else None
        failed = status >= 500 or failure is not None
        level = logging.WARNING if failed else logging.INFO
        _log.log(level, "request ended", extra={"status": status, "failure": failure})
        values: dict[str, float] = {"FailedRequests": int(failed)}
        if rating:
            values |= {"ThumbsUp": int(rating == "up"), "ThumbsDown": int(rating == "down")}
        if turn:
            values["TurnTime"] = turn.total_ms
            values["PromptTokens"] = turn.usage.prompt_tokens
            values["CompletionTokens"] = turn.usage.completion_tokens
            # No zeros: CloudWatch bills a metric in every hour that it has a value.
            rare = {
                "CachedTokens": turn.usage.cached_tokens,
                "ModelFallbacks": turn.usage.fallbacks,
                "MendedFigures": turn.mended_figures,
                "UnsupportedFigures": len(turn.unsupported_figures),
            }
            values |= {name: count for name, count in rare.items() if count}
            if turn.first_token_ms is not None:
                values["FirstToken"] = turn.first_token_ms
        self._telemetry.measure(values)
        for tool in turn.tools if turn else ():
            # A model can invent names, and CloudWatch bills each one as a new metric.
            if tool.name in self._tools:
                errors = int(tool.result.error is not None)
                self._telemetry.measure({"ToolTime": tool.ms, "ToolErrors": errors}, tool.name)
