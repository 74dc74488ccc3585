"""Compiles one API into tools and plans, and reports what it did not take as it was."""

import json
from collections import Counter
from dataclasses import replace

from specwire.core.credential_fields import listed
from specwire.core.errors import SettingsError
from specwire.core.jsontext import printable
from specwire.core.report import ReportKind, ReportLine
from specwire.core.tools import Json, Tool
from specwire.settings import ApiSettings
from specwire.sources.openapi.compiler.document import Document, UnusableOperationError
from specwire.sources.openapi.compiler.endpoints import endpoints_of
from specwire.sources.openapi.compiler.examples import link_lists
from specwire.sources.openapi.compiler.names import name_endpoints
from specwire.sources.openapi.compiler.planner import Planner
from specwire.sources.openapi.compiler.responses import MAX_RESPONSE_SCHEMA_BYTES
from specwire.sources.openapi.compiler.selection import OperationSelector, no_match_error
from specwire.sources.openapi.plan import PagingSpec, Plan
from specwire.sources.openapi.shapes import UNCHECKED

_SHOWN = 20


def compile_api(
    api: str, settings: ApiSettings, taken: set[str]
) -> tuple[list[tuple[Tool, Plan]], list[ReportLine]]:
    """Each usable operation's tool and plan, and the report, which ends with a summary."""
    report = _Report(api)
    compiled = _compile_operations(api, settings, taken, report)
    return compiled, [*report.lines, report.summary(len(compiled))]


class _Report:
    def __init__(self, api: str) -> None:
        self._api = api
        self.lines: dict[ReportLine, None] = {}  # in order, and each once

    def add(self, kind: ReportKind, message: str, tool: str | None = None) -> None:
        # A document's own text must not move the cursor or start a line.
        self.lines[ReportLine(kind, f"{self._api}: {printable(message)}", tool)] = None

    def warn(self, message: str, tool: str | None = None) -> None:
        self.add("warnings", f"warning: {message}", tool)

    def leave_out(self, message: str, tool: str | None = None) -> None:
        self.add("left out", f"left out {message}", tool)

    def summary(self, tools: int) -> ReportLine:
        counts = {"tools": tools, **Counter[str](sorted(line.kind for line in self.lines))}
        text = ", ".join(f"{kind}: {count}" for kind, count in counts.items())
        return ReportLine("summary", f"{self._api}: {text}")


def _compile_operations(
    api: str, settings: ApiSettings, taken: set[str], report: _Report
) -> list[tuple[Tool, Plan]]:
    document = Document(settings.openapi, report.warn)
    endpoints = list(endpoints_of(document, report.leave_out))
    names = name_endpoints(endpoints, api, taken)
    selection = OperationSelector(api, settings, names)
    planner = Planner(api, settings, document, endpoints, selection, report.warn)
    made = []
    for endpoint, name in names.items():
        label = f"{name.text} ({endpoint.place})"
        warnings: list[str] = []
        if sign := selection.sign_of_a_change(endpoint):
            remedy = "If it only reads, list it in `treat_as_read`"
            report.warn(f"{label} is taken for a write, because {sign}. {remedy}", name.text)
        try:
            if reason := selection.exclusion_reason(endpoint):
                raise UnusableOperationError(reason)
            tool, plan, hidden = planner.make(endpoint, name.text, warnings.append)
        except RecursionError:
            report.leave_out(f"{label}: its schemas refer to one another too deeply", name.text)
        except (UnusableOperationError, ValueError) as error:
            report.leave_out(f"{label}: {error}", name.text)
        else:
            made.append((tool, plan))
            if hidden:
                text = f"hidden in {name.text}, as credentials: {listed(hidden)}"
                report.add("hidden", text, name.text)
            if name.why:
                renamed = f"renamed {endpoint.place} to {name.text}: {name.why}"
                report.add("renamed", renamed, name.text)
            if paging := _paging_text(plan["paging"] or {}):
                report.add("paged", f"paged {name.text}: {paging}", name.text)
            for message in warnings:
                report.warn(f"{label}: {message}", name.text)
    if not made:
        raise SettingsError(_no_tools_message(settings, list(map(str, report.lines))))
    made[0] = replace(made[0][0], notes=settings.notes.strip()), made[0][1]
    for key in settings.examples:
        known = [name for _, p in made for name in (*p["arguments"]["properties"], *p["aliases"])]
        if key not in known:
            raise no_match_error(f"[apis.{api}] examples", key, known, "argument")
    link_lists([(plan, tool.check) for tool, plan in made if not tool.writes])
    if settings.success and not any(p["success"] and p["success"]["declared"] for _, p in made):
        report.warn(f'no response declares "{settings.success.field}", the field in `success`')
    if capped := [plan["name"] for _, plan in made if UNCHECKED in plan["response_defs"].values()]:
        report.warn(
            f"the response schemas of these tools pass {MAX_RESPONSE_SCHEMA_BYTES // 1000} KB, so "
            f"their deepest objects are neither trimmed nor checked; `fields` still applies: "
            f"{', '.join(_first_few(capped))}"
        )
    return made


def _paging_text(spec: PagingSpec) -> str:
    """In the words of the `paging` setting, so that the operator can correct it."""
    if "position" not in spec:
        return "by the URL of the next page" if "style" in spec else ""
    found: Json = {spec["style"]: ".".join(spec["position"])}
    found |= {"size": ".".join(spec["size"])} if "size" in spec else {}
    found |= {"first_page": spec["first"]} if spec["style"] == "page" and "first" in spec else {}
    return ", ".join(f"{key} = {json.dumps(value)}" for key, value in found.items())


def _no_tools_message(settings: ApiSettings, lines: list[str]) -> str:
    if not lines:
        return f'{settings.openapi}: the document has no operation under "paths"'
    return "\n".join([f"{settings.openapi}: every operation is left out", *_first_few(lines)])


def _first_few(items: list[str]) -> list[str]:
    more = [f"and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return [*items[:_SHOWN], *more]
