"""Tells which of the values that the operator has given names to a text speaks of."""

import re
from collections.abc import Iterable, Mapping, Sequence

from specwire.search.terms import terms

KnownValues = Mapping[str, Sequence[str]]  # each stored value, with all of its names

_SQL_STRING = re.compile(r"(?i)(\b(?:when|then|else)\s*)?'%?((?:[^']|'')*?)%?'(?!')")


def values_among(strings: Iterable[str], known: KnownValues) -> list[str]:
    """The values that one of the strings is a whole name of."""
    given = {each.strip().lower() for each in strings}
    return [value for value, names in known.items() if any(n.lower() in given for n in names)]


def strings_in_sql(sql: str) -> list[str]:
    """Not those that a CASE only translates, as in `WHEN '重卡' THEN 'truck'`."""
    return [each.replace("''", "'") for label, each in _SQL_STRING.findall(sql) if not label]


def named_in(text: str, known: KnownValues) -> list[str]:
    """The values of which the text has a whole name."""
    said = set(terms(text))
    return [v for v, names in known.items() if any(set() < set(terms(n)) <= said for n in names)]


def never_named(values: Iterable[str], known: KnownValues, texts: Iterable[str]) -> list[str]:
    """One word of a name is enough, so "trucks" names a heavy truck, and 公交 names 公交车."""
    words = {value: {w for name in known[value] for w in _words(name)} for value in values}
    for text in texts if words else ():
        said = set(terms(text))
        words = {value: own for value, own in words.items() if own and not own & said}
        if not words:
            break
    return list(words)


def _words(name: str) -> list[str]:
    """Many names share one character, as 广州 and 苏州 do."""
    found = terms(name)
    return [each for each in found if len(each) > 1] or found
