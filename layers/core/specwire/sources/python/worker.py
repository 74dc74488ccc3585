"""The process that holds the user's module. Each request and reply is one line of JSON."""

import asyncio
import importlib.util
import inspect
import io
import os
import sys
import traceback
import typing
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import typing_extensions

from specwire.core import jsontext
from specwire.core.errors import SettingsError, ToolError
from specwire.core.redaction import Redactor
from specwire.core.tools import Json
from specwire.sources.python.functions import UserFunction
from specwire.sources.python.values import to_json_value


class _Log(io.TextIOWrapper):
    """Standard error without the secret, which a library may log as a part of a URL."""

    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__(sys.stderr.buffer, "utf-8", "backslashreplace", line_buffering=True)
        self._redactor = Redactor()
        self._redactor.learn(*secrets)

    def write(self, text: str) -> int:
        super().write(self._redactor.text(text))
        return len(text)


def main(file: str, *secret_names: str) -> None:
    """Its first reply says whether the module could be imported."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What the user's code prints goes to the log, and it can read no request.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.stdout = sys.stderr = _Log(os.environ[name] for name in secret_names)

    def send(reply: Json) -> None:
        sys.stdout.flush()
        replies.write(jsontext.dumps(reply, ensure_ascii=True).encode() + b"\n")
        replies.flush()

    try:
        module = _import(Path(file))
    except BaseException as error:
        send(_failure(error))
        return
    send({})
    # One loop serves every call, so a client that the module keeps stays usable.
    with asyncio.Runner() as loop:
        for line in requests:
            send(_answer(module, jsontext.loads(line), loop))


def _import(file: Path) -> ModuleType:
    if sys.version_info < (3, 12):
        # pydantic cannot read this Python's own TypedDict.
        typing.TypedDict = typing_extensions.TypedDict
    # Last, and under another name, so that a file named calendar.py hides no library.
    sys.path.append(str(file.parent))
    spec = importlib.util.spec_from_file_location("specwire_tools", file)
    if spec is None or spec.loader is None:
        raise SettingsError("its name must end in .py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _answer(module: ModuleType, request: Json, loop: asyncio.Runner) -> Json:
    mode, has_started = request["mode"], False
    try:
        function = _function(module, request["tool"])
        if mode == "describe":
            return {"result": function.describe()}
        if mode == "preview":
            return {"result": function.preview(request["arguments"])}
        values, has_started = function.checked(request["arguments"]), True
        returned = function.call(values)
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            returned = loop.run(_awaited(returned))
        findings = function.findings(returned) if mode == "check" else []
        return {"result": to_json_value(returned), "findings": findings}
    except BaseException as error:
        if isinstance(error, SettingsError | ToolError) and not has_started:
            return {"error": str(error)}
        return _failure(error) | {"has_started": has_started}


async def _awaited(returned: Any) -> Any:
    if inspect.isasyncgen(returned):
        return iter([item async for item in returned])
    return await returned


@cache
def _function(module: ModuleType, name: str) -> UserFunction:
    if not inspect.isroutine(found := getattr(module, name, None)):
        nearest = get_close_matches(name, [n for n, each in vars(module).items() if callable(each)])
        hint = f'. Did you mean "{nearest[0]}"?' if nearest else ""
        raise SettingsError(f'it has no function "{name}"{hint}')
    return UserFunction(name, found)


def _failure(error: BaseException) -> Json:
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    trace = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent), "<frozen importlib")
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(ours)]
    return {"error": summary, "trace": "".join(trace.format())}
