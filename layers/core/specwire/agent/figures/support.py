"""Decides which figures of a sentence the evidence gives.

Among many numbers, a wrong figure often equals one by accident. So what the sentence points to is
accepted outright, and the rest only where the chance of such an accident is small.
"""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from specwire.agent.figures.calculations import is_calculated
from specwire.agent.figures.claims import Claim, Layout
from specwire.agent.figures.evidence import Evidence
from specwire.agent.figures.lookup import is_shown
from specwire.agent.figures.reading import Figure, figures_in
from specwire.agent.figures.rounding import Tolerance

_MOST_CALCULATED = 12  # in one sentence. The work grows with the cube of their number


class FigureCheck:
    """Reads one answer in order, since a sentence may calculate from those before it."""

    def __init__(
        self,
        evidence: Evidence,
        question: str,
        earlier_answer: str = "",
        table_summaries: Callable[[], Iterable[Decimal]] = tuple,
    ) -> None:
        """`table_summaries` covers rows that the model was not shown. It is the last resort."""
        self._evidence = evidence
        self._question = question
        self._table_summaries = table_summaries
        self._stated = figures_in(f"{earlier_answer}\n{question}")
        self._layout = Layout()
        self._in_hand: tuple[str, list[Figure]] | None = None

    def unsupported(self, text: str) -> list[Figure]:
        """The figures of the answer's next sentence that are not found. `accept` moves on."""
        figures = self._figures(text)
        context = f"{self._question}\n{self._layout.previous}".lower()
        claim = Claim(text, figures, self._evidence, context, self._layout.heading)
        missing = [each for each in figures if not is_shown(each, claim)]
        # A calculation may use the result of another, as a change in percent uses the difference.
        while 0 < len(missing) <= _MOST_CALCULATED:
            known = [each for each in figures if each not in missing][-_MOST_CALCULATED:]
            left = [
                each
                for each in missing
                if not is_calculated(each, claim, known, self._stated, self._question)
            ]
            if left == missing:
                break
            missing = left
        return [each for each in missing if not Tolerance.of(each).admits(self._table_summaries())]

    def accept(self, text: str, unsupported: Sequence[Figure] = ()) -> None:
        self._stated += [each for each in self._figures(text) if each not in unsupported]
        self._layout.advance(text)
        self._in_hand = None

    def _figures(self, text: str) -> list[Figure]:
        """A sentence is checked and then accepted, and read only once."""
        if self._in_hand is None or self._in_hand[0] != text:
            claimed = self._layout.claimed(text)
            self._in_hand = text, [self._layout.in_the_columns_unit(f, text) for f in claimed]
        return self._in_hand[1]
