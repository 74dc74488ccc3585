"""All that a turn sends to its front end passes here, and is noted in its report."""

import re
import time

from specwire.agent.events import Emit, Event, RouterText, TurnReport
from specwire.agent.inert import MARK, InertStream, inert
from specwire.agent.phrases import phrase
from specwire.core.tools import Json
from specwire.models.messages import TextDelta
from specwire.tools.context import ToolFinished, ToolStarted

# Not a quotation, a chart, a table, or the line that the user must send back.
_OWN_PARAGRAPH = re.compile(r"(?:\A|(?<=\n\n))(?!    |!\[|\| |(?:confirm|确认) \w+\Z)")


class TurnRecorder:
    """Joins the model's text and the router's own paragraphs into one answer."""

    def __init__(self, emit: Emit, language: str, started: float) -> None:
        self.report = TurnReport()
        self.language = language
        self._forward = emit
        self._answer: list[TextDelta] = []
        self._started = started
        self._has_text = False
        self._gap = ""
        self._model_text: list[str] = []  # since the router's last paragraph
        self._last_paragraph = ""
        self._inert = InertStream()  # it may hold some of the model's text until its message ends

    @property
    def model_text(self) -> str:
        """What the model has said since the router's last paragraph."""
        return "".join(self._model_text)

    @property
    def parts(self) -> list[Json]:
        """Those of the router's own paragraphs so far."""
        return [each.part for each in self._answer if isinstance(each, RouterText)]

    def text(self, *, with_routers: bool) -> str:
        """The whole answer so far, with or without the router's own paragraphs."""
        return "".join(e.text for e in self._answer if with_routers or type(e) is TextDelta)

    def elapsed_ms(self) -> float:
        return round((time.time() - self._started) * 1000, 1)

    def new_paragraph(self) -> None:
        self._gap = "\n\n" if self._has_text else ""

    async def relay(self, text: str) -> None:
        """A piece of the model's text."""
        await self._send(self._inert.feed(text))

    async def end_message(self) -> None:
        """The model has stopped, so what was held back goes out."""
        await self._send(self._inert.end())

    async def say(self, paragraph: str, part: Json) -> None:
        """The router's own words. It does not say the same thing twice in a row."""
        await self.end_message()
        if not paragraph or (paragraph == self._last_paragraph and not self._model_text):
            return
        await self._add(_OWN_PARAGRAPH.sub(MARK, paragraph), part)
        self._last_paragraph = paragraph

    async def quote(self, paragraph: str, part: Json) -> None:
        """A model's words that have a part of their own. They do not get the router's mark."""
        await self.end_message()
        await self._add(inert(paragraph), part)
        self._model_text, self._last_paragraph = [paragraph], ""

    async def say_phrase(self, key: str, **values: object) -> None:
        text = phrase(self.language, key, **values)
        await self.say(text, {"type": "notice", "key": key, "text": text})

    async def fail(self, key: str) -> None:
        explanation = phrase(self.language, key)
        writes = [
            tool.name
            for tool in self.report.tools
            if tool.was_write and (tool.result.error is None or tool.result.uncertain)
        ]
        if writes:
            explanation += " " + phrase(self.language, "wrote", tools=", ".join(writes))
        self.report.failure, self.report.explanation = key, explanation
        first_token_ms = self.report.first_token_ms
        await self.say(explanation, {"type": "failure", "key": key, "text": explanation})
        self.report.first_token_ms = first_token_ms  # an apology is not an answer

    async def on_tool_event(self, event: ToolStarted | ToolFinished) -> None:
        if isinstance(event, ToolFinished):
            self.report.tools.append(event)
            self.report.usage += event.result.usage
        await self._emit(event)

    async def _add(self, paragraph: str, part: Json) -> None:
        await self._send(_closing_fence(self.model_text))
        self._model_text = []
        self.new_paragraph()
        await self._emit(RouterText(self._after_gap(paragraph), part))

    async def _emit(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._answer.append(event)
        await self._forward(event)

    async def _send(self, text: str) -> None:
        if self._last_paragraph and not self._model_text:
            text = text.lstrip()  # or it could go on with the router's indented list
        if text:
            self._model_text.append(text := self._after_gap(text))
            await self._emit(TextDelta(text))

    def _after_gap(self, text: str) -> str:
        if not self._has_text:
            self._has_text, self.report.first_token_ms = True, self.elapsed_ms()
        text, self._gap = self._gap + text, ""
        return text


def _closing_fence(text: str) -> str:
    """What ends the block of code that a text leaves open, which would swallow a chart."""
    if "```" not in text and "~~~" not in text:
        return ""
    from markdown_it import MarkdownIt

    last = MarkdownIt().parse(text + "\n\nnext")[-1]
    return f"\n{last.markup}" if last.type == "fence" else ""
