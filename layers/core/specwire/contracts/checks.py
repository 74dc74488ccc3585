"""Has every read tool check itself, and reports what each found.

The compiler fills `Tool.check` with any of these keys:

    skip        why the tool cannot be checked
    arguments   the example arguments that the settings and the document give
    missing     the required arguments that have no example, each with its JSON type
    guessed     likewise, those whose example may name nothing that this operation can find
    id_from     {"tool": a list operation, "argument": the one that takes its first item's id,
                 "fields": where that id may be, in lower case and without _ or -,
                 "parents": our arguments that must equal the list's, with its names for them}
"""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from specwire.core.calls import Finding, RequestContext, ToolRequest, ToolResult, ToolRunner
from specwire.core.jsontext import printable
from specwire.core.tools import Json, Tool, is_saved_answer

CONCURRENCY = 8
_MANY_CHECKS = 5
_OUT_OF_TIME = ToolResult(error="timed out: the run reached its deadline before this check ended")
_NOT_FOUND = re.compile(r"\S+ \S+ -> 404\b")
_PLACEHOLDERS = {"integer": "1", "number": "1", "boolean": "true", "array": "[]", "object": "{}"}


@dataclass(frozen=True)
class Check:
    """What one tool's check found."""

    tool: str
    findings: list[Finding] = field(default_factory=list)
    skipped: str | None = None  # why, and what to add

    @property
    def status(self) -> Literal["ok", "warn", "fail", "skip"]:
        if self.skipped:
            return "skip"
        levels = {finding.level for finding in self.findings}
        return "fail" if "fail" in levels else "warn" if "warn" in levels else "ok"

    def line(self) -> str:
        shown = [each for each in self.findings if each.level in (self.status, "note")]
        details = self.skipped or "; ".join(f"{each.path} {each.message}".strip() for each in shown)
        # A path holds the response's own keys, which must not move the cursor or start a line.
        return printable(f"{self.status} {self.tool}{details and ': '}{details}")

    def to_json(self) -> Json:
        findings = [vars(finding) for finding in self.findings]
        reason = {"reason": self.skipped} if self.skipped else {}
        return {"tool": self.tool, "status": self.status, "findings": findings} | reason


async def check_contracts(
    tools: Iterable[Tool],
    runner: ToolRunner,
    *,
    deadline: float | None = None,
    request_id: str = "",
) -> list[Check]:
    """One Check for each tool that is not a write, in their order. `deadline` is Unix time."""
    reads = {tool.name: tool for tool in tools if not tool.writes}
    return await _CheckRun(
        reads, runner, RequestContext(request_id=request_id, deadline=deadline)
    ).all()


def shared_advice(tools: Mapping[str, Tool], checks: Iterable[Check]) -> Iterator[str]:
    """For each API, the few examples that would let many of its skipped checks run."""
    skipped = [tools[check.tool] for check in checks if check.skipped]
    for source in dict.fromkeys(tool.source for tool in skipped):
        own = [tool for tool in skipped if tool.source == source]
        counts = Counter(each for tool in own for each in tool.check.get("missing", {}).items())
        least = max(_MANY_CHECKS, len(own) / 3)
        if common := dict(each for each, n in counts.items() if n >= least and each[0] != "id"):
            yield f"To run many more checks, under [{source}] add: examples = {_table(common)}"


@dataclass(frozen=True)
class _Finished:
    check: Check
    arguments: Json = field(default_factory=dict)
    first_item: Json = field(default_factory=dict)


class _CheckRun:
    def __init__(self, tools: dict[str, Tool], runner: ToolRunner, context: RequestContext) -> None:
        self._tools, self._runner, self._context = tools, runner, context
        self._slots = asyncio.Semaphore(CONCURRENCY)
        self._tasks: dict[str, asyncio.Task[_Finished]] = {}

    async def all(self) -> list[Check]:
        async with asyncio.TaskGroup() as group:
            for name, tool in self._tools.items():
                self._tasks[name] = group.create_task(self._check(tool))
        return [task.result().check for task in self._tasks.values()]

    async def _check(self, tool: Tool) -> _Finished:
        if "skip" in tool.check:
            return _Finished(Check(tool.name, skipped=tool.check["skip"]))
        given = tool.check.get("arguments", {})
        attempts = await self._borrowed(tool) or [{}]
        missing = [name for name in tool.check.get("missing", ()) if name not in attempts[0]]
        if missing:
            source = tool.check.get("id_from")
            tried = f", and {source['tool']} gave no id" if source else ""
            return _skipped(tool, f"no example for {', '.join(missing)}{tried}")
        for borrowed in attempts:
            arguments = given | borrowed
            result = await self._call(ToolRequest(tool.name, arguments, self._context, "check"))
            if not _NOT_FOUND.match(result.error or ""):
                break
        else:
            if guesses := list(_unset_arguments(tool)):
                return _skipped(tool, f"{result.error}, for a guessed {' and '.join(guesses)}")
        if result.error is not None:
            guessed = is_saved_answer(tool) and _unset_arguments(tool)
            doubt = f". If a guessed value is the cause, {_advice(tool)}" if guessed else ""
            return _Finished(Check(tool.name, [Finding("fail", result.error + doubt)]))
        findings = [Finding(**each) for each in result.result["findings"]]
        return _Finished(Check(tool.name, findings), arguments, result.result.get("first", {}))

    async def _borrowed(self, tool: Tool) -> list[Json]:
        """Each id in the list operation's first item, with the path that led to that list."""
        source = tool.check.get("id_from")
        if not source or source["tool"] not in self._tasks:
            return []
        listed = await self._tasks[source["tool"]]
        item = {re.sub(r"[-_]", "", name).lower(): each for name, each in listed.first_item.items()}
        values = [item[name] for name in source["fields"] if name in item]
        if tool.check["missing"][source["argument"]] != "string":
            values = [each for each in values if str(each).isdecimal()]
        parents = {
            ours: listed.arguments[theirs]
            for ours, theirs in source["parents"].items()
            if theirs in listed.arguments
        }
        # The executor reads "7" as an integer where it needs one, but never 7 as a string.
        return [
            {
                name: str(each) if type(each) is int else each
                for name, each in (parents | {source["argument"]: value}).items()
            }
            for value in dict.fromkeys(values)
        ]

    async def _call(self, request: ToolRequest) -> ToolResult:
        deadline = self._context.deadline
        async with self._slots:
            if deadline is not None and deadline <= time.time():
                return _OUT_OF_TIME
            try:
                async with asyncio.timeout(deadline and deadline - time.time()):
                    return await self._runner.run(request)
            except TimeoutError:
                return _OUT_OF_TIME


def _unset_arguments(tool: Tool) -> dict[str, str]:
    """The required arguments that the settings give no value for, with their JSON types."""
    return {**tool.check.get("missing", {}), **tool.check.get("guessed", {})}


def _skipped(tool: Tool, reason: str) -> _Finished:
    return _Finished(Check(tool.name, skipped=f"{reason}; {_advice(tool)}"))


def _advice(tool: Tool) -> str:
    if is_saved_answer(tool):
        return f"under [{tool.source}] give {', '.join(_unset_arguments(tool))}: examples = […]"
    example = _table(_unset_arguments(tool))
    return f"under [{tool.source}.operations.{tool.name}] add: example = {example}"


def _table(kinds: Mapping[str, str]) -> str:
    pairs = (f"{_toml_key(name)} = " + _PLACEHOLDERS.get(kinds[name], '"…"') for name in kinds)
    return f"{{ {', '.join(pairs)} }}"


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
