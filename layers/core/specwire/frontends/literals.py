"""Decides which of Markdown's marks belong to a value. One that is eaten leaves another value."""

import re
import unicodedata
from collections.abc import Collection, Sequence

# As in "> 100 kg", which Markdown would show as a quotation of "100 kg".
GREATER_THAN = re.compile(r">(?= ?(?:=|[-+]?[¥￥$€£]?\d))")

_RUN = re.compile(r"(\w?)(\*+)(?=(\w?))")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_OPENING_PUNCTUATION = "（【「『《〈“‘"
_CLOSING_PUNCTUATION = "）】」』》〉”’、，。；：！？"


def masks_in(data: str) -> set[str]:
    """Each run of asterisks with its neighbours. Only data tells 北京**公司 from bold text."""
    return {
        before + run + after
        for before, run, after in _RUN.findall(data)
        # At the edge of a word, as in 张**, it is in doubt only where words have no spaces.
        if (before and after) or any(map(_is_chinese, before + after))
    }


def emphasis_roles(
    text: str, start: int, end: int, usual: tuple[bool, bool], masks: Collection[str]
) -> tuple[bool, bool]:
    """Whether a run of marks may open emphasis, and close it. `usual` is what CommonMark says."""
    before, run, after = text[start - 1 : start] or " ", text[start:end], text[end : end + 1] or " "
    opens, closes = usual
    is_mask = any(each in masks for each in (before + run + after, before + run, run + after))
    if is_mask or run not in ("*", "_", "**", "***"):
        return False, False
    if run != "**":  # only around whole words, so not in a*b*c or count(*)
        begins_word = after.isalpha() or (run != "***" and (after.isalnum() or after in '"“`['))
        return (
            opens and begins_word and not (before.isalnum() or before in ")]）"),
            closes and not (after.isalnum() or after in "([（" or before in "([（"),
        )
    if (before + after).isascii() and (before + after).isalnum():
        return False, before.isdigit() and after.isalpha()  # **12**kg
    if _is_chinese(before) or _is_chinese(after):  # CommonMark fails beside its punctuation
        return (
            not (after.isspace() or after in _CLOSING_PUNCTUATION),
            not (before.isspace() or before in _OPENING_PUNCTUATION + "、"),
        )
    return usual


def has_extra_cell(rows: Sequence[str]) -> bool:
    """A value with a bar in it moves the next ones to other columns, and drops the last."""
    filled = [_CELL_BORDER.split(row.strip().removeprefix("|").rstrip("| ")) for row in rows]
    return max(map(len, filled)) > len(filled[1])  # the row of dashes has every column


def _is_chinese(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F") or character in "“”‘’"
