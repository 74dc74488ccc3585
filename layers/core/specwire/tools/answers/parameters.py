"""Gives a saved answer's parameters their values, and puts those into its calls."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

import jsonschema_rs

from specwire.core import jsontext
from specwire.core.errors import ToolError
from specwire.core.tools import Json
from specwire.settings.answers import as_json
from specwire.tools.answers.dates import SPELLINGS, read_date

NAME = r"[a-z_][a-z0-9_]*"
REFERENCE = re.compile(rf"\$({NAME})", re.IGNORECASE)


def is_date(schema: Json) -> bool:
    return schema.get("format") == "date"


def values_for(parameters: Mapping[str, Json], given: Json, today: date) -> Json:
    """A valid value for each parameter, or ToolError. A date becomes a `date`."""
    if unknown := sorted(given.keys() - parameters.keys()):
        takes = ", ".join(parameters) or "no arguments"
        raise ToolError(f'unknown argument "{unknown[0][:64]}"; it takes {takes}')
    values = {}
    for name, schema in parameters.items():
        # Some models fill every optional argument, with null or with nothing.
        value = schema.get("default") if given.get(name) in (None, "", []) else given[name]
        if value is None:
            raise ToolError(f'"{name}" is required')
        values[name] = checked(name, schema, value, today)
    return values


def checked(name: str, schema: Json, value: Any, today: date) -> Any:
    """Raises ToolError. It corrects only the mistakes that have one meaning."""
    value = _corrected(name, schema, value, today)
    validator = jsonschema_rs.validator_for(schema, validate_formats=True)
    try:
        validator.validate(as_json(value))
    except ValueError as error:
        reason = error.message if isinstance(error, jsonschema_rs.ValidationError) else str(error)
        raise ToolError(f'"{name}": {reason[:300]}') from None
    return value


def _corrected(name: str, schema: Json, value: Any, today: date) -> Any:
    kind = schema.get("type")
    if is_date(schema):
        if isinstance(value, str) and (day := read_date(value, today)):
            return day
        raise ToolError(f'"{name}" must be a date: {SPELLINGS}')
    if kind == "array":
        value = jsontext.unquoted(value)
        items = value if isinstance(value, list) else [value]
        return [_corrected(name, schema.get("items", {}), each, today) for each in items]
    if kind == "string" and isinstance(value, str):
        same = [each for each in schema.get("enum", ()) if str(each).lower() == value.lower()]
        return same[0] if len(same) == 1 else value
    if kind == "string":
        return str(value) if type(value) is int else value
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = jsontext.loads(value.lower())
    is_whole = (
        isinstance(value, float | Decimal) and -(2**53) < value < 2**53 and value == int(value)
    )
    return int(value) if kind == "integer" and is_whole else value


def filled(argument: Any, values: Json) -> Any:
    """With the value in place of each string that is "$name" and nothing else.

    Nothing goes into a longer string, which an API might read as a query. "$$" starts one with "$".
    """
    if isinstance(argument, dict):
        return {key: filled(each, values) for key, each in argument.items()}
    if isinstance(argument, list):
        return [filled(each, values) for each in argument]
    if not isinstance(argument, str):
        return argument
    if REFERENCE.fullmatch(argument):
        return values[argument[1:]]
    return argument[1:] if argument.startswith("$$") else argument
