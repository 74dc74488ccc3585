"""Reads a model's Markdown as a flat list of nodes, from which the page builds its elements.

No HTML is sent, so none can be injected. A node is a string of text, `[tag]` or `[tag, attributes]`
to open an element, or None to close the last one that was opened.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, table
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token

from specwire.frontends.literals import GREATER_THAN, emphasis_roles, has_extra_cell
from specwire.frontends.page.formulas import (
    as_mathml,
    line_of,
    read_block_formula,
    read_inline_formula,
)

Node = str | tuple[str] | tuple[str, dict[str, str]] | None

# While text grows, only its last piece is sent again.
_PIECE_CHARS = 200
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_URL = re.compile(r"(https?://[\w.~:/?#@!$&+,;=%-]*[\w/=#-])", re.ASCII)
_FIGURE = re.compile(r"[*\s]*[-+−]?[¥￥$€£]?\d[\d,]*(\.\d+)?\s?%?[*\s]*")
_NO_FIGURE = {"", "-", "—", "–"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other stays as written, since the brackets of "[a](12%)" hold no address."""
        return _SAFE_LINK.match(url) is not None


def _read_emphasis(state: StateInline, silent: bool) -> bool:
    start = state.pos
    if not emphasis.tokenize(state, silent):
        return False
    delimiters = state.delimiters[start - state.pos :]
    usual = delimiters[0].open, delimiters[0].close
    roles = emphasis_roles(state.src, start, state.pos, usual, state.env["masks"])
    for delimiter in delimiters:
        delimiter.open, delimiter.close = roles
    return True


def _read_quotation(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return not GREATER_THAN.match(line_of(state, start)) and blockquote(state, start, end, silent)


def _read_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    count, is_table = len(state.tokens), table(state, start, end, silent)
    if silent or not is_table:
        return is_table
    if has_extra_cell([line_of(state, line) for line in range(start, state.line)]):
        del state.tokens[count:]
        state.line = start
        return False
    return True


# A link's definition would vanish from the answer, "text\n-" is more often a list's beginning than
# a heading, and "5~~10" is a range.
_PARSER = _Parser("js-default").disable(["reference", "lheading", "strikethrough"])
_PARSER.block.ruler.at("blockquote", _read_quotation, {"alt": ["paragraph", "blockquote", "list"]})
_PARSER.block.ruler.at("table", _read_table, {"alt": ["paragraph"]})
_PARSER.inline.ruler.at("emphasis", _read_emphasis)
_PARSER.inline.ruler.before("escape", "formula", read_inline_formula)
_PARSER.block.ruler.before("fence", "formula", read_block_formula, {"alt": ["paragraph"]})


def parse(text: str, masks: Collection[str] = ()) -> list[Token]:
    """`masks` are asterisks that belong to values, as `masks_in` finds them."""
    return _PARSER.parse(text, {"masks": masks})


def nodes_of(tokens: Sequence[Token]) -> list[Node]:
    nodes: list[Node] = []
    alignments: list[str] = []
    column = 0
    for position, token in enumerate(tokens):
        if token.type == "table_open":
            alignments = _alignments(tokens, position)
        column = 0 if token.type == "tr_open" else column
        if token.hidden:
            continue
        if token.type == "inline":
            nodes += _inline(token.children or [])
        elif token.nesting == -1:
            nodes.append(None)
        elif token.type == "formula" or (token.type, token.info) == ("fence", "math"):
            nodes += _formula(token)
        elif token.type in ("fence", "code_block"):
            nodes += [("pre",), *_pieces(token.content.removesuffix("\n")), None]
        elif token.type == "hr":
            nodes += [("hr",), None]
        elif token.tag in ("th", "td"):
            alignment, column = alignments[column], column + 1
            nodes.append((token.tag, {"class": alignment}) if alignment else (token.tag,))
        elif token.type == "heading_open":
            nodes.append((f"h{min(int(token.tag[1]) + 1, 6)}",))  # h1 is the page's own
        elif token.type == "list_item_open" and token.info:
            nodes.append(("li", {"value": token.info}))  # it may be an id, or a shared rank
        else:
            nodes.append((token.tag,))
    return nodes


def _alignments(tokens: Sequence[Token], start: int) -> list[str]:
    """As the table asks, or else to the right for a column of figures."""
    asked: list[str] = []
    cells: list[str] = []
    while (token := tokens[start := start + 1]).type != "table_close":
        if token.type == "th_open":
            asked.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
        elif token.type == "td_open":
            cells.append(tokens[start + 1].content)
    for column, alignment in enumerate(asked):
        filled = set(cells[column :: len(asked)]) - _NO_FIGURE
        if not alignment and filled and all(map(_FIGURE.fullmatch, filled)):
            asked[column] = "right"
    return asked


def _inline(tokens: Sequence[Token]) -> Iterator[Node]:
    in_link = False
    for token in tokens:
        match token.type:
            case "text" if not in_link:
                for number, text in enumerate(_BARE_URL.split(token.content)):
                    yield from [_link(text), text, None] if number % 2 else _pieces(text)
            case "code_inline":
                yield from [("code",), *_pieces(token.content), None]
            case "formula":
                yield from _formula(token)
            case "softbreak" | "hardbreak":
                yield from [("br",), None]
            case "image":
                # Loading it could carry data to another site, so the user must choose to.
                source = str(token.attrs["src"])
                yield from [_link(source), token.content or source, None]
            case "link_open":
                in_link = True
                yield _link(str(token.attrs["href"]))
            case _ if token.nesting:
                in_link = in_link and token.type != "link_close"
                yield (token.tag,) if token.nesting == 1 else None
            case _:
                yield from _pieces(token.content)


def _formula(token: Token) -> Iterator[Node]:
    unread = [as_mathml(token.content, is_block=token.block)]
    if unread == [None]:
        yield from [("code",), *_pieces(token.content), None]
        return
    while unread:
        if (element := unread.pop()) is None:
            yield None
        else:
            yield element.tag, element.attrib
            yield from _pieces(element.text or "")
            unread += [None, *reversed(element)]


def _link(url: str) -> Node:
    return "a", {"href": url}


def _pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE_CHARS] for start in range(0, len(text), _PIECE_CHARS)]
