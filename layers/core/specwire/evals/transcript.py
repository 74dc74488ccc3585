"""What happened in one turn, whether it ran in this process or on a router."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from specwire.core import jsontext
from specwire.core.tools import Json
from specwire.evals.cases import Case


@dataclass
class Call:
    """One call of a tool."""

    name: str
    arguments: Json
    output: Any = None  # its result, or {"error": …}
    ok: bool = False
    paging: Json | None = None


@dataclass
class Transcript:
    """A turn's calls and its answer."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    failure: str | None = None  # an error code
    explanation: str = ""
    tokens: int = 0
    seconds: float = 0
    _running: dict[str, Call] = field(default_factory=dict)

    def add_tool_event(self, details: Json) -> None:
        """`details` are as a stream's `tool` field has them."""
        if "arguments" in details:
            self._running[details["id"]] = call = Call(details["name"], details["arguments"])
            self.calls.append(call)
        elif finished := self._running.pop(details["id"], None):
            finished.output, finished.ok = jsontext.loads(details["output"]), details["ok"]
            finished.paging = details.get("paging")


class Answerer(Protocol):
    """What is being scored."""

    async def answer(self, case: Case, conversation: int) -> Transcript: ...
