"""Asks the model for a reply, and relays its text. Once there is data, its figures are checked."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from specwire.agent import written_calls
from specwire.agent.conversation import has_digit
from specwire.agent.inert import inert
from specwire.agent.recorder import TurnRecorder
from specwire.core.errors import ModelError, ToolError
from specwire.core.tools import SEARCH_TOOL
from specwire.models.messages import AssistantMessage, Message, ModelRequest, ModelResponse
from specwire.models.metering import Meter
from specwire.tools.workspace import Workspace

if TYPE_CHECKING:
    from specwire.agent.figures.turn_check import TurnCheck

# Not "the data that you gave", or a public source's.
_CLAIMS_DATA = re.compile(
    r"根据[^，。：您你]{0,30}(?:查询|数据库|(?:实时|live|业务|公司的?|我们的)数据)"
    r"|(?i:according to|based on) (?:our [\w' ]{0,30}(?:data|records)|the [\w' ]{0,30}"
    r"(?:live data|database|query))\b(?! (?:that )?you)"
)


class Replies:
    """For one turn. With `is_about_data`, figures are checked even before the first call."""

    def __init__(
        self, meter: Meter, recorder: TurnRecorder, tables: Workspace, *, is_about_data: bool
    ) -> None:
        self._meter = meter
        self._recorder = recorder
        self._tables = tables
        self._is_about_data = is_about_data
        self._prompt: list[Message] = []
        self._check: TurnCheck | None = None

    async def unread(self, request: ModelRequest) -> ModelResponse:
        """The user does not read this one."""
        self._note(request)
        return await written_calls.ask(self._meter, request, written_calls.discard)

    async def relayed(self, request: ModelRequest) -> tuple[ModelResponse, str | None]:
        """Also gives what the model must be told, if the reply was stopped before a figure."""
        self._note(request)
        if self._check:  # not from an unread request, which may have messages of its own
            self._check.read(request.messages)
        if not (self._check and self._check.gate.is_resuming):
            self._recorder.new_paragraph()
        if self._check and request.response_format:
            response, correction = await self._check.ask_for_json(self._meter, request)
        else:
            response = await self._streamed(request)
            correction = await self._check.finish(request, response) if self._check else None
        if not (self._check and self._check.gate.is_resuming):
            await self._recorder.end_message()
        return response, correction

    def has_unsupported(self, texts: Sequence[str]) -> bool:
        """Whether a figure is not found, in a model's words that are no part of a reply's text."""
        return self._check is not None and any(map(self._check.has_unsupported, texts))

    def claims_unread_data(self, text: str) -> bool:
        """Whether figures that went out unchecked, as general knowledge, are said to be data."""
        return self._check is None and has_digit(text) and _CLAIMS_DATA.search(text) is not None

    def marked(self, texts: Sequence[str]) -> list[str]:
        """Such words as the user may read them."""
        return [inert(self._check.marked(text) if self._check else text) for text in texts]

    async def close(self) -> None:
        """After a figure that had to be marked, says so and shows the newest rows."""
        if not self._recorder.report.unsupported_figures:
            return
        from specwire.agent.shown_rows import rows_of

        await self._recorder.say_phrase("unsupported_figure")
        for name in list(self._tables.entries)[-1:]:
            try:
                table = await self._tables.get(name)
            except ToolError:  # it has expired, and the notice stands without it
                return
            await self._recorder.say(*rows_of(self._recorder.language, table))

    async def _streamed(self, request: ModelRequest) -> ModelResponse:
        """With no data yet, figures pass as general knowledge, unless they are said to be data."""
        sent: list[str] = []
        is_decided = self._check is not None or not request.tools

        async def relay(text: str) -> None:
            nonlocal is_decided
            if not is_decided:
                if (is_decided := has_digit(text)) and _CLAIMS_DATA.search("".join(sent) + text):
                    self._start_check().gate.take_over("".join(sent))
                sent.append(text)
            await (self._check.gate.feed if self._check else self._recorder.relay)(text)

        try:
            return await written_calls.ask(self._meter, request, relay)
        except ModelError:
            if self._check:
                await self._check.gate.break_off()  # what it had said stands before the failure
            raise

    def _start_check(self) -> "TurnCheck":
        from specwire.agent.figures.turn_check import TurnCheck

        self._check = TurnCheck(self._prompt, self._tables, self._recorder)
        return self._check

    def _note(self, request: ModelRequest) -> None:
        self._prompt = self._prompt or list(request.messages)
        if self._check is None and self._has_data(request):
            self._start_check()

    def _has_data(self, request: ModelRequest) -> bool:
        """A call that failed counts too, since a model may then invent what it would have given."""
        replies = (each for each in request.messages if isinstance(each, AssistantMessage))
        has_called = any(call.name != SEARCH_TOOL for each in replies for call in each.tool_calls)
        return has_called or self._is_about_data or bool(self._tables)
