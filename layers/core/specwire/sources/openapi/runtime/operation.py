"""Runs one operation from its plan: check the arguments, send, and read the response."""

import logging
import math
import traceback
from functools import partial
from typing import TYPE_CHECKING, cast

from specwire.core.calls import ToolRequest, ToolResult
from specwire.core.errors import SpecwireError, ToolError
from specwire.core.redaction import Redactor
from specwire.core.secrets import Secrets
from specwire.core.tools import ALL_PAGES, Json
from specwire.sources.openapi.plan import Plan, missing_base_url_message
from specwire.sources.openapi.runtime.arguments import ArgumentChecker, pop_flag
from specwire.sources.openapi.runtime.credentials import (
    ApiSession,
    Credential,
    SharedCredential,
    callers_credential,
)
from specwire.sources.openapi.runtime.exchange import Exchange
from specwire.sources.openapi.runtime.request import HttpRequest, body_members, build_request
from specwire.sources.openapi.runtime.response_result import check_result, plain_result, read_result
from specwire.sources.openapi.runtime.responses import (
    Answer,
    CallFailedError,
    ResponseReader,
    without_blocking,
)

if TYPE_CHECKING:
    from specwire.sources.openapi.runtime.paging.fetcher import PageRequest

logger = logging.getLogger("specwire.rest")

_FETCHING_SHARE = 0.8  # of the time left for all pages; the rest is for making their table


class Operation:
    """One operation, ready to run. Operations that are given one `session` share it."""

    def __init__(
        self,
        plan: Json,
        secrets: Secrets,
        *,
        base_url: str | None = None,
        session: ApiSession | None = None,
    ) -> None:
        self._plan = cast(Plan, plan)
        self._base_url = (base_url or self._plan["base_url"] or "").rstrip("/")
        # Made here, so that on Lambda their cost falls in init and not on the first call.
        self.session = session or ApiSession(self._plan["ca_bundle"])
        self._shared = SharedCredential(self._plan, secrets, self._base_url, self.session)
        self._checker = ArgumentChecker(self._plan["arguments"], self._plan["aliases"])
        body = self._plan["body"]
        self._body_checker = ArgumentChecker(body["rules"], {}) if body and body["rules"] else None
        self._reader = ResponseReader(self._plan)

    async def run(self, request: ToolRequest) -> ToolResult:
        name = self._plan["name"]
        try:
            return await self._run(request)
        except ToolError as error:
            return ToolResult(error=f"{name}: {error}")
        except Exception as error:
            # Its text may quote a secret or a response, so only its kind and its place are logged.
            fault = {"tool": name, "fault": type(error).__name__}
            logger.error(
                "tool failed", extra=fault | {"at": traceback.format_tb(error.__traceback__)}
            )
            return ToolResult(
                error=f"{name}: failed unexpectedly ({type(error).__name__})",
                uncertain=self._plan["writes"] and request.mode == "run",
            )

    async def aclose(self) -> None:
        await self.session.client.aclose()

    async def _run(self, request: ToolRequest) -> ToolResult:
        plan = self._plan
        if request.mode == "check" and plan["writes"]:
            raise ToolError("it is a write, and a check never runs one")
        given = self._checker.named(request.arguments, plan["name"])
        all_pages = plan["takes_all_pages"] and pop_flag(given, ALL_PAGES)
        if all_pages := all_pages and plan["paging"] is not None and request.mode == "run":
            from specwire.sources.openapi.runtime.paging.all_pages import with_required_paging

            given = with_required_paging(plan["paging"] or {}, given)
        arguments = self._checker.checked(given)
        self._check_body(arguments)
        http_request = build_request(plan, arguments, self._caller(request))
        if not self._base_url:
            return ToolResult(error=missing_base_url_message(plan))
        if request.mode == "preview":
            return ToolResult({"request": http_request.label, "arguments": arguments})
        try:
            if all_pages:
                return await self._read_all_pages(request, arguments)
            seconds = request.context.seconds_left(plan["timeout"])
            answer = await self._fetch(request, http_request, seconds)
        except CallFailedError as error:
            uncertain = plan["writes"] and error.may_have_run
            return ToolResult(
                error=f"{http_request.label} -> {error}",
                uncertain=uncertain,
                retry_after=max(error.retry_after, 1) if error.status == 429 else 0,
            )
        if request.mode == "check":
            return check_result(plan, answer)
        if plan["writes"]:
            return plain_result(plan, answer)
        return await without_blocking(answer.size, partial(read_result, plan, arguments, answer))

    async def _read_all_pages(self, request: ToolRequest, arguments: Json) -> ToolResult:
        from specwire.sources.openapi.runtime.paging.all_pages import read_all_pages
        from specwire.sources.openapi.runtime.paging.links import linked

        async def send(page: "PageRequest", seconds: float) -> Answer:
            try:
                checked = self._checker.checked(page.arguments)
                sent = build_request(self._plan, checked, self._caller(request))
                if page.url:
                    sent = linked(self._plan, self._base_url, sent, page.url, page.restores)
            except ToolError as error:
                raise CallFailedError(str(error), may_have_run=False, status=400) from None
            return await self._fetch(request, sent, min(seconds, self._plan["timeout"]))

        seconds = request.context.seconds_left(math.inf) * _FETCHING_SHARE
        return await read_all_pages(self._plan, arguments, send, seconds)

    def _check_body(self, arguments: Json) -> None:
        if (body := self._plan["body"]) and self._body_checker:
            value = {field["name"]: each for field, each in body_members(self._plan, arguments)}
            if value or body["send_empty"]:
                self._body_checker.require_valid(value)

    def _caller(self, request: ToolRequest) -> str | None:
        """The name for `caller_header`. A check has none, and runs as the service account."""
        if not self._plan["caller_header"] or request.mode == "check":
            return None
        if not request.context.caller:
            raise ToolError("it acts as the person who asks, and this request has no caller")
        return request.context.caller

    async def _fetch(self, request: ToolRequest, sent: HttpRequest, seconds: float) -> Answer:
        redactor = Redactor()
        exchange = self._exchange(request, redactor)
        try:
            response = await exchange.run(self._base_url, sent, seconds)
        except SpecwireError as error:
            raise CallFailedError(str(error), may_have_run=exchange.write_was_sent) from None
        read = partial(self._reader.read, response, redactor)
        try:
            answer = await without_blocking(len(response.body), read)
        except CallFailedError as error:
            is_refused = error.status in (401, 403) and not self._plan["forward_token"]
            if is_refused and (hint := await self._shared.prefix_hint()):
                error.args = (f"{str(error).removesuffix('.')}. {hint}",)
            raise
        return answer._replace(is_after_a_lost_one=exchange.lost_a_response)

    def _exchange(self, request: ToolRequest, redactor: Redactor) -> Exchange:
        plan, token = self._plan, request.context.token
        as_caller = plan["forward_token"] and not (request.mode == "check" and plan["secret"])
        if as_caller and not token:
            raise ToolError("it acts as the person who asks, and this request has no user's token")

        async def credential(refused: Credential | None) -> Credential:
            if as_caller and token:
                return callers_credential(token, redactor)
            return await self._shared.get(redactor, refused)

        can_refresh = self._shared.exists and not as_caller
        client = self.session.client
        return Exchange(client, credential, can_refresh=can_refresh, writes=plan["writes"])
