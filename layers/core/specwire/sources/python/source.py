"""A `[python.NAME]` section as a source of tools."""

import json
import threading
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase

from specwire.core.credential_fields import CredentialFilter, listed
from specwire.core.errors import SettingsError
from specwire.core.hosting import FunctionSpec, Hosting
from specwire.core.report import ReportLine
from specwire.core.secrets import Secrets
from specwire.core.tools import Json, Tool
from specwire.settings.python import PythonSettings
from specwire.sources.python.process import Program, Worker, WorkerLostError
from specwire.sources.python.worker_pool import IMPORT_SECONDS, PythonRunner
from specwire.sources.source import CompiledSource, PlanReader, SourceRunner

_DESCRIBE_SECONDS = 300  # uv may have to download the dependencies first
# A build never gets the secret, so that no default value can carry it into a generated file.
_NO_SECRET = "not-set-during-a-build"


@dataclass(frozen=True)
class PythonSource:
    """A Python file. Each function that the settings list becomes a tool."""

    name: str
    settings: PythonSettings

    @property
    def section(self) -> str:
        return f"python.{self.name}"

    @property
    def fixed_names(self) -> Collection[str]:
        return [*self.settings.reads, *self.settings.writes]

    @property
    def _program(self) -> Program:
        return Program(self.settings.file, self.settings.dependencies)

    def compile(self, taken: Collection[str]) -> CompiledSource:
        try:
            described = self._describe()
        except (SettingsError, WorkerLostError) as error:
            raise SettingsError(f"[{self.section}] {self.settings.file}: {error}") from None
        tools = [self._tool(name, each) for name, each in described.items()]
        report = [
            ReportLine("warnings", f"{self.name}: warning: {name} has no docstring", name)
            for name, each in described.items()
            if not each["description"]
        ]
        plans = {tool.name: self._plan(tool, described[tool.name]) for tool in tools}
        for name, plan in plans.items():
            credentials = CredentialFilter(revealed=plan["revealed"])
            hidden = [
                column
                for column, kind in plan["columns"].items()
                if kind != "boolean"
                and credentials.hides((column,), is_number=kind in ("integer", "decimal"))
            ]
            if hidden:
                text = f"{self.name}: hidden in {name}, as credentials: {listed(hidden)}"
                report.append(ReportLine("hidden", text, name))
        return CompiledSource(
            tools,
            functions={tool.name: self._function_for(tool) for tool in tools},
            plans=plans,
            report=[*report, ReportLine("summary", f"{self.name}: tools: {len(tools)}")],
        )

    def open(self, plans: PlanReader, secrets: Secrets) -> SourceRunner:
        return PythonRunner(self._program, plans, secrets)

    async def check_settings(self, tool: str, plans: PlanReader, secrets: Secrets) -> None:
        if self.settings.secret:
            await secrets.get(self.settings.secret)

    def _describe(self) -> dict[str, Json]:
        """Imports the file in a worker, and calls none of its functions."""
        if not self.settings.file.is_file():
            raise SettingsError("there is no such file")
        secret = self.settings.secret
        worker = Worker(self._program, {secret: _NO_SECRET} if secret else {})
        limit = threading.Timer(_DESCRIBE_SECONDS, worker.stop)
        limit.start()
        try:
            if "error" in (started := worker.ask(None)):
                raise SettingsError(self._import_failure(started))
            replies = {n: worker.ask({"mode": "describe", "tool": n}) for n in self.fixed_names}
        finally:
            limit.cancel()
            worker.stop()
        if errors := [reply["error"] for reply in replies.values() if "error" in reply]:
            raise SettingsError("; ".join(errors))
        return {name: reply["result"] for name, reply in replies.items()}

    def _import_failure(self, reply: Json) -> str:
        lines = ["it could not be imported", reply["trace"].rstrip()]
        if reply["error"].startswith("ModuleNotFoundError"):
            lines.append("List the package that has this module in `dependencies`.")
        elif self.settings.secret:
            lines.append(f"A build has no real {self.settings.secret}: use it inside a function.")
        return "\n".join(lines)

    def _tool(self, name: str, described: Json) -> Tool:
        writes = name in self.settings.writes
        return Tool(
            name=name,
            description=described["description"] or name.replace("_", " "),
            parameters=described["parameters"],
            source=self.section,
            writes=writes,
            confirm=writes,
            groups=list(self.settings.groups),
            check={} if writes else self._check(described["parameters"]),
        )

    def _check(self, parameters: Json) -> Json:
        # TOML has dates and times, which a call carries as text.
        examples = json.loads(json.dumps(self.settings.examples, default=str))
        if missing := [name for name in parameters.get("required", ()) if name not in examples]:
            pairs = ", ".join(f"{name} = …" for name in missing)
            remedy = f"under [{self.section}] add: examples = {{ {pairs} }}"
            return {"skip": f"no example for {', '.join(missing)}; {remedy}"}
        return {
            "arguments": {n: each for n, each in examples.items() if n in parameters["properties"]}
        }

    def _plan(self, tool: Tool, described: Json) -> Json:
        return {
            "python": self.name,
            "file": self.settings.file.name,
            "writes": tool.writes,
            "columns": described["columns"],
            "revealed": [
                path
                for name, _, path in (each.partition(".") for each in self.settings.reveal)
                if fnmatchcase(tool.name, name)
            ],
            **self.settings.model_dump(include={"secret", "timeout", "max_result_bytes"}),
        }

    def _function_for(self, tool: Tool) -> FunctionSpec:
        hosting = Hosting(
            name=self.name,
            label="Python",
            log_group=f"python/{self.name}",
            code="functions/python",
            secrets=tuple(filter(None, [self.settings.secret])),
            seconds=self.settings.timeout + IMPORT_SECONDS,
            megabytes=1024,  # it starts two interpreters, and Lambda gives CPU by memory
            dependencies=self.settings.dependencies,
        )
        return FunctionSpec(hosting, "write" if tool.writes else "read", "SPECWIRE_TOOL", tool.name)
