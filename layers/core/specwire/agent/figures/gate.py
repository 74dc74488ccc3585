"""Lets the model's text through to the user, a sentence at a time, once its figures are found."""

from collections.abc import Awaitable, Callable
from decimal import Decimal

from specwire.agent.figures.reading import Figure, figures_in
from specwire.agent.figures.sentences import Resumption, opening_words, sentence_end
from specwire.agent.figures.support import FigureCheck

MAX_CORRECTIONS = 2


class FigureGate:
    """For one turn. It stops before a figure that is not found, or marks one that comes again."""

    def __init__(
        self, check: FigureCheck, relay: Callable[[str], Awaitable[None]], mark: str
    ) -> None:
        """`mark` has a `{}` for the figure."""
        self._check, self._relay, self._mark = check, relay, mark
        self._pending = ""  # the sentence in hand
        self.opening = ""  # the part of it that has been sent
        self._read: list[str] = []
        self._stopped: list[str] = []  # the sentences of this reply, from the one that stopped it
        self._resumption: Resumption | None = None
        self._questioned: set[Decimal] = set()
        self.corrections_left = MAX_CORRECTIONS
        self.marked: list[str] = []

    @property
    def is_resuming(self) -> bool:
        return self._resumption is not None

    @property
    def mended(self) -> int:
        """The figures that the model was told of, and that the user never read."""
        marked = {each.value for text in self.marked for each in figures_in(text)}
        return len(self._questioned - marked)

    def take_over(self, sent: str) -> None:
        """For a reply whose start the user has read already."""
        while end := sentence_end(sent):
            self._read.append(sent[:end])
            sent = sent[end:]
        self._pending = self.opening = sent

    async def feed(self, text: str) -> None:
        searched, self._pending = max(len(self._pending) - 2, 0), self._pending + text
        while end := sentence_end(self._pending, searched):
            sentence, self._pending, searched = self._pending[:end], self._pending[end:], 0
            await self._pass(sentence)
        # Only the first sentence starts early: a correction cannot take its words back.
        if not (self._read or self._stopped or self._resumption):
            opening = opening_words(self._pending, len(self.opening))
            if opening.strip() and len(opening) > len(self.opening):
                await self._relay(opening[len(self.opening) :])
                self.opening = opening

    async def finish(self, *, is_answer: bool) -> tuple[str, list[str]] | None:
        """Ends a reply. For an answer that was stopped, gives that sentence and its figures."""
        sentence, self._pending = self._pending, ""
        if sentence:
            await self._pass(sentence)
        if self._resumption and self._resumption.held:
            if is_answer:
                await self._resume("")
            else:
                self._resumption.held.clear()
        stopped, self._stopped = self._stopped, []
        if not stopped:
            return None
        if not is_answer:  # the calls that follow will give the figure
            await self._relay("…" * bool(self.opening))
            self.opening = ""
            return None
        figures = [each for sentence in stopped for each in self._check.unsupported(sentence)]
        self._questioned |= {each.value for each in figures}
        self.corrections_left -= 1
        self._resumption = Resumption([*self._read], stopped[0], self.opening)
        return stopped[0].strip(), list(dict.fromkeys(each.text for each in figures))

    async def break_off(self) -> None:
        """Ends a reply that failed. A number at its end may lack some of its digits."""
        words = self._pending.rstrip("0123456789,.")
        if self._pending[len(words) :].strip(",."):
            self._pending = words + "…"
        await self.finish(is_answer=False)

    async def _pass(self, sentence: str) -> None:
        if self._stopped:
            self._stopped.append(sentence)
        elif not self._resumption:
            await self._send(sentence)
        elif self._resumption.is_needless(sentence):
            return
        elif figures_in(sentence):
            await self._resume(sentence)
        else:
            self._resumption.held.append(sentence)

    async def _resume(self, sentence: str) -> None:
        assert self._resumption
        resumption, self._resumption = self._resumption, None
        first, *rest = resumption.new_sentences(sentence)
        for each in [resumption.joined(first), *rest]:
            await self._pass(each)

    async def _send(self, sentence: str) -> None:
        unsupported = self._check.unsupported(sentence)
        is_new = any(each.value not in self._questioned for each in unsupported)
        if is_new and self.corrections_left:
            self._stopped.append(sentence)
            return
        self._check.accept(sentence, unsupported)
        self._read.append(sentence)
        self.marked += [each.text for each in unsupported]
        sent, self.opening = len(self.opening), ""
        await self._relay(self.with_marks(sentence, unsupported, sent))

    def with_marks(self, sentence: str, figures: list[Figure], start: int = 0) -> str:
        pieces = []
        for figure in figures:
            begin = max(figure.start, start)
            pieces += [sentence[start:begin], self._mark.format(sentence[begin : figure.end])]
            start = figure.end
        return "".join([*pieces, sentence[start:]])
