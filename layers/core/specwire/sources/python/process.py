"""Starts a worker and talks to it.

The user's code has a process of its own, so that it can be stopped at its deadline, can have other
versions of Specwire's libraries, and cannot block the router or write into a command's output.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from specwire.core import jsontext
from specwire.core.errors import SettingsError
from specwire.core.tools import Json

MAX_REPLY_BYTES = 64_000_000

# Specwire's own libraries come last, so the user's dependencies win.
_START = (
    "import json, sys; sys.path += json.loads(sys.argv[1]);"
    "from specwire.sources.python.worker import main; main(*sys.argv[2:])"
)


class WorkerLostError(Exception):
    """The worker gave no usable reply. The message says why."""


@dataclass(frozen=True)
class Program:
    """A file of tools, and where its dependencies come from."""

    file: Path
    requirements: Sequence[str] = ()  # uv provides these, on the user's own machine
    installed: Path | None = None  # the folder that holds them, on Lambda

    def command(self) -> list[str]:
        search_path = json.dumps([str(Path(each).absolute()) for each in sys.path if each])
        arguments = ["-B", "-P", "-c", _START, search_path, str(self.file.absolute())]
        if not self.requirements:
            return [sys.executable, *arguments]
        if (uv := os.environ.get("UV") or shutil.which("uv")) is None:
            raise SettingsError("`dependencies` needs uv, which is not on PATH: install it")
        options = ["--quiet", "--no-project", "--isolated", "--python", sys.executable]
        wanted = [f"--with={requirement}" for requirement in self.requirements]
        return [uv, "run", *options, *wanted, "python", *arguments]


class Worker:
    """One running worker. Its methods block, and `stop` from another thread ends their wait."""

    def __init__(self, program: Program, variables: Mapping[str, str]) -> None:
        self.variables = variables
        search_path = {"PYTHONPATH": str(program.installed or ""), "PYTHONUTF8": "1"}
        self._process = subprocess.Popen(
            [*program.command(), *variables],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **variables, **search_path},
            start_new_session=True,  # so that `stop` also ends what it has started
        )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: Json | None) -> Json:
        """The reply. With no request, it is the first one, which tells of the import."""
        assert self._process.stdin and self._process.stdout
        line = b""
        with suppress(OSError, ValueError):  # it has ended, or has been stopped
            if request is not None:
                self._process.stdin.write(
                    jsontext.dumps(request, ensure_ascii=True).encode() + b"\n"
                )
                self._process.stdin.flush()
            line = self._process.stdout.readline(MAX_REPLY_BYTES)
        if len(line) == MAX_REPLY_BYTES:
            raise WorkerLostError(f"its result is larger than {MAX_REPLY_BYTES // 1_000_000} MB")
        if not line.endswith(b"\n"):
            raise WorkerLostError("its process ended; see the log")
        reply: Json = jsontext.loads(line)
        return reply

    def stop(self) -> None:
        if self.is_running:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        if self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()
