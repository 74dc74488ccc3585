"""What the page asks of the router."""

import asyncio
import hashlib
import time
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from specwire.access.caller import ANONYMOUS
from specwire.agent.assistant import Assistant
from specwire.agent.history import History
from specwire.agent.turn import Turn
from specwire.core.errors import RequestError, ToolError
from specwire.core.store import Store
from specwire.frontends.bodies import json_response, read_body
from specwire.frontends.chat_request import Message, read_conversation, uploads_in
from specwire.frontends.downloads import base_url_of
from specwire.frontends.invocation import deadline_of, request_id_of
from specwire.frontends.page.chat_keys import chat_key
from specwire.frontends.page.document import PageDocument
from specwire.frontends.page.feedback import Feedback
from specwire.frontends.page.parts import proposal_record
from specwire.frontends.page.routes import Answer, Authenticate
from specwire.frontends.page.stream import PageStream
from specwire.frontends.page.tables import ShownTable
from specwire.tools.approvals import CODE_PATTERN, Approvals

EXPORTS_PER_MINUTE = 20


class _Message(Message):
    role: Literal["user", "assistant"]


class _Conversation(BaseModel):
    messages: list[_Message] = Field(fail_fast=True)


class _Proposals(BaseModel):
    codes: list[Annotated[str, Field(pattern=f"^{CODE_PATTERN}$")]] = Field(max_length=100)


class PageEndpoints:
    """All but the document itself need the same credentials as a chat request."""

    def __init__(
        self, assistant: Assistant, store: Store, authenticate: Authenticate, answer: Answer
    ) -> None:
        self._store = store
        self._assistant = assistant
        self._authenticate = authenticate
        self._answer = answer
        self._document = PageDocument(assistant.settings)

    async def document(self, request: Request) -> Response:
        return await self._document.response(request.headers.get("accept-encoding", ""))

    async def session(self, request: Request) -> Response:
        caller = await self._authenticate(request)
        tools = self._assistant.tools.list(caller)
        session = {
            "owner": hashlib.sha256(caller.id.encode(errors="replace")).hexdigest()[:32],
            "key": None if caller == ANONYMOUS else await chat_key(self._store, caller),
            "name": None if caller == ANONYMOUS else caller.name,
            "suggestions": self._assistant.settings.chat.suggestions,
            "review": self._assistant.settings.chat.review,
            "writesUnasked": any(tool.writes and not tool.confirm for tool in tools),
        }
        return json_response(session, headers={"Cache-Control": "no-store"})

    async def turn(self, request: Request) -> Response:
        started = time.time()
        caller = await self._authenticate(request)
        body = await read_body(request, _Conversation, with_attachments=True)
        # The page has no notice for an attachment that is left out, so one is refused.
        messages, _ = read_conversation(body.messages, needs_json=True)
        history = History.within(self._assistant.settings.chat.max_history_chars, messages)
        await self._assistant.admit(caller, history)
        request_id = request_id_of(request)
        turn = Turn(
            history,
            caller,
            request_id,
            deadline_of(request),
            started,
            base_url_of(request),
            uploads=uploads_in(body.messages),
        )
        return PageStream(self._assistant, self._answer, turn)

    async def proposals(self, request: Request) -> Response:
        approvals = self._assistant.tools.approvals(await self._authenticate(request))
        return await _records(approvals, (await read_body(request, _Proposals)).codes)

    async def withdraw(self, request: Request) -> Response:
        """Needs no model and no budget, so a user can always take a proposal back."""
        approvals = self._assistant.tools.approvals(await self._authenticate(request))
        codes = (await read_body(request, _Proposals)).codes
        await approvals.withdraw(codes)
        return await _records(approvals, codes)

    async def sign_out(self, request: Request) -> Response:
        await self._assistant.tools.approvals(await self._authenticate(request)).withdraw_all()
        return json_response({"status": "ok"})

    async def export(self, request: Request) -> Response:
        from specwire.data.export import FORMATS

        caller = await self._authenticate(request)
        shown = await read_body(request, ShownTable)
        await self._assistant.tools.budgets.count_in_minute(caller, "downloads", EXPORTS_PER_MINUTE)
        media_type, write = FORMATS["xlsx"]
        timezone = self._assistant.settings.chat.timezone
        try:
            content = await asyncio.to_thread(lambda: write(shown.as_table(), timezone))
        except ToolError as error:
            raise RequestError(400, "cannot_export", str(error)) from None
        return Response(content, media_type=media_type)

    async def feedback(self, request: Request) -> Response:
        return await self._rate(request, logged={"follow_up", "question", "answer"})

    async def own_feedback(self, request: Request) -> Response:
        """The page sends the turn's text with every rating, and that must not reach the log."""
        return await self._rate(request, logged={"follow_up"})

    async def _rate(self, request: Request, logged: set[str]) -> Response:
        caller = await self._authenticate(request)
        feedback = await read_body(request, Feedback)
        fields = feedback.model_dump(include=logged, exclude_defaults=True)
        await self._assistant.review.rate(caller, feedback.as_rating(), **fields)
        if not feedback.follow_up:
            request.state.rating = feedback.rating  # the host counts it
        return json_response({"status": "ok"})


async def _records(approvals: Approvals, codes: list[str]) -> Response:
    found = await asyncio.gather(*map(approvals.status, codes))
    return json_response(dict(zip(codes, map(proposal_record, found), strict=True)))
