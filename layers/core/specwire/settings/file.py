"""Reads specwire.toml, and words what is wrong with it."""

import re
import ssl
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from specwire.core.errors import SettingsError
from specwire.settings.section import Section
from specwire.settings.sections import Settings

Shape = TypeVar("Shape", bound=Section)

_CERTIFICATE = r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----"
_TOML_WORDS = {
    "missing": "is missing",
    "tuple_type": 'must be a list, such as ["a", "b"]',
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "too_short": "must not be empty",
}


def load_settings(path: Path) -> Settings:
    return load_toml(path, Settings)


def load_toml(path: Path, shape: type[Shape]) -> Shape:
    try:
        given = tomllib.loads(read_text(path).removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path}: {error}") from None
    return _validated(shape, given, str(path), path.parent)


def read_text(path: Path) -> str:
    """The file's text, with its line endings and any byte-order mark."""
    try:
        return path.read_bytes().decode()
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: the file is not UTF-8; save it as UTF-8") from None


def validate_settings(
    given: dict[str, Any], *, origin: str = "settings", folder: Path = Path()
) -> Settings:
    """Paths in `given` are relative to `folder`, and errors start with `origin`."""
    return _validated(Settings, given, origin, folder)


def read_certificates(section: str, bundle: Path) -> str:
    """The certificates alone. Every function can read the layer, so no private key may enter it."""
    place = f"[{section}] ca_bundle: {bundle}"
    try:
        found = "\n".join(re.findall(_CERTIFICATE, bundle.read_text("utf-8", "replace")))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=found)
    except (ssl.SSLError, ValueError):
        raise SettingsError(f"{place} holds no PEM certificate") from None
    except OSError as error:
        raise SettingsError(f"{place}: {error.strerror}") from None
    return f"{found}\n"


def _validated(shape: type[Shape], given: dict[str, Any], origin: str, folder: Path) -> Shape:
    try:
        return shape.model_validate(given, context={"folder": folder})
    except ValidationError as error:
        lines = (f"{origin}: {_describe(fault)}" for fault in error.errors())
        raise SettingsError("\n".join(lines)) from None


def _describe(fault: ErrorDetails) -> str:
    place = ".".join(str(step) for step in fault["loc"] if step != "[key]")
    words = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{place or 'the file'} {_TOML_WORDS.get(fault['type'], words)}"
