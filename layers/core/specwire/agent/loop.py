"""The model's part of a turn: it answers, or calls tools and goes again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from specwire.agent.calls import BESIDE_A_QUESTION, TurnCalls
from specwire.agent.prompts import AFTER_APPROVAL, LAST_ROUND
from specwire.agent.questions import ASK, Questions
from specwire.agent.recorder import TurnRecorder
from specwire.agent.replies import Replies
from specwire.agent.second_thoughts import SecondThoughts
from specwire.agent.statements import statement
from specwire.core import jsontext
from specwire.core.errors import NoAnswerError, ToolError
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


class AgentLoop:
    """Asks the model and runs its calls, round after round, until it answers."""

    def __init__(
        self,
        settings: Settings,
        replies: Replies,
        calls: TurnCalls,
        questions: Questions,
        selector: ToolSelector,
        thoughts: SecondThoughts,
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
        self._thoughts = thoughts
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
        follows_approval = self.messages[-1].text == AFTER_APPROVAL
        for number in range(self._max_rounds):
            response = await (self._ask(ANSWER_TEMPERATURE) if number else self._route())
            if not (follows_approval or self._calls.has_data):
                response = await self._reconsidered(response)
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

    async def _reconsidered(self, response: ModelResponse) -> ModelResponse:
        thoughts, messages, tools = self._thoughts, self.messages, self._selector.offered()
        if not (response.message.tool_calls or self._unused_format):
            answer, was_corrected = response.message, self._was_corrected
            new = await thoughts.missing_call(messages, answer, tools, was_corrected=was_corrected)
            if new:
                response, self._was_corrected = new, True
        if response.message.tool_calls:
            return await thoughts.better_call(messages, response.message, tools) or response
        return response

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
