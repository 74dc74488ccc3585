"""Finds LaTeX formulas in Markdown, and turns them into MathML."""

import re
from functools import partial
from typing import TYPE_CHECKING

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from specwire.agent.phrases import phrase

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

DISPLAY_MARKS = {"$$": "$$", r"\[": r"\]"}

_LONGEST = 2_000
_MOST_LINES = 40
_FORMULA = re.compile(
    rf"\\\((?P<inline>.{{1,{_LONGEST}}}?)\\\)"
    rf"|\\\[(?P<bracketed>.{{1,{_LONGEST}}}?)\\\]"
    rf"|\$\$(?P<doubled>(?:\\.|[^$\\]){{1,{_LONGEST}}})\$\$"
    # A dollar sign that touches a word from outside belongs to that word: US$5, $5-$10, $A/$B.
    rf"|(?<![A-Za-z0-9$])\$(?P<dollars>(?:\\.|[^$\\\n`]){{1,{_LONGEST}}})\$(?![A-Za-z0-9$])",
    re.DOTALL,
)
_COMMAND = re.compile(r"\\[A-Za-z%]")
_RELATION = re.compile(r"[=^]|_\{")
_TERMS = re.compile(r"[A-Za-z][\w()]*(?: ?[-+*/<>] ?[\w().]+)*|[\d.]+[a-z]?", re.ASCII)
_TEXT = re.compile(r"\\text\{[^{}]*\}")
_FIGURE_MARK = "|".join(
    ".*?".join(map(re.escape, phrase(language, "figure_mark", figure="\0").split("\0")))
    for language in ("en", "zh")
)
# As mathematics, a figure's mark would lose its spaces, and 1,200 would be a list of two numbers.
_WORDS = re.compile(
    rf"{_TEXT.pattern}|(?P<words>{_FIGURE_MARK}|(?<![\d.])\d{{1,3}}(?:,\d{{3}})+(?!\d))"
)


def read_inline_formula(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not (found and found.lastgroup and _is_formula(found.lastgroup, found[found.lastgroup])):
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content = found[found.lastgroup]
        token.block = found.lastgroup in ("bracketed", "doubled")
    state.pos = found.end()
    return True


def _is_formula(marks: str, content: str) -> bool:
    """Dollar signs also stand for money, and Markdown escapes a bracket in the same way."""
    if marks == "inline" or _COMMAND.search(content):
        return True
    if marks == "dollars" and content != content.strip():
        return bool(_RELATION.search(content)) and content[0] == content[-1]
    return bool(_RELATION.search(content) or (marks != "bracketed" and _TERMS.fullmatch(content)))


def read_block_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One whose marks have lines of their own. A line in it may begin like a list's item."""
    text = partial(line_of, state)
    if not (closing := DISPLAY_MARKS.get(text(start))):
        return False
    for last in range(start + 1, min(end, start + _MOST_LINES)):
        if not text(last):
            break
        if text(last) == closing:
            if not silent:
                token = state.push("formula", "", 0)
                token.content = "\n".join(map(text, range(start + 1, last)))
                token.map, state.line = [start, last + 1], last + 1
            return True
    return False


def line_of(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()


def as_mathml(latex: str, *, is_block: bool) -> "Element | None":
    """None if any of it cannot be read, since a part of a formula is a wrong formula."""
    from xml.etree.ElementTree import ParseError, fromstring

    from math_core import LatexError, LatexToMathML

    if len(latex) > _LONGEST:
        return None
    latex = _WORDS.sub(lambda found: rf"\text{{{found[0]}}}" if found["words"] else found[0], latex)
    # Models leave these unescaped. To LaTeX, the rest of a line after % would be a comment.
    latex = _TEXT.sub(lambda text: re.sub(r"(?<!\\)[_&#]", r"\\\g<0>", text[0]), latex)
    latex = re.sub(r"(?<!\\)%", r"\\%", latex)
    try:
        return fromstring(LatexToMathML().convert_with_local_state(latex, displaystyle=is_block))
    except (LatexError, ParseError, UnicodeError):
        return None
