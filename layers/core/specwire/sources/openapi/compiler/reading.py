"""Reads one JSON or YAML 1.2 file into plain JSON data, within stated limits."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from specwire.core.errors import SettingsError
from specwire.sources.openapi.shapes import MAX_NESTING, nests_too_deeply

MARKDOWN = ".md"  # a description may be kept in such a file
MAX_FILE_BYTES = 64_000_000
MAX_ALIASED_VALUES = 1_000_000
_CHARACTERS_A_VALUE = 64  # a long text counts as several, or its aliases could fill the memory

_TOO_DEEP = f"it nests more than {MAX_NESTING} levels deep"
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,400})|(?P<based>0o[0-7]{1,400}|0x[0-9a-fA-F]{1,400})"
    r"|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)
# JSON can spell one, and nothing later could write it as UTF-8.
_HALF_A_CHARACTER = re.compile(
    r"(?P<whole>\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE
)
_VALUE_KEYS = frozenset({"enum", "const", "default", "example", "examples", "x-example"})
Warn = Callable[[str], None]


def read_file(path: Path, warn: Warn) -> Any:
    try:
        with path.open("rb") as file:
            # One read would reserve the whole limit, however small the file.
            megabytes = iter(lambda: file.read(1_000_000), b"")
            data = b"".join(islice(megabytes, MAX_FILE_BYTES // 1_000_000 + 1))
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES // 1_000_000} MB")
        text = data.decode("utf-8-sig")
        suffix, has_brackets = path.suffix.lower(), text.lstrip().startswith(("{", "["))
        if suffix == MARKDOWN:
            return text
        if suffix in (".yaml", ".yml") or not (suffix == ".json" or has_brackets):
            return _YamlReader(lambda message: warn(f"{path.name}: {message}")).read(text)
        return _read_json(text, lambda message: warn(f"{path.name}: {message}"))
    except OSError as error:
        problem = str(error.strerror)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"line {line}: the file is not UTF-8; save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}"
    except yaml.MarkedYAMLError as error:
        problem = _yaml_problem(error)
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        problem = f"line {line}: not valid YAML: {error.reason}"
    except RecursionError:
        problem = _TOO_DEEP
    except ValueError as error:
        problem = str(error)
    raise SettingsError(f"{path}: {problem}")


def _yaml_problem(error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    start = f" ({error.context} from line {mark.line + 1})" if (mark := error.context_mark) else ""
    return f"line {line}: not valid YAML: {error.problem}{start}"


def _read_json(text: str, warn: Warn) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        made = dict(pairs)
        if len(made) < len(pairs):
            for key, count in Counter(key for key, _ in pairs).items():
                if count > 1:
                    warn(_repeated(key))
        return made

    text = _HALF_A_CHARACTER.sub(lambda match: match["whole"] or r"\ufffd", text)
    value = json.loads(text, object_pairs_hook=mapping, parse_float=_float, parse_constant=str)
    if nests_too_deeply(value):
        raise ValueError(_TOO_DEEP)
    return value


def _repeated(key: str) -> str:
    return f'the key "{key}" is repeated, and only the last one counts'


def _float(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text  # JSON has no infinity


def _plain_scalar(text: str) -> Any:
    """YAML 1.2's core schema, in which 18:00, NO and 2024-01-01 are all text.

    So is 028 here. It is a code far more often than a number, and a declared type makes it one.
    """
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None or (text[0] == "0" and text[1:].isdecimal()):
        return text
    if number["decimal"] or number["based"]:
        return int(text, 10 if number["decimal"] else 0)
    return _float(text)


def _declares_text(node: Any) -> bool:
    """Whether a schema or a parameter is a string, or a list of them."""
    if not isinstance(node, dict):
        return False
    is_string = node.get("type") in ("string", ["string"], ["string", "null"], ["null", "string"])
    return is_string or _declares_text(node.get("schema", node.get("items")))


@dataclass(frozen=True)
class _Anchor:
    value: Any
    spelling: Any
    size: int


class _YamlReader:
    """Builds values from the C parser's events, which is several times faster than yaml.load."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._anchors: dict[str, _Anchor] = {}
        self._written = self._aliased = 0
        self._keys: list[str] = []  # that lead to the value being read
        self._spelling: Any = None  # the last value, with its numbers and booleans as their text

    def read(self, text: str) -> Any:
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._next: Callable[[], Any] = events.__next__
        documents = [
            (event, self._value(self._next(), 1))
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        documents = [(event, value) for event, value in documents if value is not None]
        if len(documents) > 1:
            raise ValueError(f"{_line(documents[1][0])}: a second YAML document starts here")
        value = documents[0][1] if documents else None
        if self._aliased and nests_too_deeply(value):
            raise ValueError(_TOO_DEEP)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event)
        before = self._written + self._aliased
        self._written += 1
        value: Any
        spelling: Any
        if kind is yaml.ScalarEvent:
            is_typed = not event.style and event.tag not in ("!", "tag:yaml.org,2002:str")
            value = _plain_scalar(event.value) if is_typed else event.value
            spelling = None if value is None else event.value
            self._written += len(event.value) // _CHARACTERS_A_VALUE
        elif depth > MAX_NESTING:
            raise ValueError(f"{_line(event)}: {_TOO_DEEP}")
        elif kind is yaml.MappingStartEvent:
            value = spelling = self._mapping(depth + 1)
        else:
            value, spelling = [], []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
                spelling.append(self._spelling)
        if event.anchor:
            size = self._written + self._aliased - before
            self._anchors[event.anchor] = _Anchor(value, spelling, size)
        self._spelling = spelling
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        spelt = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            # A key is its text, so the status 200 and the property `on` stay as written.
            key = self._value(event, depth) if event.anchor else None
            key = event.value if type(event) is yaml.ScalarEvent else key
            if not isinstance(key, str):
                raise ValueError(f"{_line(event)}: a key must be text; put it in quotes")
            if key in own:
                self._warn(f"{_line(event)}: {_repeated(key)}")
            self._keys.append(key)
            own[key] = self._value(self._next(), depth)
            if self._keys.pop() in _VALUE_KEYS:
                spelt[key] = self._spelling
        merged = own.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            own = (source if isinstance(source, dict) else {}) | own
        # Authors leave out the quotes of a string such as 1.10, which as a number is 1.1.
        if spelt and (_declares_text(own) or self._keys[-3:-1] == ["servers", "variables"]):
            own |= spelt
        return own

    def _alias(self, event: Any) -> Any:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise ValueError(f"{_line(event)}: *{event.anchor} names no finished anchor above it")
        self._aliased += anchor.size
        if self._aliased > MAX_ALIASED_VALUES:
            limit = f"{MAX_ALIASED_VALUES:,}"
            raise ValueError(f"{_line(event)}: its aliases expand to more than {limit} values")
        self._spelling = anchor.spelling
        return anchor.value


def _line(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"
