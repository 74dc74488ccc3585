"""Makes a saved answer's calls out of those that a turn made."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp

from specwire.core.errors import SpecwireError
from specwire.core.sql_tool import is_database, is_metrics
from specwire.core.tools import Json, Tool, is_saved_answer
from specwire.data.records import RecordedCall
from specwire.data.reviews import ReviewedTurn
from specwire.tools.for_each import DEFINITION
from specwire.tools.table_tools import CHART, EXPORT, QUERY

_FILE_TOOLS = (CHART.name, EXPORT.name)
_QUERY_TOOLS = (QUERY.name, DEFINITION.name)


def saved_calls(turn: ReviewedTurn, sql: str | None, tools: Mapping[str, Tool]) -> list[Json]:
    """Only those that the answer rests on. `sql` corrects the turn's query."""
    calls = [*turn.earlier_calls, *turn.calls]
    if sql is None:
        _require_one_whole_result(turn)
    else:
        calls = _corrected([each for each in calls if each.name not in _FILE_TOOLS], sql, tools)
    needed = _needed([call for call in calls if not call.error])
    tables = [call.table for call in needed if call.table]
    names = {table: f"t{number}" for number, table in enumerate(tables, 1)}
    return [{"name": call.name, "arguments": _arguments(call, names, tools)} for call in needed]


def _require_one_whole_result(turn: ReviewedTurn) -> None:
    """A saved answer gives only its last result, which would be marked as verified."""
    if not turn.calls:
        cause = "made no call" if turn.recorded else "has no record of its calls"
        raise SpecwireError(f"this turn {cause}. Give the right query with --sql")
    for number, call in enumerate(turn.calls):
        is_last_try = all(later.name != call.name for later in turn.calls[number + 1 :])
        if call.error and is_last_try and not call.error.startswith("there is no tool"):
            raise SpecwireError(f"its call of {call.name} failed. Give the right query with --sql")
    worked = [call for call in [*turn.earlier_calls, *turn.calls] if not call.error]
    needed = _needed(worked)
    if others := [call.name for call in worked if call not in needed and call.rows != 0]:
        raise SpecwireError(
            f"the answer also rests on a separate result of {others[0]}, but a saved answer has "
            "one result. Give one query for all of it with --sql, which may read the turn's tables"
        )


def _needed(calls: Sequence[RecordedCall]) -> list[RecordedCall]:
    """The last call that reads, those whose tables it needs, and their charts and files."""
    reads = [call for call in calls if call.name not in _FILE_TOOLS]
    needed: list[RecordedCall] = []
    wanted = set(reads[-1].inputs if reads else ())
    for call in reversed(reads):
        if call is reads[-1] or call.table in wanted:
            needed.insert(0, call)
            wanted = (wanted | set(call.inputs)) - {call.table}
    if wanted or not needed:
        raise SpecwireError(
            f"no call is known for the table {min(wanted, default='that it used')}. It was an "
            "uploaded file, or the turn that made it had expired. Ask the whole question in a new "
            "chat, with no file, and rate that"
        )
    tables = {call.table for call in needed}
    return needed + [c for c in calls if c.name in _FILE_TOOLS and tables.issuperset(c.inputs)]


def _corrected(
    calls: list[RecordedCall], sql: str, tools: Mapping[str, Tool]
) -> list[RecordedCall]:
    """SQL that reads the turn's tables is a last call. Other SQL replaces the database's query."""
    read = {
        name.lower() for name in re.findall(r"(?i)(?:\bfrom|\bjoin|,)\s*\"?(t\d+)\b(?!\.)", sql)
    }
    if inputs := sorted(read & {call.table for call in calls}):
        return [*calls, RecordedCall(QUERY.name, {"sql": sql}, "", inputs=inputs)]
    databases = {tool.source: tool.name for tool in tools.values() if is_database(tool)}
    for number, call in reversed(list(enumerate(calls))):
        if (tool := tools.get(call.name)) and (is_database(tool) or is_metrics(tool)):
            mended = replace(call, name=databases[tool.source], sql=sql, error="")
            later = [each for each in calls[number + 1 :] if not each.error]
            is_read_on = later and call in _needed([*calls[: number + 1], *later])
            return [*calls[:number], mended, *later] if is_read_on else [mended]
    if len(databases) != 1:
        raise SpecwireError(
            "this turn queried no database, so --sql must read one of its tables, such as t1"
        )
    return [RecordedCall(name, {}, "", sql=sql) for name in databases.values()]


def _arguments(call: RecordedCall, names: Mapping[str, str], tools: Mapping[str, Tool]) -> Json:
    tool = tools.get(call.name)
    if tool and is_saved_answer(tool):
        raise SpecwireError(f"this turn used [answers.{call.name}]. Edit that in the settings")
    if tool and is_database(tool):
        if not call.sql:
            raise SpecwireError(f"its call of {call.name} ran no query. Give one with --sql")
        return {"sql": call.sql}
    arguments: Json = _as_toml(call.arguments)
    if call.name in _QUERY_TOOLS:
        arguments["sql"] = _renumbered(call.arguments["sql"], {n: names[n] for n in call.inputs})
    elif call.name in _FILE_TOOLS and call.inputs:
        arguments["table"] = names[call.inputs[0]]
    return arguments


def _renumbered(sql: str, names: Mapping[str, str]) -> str:
    """A conversation numbers its tables throughout, and a saved answer starts again from t1."""
    if not (changes := {old: new for old, new in names.items() if old != new}):
        return sql
    advice = "the tables of its query cannot be renumbered, since {}. Reword it with --sql"
    try:
        tree = sqlglot.parse_one(sql, dialect="duckdb")
    except sqlglot.errors.SqlglotError:
        raise SpecwireError(advice.format("it cannot be parsed")) from None
    for alias in tree.find_all(exp.TableAlias):
        if alias.name.lower() in {*changes, *changes.values()}:
            raise SpecwireError(advice.format(f"it has an alias {alias.name}"))
    found = [table.this for table in tree.find_all(exp.Table)]
    found += [column.args.get("table") for column in tree.find_all(exp.Column)]
    found = [each for each in found if each and each.name.lower() in changes]
    for each in sorted(found, key=lambda each: -each.meta["start"]):
        sql = sql[: each.meta["start"]] + changes[each.name.lower()] + sql[each.meta["end"] + 1 :]
    return sql


def _as_toml(value: Any) -> Any:
    """TOML has no null or long number. A text that starts with "$" would name a parameter."""
    if isinstance(value, dict):
        return {key: _as_toml(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return list(map(_as_toml, value))
    if value is None:
        raise SpecwireError("an argument holds a null in a list, which TOML cannot write")
    if isinstance(value, str) and value.startswith("$"):
        return f"${value}"
    return str(value) if isinstance(value, Decimal) else value
