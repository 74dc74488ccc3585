"""Puts a case to an assistant in this process, or to a running router."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import httpx

from specwire.access.caller import Caller
from specwire.agent.assistant import Assistant
from specwire.agent.events import Event
from specwire.agent.history import History
from specwire.agent.turn import Turn
from specwire.core import jsontext
from specwire.core.calls import ToolRequest, ToolResult, ToolRunner
from specwire.core.errors import SpecwireError
from specwire.core.tools import Json, Tool
from specwire.core.transport import event_data
from specwire.evals.cases import Case
from specwire.evals.transcript import Transcript
from specwire.frontends.progress import tool_details
from specwire.models.messages import TextDelta, UserMessage

KEY_VARIABLE = "SPECWIRE_KEY"

_SILENCE_SECONDS = 660  # longer than any turn


@dataclass(frozen=True)
class DryRunWrites:
    """Measuring a model must change nothing, so a write is only checked."""

    runner: ToolRunner
    tools: Mapping[str, Tool]

    async def run(self, call: ToolRequest) -> ToolResult:
        writes = self.tools[call.tool].writes
        return await self.runner.run(replace(call, mode="preview") if writes else call)


@dataclass(frozen=True)
class LocalAnswerer:
    """Asks as a caller who is in every group."""

    assistant: Assistant
    groups: frozenset[str]

    async def answer(self, case: Case, conversation: int) -> Transcript:
        transcript = Transcript()

        async def note(event: Event) -> None:
            if isinstance(event, TextDelta):
                transcript.text += event.text
            else:
                transcript.add_tool_event(tool_details(event))

        history = History.within(self.assistant.settings.chat.max_history_chars, case.messages())
        # Its own id, so that it never meets a write that another case left waiting for approval.
        caller = Caller(f"eval-{conversation}", case.user, self.groups)
        report = await self.assistant.answer(Turn(history, caller), note)
        transcript.failure, transcript.explanation = report.failure, report.explanation
        transcript.tokens, transcript.seconds = report.usage.total_tokens, report.total_ms / 1000
        return transcript


@dataclass(frozen=True)
class RouterAnswerer:
    """Uses only what every release's stream has."""

    http: httpx.AsyncClient
    url: str
    key: str

    async def answer(self, case: Case, conversation: int) -> Transcript:
        transcript, started = Transcript(), time.perf_counter()
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                await self._read_stream(case, transcript)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise SpecwireError(f"cannot connect to the router at {self.url}") from None
        except (httpx.HTTPError, TimeoutError, ValueError, LookupError, TypeError) as error:
            transcript.failure = "broken"
            transcript.explanation = f"its stream could not be read ({type(error).__name__})"
        transcript.seconds = time.perf_counter() - started
        return transcript

    async def _read_stream(self, case: Case, transcript: Transcript) -> None:
        messages = [
            {"role": "user" if isinstance(each, UserMessage) else "assistant", "content": each.text}
            for each in case.messages()
        ]
        url = self.url.rstrip("/").removesuffix("/v1") + "/v1/chat/completions"
        body = {"model": "specwire", "messages": messages, "stream": True}
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        async with self.http.stream("POST", url, json=body, headers=headers) as response:
            if (status := response.status_code) != 200:
                # Every other case would meet the same answer.
                advice = f": set {KEY_VARIABLE} to one of its keys" * (status in (401, 403))
                if status < 500 and status != 400:
                    raise SpecwireError(f"{url} answered {status}{advice}")
                transcript.failure, transcript.explanation = "broken", f"the router gave {status}"
                return
            async for data in event_data(response):
                if data == "[DONE]":
                    return
                _note_chunk(jsontext.loads(data), transcript)
        transcript.failure, transcript.explanation = "broken", "its stream ended early"


def _note_chunk(chunk: Json, transcript: Transcript) -> None:
    for choice in chunk.get("choices", ()):
        transcript.text += choice["delta"].get("content") or ""
    if details := chunk.get("tool"):
        transcript.add_tool_event(details)
    if usage := chunk.get("usage"):
        transcript.tokens = usage["total_tokens"]
    if error := chunk.get("error"):
        transcript.failure, transcript.explanation = error["code"], error["message"]
