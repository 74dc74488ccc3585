"""Says where a turn went wrong: its route, its arguments, its rows or its answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from specwire.agent.phrases import phrase
from specwire.core import jsontext
from specwire.core.sql_tool import is_metrics, is_schema
from specwire.core.tools import Json, Tool, is_saved_answer
from specwire.evals.answers import holds
from specwire.evals.cases import ROUTER_TOOLS, Case
from specwire.evals.rows import same_answer
from specwire.evals.transcript import Call, Transcript
from specwire.tools.writes import FOR_EACH

CHECKS = ["routing", "arguments", "sql", "answer"]


@dataclass(frozen=True)
class Score:
    """How one case went."""

    case: Case
    transcript: Transcript
    misses: dict[str, str | None]  # by each check that the case has; None where it passed

    @property
    def miss(self) -> str | None:
        return next(filter(None, self.misses.values()), None)


def score(
    case: Case, transcript: Transcript, expected: list[Json] | None, tools: Mapping[str, Tool]
) -> Score:
    """`expected` are the rows of the case's reference query."""
    calls = [call for call in transcript.calls if not is_schema(call.output)]
    misses = {"routing": _routing_miss(case, transcript, calls, tools)}
    if case.arguments:
        misses["arguments"] = _arguments_miss(case, calls)
    if expected is not None:
        misses["sql"] = _sql_miss(case, calls, expected, tools)
    if case.answer or case.answer_holds_rows:
        misses["answer"] = _answer_miss(case, _before_the_rows(transcript.text), expected or [])
    return Score(case, transcript, misses)


def _routing_miss(
    case: Case, transcript: Transcript, calls: list[Call], tools: Mapping[str, Tool]
) -> str | None:
    if transcript.failure:
        return f"the turn failed: {transcript.explanation}"
    # The router's own tools are a means, and count only where the case asks for them.
    named = [call.name for call in calls]
    named += [str(call.arguments.get("tool")) for call in calls if call.name == FOR_EACH]
    names = (name for each in named for name in _behind(each, case, tools))
    called = {_counted_as(name, case, tools) for name in names} - (ROUTER_TOOLS - set(case.tools))
    if called == set(case.tools):
        return None
    wanted, got = (", ".join(sorted(names)) or "no tool" for names in (case.tools, called))
    return f"expected {wanted}, called {got}"


def _behind(name: str, case: Case, tools: Mapping[str, Tool]) -> list[str]:
    """A saved answer that the case does not name counts as the tools that it calls."""
    inner = tools[name].inner_tools if name in tools and name not in case.tools else {}
    return [*inner] or [name]


def _counted_as(name: str, case: Case, tools: Mapping[str, Tool]) -> str:
    """A case that names a database's tool may be answered by that database's metrics."""
    if name in case.tools or name not in tools or not is_metrics(tools[name]):
        return name
    named = (each for each in case.tools if each in tools)
    return next((each for each in named if tools[each].source == tools[name].source), name)


def _arguments_miss(case: Case, calls: list[Call]) -> str | None:
    for tool, wanted in case.arguments.items():
        given = [call.arguments for call in calls if call.name == tool]
        if not any(_includes(each, wanted) for each in given):
            got = jsontext.readable(given[-1]) if given else "no call"
            return f"expected {tool} with {jsontext.readable(wanted)}, got {got}"
    return None


def _includes(given: Any, wanted: Any) -> bool:
    """Other arguments do not count, and "7" is 7, as it is to the tool."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_includes(given.get(k), wanted[k]) for k in wanted)
    if isinstance(wanted, list):
        is_list = isinstance(given, list) and len(given) == len(wanted)
        return is_list and all(map(_includes, given, wanted))
    if isinstance(given, str) != isinstance(wanted, str):
        return jsontext.dumps(given).strip('"') == jsontext.dumps(wanted).strip('"')
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)


def _sql_miss(
    case: Case, calls: list[Call], expected: list[Json], tools: Mapping[str, Tool]
) -> str | None:
    results = [call for call in calls if call.ok and _has_rows(call, tools)]
    whole = [call.output["rows"] for call in results if "truncated" not in call.output]
    if any(same_answer(expected, rows, ordered=case.ordered) for rows in whole):
        return None
    if not results:
        errors = [call.output["error"] for call in calls if call.output and not call.ok]
        return str(errors[-1]) if errors else "no SQL was run"
    last = results[-1]
    sql = " ".join(str(last.output.get("sql") or last.arguments.get("sql")).split())
    return f"expected {_sample(expected)}, got {_sample(last.output['rows'])} from: {sql}"


def _has_rows(call: Call, tools: Mapping[str, Tool]) -> bool:
    """A database's result, a saved answer's, or that of a query over the turn's tables."""
    is_result = isinstance(call.output, dict) and isinstance(call.output.get("rows"), list)
    is_saved = call.name in tools and is_saved_answer(tools[call.name])
    return is_result and ("sql" in call.output or call.name in ROUTER_TOOLS or is_saved)


def _before_the_rows(text: str) -> str:
    """The rows that the router shows after a wrong figure do not make that answer right."""
    for language in ("en", "zh"):
        text = text.partition(phrase(language, "unsupported_figure"))[0]
    return text


def _answer_miss(case: Case, text: str, rows: list[Json]) -> str | None:
    wanted: list[Any] = list(case.answer)
    if case.answer_holds_rows:
        wanted += [_as_written(cell) for row in rows for cell in row.values() if cell is not None]
    for each in wanted:
        choices = each if isinstance(each, tuple) else (each,)
        if not any(holds(text, choice) for choice in choices):
            lacking = " or ".join(map(jsontext.dumps, choices))
            return f"the answer lacks {lacking}: {' '.join(text.split())[:300]}"
    return None


def _as_written(cell: Any) -> str | Decimal:
    # A long decimal, such as an average, arrives as a string.
    is_number = type(cell) in (int, float) or re.fullmatch(r"-?\d+\.\d+", str(cell))
    return Decimal(str(cell)) if is_number else str(cell)


def _sample(rows: list[Json]) -> str:
    more = f" and {len(rows) - 3} more" if len(rows) > 3 else ""
    return jsontext.readable(rows[:3]) + more
