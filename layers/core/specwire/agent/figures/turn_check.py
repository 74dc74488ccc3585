"""The figure check of one turn: what counts as its data, and what the model is told of a miss."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import Any

from specwire.agent.business_terms import tool_for
from specwire.agent.figures.evidence import Evidence
from specwire.agent.figures.gate import FigureGate
from specwire.agent.figures.support import FigureCheck
from specwire.agent.phrases import phrase
from specwire.agent.prompts import (
    TURN_LIMITS,
    WITHDRAWN,
    call_failed,
    figures_not_found,
    is_from_the_server,
    nothing_looked_up,
)
from specwire.agent.recorder import TurnRecorder
from specwire.agent.written_calls import discard
from specwire.core import jsontext
from specwire.core.errors import NoAnswerError
from specwire.core.tables import ResultTable
from specwire.models.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ModelResponse,
    SystemMessage,
    ToolMessage,
    UserMessage,
)
from specwire.models.metering import Meter
from specwire.tools.workspace import Workspace

# A figure that an earlier answer marked does not become data by being sent back.
MARKED = re.compile(
    "|".join(
        re.escape(phrase(language, "figure_mark", figure="\0")).replace("\0", ".{1,60}?")
        for language in ("en", "zh")
    )
)
_ERROR = re.compile(r'\{"error":"[^"]')  # an API's good result may start with "error": null
_OPINION = re.compile(r"(?i)confidence|rank|index|position")  # a JSON answer's own numbers


class TurnCheck:
    def __init__(
        self, prompt: Sequence[Message], tables: Workspace, recorder: TurnRecorder
    ) -> None:
        """`prompt` is all that the model was shown before its first reply in this turn."""
        self._tables, self._recorder = tables, recorder
        self._evidence = Evidence()
        self._messages_read = len(prompt)
        self._summaries: dict[str, list[Decimal]] = {}
        self._arguments: dict[str, str] = {}  # by the call's id
        said: dict[type, str] = {}
        for message in prompt:
            text = MARKED.sub("", message.text.removeprefix(WITHDRAWN))
            self._read_call_or_result(message)
            if isinstance(message, ToolMessage):
                continue
            if isinstance(message, SystemMessage) or is_from_the_server(text):
                self._add_background(text)
            else:
                self._evidence.add_text(text)
                if isinstance(message, UserMessage) or re.search(r"\d", text):
                    said[type(message)] = text
        self._question, earlier = said.get(UserMessage, ""), said.get(AssistantMessage, "")
        self._check = FigureCheck(self._evidence, self._question, earlier, self._table_summaries)
        mark = phrase(recorder.language, "figure_mark", figure="{}")
        self.gate = FigureGate(self._check, recorder.relay, mark)

    def read(self, messages: Sequence[Message]) -> None:
        """Takes in the results that the turn has added to its prompt."""
        for message in messages[self._messages_read :]:
            self._read_call_or_result(message)
        self._messages_read = len(messages)

    def has_unsupported(self, text: str) -> bool:
        return bool(self._check.unsupported(text))

    def marked(self, text: str) -> str:
        """For a text that cannot be corrected."""
        figures = self._check.unsupported(text)
        self.gate.marked += [each.text for each in figures]
        self._recorder.report.unsupported_figures = self.gate.marked
        return self.gate.with_marks(text, figures)

    async def finish(self, request: ModelRequest, response: ModelResponse) -> str | None:
        """Ends a reply that `gate` was fed. If it stopped, gives what the model must be told."""
        stopped = await self.gate.finish(is_answer=not response.message.tool_calls)
        report = self._recorder.report
        report.mended_figures, report.unsupported_figures = self.gate.mended, self.gate.marked
        if not stopped:
            return None
        last_round = [*takewhile(lambda m: isinstance(m, ToolMessage), reversed(request.messages))]
        if last_round and all(_ERROR.match(each.text) for each in last_round):
            return call_failed(stopped[1], self._question)
        if not (self._evidence.lists or self._tables):
            asked = (each.text for each in request.messages if isinstance(each, UserMessage))
            tool = tool_for("\n".join([*asked][-2:]), request.tools)  # a follow-up has few words
            return nothing_looked_up(stopped[1], tool)
        return figures_not_found(*stopped, self.gate.opening)

    async def finds_all(self, answer: str) -> bool:
        """Whether each figure of an answer that has already been sent is found."""
        gate = FigureGate(self._check, discard, "{}")
        await gate.feed(answer)
        return await gate.finish(is_answer=True) is None

    async def ask_for_json(
        self, meter: Meter, request: ModelRequest
    ) -> tuple[ModelResponse, str | None]:
        """It is held whole, and has no place for a mark. So a figure that stays fails the turn."""
        response, report = await meter.ask(request), self._recorder.report
        try:
            lines = list(_as_lines(jsontext.loads(response.message.text)))
        except (ValueError, RecursionError):
            lines = response.message.text.splitlines()
        figures = []
        for line in lines:
            figures += (missing := self._check.unsupported(line))
            self._check.accept(line, missing)
        texts = [each.text for each in figures]
        if not texts:
            await self._recorder.relay(response.message.text)
            return response, None
        if report.mended_figures:
            report.mended_figures, report.unsupported_figures = 0, texts
            raise NoAnswerError("unsupported_json")
        report.mended_figures = len(texts)
        return response, figures_not_found("", texts, "")

    def _read_call_or_result(self, message: Message) -> None:
        if isinstance(message, AssistantMessage):
            self._arguments |= {c.id: jsontext.dumps(c.arguments) for c in message.tool_calls}
        elif isinstance(message, ToolMessage):
            self._evidence.add_result(message.text, self._arguments.get(message.call_id, ""))

    def _add_background(self, text: str) -> None:
        for line in text.splitlines():
            if line.startswith("{"):
                self._evidence.add_result(line)
            elif not line.startswith(TURN_LIMITS):
                self._evidence.add_text(line, only_quantities=True)

    def _table_summaries(self) -> Iterator[Decimal]:
        for name, table in self._tables.added.items():
            if name not in self._summaries:
                self._summaries[name] = [] if table.incomplete else _totals_and_averages(table)
            yield from set(self._summaries[name]) - self._evidence.in_calls


def _totals_and_averages(table: ResultTable) -> list[Decimal]:
    places = [
        n for n, each in enumerate(table.columns) if each.is_number and not each.is_identifier
    ]
    totals, counts = dict.fromkeys(places, Decimal(0)), dict.fromkeys(places, 0)
    for row in table.rows(as_written=True) if places else ():
        for place in places:
            if isinstance(row[place], int | Decimal):
                totals[place] += row[place]
                counts[place] += 1
    return [each for n in places if counts[n] for each in (totals[n], totals[n] / counts[n])]


def _as_lines(value: Any, name: str = "") -> Iterator[str]:
    """A JSON answer as sentences: one for each object, with its plain members."""
    if isinstance(value, list):
        for item in value:
            yield from _as_lines(item, name)
        return
    members = value if isinstance(value, dict) else {name: value}
    nested = {key: each for key, each in members.items() if isinstance(each, dict | list)}
    yield "; ".join(
        re.sub(r"[_\d]", " ", key) + f": {each}"
        for key, each in members.items()
        if key not in nested and not _OPINION.search(key)
    )
    for key, each in nested.items():
        yield from _as_lines(each, key)
