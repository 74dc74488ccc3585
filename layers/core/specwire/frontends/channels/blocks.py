"""What a message holds, in no application's own form."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from specwire.core.tools import Json
from specwire.core.truncation import both_ends
from specwire.frontends.literals import GREATER_THAN, emphasis_roles, has_extra_cell

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

JOINER = "\u2060"  # invisible, and it parts two characters that would mean something together

_TEXT_CHARS = 2_000  # it still fits a message if every character has to be escaped
_BREAKS = ("\n\n", "\n", "。", ". ", "，", " ")
_TABLE_ROWS = 99
_TABLE_COLUMNS = 20
_TABLE_CHARS = 4_000
_CELL_CHARS = 200
_PING = re.compile(
    r"<(?=[!@#]|at\b|person\b)|@(?=(?:here|channel|everyone)(?![a-z.]))|(?<![a-z0-9/])@(?=\w)",
    re.IGNORECASE,
)
_CODE_OR_MARK = re.compile(
    r"```(?s:.{1,2000}?)```|(`+).{1,2000}?\1|\\.|(?P<stars>\*+)|(?P<range>(?<=\d)~~(?=\d))"
)
_LEADING_SIGN = re.compile(rf"^ *(?:(?:[-+*]|\d+[.)]) +)?(?={GREATER_THAN.pattern})", re.MULTILINE)


@dataclass(frozen=True)
class Text:
    """Markdown, with no table or block of code."""

    text: str


@dataclass(frozen=True)
class Code:
    """Shown exactly as it is."""

    text: str


@dataclass(frozen=True)
class Note:
    """A small line of plain text."""

    text: str


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    is_number: list[bool]  # for each column


@dataclass(frozen=True)
class Button:
    label: str
    value: Json  # comes back when it is pressed


@dataclass(frozen=True)
class Buttons:
    buttons: list[Button]


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)


Piece = Text | Code | Note | Table | Buttons


def without_pings(text: str) -> str:
    return _PING.sub(rf"\g<0>{JOINER}", text)


def from_markdown(markdown: str, masks: Collection[str] = ()) -> list[Piece]:
    """Takes out the tables and the code, which each application shows in a way of its own.

    `masks` are asterisks that belong to values, as `masks_in` finds them.
    """
    lines, start = re.split(r"\r\n?|\n", markdown), 0
    blocks: list[Piece] = []
    for node in _parsed(markdown):
        first, end = node.map or (0, 0)
        if node.type in ("table", "fence", "code_block"):
            blocks.append(Text(_escaped(lines[start:first], masks)))
            start = end
            if node.type != "table":
                blocks.append(Code(node.content.rstrip()))
            elif has_extra_cell(lines[first:end]):
                blocks.append(Code("\n".join(lines[first:end])))
            else:
                blocks.append(_table(_parsed(_escaped(lines[first:end], masks))[0]))
        elif node.type in ("heading", "hr"):
            # Slack makes a block of each, and refuses a message with over 50.
            title = _escaped([each.content for each in node.children], masks).replace("**", "")
            lines[first:end] = [title and f"\n**{title}**\n", *[""] * (end - first - 1)]
        elif node.type == "ordered_list" and not _counts_up(node):
            # As a list it would be numbered afresh, and its numbers may be ids or shared ranks.
            for line in (item.map[0] for item in node.children if item.map):
                lines[line] = re.sub(r"[.)]", r"\\\g<0>", lines[line], count=1)
    blocks.append(Text(_escaped(lines[start:], masks)))
    return [each for each in blocks if not isinstance(each, Text | Code) or each.text]


def pieces(block: Piece) -> Iterator[Piece]:
    """The block, in parts that each fit a message."""
    match block:
        case Table():
            yield from _table_pieces(block)
        case Buttons():
            yield block
        case _:
            yield from (type(block)(text) for text in _split(block.text) if text.strip())


def _parsed(markdown: str) -> list["SyntaxTreeNode"]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(MarkdownIt("js-default").parse(markdown)).children


def _escaped(lines: list[str], masks: Collection[str]) -> str:
    """Escapes the marks that belong to a value, which the application would make vanish."""
    text = _LEADING_SIGN.sub(r"\g<0>\\", "\n".join(lines).strip())

    def escape(found: re.Match[str]) -> str:
        is_literal = found["range"] or (found["stars"] and is_no_emphasis(found))
        return re.sub(".", r"\\\g<0>", found[0]) if is_literal else found[0]

    def is_no_emphasis(run: re.Match[str]) -> bool:
        """One between spaces, such as a list's bullet, is left as it is."""
        start, end = run.span()
        touches = bool(text[end : end + 1].strip()), bool(text[start - 1 : start].strip())
        return any(touches) and not any(emphasis_roles(text, start, end, touches, masks))

    return _CODE_OR_MARK.sub(escape, text)


def _counts_up(ordered_list: "SyntaxTreeNode") -> bool:
    numbers = [int(item.info) for item in ordered_list.children]
    return all(later == earlier + 1 for earlier, later in pairwise(numbers))


def _table(node: "SyntaxTreeNode") -> Table:
    header, *rows = [row.children for section in node.children for row in section.children]
    return Table(
        list(map(_plain, header)),
        [list(map(_plain, row)) for row in rows],
        [cell.attrs.get("style") == "text-align:right" for cell in header],
    )


def _plain(node: "SyntaxTreeNode") -> str:
    text = "".join(map(_plain, node.children)) if node.children else node.content
    if node.type == "link" and text not in (address := str(node.attrs["href"])):
        return f"{text} ({address})"
    return text


def _split(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _TEXT_CHARS:
        end = start + _TEXT_CHARS
        # At the best break in its second half, so that no figure is cut in two.
        breaks = (text.rfind(each, end - _TEXT_CHARS // 2, end) for each in _BREAKS)
        end = next((found + 1 for found in breaks if found > 0), end)
        yield text[start:end]
        start = end
    yield text[start:]


def _table_pieces(table: Table) -> Iterator[Table]:
    # Each part of a wide table repeats the first column, which names the rows.
    for first in range(1, max(len(table.header), 2), _TABLE_COLUMNS - 1):
        columns = [0, *range(first, min(first + _TABLE_COLUMNS - 1, len(table.header)))]
        header, *rows = [
            [both_ends(row[column], _CELL_CHARS) for column in columns]
            for row in [table.header, *table.rows]
        ]
        piece, used = Table(header, [], [table.is_number[column] for column in columns]), 0
        for row in rows:
            size = sum(len(cell) + 4 for cell in row)
            if piece.rows and (used + size > _TABLE_CHARS or len(piece.rows) == _TABLE_ROWS):
                yield piece
                piece, used = Table(header, [], piece.is_number), 0
            piece.rows.append(row)
            used += size
        yield piece
