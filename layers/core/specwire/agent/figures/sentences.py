"""Cuts a streamed answer into sentences, and joins a corrected answer to what was already read."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import dropwhile

from specwire.agent.figures.reading import figures_in
from specwire.agent.figures.spelling import NUMBER_WORD

_END = re.compile(
    r"\n|[。！？](?![。！？”）)*])|(?<![A-Z][a-z][a-z]\.(?=.\d))(?<!No\.)(?<!vs\.)(?<!approx\.)"
    r"(?<=[.!?]) (?=\D)|(?<=[a-z]{4}[.!?]) "
)
# A list's item or a table's row is checked whole.
_ITEM = re.compile(r"\s*(?:\||(?:#+ |\*\*)?(?:[-*+•] |\d{1,3}[.)、]))")
_MAY_BE_A_FIGURE = re.compile(rf"[-−\d$¥￥€£*|`]|{NUMBER_WORD}|[A-Za-z]+$")
_APOLOGY = re.compile(r"(?i)sorry|apolog|you(?:'re| are) right|my mistake|抱歉|对不起|更正|纠正")
_ALIKE = 0.6


def sentence_end(text: str, start: int = 0) -> int | None:
    """Where the first sentence ends, if that is known yet. The search begins at `start`."""
    if _ITEM.match(text):
        return text.find("\n", start) + 1 or None
    found = _END.search(text, start)
    return found.end() if found and (found.end() < len(text) or found[0] == "\n") else None


def opening_words(sentence: str, known: int = 0) -> str:
    """The start of an unfinished sentence that cannot be a part of a figure.

    Its first `known` characters were found to be such before, and are not searched again.
    """
    found = _MAY_BE_A_FIGURE.search(sentence, known)
    return sentence[: found.start()] if found else sentence


@dataclass
class Resumption:
    """A model that is asked to go on from a sentence often starts its whole answer again."""

    read: list[str]  # the sentences that the user has read
    stopped: str  # the one that had the figure
    opening: str  # the part of it that the user has read
    held: list[str] = field(default_factory=list)  # new sentences, before any with a figure

    def is_needless(self, sentence: str) -> bool:
        """Whether it says again what was read."""
        if not sentence.strip():
            return not self.held
        values = [each.value for each in figures_in(sentence)]
        to_stopped = _likeness(sentence, self.stopped)
        for earlier in self.read:
            if values != [each.value for each in figures_in(earlier)]:
                continue
            # Two rows may have the same figures, and names that differ in one letter.
            likeness = _likeness(sentence, earlier)
            if likeness == 1 or (likeness >= _ALIKE and likeness > to_stopped):
                self.read.remove(earlier)
                self.held.clear()
                return True
        return False

    def new_sentences(self, with_figure: str) -> list[str]:
        """An apology is left out before a corrected figure. With none, it may be the answer."""
        if not with_figure:
            return self.held
        kept = (each for each in self.held if not _APOLOGY.search(each))
        return [*dropwhile(str.isspace, kept), with_figure]

    def joined(self, sentence: str) -> str:
        """The sentence as the user will read it, which starts with the opening words."""
        opening, sentence = self.opening, sentence.lstrip(" .…")
        if not opening.strip():
            return opening + sentence
        for start in re.finditer(r"(?<![A-Za-z])\S", opening):
            overlap = opening[start.start() :].rstrip()
            if len(overlap) > 1 and sentence.lower().startswith(overlap.lower()):
                return opening + sentence[len(overlap) :].lstrip(" " * opening.endswith(" "))
        goes_on = sentence[:1].islower() or not opening_words(sentence).strip("约 ")
        return opening + sentence if goes_on else f"{opening}…\n\n{sentence}"


def _likeness(one: str, other: str) -> float:
    """Of their words, since the figures of a corrected sentence are meant to differ."""
    return SequenceMatcher(None, _words(one), _words(other), autojunk=False).ratio()


def _words(sentence: str) -> str:
    sentence = sentence.strip()[:400]
    for figure in reversed(figures_in(sentence)):
        sentence = f"{sentence[: figure.start]}0{sentence[figure.end :]}"
    return sentence
