"""The model's part of a turn: it answers, or calls tools and goes again."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from specwire.agent.business_terms import tool_for
from specwire.agent.calls import BESIDE_A_QUESTION, TurnCalls
from specwire.agent.prompts import AFTER_APPROVAL, LAST_ROUND, NOT_CALLED, call_failed
from specwire.agent.questions import ASK, Questions
from specwire.agent.recorder import TurnRecorder
from specwire.agent.replies import Replies
from specwire.agent.statements import statement
from specwire.agent.unsaid_values import UnsaidValues
from specwire.agent.written_calls import plain_reads
from specwire.core import jsontext
from specwire.core.errors import ModelError, NoAnswerError, ToolError
from specwire.core.sql_tool import is_metrics
from specwire.core.tools import Json, Tool
from specwire.models.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ModelResponse,
    ToolMessage,
    UserMessage,
)
from specwire.settings import Settings
from specwire.tools.selector import ToolSelector
from specwire.tools.write_gate import Approval
from specwire.tools.writes import Write

ROUTING_TEMPERATURE = 0
ANSWER_TEMPERATURE = 0.3

_MOST_NAMED = 2
_NOT_RUN = '{"error":"not run"}'


class AgentLoop:
    """Asks the model and runs its calls, round after round, until it answers."""

    def __init__(
        self,
        settings: Settings,
        replies: Replies,
        calls: TurnCalls,
        questions: Questions,
        selector: ToolSelector,
        unsaid: UnsaidValues,
        recorder: TurnRecorder,
        response_format: Json | None,
    ) -> None:
        self._max_rounds = settings.chat.max_rounds
        self._two_pass = settings.required_model().routing == "two-pass"
        self._unused_format = response_format
        self._replies = replies
        self._recorder = recorder
        self._calls = calls
        self._questions = questions
        self._selector = selector
        self._unsaid = unsaid
        self._question = ""
        self._was_corrected = False
        self.messages: list[Message] = []

    def add_approval(self, approval: Approval) -> None:
        """Shows the model the writes that the user has just approved, with their results."""
        calls = [step.call for step in approval.steps]
        self.messages += [AssistantMessage("", calls), *self._calls.messages(approval.steps)]
        # As a finished turn: some providers refuse an unsigned call in the current one.
        said, _ = statement(self._recorder.language, approval.outcomes)
        self.messages += [AssistantMessage(said), UserMessage(AFTER_APPROVAL)]

    async def run(self) -> list[Write]:
        """Gives the writes that the model asked for and that need approval, if any."""
        self._question = self.messages[-1].text
        may_object = self._question != AFTER_APPROVAL
        may_remind = may_object and not self._unused_format
        for number in range(self._max_rounds):
            response = await (self._ask(ANSWER_TEMPERATURE) if number else self._route())
            if may_remind and not (response.message.tool_calls or self._calls.has_worked):
                may_remind = False
                response = await self._missing_call(response.message) or response
            if not response.message.tool_calls:
                if not response.message.text:
                    raise NoAnswerError("empty")
                await self._format_answer()
                if response.leaked_call:
                    await self._recorder.say_phrase("leaked")
                return []
            if self._questions.tools and any(
                call.name == ASK.name for call in response.message.tool_calls
            ):
                if await self._put_question(response.message):
                    return []
                continue
            if may_object and self._object_to(response.message):
                may_object = False
                continue
            results, writes = await self._calls.run(
                response.message.tool_calls, may_write=not self._was_corrected
            )
            if writes:
                return writes
            self.messages += [response.message, *results]
            if not self._calls.may_go_on:
                break
        await self._conclude()
        return []

    def _object_to(self, message: AssistantMessage) -> bool:
        """Only before the first data, so that no write is dropped here, or made twice."""
        calls, reads = message.tool_calls, plain_reads(self._selector.offered())
        if self._calls.has_worked or not all(call.name in reads for call in calls):
            return False
        if objection := self._unsaid.objection(calls):
            results = [ToolMessage(call.id, _NOT_RUN) for call in calls]
            self.messages += [message, *results, UserMessage(objection)]
        return objection is not None

    async def _put_question(self, message: AssistantMessage) -> bool:
        """Whether the user was asked. The other calls would rest on a guess, so none runs."""
        call = next(each for each in message.tool_calls if each.name == ASK.name)
        await self._calls.drop(message.tool_calls)
        try:
            await self._questions.ask(call.arguments)
        except ToolError as error:
            self.messages.append(message)
            for each in message.tool_calls:
                reason = f"{ASK.name}: {error}" if each is call else BESIDE_A_QUESTION
                self.messages.append(ToolMessage(each.id, jsontext.dumps({"error": reason})))
        return self._questions.has_asked

    async def _route(self) -> ModelResponse:
        tools = self._selector.offered()
        if not (self._two_pass and tools):
            return await self._ask(ROUTING_TEMPERATURE)
        routing = ModelRequest(self.messages, tools, ROUTING_TEMPERATURE, streamed=False)
        response = await self._replies.unread(routing)
        return response if response.message.tool_calls else await self._ask(ANSWER_TEMPERATURE, [])

    async def _missing_call(self, answer: AssistantMessage) -> ModelResponse | None:
        """A small model often speaks of a tool or its data, and calls none. It is asked once."""
        tools = self._selector.offered()
        reads = plain_reads(tools) - {ASK.name}
        if not (reminder := await self._reminder(answer.text, tools, reads)):
            return None
        request = ModelRequest([*self.messages, answer, UserMessage(reminder)], tools)
        try:
            async with asyncio.timeout(self._calls.seconds_left):
                response = await self._replies.unread(request)
        except (ModelError, TimeoutError):  # the user has an answer already
            return None
        calls = response.message.tool_calls
        if not (calls and all(call.name in reads for call in calls)):
            return None
        self._was_corrected = True
        return response

    async def _reminder(self, answer: str, tools: Sequence[Tool], reads: set[str]) -> str | None:
        tried = self._calls.tried
        if any(is_metrics(tool) and tool.name in tried for tool in tools):
            return call_failed((), self._question)  # its errors say what to change
        if reads and self._replies.claims_unread_data(answer):
            await self._recorder.say_phrase("not_read")
            return NOT_CALLED
        # A name such as `search` is also a plain word, and one that failed is named to explain.
        names = (name for name in reads - tried if not (name.isalpha() and name.islower()))
        named = sum(name in answer for name in names)  # a list of many says what it can do
        has_results = any(isinstance(each, ToolMessage) for each in self.messages)
        lacks_data = not has_results and tool_for(self._question, tools)
        is_due = 0 < named <= _MOST_NAMED or lacks_data
        return NOT_CALLED if is_due and not self._was_corrected else None

    async def _conclude(self) -> None:
        # The tools stay listed, since some providers refuse a history of calls without them.
        self.messages.append(UserMessage(LAST_ROUND))
        response = await self._ask(ANSWER_TEMPERATURE, tool_choice="none")
        if not response.message.text:
            # Some providers ignore `tool_choice`, but none calls a tool that it is not given.
            response = await self._ask(ANSWER_TEMPERATURE, [])
        if not response.message.text:
            raise NoAnswerError("limit")
        await self._format_answer()
        if response.message.tool_calls or response.leaked_call:
            await self._recorder.say_phrase("limit")

    async def _format_answer(self) -> None:
        """A request of its own, since with a format many providers can no longer call a tool."""
        if self._unused_format and not (await self._ask(ANSWER_TEMPERATURE, [])).message.text:
            raise NoAnswerError("empty")

    async def _ask(
        self,
        temperature: float,
        tools: Sequence[Tool] | None = None,
        tool_choice: Literal["auto", "none"] = "auto",
    ) -> ModelResponse:
        offered = self._offered() if tools is None else tools
        request = ModelRequest(self.messages, offered, temperature, tool_choice)
        if self._unused_format:
            if offered:
                return await self._replies.unread(request)
            request = replace(request, response_format=self._unused_format)
            self._unused_format = None
        while True:
            response, correction = await self._replies.relayed(request)
            if correction is None:
                return response
            self._was_corrected = True
            self.messages += [response.message, UserMessage(correction)]
            # With its tools, so that it can look the figure up or compute it.
            offered = [] if request.response_format else self._offered()
            request = replace(request, messages=self.messages, tools=offered)

    def _offered(self) -> list[Tool]:
        """The server's own word to the model must not lead to a write that nobody approves."""
        tools = self._selector.offered()
        return [t for t in tools if t.confirm or not (t.writes and self._was_corrected)]
