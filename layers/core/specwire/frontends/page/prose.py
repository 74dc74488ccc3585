"""Formats a model's text while it streams, and sends only what has changed."""

import re
from collections.abc import Collection, Sequence

from markdown_it.token import Token

from specwire.core.tools import Json
from specwire.frontends.page.formulas import DISPLAY_MARKS
from specwire.frontends.page.markdown import Node, nodes_of, parse

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CODE_SPAN = re.compile(r"`+[^`]*`+")
_OPEN_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\Z")
_OPEN_FORMULA = re.compile(r"\\[(\[](?:(?!\\[)\]]).){0,300}\Z")
_BARE_MARK = re.compile(r"[\s#>*+`~-]*")


class Prose:
    """One stretch of a model's text, between tool calls or the router's own paragraphs."""

    def __init__(self, masks: Collection[str] = ()) -> None:
        self._masks = masks
        self._unsent: list[str] = []
        self._open_text = ""  # the blocks that more text could still change
        self._open_nodes: list[Node] = []  # what the page shows for them
        self._settled = 0  # how many nodes come before those

    def add(self, text: str) -> None:
        self._unsent.append(text)

    def update(self, *, is_whole: bool) -> Json | None:
        """The new text, how many of its nodes the page should keep, and those that follow."""
        text, self._unsent = "".join(self._unsent), []
        if not (text or is_whole):
            return None
        self._open_text += text
        shown = self._open_text if is_whole else _presentable(self._open_text, self._masks)
        tokens = parse(shown, self._masks)
        # A last block may yet join the one before it, as "2" becomes a list's "2. Next".
        starts = [n for n, token in enumerate(tokens) if token.level == 0 and token.nesting >= 0]
        cut = starts[-2] if len(starts) > 2 else 0
        settled, rest = nodes_of(tokens[:cut]), nodes_of(tokens[cut:])
        nodes = settled + rest
        if not text and nodes == self._open_nodes:
            return None
        same = _common_length(self._open_nodes, nodes)
        update = {"type": "text", "text": text, "keep": self._settled + same, "nodes": nodes[same:]}
        if cut:
            self._open_text = "".join(_LINE.findall(self._open_text)[_first_line(tokens[cut]) :])
        self._settled, self._open_nodes = self._settled + len(settled), rest
        return update


def _presentable(text: str, masks: Collection[str]) -> str:
    """Text that stops inside a mark or a table's row, as it should look until the rest comes."""
    lines = _LINE.findall(text)
    last = "" if not lines or text.endswith(("\n", "\r")) else lines.pop()
    if sum(line.lstrip().startswith("```") for line in lines) % 2:
        return "".join(lines) + ("" if set(last.strip()) == {"`"} else last)
    if (start := _open_formula(lines)) is not None:
        return "".join(lines[:start])
    # Half a row may hold half a number, and a first row is no table until the second has come.
    if not last or _is_row(last) or _BARE_MARK.fullmatch(last):
        if list(map(_is_row, ["", "", *lines][-2:])) == [False, True]:
            lines.pop()
        return "".join(lines)
    if link := _OPEN_LINK.search(last, max(last.rfind("[") - 1, 0)):
        last = last[: link.start()] + link[1]
    last = _OPEN_FORMULA.sub("", last).rstrip("*` \t")
    last += "`" * ("`" in _CODE_SPAN.sub("", last))
    last += "**" * ("**" in last and _ends_in_bold(f"{last.lstrip()}**", masks))
    return "".join(lines) + last


def _open_formula(lines: Sequence[str]) -> int | None:
    """The line on which a formula has begun that has not ended yet."""
    start, closing = None, None
    for number, line in enumerate(map(str.strip, lines)):
        if start is None and line in DISPLAY_MARKS:
            start, closing = number, DISPLAY_MARKS[line]
        elif line in ("", closing):
            start = None
    return start


def _ends_in_bold(line: str, masks: Collection[str]) -> bool:
    marks = [each for token in parse(line, masks) for each in token.children or []]
    return [each.type for each in marks if each.content or each.nesting][-1:] == ["strong_close"]


def _is_row(line: str) -> bool:
    return line.lstrip().startswith("|")


def _first_line(token: Token) -> int:
    return token.map[0] if token.map else 0


def _common_length(old: Sequence[Node], new: Sequence[Node]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (was, now) in pairs if was != now), min(len(old), len(new)))
