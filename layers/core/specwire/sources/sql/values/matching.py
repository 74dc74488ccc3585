"""Finds a question's words, or a literal's near spellings, among one column's values."""

import math
import re
import time
import unicodedata
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from specwire.search.terms import terms

_CANDIDATES_EACH = 200
_BEST_EACH = 3
_MOST_NAMESAKES = 5
_LONGEST_LITERAL = 60
_MIN_LIKENESS = 0.6
# Chinese has no spaces, so any of its characters may start or end a name.
_CJK = r"\u3040-\u30ff\u3400-\u9fff"
_UNIT = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+")
_LETTER = re.compile(rf"[^\W_{_CJK}]")


class ColumnValues:
    """A column's distinct values. They are one string, which Python searches far faster."""

    def __init__(self, lines: str, *, is_complete: bool) -> None:
        self.is_complete = is_complete
        self.listed: list[str] = []  # those that may be shown whatever the question
        self.are_contacts = False  # then a value is shown only if the question spells it out
        self._text = f"\n{lines}\n" if lines else "\n"
        folded = _folded(self._text)
        self._folded = self._text if folded == self._text else folded
        self.count = self._text.count("\n") - 1
        self.chars = len(lines)

    def some(self, count: int) -> list[str]:
        return self._text.split("\n", count + 1)[1:-1]

    def named_in(self, question: str, deadline: float) -> dict[str, float]:
        """The values that it names, in full or by words that few others have, with scores.

        `deadline` is CPU time.
        """
        text = _folded(unicodedata.normalize("NFKC", question))
        pieces = list(self._shared_pieces(question, deadline))
        rare = [piece for piece in pieces if self._folded.count(piece) <= _MOST_NAMESAKES]

        def is_named(value: str) -> bool:
            if _has_words(text, _folded(value)):
                return True
            return not self.are_contacts and any(_has_words(_folded(value), each) for each in rare)

        return {v: score for v, score in self._scored(pieces).items() if is_named(v)}

    def shortened_in(self, question: str, usual_words: str) -> list[str]:
        """The Chinese values of which it has a part that no other has, as 临港 of 浦东临港站."""
        pieces = (each for each in self._shared_pieces(question) if not _LETTER.search(each))
        own = (p for p in pieces if self._folded.count(p) == 1 and p not in usual_words)
        return [value for piece in own for value in self._containing(piece)]

    def _scored(self, shared_pieces: list[str]) -> dict[str, float]:
        pieces = dict.fromkeys(shared_pieces)
        counts = {piece: self._folded.count(piece) for piece in pieces}
        rarity = {piece: math.log(1 + self.count / count) for piece, count in counts.items()}

        def score(value: str) -> float:
            shared = [piece for piece in pieces if piece in _folded(value)]
            coverage = min(1, sum(map(len, shared)) / len(value))
            return sum(rarity[piece] for piece in shared) * (1 + coverage)

        found: dict[str, float] = {}
        for piece in pieces:
            # The piece as a whole value, as a start and as an end, since it may be in thousands.
            forms = [piece] if counts[piece] <= _CANDIDATES_EACH else _forms(piece)
            scored = {value: score(value) for form in forms for value in self._containing(form)}
            found |= sorted(scored.items(), key=lambda item: (-item[1], item[0]))[:_BEST_EACH]
        return found

    def nearest(self, literal: str) -> list[str]:
        """The values that are spelled most like it, best first."""
        if self.are_contacts:  # one that is nearly the same is someone else's
            return list(self.named_in(literal, math.inf))
        wanted = _folded(unicodedata.normalize("NFKC", literal))[:_LONGEST_LITERAL]
        size = 3 if wanted.isascii() else 2
        grams = {wanted[start : start + size] for start in range(len(wanted) - size + 1)}
        rarest = sorted((count, gram) for gram in grams if (count := self._folded.count(gram)))
        pieces = [*_forms(wanted), *self._shared_pieces(wanted), *(gram for _, gram in rarest[:3])]
        matcher = SequenceMatcher(b=wanted, autojunk=False)

        def likeness(value: str) -> float:
            matcher.set_seq1(folded := _folded(value))
            return matcher.ratio() + (wanted in folded or folded in wanted)

        candidates = {value for piece in pieces for value in self._containing(piece, anywhere=True)}
        scored = sorted((-likeness(value), value) for value in candidates)
        return [value for score, value in scored if -score >= _MIN_LIKENESS]

    def _shared_pieces(self, question: str, deadline: float = math.inf) -> Iterator[str]:
        """The longest runs of the question's words that some value holds."""
        question = _folded(unicodedata.normalize("NFKC", question))
        units = [unit.span() for unit in _UNIT.finditer(question)]
        end = 0  # past the last unit of the previous run
        for first, (start, _) in enumerate(units):
            if time.thread_time() > deadline:
                return
            reached = end = max(end, first)
            while end < len(units) and question[start : units[end][1]] in self._folded:
                end += 1
            if end > reached and _is_telling(piece := question[start : units[end - 1][1]]):
                yield piece

    def _containing(self, piece: str, *, anywhere: bool = False) -> Iterator[str]:
        # "sell" is not a word of "Russell", though "harb" may be short for "Harbour".
        may_be_inside = anywhere or not _LETTER.match(piece) or piece[0].isdigit()
        for match in islice(re.finditer(re.escape(piece), self._folded), _CANDIDATES_EACH):
            position = match.start() + piece.startswith("\n")
            if may_be_inside or not _LETTER.match(self._folded, position - 1):
                start = self._text.rfind("\n", 0, position) + 1
                if value := self._text[start : self._text.find("\n", position)]:
                    yield value


def is_named_whole(value: str, question: str) -> bool:
    """ "refunds" names 'refund', but "was" is not 'WA', and "us" is not 'US'."""
    if len(value) < 2:
        return False
    if value.isascii() and value.isalpha() and (len(value) == 2 or not terms(value)):
        return _has_words(question, value)  # only its capitals tell a code from a word
    endings = ("", "s", "es", "d", "ed") if len(value) > 3 and value[-1].isalpha() else ("",)
    return any(_has_words(_folded(question), _folded(value) + each) for each in endings)


def is_part_of(words: str, value: str) -> bool:
    """临港 is a part of 浦东临港新城, but "paid" is none of "unpaid"."""
    start = f"(?<!{_LETTER.pattern})" if _LETTER.match(words) else ""
    return re.search(start + re.escape(_folded(words)), _folded(value)) is not None


def _has_words(text: str, words: str) -> bool:
    start, end = (_LETTER.pattern if _LETTER.match(edge) else "(?!)" for edge in (words, words[-1]))
    return re.search(f"(?<!{start}){re.escape(words)}(?!{end})", text) is not None


def _forms(piece: str) -> list[str]:
    return [f"\n{piece}\n", f"\n{piece}", f"{piece}\n", piece]


def _is_telling(piece: str) -> bool:
    return "\n" not in piece and len(piece) >= (3 if piece.isascii() else 2) and bool(terms(piece))


def _folded(text: str) -> str:
    # İ is the one letter whose lower case is longer, which would shift every position after it.
    return text.replace("İ", "I").lower()
