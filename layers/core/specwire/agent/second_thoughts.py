"""Asks the model once more, out of the user's sight, where a reply is probably a mistake.

Only a better call is kept. A model that goes on from the server's words answers in their language.
"""

import asyncio
from collections.abc import Sequence

from specwire.agent.business_terms import tool_for
from specwire.agent.calls import TurnCalls
from specwire.agent.prompts import NOT_CALLED, call_failed
from specwire.agent.questions import ASK
from specwire.agent.recorder import TurnRecorder
from specwire.agent.replies import Replies
from specwire.agent.unsaid_values import UnsaidValues
from specwire.agent.written_calls import plain_reads
from specwire.core.errors import ModelError
from specwire.core.sql_tool import is_metrics
from specwire.core.tools import Tool
from specwire.models.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ModelResponse,
    ToolMessage,
    UserMessage,
)

_MOST_NAMED = 2
_NOT_RUN = '{"error":"not run"}'


class SecondThoughts:
    """For one turn, until its first data. Each kind is asked once, and leads only to reads."""

    def __init__(
        self, replies: Replies, calls: TurnCalls, unsaid: UnsaidValues, recorder: TurnRecorder
    ) -> None:
        self._replies, self._calls, self._unsaid, self._recorder = replies, calls, unsaid, recorder
        self._may_remind = self._may_object = True

    async def missing_call(
        self,
        messages: Sequence[Message],
        answer: AssistantMessage,
        tools: Sequence[Tool],
        *,
        was_corrected: bool,
    ) -> ModelResponse | None:
        """A small model often speaks of a tool or its data, and calls none."""
        if not self._may_remind:
            return None
        self._may_remind = False
        reads, tried, question = _reads(tools), self._calls.tried, self._unsaid.question
        # A name such as `search` is also a plain word, and one that failed is named to explain.
        names = (name for name in reads - tried if not (name.isalpha() and name.islower()))
        named = sum(name in answer.text for name in names)  # a list of many says what it can do
        has_results = any(isinstance(each, ToolMessage) for each in messages)
        is_due = 0 < named <= _MOST_NAMED or (not has_results and tool_for(question, tools))
        reminder = NOT_CALLED
        if any(is_metrics(tool) and tool.name in tried for tool in tools):
            reminder = call_failed((), question)  # its errors say what to change
        elif reads and self._replies.claims_unread_data(answer.text):
            await self._recorder.say_phrase("not_read")
        elif was_corrected or not is_due:
            return None
        return await self._new_reads([*messages, answer, UserMessage(reminder)], tools)

    async def better_call(
        self, messages: Sequence[Message], reply: AssistantMessage, tools: Sequence[Tool]
    ) -> ModelResponse | None:
        """For reads with a value that nobody has said."""
        calls = reply.tool_calls
        if not (self._may_object and {call.name for call in calls} <= _reads(tools)):
            return None
        if not (objection := self._unsaid.objection(calls)):
            return None
        self._may_object = False
        results = [ToolMessage(call.id, _NOT_RUN) for call in calls]
        return await self._new_reads([*messages, reply, *results, UserMessage(objection)], tools)

    async def _new_reads(
        self, messages: list[Message], tools: Sequence[Tool]
    ) -> ModelResponse | None:
        try:
            async with asyncio.timeout(self._calls.seconds_left):
                response = await self._replies.unread(ModelRequest(messages, tools))
        except (ModelError, TimeoutError):  # the first reply stands
            return None
        called = {call.name for call in response.message.tool_calls}
        return response if set() < called <= _reads(tools) else None


def _reads(tools: Sequence[Tool]) -> set[str]:
    return plain_reads(tools) - {ASK.name}
