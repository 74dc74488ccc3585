"""Makes text that the router did not write safe to show as Markdown.

An image loads by itself, so its address can carry data out. Raw HTML can do the same, or hide what
follows it. Clients disagree on where code begins and ends, so code gets no exemption: each opening
is broken wherever it stands.
"""

import json
import re

# It starts each of the router's own paragraphs, and no other text can hold it.
MARK = "🛡️ "

_LIKE_THE_MARK = "🛡⛨⛉⛊"
_LONGEST_TAG = 200
_LONGEST_COMPARISON = 500  # to the end of its paragraph
# Even with no attribute, these load something, or hide or restyle what comes after them.
_ACTIVE_TAGS = (
    "img|image|picture|svg|math|canvas|video|audio|object|iframe|script|style|pre|textarea|title|"
    "xmp|plaintext|noscript|noembed|noframes|template|select|datalist|dialog|details|rp|think"
)
# Chat applications draw or run fenced code in these languages, and each can load an address.
_DRAWN = r"mermaid|vega|echarts|markmap|plantuml|graphviz|dot\b|svg|html|css|js\b|javascript"
_BARE_TAG = rf"(?:https?://[^\s<>=]{{1,{_LONGEST_TAG}}}|[^\s<>/]{{1,{_LONGEST_TAG}}}[ ]?/?)>"
# What follows `a<` in a comparison. Even a browser that takes it for a tag ends that tag with the
# paragraph, so up to there it has no open quote, no address, and no attribute that hides or runs.
_COMPARISON = rf"""
    (?!(?:(?!\n\n)[\w\s:.='"-]){{0,{_LONGEST_COMPARISON}}}+>)
    (?:
        (?!style|class|hidden|popover|background|src|href|http|\bon[a-z]{{3,30}}\s*=|//|\\|&[\#a-z]|\n\n)
        (?:[^=]|=(?=[ ]*(?:[^\s'"]|'[^'"=<>\n]{{0,80}}'|"[^'"=<>\n]{{0,80}}")))
    ){{1,{_LONGEST_COMPARISON}}}+\n\n"""

# Each alternative matches one character, which means nothing once it is parted from what follows.
_OPENING = re.compile(
    rf"""
      !(?=\[)
    | <(?=[!?])
    | <(?=(?:{_ACTIVE_TAGS})[\s/>])
    | <(?=[a-z])(?!{_BARE_TAG}|{_COMPARISON})
    | &(?=\#(?:x?0{{4}}|x0*(?:1f6e1|26e8|26c9|26ca)|0*(?:128737|9960|9929|9930)))
    | :(?=shield:)
    | (?P<fence>(?<=[`~]{{2}})[`~](?=[^\S\n]{{0,20}}(?:{_DRAWN}|\w{{0,10}}&)|[^\S\n]{{21}}))
    | (?P<mark>[{_LIKE_THE_MARK}])
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The end of a text that more text could still turn into an opening, or out of one.
_UNDECIDED = re.compile(
    rf"(?:!|<(?:(?!{_BARE_TAG})[a-z](?:(?!\n\n)[\s\S]){{0,{_LONGEST_COMPARISON + 1}}}+)?"
    r"|&(?:#\w{0,10})?"
    r"|:(?:s[a-z]{0,5})?|[`~]{1,3}|[`~]{3}[^\S\n]{0,20}\w{0,10})\Z",
    re.IGNORECASE,
)
_FIRST_CHARACTERS = frozenset(f"!<&:`~{_LIKE_THE_MARK}")  # of all that those two patterns match


def inert(text: str) -> str:
    """An image becomes a link, a tag becomes text, and a drawing becomes its code."""
    return _OPENING.sub(_parted, text)


def inert_json(text: str) -> str:
    """With JSON's escapes, for a quotation that must stay exact. JSON text keeps its value."""
    return _OPENING.sub(lambda opening: _escaped(opening[0]), text)


class InertStream:
    """`inert` for text that comes in pieces. It holds back only what it cannot judge yet."""

    def __init__(self) -> None:
        self._before = ""  # the last characters that were judged, which may start a fence
        self._held = ""

    def feed(self, piece: str) -> str:
        if not self._held and _FIRST_CHARACTERS.isdisjoint(piece):  # as most tokens are
            self._before = (self._before + piece)[-2:]
            return piece
        text = self._held + piece
        undecided = _UNDECIDED.search(text)
        return self._release(text, undecided.start() if undecided else len(text))

    def end(self) -> str:
        """Whatever comes after this must start a new paragraph."""
        rest = self._release(self._held + "\n\n", len(self._held))
        self._before = self._held = ""
        return rest

    def _release(self, text: str, count: int) -> str:
        start, text = len(self._before), self._before + text
        end, pieces = start + count, []
        for opening in _OPENING.finditer(text, start):
            if opening.start() < end:
                pieces += [text[start : opening.start()], _parted(opening)]
                start = opening.end()
        self._before, self._held = text[:end][-2:], text[end:]
        return "".join(pieces) + text[start:end]


def _parted(opening: re.Match[str]) -> str:
    if opening["mark"]:
        return "•"
    return opening[0] + ("text " if opening["fence"] else " ")


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}" if character.isascii() else json.dumps(character)[1:-1]
