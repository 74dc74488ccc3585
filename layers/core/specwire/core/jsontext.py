"""JSON text in which every number keeps all of its digits.

A number that a float would round, such as 12345678901234567.89, is read as a Decimal. Every other
number is an int or a float, as usual.
"""

import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

_FLOAT_DIGITS = 15  # a float keeps every number with this many digits or fewer
_MARK = os.urandom(16).hex()  # no text that is written can hold it by chance


def read_number(text: str) -> float | Decimal:
    """Reads a JSON number that has a fraction or an exponent."""
    number = float(text)
    if len(text) <= _FLOAT_DIGITS and "e" not in text and "E" not in text:
        return number
    try:
        exact = Decimal(text)
    except ArithmeticError:
        raise ValueError("a number's exponent is too large") from None
    return number if Decimal(repr(number)) == exact else exact


def loads(text: str | bytes, **options: Any) -> Any:
    return json.loads(text, parse_float=read_number, **options)


def unquoted(value: Any) -> Any:
    """Some clients send an object or a list as JSON text. Any other value is given back."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return loads(value, parse_constant=int)  # which refuses NaN and Infinity
    return value


def dumps(value: Any, **options: Any) -> str:
    """Compact, and with Chinese as it is, unless the options of `json.dumps` say otherwise."""
    options = {"ensure_ascii": False, "separators": (",", ":"), **options}
    text = json.dumps(value, default=_marked, **options)
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "") if _MARK in text else text


def readable(value: Any) -> str:
    """On one line, with a space after each comma and colon."""
    return dumps(value, separators=(", ", ": "))


def visible(text: str) -> str:
    """With JSON's escapes for what cannot be seen, or could start a line or reorder one."""
    if text.isprintable():
        return text
    return "".join(
        each if each.isprintable() or unicodedata.category(each) == "Zs" else json.dumps(each)[1:-1]
        for each in text
    )


def printable(text: str) -> str:
    """With a space for each character that could start a line, or command a terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def strings_in(value: Any) -> Iterator[str]:
    """At any depth, without the keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings_in(each)


def _marked(value: object) -> str:
    # The json module can write a Decimal only as a string, so its quotation marks are marked.
    if isinstance(value, Decimal):
        return f"{_MARK}{value}{_MARK}"
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")
