"""One query, as far as its text alone can show."""

from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate, pairwise

from psycopg.types.numeric import Int4

from specwire.sources.sql.dialect import Token, read_statement
from specwire.sources.sql.engine import Parameters, Scalar
from specwire.sources.sql.errors import QueryError
from specwire.sources.sql.postgresql.tokens import tokenize

_OPENINGS = {"select", "with", "values", "table"}
# Functions that are called with no parentheses, and describe the connection, not the data.
_SESSION_WORDS = {
    "current_catalog",
    "current_role",
    "current_schema",
    "current_user",
    "session_user",
    "system_user",
    "user",
}


@dataclass(frozen=True)
class Query:
    """A text that holds one SELECT, split into tokens."""

    shown: str  # as the model wrote it, with full-width commas put right
    subquery: str  # what the server gets. In parentheses, its grammar has no room for a write
    names: list[str]  # every identifier and keyword
    operators: list[str]
    tokens: list[Token]
    values: list[Scalar]  # of $1, $2 and so on


def read_query(sql: str, parameters: Parameters) -> Query:
    shown, tokens = read_statement(sql, tokenize)
    _require_one_query([token.text for token in tokens])
    tokens, values = _bound(tokens, parameters)
    return Query(
        shown=shown,
        subquery=f"( {' '.join(token.text for token in tokens)} )",
        names=sorted({token.name for token in tokens if token.name}),
        operators=sorted({token.text for token in tokens if token.kind == "operator"}),
        tokens=tokens,
        values=values,
    )


def _bound(tokens: list[Token], parameters: Parameters) -> tuple[list[Token], list[Scalar]]:
    """The tokens with a number for each parameter's name, and the values in that order."""
    values: list[Scalar] = []
    numbered: dict[tuple[str, bool], str] = {}
    bound = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.kind != "parameter":
            bound.append(token)
            continue
        if (name := token.text[1:]) not in parameters:
            raise QueryError(f"no value is given for {token.text[:100]}")
        given = parameters[name]
        # A string takes its type from what it is compared with, and `$city IS NULL` gives it none.
        is_tested = following is not None and following.text == "is"
        if (name, is_tested) not in numbered:
            first = len(values) + 1
            values += map(_typed, given if isinstance(given, list) else [given])
            cast = "::text" * (is_tested and isinstance(given, str | None))
            marks = (f"${number}{cast}" for number in range(first, len(values) + 1))
            numbered[name, is_tested] = ", ".join(marks)
        bound.append(replace(token, text=numbered[name, is_tested]))
    return bound, values


def _typed(value: Scalar) -> Scalar:
    """A number has the type that it would have as a constant, and not smallint or double."""
    if type(value) is int and abs(value) < 2**31:
        return Int4(value)
    return Decimal(repr(value)) if isinstance(value, float) else value


def _require_one_query(texts: list[str]) -> None:
    if ";" in texts:
        raise QueryError("only one statement is allowed")
    if next((text for text in texts if text != "("), None) not in _OPENINGS:
        raise QueryError("only a SELECT query is allowed: this database is read-only")
    depths = list(accumulate((text == "(") - (text == ")") for text in texts))
    if min(depths) < 0 or depths[-1] != 0:
        raise QueryError("the parentheses do not match")
    for before, text in pairwise(texts):
        if text in _SESSION_WORDS and before not in ("as", "."):
            raise QueryError(f'{text} is not allowed; as a table or a column, write "{text}"')
