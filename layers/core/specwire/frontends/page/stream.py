"""Streams a turn to the page, as server-sent events that are ready to show."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from specwire.agent.assistant import Assistant
from specwire.agent.confirmations import read_answer
from specwire.agent.events import Event, RouterText
from specwire.agent.turn import Turn
from specwire.core.tools import Json
from specwire.frontends.encoding import encode
from specwire.frontends.masks import Masks
from specwire.frontends.page.parts import finished_call, router_part, started_call
from specwire.frontends.page.prose import Prose
from specwire.frontends.page.routes import Answer
from specwire.frontends.sse import HEARTBEAT_SECONDS
from specwire.models.messages import TextDelta
from specwire.tools.context import CallContext, ToolFinished, ToolStarted

_SHORTEST_PAUSE = 0.04
_PAUSE_PER_WORK = 8  # so that formatting a very long block takes a small share of the time


class PageStream(Response):
    """A response that runs a turn. Its last event is "end", unless the connection breaks."""

    media_type = "text/event-stream"

    def __init__(self, assistant: Assistant, answer: Answer, turn: Turn) -> None:
        self.status_code = 200
        self.init_headers(
            {
                "Cache-Control": "no-store",
                "X-Accel-Buffering": "no",
                "X-Request-Id": turn.request_id,
            }
        )
        self._answer = answer
        self._masks = Masks()
        self._turn = replace(turn, on_data=self._masks.read)
        self._show_tools = assistant.settings.chat.show_tools
        self._timezone = assistant.settings.chat.timezone
        self._tools = {tool.name: tool for tool in assistant.tools.list(turn.caller)}
        context = CallContext(turn.caller, turn.request_id, deadline=0)
        self._export = partial(assistant.tools.export, context=context)
        self._prose = Prose(self._masks.found)
        self._events: list[Event] = []
        self._due = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes, *, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": more})

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await write(_encoded(self._start()))
        async with asyncio.TaskGroup() as group:
            turn = group.create_task(self._answer(self._turn, self._emit, receive))
            turn.add_done_callback(lambda _: self._due.set())
            while self._events or not turn.done():
                try:
                    await asyncio.wait_for(self._due.wait(), HEARTBEAT_SECONDS)
                except TimeoutError:
                    await write(b":\n\n")
                    continue
                began = time.process_time()
                async for update in self._updates():
                    await write(_encoded(update))
                pause = (time.process_time() - began) * _PAUSE_PER_WORK
                await asyncio.wait([turn], timeout=min(max(pause, _SHORTEST_PAUSE), 1))
        closing = [*self._end_prose(), {"type": "end"}]
        await write(b"".join(map(_encoded, closing)), more=False)

    async def _emit(self, event: Event) -> None:
        self._masks.note(event)
        self._events.append(event)
        self._due.set()

    def _start(self) -> Json:
        answer = read_answer(self._turn.history.question)
        return {"type": "start", "id": self._turn.request_id, **vars(answer)}

    async def _updates(self) -> AsyncIterator[Json]:
        events, self._events = self._events, []
        self._due.clear()
        for event in events:
            if isinstance(event, TextDelta) and not isinstance(event, RouterText):
                self._prose.add(event.text)
                continue
            for update in self._end_prose():
                yield update
            yield await self._part(event)
        if growth := self._prose.update(is_whole=False):
            yield growth

    def _end_prose(self) -> list[Json]:
        """So that nothing which the model left open can swallow what follows it."""
        update, self._prose = self._prose.update(is_whole=True), Prose(self._masks.found)
        return [update] if update else []

    async def _part(self, event: RouterText | ToolStarted | ToolFinished) -> Json:
        if isinstance(event, RouterText):
            return {
                "type": "part",
                "text": event.text,
                "part": router_part(event.part, self._tools, self._timezone),
            }
        if isinstance(event, ToolFinished):
            if self._show_tools:
                return await finished_call(event, self._export, self._timezone)
            return {"type": "result"}
        shown = started_call(event) if self._show_tools else {"type": "call"}
        # The page must not offer to repeat a turn that has written without an approval.
        name = str(event.arguments.get("tool")) if event.name == "for_each" else event.name
        tool = self._tools.get(name)
        return shown | {"writes": tool is not None and tool.writes and not tool.confirm}


def _encoded(event: Json) -> bytes:
    return b"data: %b\n\n" % encode(event)
