"""What shared code needs to know of the way in which a database writes SQL."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

MAX_SQL_CHARS = 20_000
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Token:
    """A word, a string or a sign, with its place in the text."""

    kind: str  # "literal", "quoted", "word", "operator", "parameter" or "mark"
    text: str  # a word is in lower case, and a plain string is written 'like ''this'''
    start: int
    end: int

    @property
    def name(self) -> str | None:
        """The table, column or function that this token could name."""
        if self.kind == "quoted":
            quote = self.text[0]
            return self.text[1:-1].replace(quote * 2, quote)
        return self.text if self.kind == "word" else None


def read_statement(sql: str, tokenize: Callable[[str], Iterator[Token]]) -> tuple[str, list[Token]]:
    """The text with its full-width marks put right, and its tokens less the outer semicolons."""
    tokens, shown = list(tokenize(sql)), list(sql)
    for token in tokens:
        if token.kind == "mark":
            shown[token.start : token.end] = token.text
    inner = [n for n, token in enumerate(tokens) if token.text != ";"]  # `;WITH` is a T-SQL habit
    return "".join(shown), tokens[inner[0] : inner[-1] + 1] if inner else []


@dataclass(frozen=True)
class Dialect:
    """Reads and writes one engine's SQL. None of it needs a connection."""

    name: str  # as the model is told it
    advice: str  # sentences for the model, on the traps of this dialect
    tokenize: Callable[[str], Iterator[Token]]  # raises QueryError, as for an unclosed quote
    literal: Callable[[str], str]  # text as a string constant
    quote: Callable[[str], str]  # a name as an identifier
    # For day, week (from Monday), month, quarter and year: the date that starts the one of {0}.
    first_day: Mapping[str, str]
    sqlglot: str  # its name in that parser
