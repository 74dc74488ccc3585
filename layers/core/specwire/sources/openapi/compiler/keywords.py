"""A schema's own rules as JSON Schema 2020-12. A malformed rule is dropped, not fatal."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from specwire.core.tools import Json
from specwire.sources.openapi.compiler.enums import enum_names
from specwire.sources.openapi.compiler.patterns import is_pattern, without_slashes
from specwire.sources.openapi.compiler.scalars import BOUNDS, COUNTS
from specwire.sources.openapi.shapes import types_of

VALUE_NAMES = "x-value-names"  # pairs of a value and its name
SUGGESTED = "x-suggested-values"  # shown as an enum, but not enforced
SECRET = "x-secret"
_SAY_SECRET = ("writeOnly", SECRET, "x-ms-secret", "x-sensitive", "x-speakeasy-param-sensitive")
# These tell the model or the checks something, and take no part in validation.
NOTES = frozenset({"description", "default", "examples", "format", VALUE_NAMES, SUGGESTED, SECRET})

TYPES = {"string", "integer", "number", "boolean", "array", "object", "null"}


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_IS_VALID: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(BOUNDS, lambda value: type(value) in (int, float)),
    **dict.fromkeys(COUNTS, lambda value: type(value) is int and value >= 0),
    **dict.fromkeys(("description", "format"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("enum", "examples"), lambda value: isinstance(value, list) and bool(value)),
    "multipleOf": lambda value: type(value) in (int, float) and value > 0,
    "uniqueItems": lambda value: value is True,
    "pattern": lambda value: isinstance(value, str) and is_pattern(value),
    "const": lambda value: True,
    "default": lambda value: value is not None,
    "required": _is_names,
    SUGGESTED: _is_names,
    "dependentRequired": lambda value: (
        isinstance(value, dict)
        and all(_is_names(names) and len(set(names)) == len(names) for names in value.values())
    ),
}


def own_keywords(raw: Json) -> Json:
    """The keywords of `raw` that hold no other schema."""
    if isinstance(raw.get("pattern"), str):
        raw = raw | {"pattern": without_slashes(raw["pattern"])}
    schema = _type(raw) if "type" in raw else {}
    schema |= {
        key: value for key, value in raw.items() if key in _IS_VALID and _IS_VALID[key](value)
    }
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if raw.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    for key in ("example", "x-example"):
        if raw.get(key) is not None:
            schema["examples"] = [raw[key], *schema.get("examples", ())]
    if "contentMediaType" in raw and "contentEncoding" not in raw:
        is_text = str(raw["contentMediaType"]).startswith(("text/", "application/json"))
        schema |= {} if is_text else {"format": "binary"}
    if raw.get("contentEncoding") == "binary":
        schema["format"] = "binary"
    if schema.get("format") == "password" or any(raw.get(key) is True for key in _SAY_SECRET):
        schema[SECRET] = True
    for key in schema.keys() & {"default", "const"}:
        schema[key] = as_declared(schema[key], schema)
    if "enum" in schema:
        choices = schema.pop("enum")
        # Springfox repeats the items' enum on their array, where nothing could match it.
        if schema.get("type") != "array" or isinstance(choices[0], list):
            schema["enum"] = [as_declared(choice, schema) for choice in choices]
            if names := enum_names(raw):
                schema[VALUE_NAMES] = [(as_declared(value, schema), name) for value, name in names]
    return schema


def _type(raw: Json) -> Json:
    listed = raw["type"] if isinstance(raw["type"], list) else [raw["type"]]
    names = list(dict.fromkeys("null" if name is None else str(name).lower() for name in listed))
    if names == ["file"]:
        return {"type": "string", "format": "binary"}
    if not names or not TYPES.issuperset(names):
        return {}
    return {"type": names[0] if len(names) == 1 else names}


def as_declared(value: Any, schema: Json) -> Any:
    """Corrects a value that a document writes as 1 for a string, or as "1" for an integer."""
    types = set(types_of(schema)) - {"null"}
    if types == {"string"} and isinstance(value, int | float):
        return json.dumps(value)
    if isinstance(value, str) and types and types <= {"integer", "number", "boolean"}:
        with suppress(ValueError):
            parsed = int(value) if value.isdecimal() else json.loads(value, parse_constant=str)
            return parsed if isinstance(parsed, int | float) else value
    return value
