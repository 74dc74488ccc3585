"""Finds where a query compares a column with a string. A miss costs only a hint."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from specwire.settings.metrics import DimensionSettings
from specwire.sources.sql.dialect import Dialect, Token

_OPERATORS = {"=": "=", "in": "=", "like": "LIKE", "ilike": "ILIKE", "~": "~", "~*": "~*"}
_WRAPPERS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "btrim": str.strip,
}
_OF_A_LIST = {"(", "[", ",", "any", "array"}
_PLAIN_STRING = re.compile(r"[nN]?'((?:[^']|'')+)'")
_NOTHING = Token("mark", "", 0, 0)


@dataclass(frozen=True)
class Filter:
    """Such as `lower(s.city) = 'foshan'`."""

    qualifier: str | None
    column: str
    wrappers: tuple[str, ...]  # the functions around the column, from the inside out
    operator: str
    text: str
    start: int = field(compare=False)  # of the string, in the query

    @property
    def words(self) -> str:
        """The text without a pattern's wildcards."""
        return self.text if self.operator == "=" else self.text.replace("%", " ").strip(" ^$")

    def wrapped(self, column: str) -> str:
        for wrapper in self.wrappers:
            column = f"{wrapper}({column})"
        return column

    def compared_as(self, value: str) -> str:
        """What the wrappers make of a stored value."""
        for wrapper in self.wrappers:
            value = _WRAPPERS[wrapper](value)
        return value


def filters_of(tokens: Sequence[Token]) -> Iterator[Filter]:
    padded = [*[_NOTHING] * 8, *_with_strings_folded(tokens), *[_NOTHING] * 4]
    before = 0  # the last token that is no part of a list of constants
    for position, token in enumerate(padded):
        if token.text not in _OF_A_LIST and token.kind != "literal":
            before = position
        string = _PLAIN_STRING.fullmatch(token.text)
        if not string or padded[position + 1].text == "||":
            continue
        if operator := _OPERATORS.get(padded[before].text):
            column = _column_ending_at(padded, before - 1)
        elif (operator := padded[position + 1].text) == "=":
            column = _column_ending_at(
                padded, position + (4 if padded[position + 3].text == "." else 2)
            )
        else:
            continue
        if column:
            yield Filter(*column, operator, string[1].replace("''", "'"), token.start)


def literals_of(parameters: Mapping[str, object], dialect: Dialect) -> dict[str, list[str]]:
    """The strings in each parameter, as constants."""
    lists = {name: each if isinstance(each, list) else [each] for name, each in parameters.items()}
    return {
        name: [dialect.literal(value) for value in values if isinstance(value, str)]
        for name, values in lists.items()
    }


def spelled_out(sql: str, literals: Mapping[str, list[str]], dialect: Dialect) -> str:
    """With those in place of `$name`. It is for reading the query, and not for running it."""
    for token in reversed(list(dialect.tokenize(sql))):
        if token.kind == "parameter" and (strings := literals.get(token.text[1:])):
            sql = sql[: token.start] + ", ".join(strings) + sql[token.end :]
    return sql


def with_synonyms(sql: str, dimensions: Iterable[DimensionSettings], dialect: Dialect) -> str:
    """With the stored value in place of each synonym that a dimension's column is compared with."""
    tokens, stored, replaced = list(dialect.tokenize(sql)), {}, set()
    filters = list(filters_of(list(_without_negations(tokens))))
    for dimension in dimensions:
        *_, table, column = dimension.column.split(".")
        synonyms = {word.lower(): value for word, value in dimension.synonyms.items()}
        for each in filters if any(token.name == table for token in tokens) else ():
            value = each.column.lower() == column.lower() and synonyms.get(each.text.lower())
            if value and table_called(each.qualifier or table, table, tokens):
                stored[dialect.literal(each.text)] = dialect.literal(each.compared_as(value))
                replaced.add(each.start)
    # Another column may store the very word.
    kept = {each.start for each in filters} - replaced
    for token in reversed(tokens):
        if token.text in stored and token.start not in kept:
            sql = sql[: token.start] + stored[token.text] + sql[token.end :]
    return sql


def is_respelling(first: Sequence[Token], second: Sequence[Token], advice: str) -> bool:
    """Whether the second query looks for the same thing, after `advice` on the first one's strings.

    One that drops the filter, or swaps it for one on something else, answers another question.
    """
    named = [text.replace("''", "'").lower() for text in _PLAIN_STRING.findall(advice)]
    before = {replace(each, qualifier=None) for each in filters_of(first)}
    columns = {each.column for each in before if each.text.lower() in named}
    return any(
        each.column in columns or any(each.words.lower() in text for text in named)
        for each in filters_of(second)
        if each.words and replace(each, qualifier=None) not in before
    )


def table_called(qualifier: str, table: str, tokens: Sequence[Token]) -> bool:
    """Whether the qualifier is the table's name or an alias of it."""
    names = [token.name for token in tokens if token.text != "as"]
    return qualifier == table or (table, qualifier) in pairwise(names)


def _without_negations(tokens: Sequence[Token]) -> Iterator[Token]:
    """`<>` with a word that is not stored leaves out nothing, and no empty result shows it."""
    for token in tokens:
        if token.text != "not":
            yield replace(token, text="=") if token.text in ("<>", "!=") else token


def _with_strings_folded(tokens: Sequence[Token]) -> list[Token]:
    """`lower('%' || 'A'::text)` becomes the one string '%a'."""
    folded = [_NOTHING] * 4
    for token in tokens:
        folded.append(token)
        if token.text in ("text", "varchar") and folded[-2].text == "::" and _is_string(folded[-3]):
            del folded[-2:]
        elif token.text == ")":
            start = len(folded) - 2
            while _is_string(folded[start]) and folded[start - 1].text == ",":
                start -= 2
            if _is_string(folded[start]) and folded[start - 1].text == "(":
                function, strings = folded[start - 2].text, folded[start:-1:2]
                if function == "concat" or (function in _WRAPPERS and len(strings) == 1):
                    folded[start - 2 :] = [_joined(strings, _WRAPPERS.get(function, str))]
        if folded[-2].text == "||" and _is_string(folded[-1]) and _is_string(folded[-3]):
            folded[-3:] = [_joined(folded[-3::2], str)]
    return folded


def _is_string(token: Token) -> bool:
    return token.text.startswith("'") and _PLAIN_STRING.fullmatch(token.text) is not None


def _joined(strings: Sequence[Token], change: Callable[[str], str]) -> Token:
    return replace(strings[0], text=f"'{change(''.join(each.text[1:-1] for each in strings))}'")


def _column_ending_at(
    tokens: Sequence[Token], end: int
) -> tuple[str | None, str, tuple[str, ...]] | None:
    """Its qualifier, its name and its wrappers."""
    depth = 0
    while tokens[end].text == ")":
        depth, end = depth + 1, end - 1
    if tokens[end - 1].text == "::":
        end -= 2
    is_qualified = tokens[end - 1].text == "."
    start = end - 2 * is_qualified
    wrappers = tuple(token.text for token in tokens[start - 2 :: -2][:depth])
    name = tokens[end].name
    if not name or not _WRAPPERS.keys() >= set(wrappers):
        return None
    return tokens[start].name if is_qualified else None, name, wrappers
