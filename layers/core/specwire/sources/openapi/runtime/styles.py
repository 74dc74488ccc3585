"""Writes one value in an OpenAPI parameter style."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from specwire.core import jsontext
from specwire.core.errors import ToolError
from specwire.sources.openapi.plan import ParameterSpec

Escape = Callable[[str], str]
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}


def as_json(value: Any) -> str:
    return jsontext.dumps(value)


def as_string(value: Any) -> str:
    return str(value) if type(value) in (str, int) else as_json(value)


def percent_encoded(text: str) -> str:
    return quote(text, safe="")


def reserved_kept(text: str) -> str:
    """For allowReserved. What would end the value or change its meaning is still encoded."""
    return re.sub(r"%25([0-9A-Fa-f]{2})", r"%\1", quote(text, safe=":/?@!$'()*,;="))


def as_text(field: ParameterSpec, value: Any, escape: Escape) -> str:
    """For a path or a header."""
    if field["style"] == "matrix":
        pairs = as_pairs(field, value, escape)
        return "".join(f";{name}={text}" if text else f";{name}" for name, text in pairs)
    if field["style"] == "label":
        return "." + _joined(field, value, escape, "." if field["explode"] else ",")
    return _joined(field, value, escape, ",")


def as_pairs(field: ParameterSpec, value: Any, escape: Escape) -> Iterator[tuple[str, str]]:
    """For a query, a cookie or a form. Both the names and the values come escaped."""
    name, style = field["name"], field["style"]
    if style == "json":
        yield escape(name), escape(as_json(value))
    elif style == "deepObject":
        yield from _bracketed(name, value, escape)
    elif not field["explode"]:
        if value not in ([], {}):
            yield escape(name), _joined(field, value, escape, ",")
    else:
        for key, member in value.items() if isinstance(value, dict) else [(name, value)]:
            is_flat = isinstance(member, list) and not any(
                isinstance(m, dict | list) for m in member
            )
            for each in member if is_flat else [member]:
                yield from _bracketed(key, each, escape)


def _bracketed(name: str, value: Any, escape: Escape) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", member, escape)
    elif value is not None:
        # A name never keeps its reserved characters: an = in it would start the value.
        yield (
            (percent_encoded if escape is reserved_kept else escape)(name),
            escape(as_string(value)),
        )


def _joined(field: ParameterSpec, value: Any, escape: Escape, separator: str) -> str:
    if field["style"] == "json":
        return escape(jsontext.dumps(value, ensure_ascii=True))
    if not isinstance(value, dict | list):
        return escape(as_string(value))
    if isinstance(value, list):
        pieces = [escape(as_string(item)) for item in value if item is not None]
    else:
        pairs = [(escape(k), escape(as_string(v))) for k, v in value.items() if v is not None]
        pieces = list(map("=".join, pairs)) if field["explode"] else [t for p in pairs for t in p]
    delimiter = _DELIMITERS.get(field["style"])
    written = escape(delimiter) if delimiter else separator
    if any(written in piece for piece in pieces):
        raise ToolError(
            f'an item of "{field["argument"]}" holds {as_json(delimiter or separator)}, '
            "which separates the items"
        )
    return written.join(pieces)
