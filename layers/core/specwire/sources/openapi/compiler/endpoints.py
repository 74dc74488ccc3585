"""Lists a document's operations, and finds the server of each."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urljoin

from specwire.core.errors import SettingsError
from specwire.core.tools import Json
from specwire.sources.openapi.compiler.document import (
    Document,
    UnusableOperationError,
    mapping,
    sequence,
    text,
)
from specwire.sources.openapi.compiler.reading import Warn

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_ABSOLUTE_URL = re.compile(
    r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?(/[^{}?#]*)?", re.IGNORECASE
)
# Generators leave these in a path: /users{?name,age}, and /users/{id:[0-9]{4}}.
_QUERY_TEMPLATE = re.compile(r"\{[?&][^{}]*\}")
_PATTERNED = re.compile(r"\{([\w-]+):(?!\w+\})(?:[^{}]|\{[^{}]*\})+\}")
_METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}


@dataclass(frozen=True, eq=False)
class Endpoint:
    """One method on one path, as the document lists it."""

    method: str
    key: str  # under `paths`
    path_item: Json
    declared: Any  # the Operation Object, which may be broken

    @property
    def place(self) -> str:
        return f"{self.method} {self.key}"

    @cached_property
    def path(self) -> str:
        # A fragment only serves to list one path twice, and is never sent.
        path = _QUERY_TEMPLATE.sub("", self.key.partition("#")[0].strip())
        return "/" + _PATTERNED.sub(r"{\1}", path).removeprefix("/")

    @property
    def operation_id(self) -> str:
        given = self._get("operationId")
        return str(given) if isinstance(given, int) else text(given)

    @property
    def tags(self) -> list[str]:
        tags = self._get("tags")
        return [str(tag) for tag in tags] if isinstance(tags, list) else []

    @property
    def summary(self) -> str:
        return text(self._get("summary")) or (
            "" if self.description else text(self.path_item.get("summary"))
        )

    @property
    def description(self) -> str:
        return text(self._get("description"))

    def _get(self, key: str) -> Any:
        return self.declared.get(key) if isinstance(self.declared, dict) else None


def endpoints_of(document: Document, leave_out: Warn) -> Iterator[Endpoint]:
    try:
        paths = document.follow(document.root.get("paths"), '"paths"')
    except UnusableOperationError as error:
        raise SettingsError(f"{document.path}: {error}") from None
    for key, given in paths.items():
        if key.startswith("x-"):
            continue
        try:
            item = document.follow(given, "a path item")
            others = document.follow(item.get("additionalOperations"), '"additionalOperations"')
        except UnusableOperationError as error:
            leave_out(f"{key}: {error}")
            continue
        usual = {name.upper(): each for name, each in item.items() if name.lower() in _METHODS}
        for method, declared in (usual | others).items():
            with suppress(UnusableOperationError):  # the planner reports it, under its tool's name
                declared = document.resolve(declared)
                declared = document.as_meant(declared) if isinstance(declared, dict) else declared
            yield Endpoint(method, key, item, declared)


class SiblingPaths:
    """Finds the values with which one operation's path would be another's, such as /users/me."""

    def __init__(self, endpoints: list[Endpoint]) -> None:
        self._literals: dict[tuple[str, ...], list[str]] = {}
        for segment, key in (each for endpoint in endpoints for each in _segments(endpoint)):
            if "{" not in segment:
                self._literals.setdefault(key, []).append(segment)

    def of(self, endpoint: Endpoint) -> dict[str, list[str]]:
        return {
            placeholder[1]: self._literals[key]
            for segment, key in _segments(endpoint)
            if key in self._literals and (placeholder := PLACEHOLDER.fullmatch(segment))
        }


def _segments(endpoint: Endpoint) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each segment of the path, with a key that is equal for paths that differ only there."""
    segments = endpoint.path.rstrip("/").split("/")
    outline = [PLACEHOLDER.sub("{}", segment) for segment in segments]
    for index, segment in enumerate(segments):
        yield segment, (endpoint.method, *outline[:index], "/", *outline[index + 1 :])


def server_url(document: Document, endpoint: Endpoint) -> str:
    """The first server's URL, which may be relative or empty."""
    if document.is_swagger:
        return _swagger_server(document.root)
    url = ""
    for owner in (document.root, endpoint.path_item, endpoint.declared):
        listed = sequence(document.resolve(owner.get("servers")), '"servers"')
        servers = [_filled(document.resolve(each)) for each in listed]
        if servers:
            url = urljoin(url, next(filter(is_absolute, servers), servers[0]))
    return url.rstrip("/")


def is_absolute(url: str) -> bool:
    return bool(_ABSOLUTE_URL.fullmatch(url))


def _filled(server: Any) -> str:
    server = mapping(server, "a server")
    variables = mapping(server.get("variables"), "a server's variables")

    def default(match: re.Match[str]) -> str:
        return str(mapping(variables.get(match[1]), "a server variable").get("default", match[0]))

    url = PLACEHOLDER.sub(default, text(server.get("url")))
    return f"https:{url}" if url.startswith("//") else url


def _swagger_server(root: Json) -> str:
    host, base_path = text(root.get("host")).rstrip("/"), text(root.get("basePath"))
    if not host or is_absolute(base_path):
        return base_path.rstrip("/")
    schemes = sequence(root.get("schemes"), '"schemes"')
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    origin = host if "://" in host else f"{scheme}://{host}"
    return f"{origin}/{base_path.lstrip('/')}".rstrip("/")
