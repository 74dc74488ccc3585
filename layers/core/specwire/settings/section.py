"""The base of every section of specwire.toml."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """A frozen table of settings, which refuses a key that it does not know."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, given: Any) -> Any:
        # One validator for the table, since one for each field would slow every cold start.
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                nearest = get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f'has an unknown key "{key}". Did you mean "{nearest[0]}"?')
        return {
            key: _in_declared_case(value, cls.model_fields[key].annotation)
            for key, value in given.items()
        }


def _in_declared_case(given: Any, annotation: object) -> Any:
    """A keyword may be written in any letter case."""
    if not isinstance(given, str | list):
        return given
    known = dict(_keywords(annotation))
    if isinstance(given, str):
        return known.get(given.lower(), given)
    return [known.get(each.lower(), each) if isinstance(each, str) else each for each in given]


def _keywords(annotation: object) -> Iterator[tuple[str, str]]:
    """The words of each Literal in a type, in lower case and as they are declared."""
    for part in get_args(annotation):
        if get_origin(annotation) is Literal and isinstance(part, str):
            yield part.lower(), part
        else:
            yield from _keywords(part)
