"""Makes a tool of each saved answer, and refuses a wrong one at build time."""

import re
from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from typing import Any

import jsonschema_rs

from specwire.core.errors import SettingsError, ToolError
from specwire.core.jsontext import strings_in
from specwire.core.sql_tool import SQL, is_database
from specwire.core.tools import SEARCH_TOOL, Json, Tool
from specwire.settings import Settings
from specwire.settings.answers import AnswerSettings, SavedCall
from specwire.tools.answers.dates import SPELLINGS
from specwire.tools.answers.parameters import NAME, REFERENCE, checked, is_date
from specwire.tools.answers.questions import wording
from specwire.tools.for_each import DEFINITION
from specwire.tools.table_tools import CHART, EXPORT, QUERY

_BUILTINS = {tool.name: tool for tool in (QUERY, CHART, EXPORT, DEFINITION)}
_GUESSES = {"string": "a", "integer": 1, "number": 1, "boolean": True}
_ANY_DAY = date(2000, 1, 1)
_TYPES = (*_GUESSES, "array")
_SQL_PIECE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\$\w+""", re.DOTALL)


def answer_tools(settings: Settings, tools: Mapping[str, Tool]) -> dict[str, Tool]:
    """`tools` are those of the sources. Raises SettingsError."""
    taken = {name.lower() for name in (*tools, *_BUILTINS, SEARCH_TOOL)}
    asked: dict[str, str] = {}
    made = {}
    for name, answer in settings.answers.items():
        try:
            if name.lower() in taken:
                raise ToolError(f'another tool is named "{name}"')
            taken.add(name.lower())
            for question in answer.questions:
                if (other := asked.setdefault(wording(question), name)) != name:
                    raise ToolError(f'the question "{question}" is also in [answers.{other}]')
            made[name] = _tool(name, answer, tools)
        except ToolError as error:
            raise SettingsError(f"[answers.{name}]: {error}") from None
    return made


def _tool(name: str, answer: AnswerSettings, tools: Mapping[str, Tool]) -> Tool:
    parameters = answer.parameters
    for each, schema in parameters.items():
        _check_parameter(each, schema)
    required = [each for each, schema in parameters.items() if "default" not in schema]
    if required and answer.questions:
        raise ToolError(f'its questions run on the defaults, so "{required[0]}" needs a default')
    needs: list[Tool] = []
    used: set[str] = set()
    for number, call in enumerate(answer.calls, 1):
        try:
            needs += _needed_by(call, tools, is_first=number == 1)
            used.update(_parameters_in(call, parameters, tools))
        except ToolError as error:
            raise ToolError(f"call {number}: {error}") from None
    if unused := [each for each in parameters if each not in used]:
        # An answer would be marked as verified for a value that had no effect on it.
        raise ToolError(f"no call uses the parameter ${unused[0]}")
    return Tool(
        name,
        answer.description,
        {
            "type": "object",
            "properties": {each: _for_a_model(schema) for each, schema in parameters.items()},
            "required": required,
            "additionalProperties": False,
        },
        source=f"answers.{name}",
        inner_tools={tool.name: tool.groups for tool in needs},
        check=_check({each: parameters[each] for each in required}, needs),
    )


def _check_parameter(name: str, schema: Json) -> None:
    if not re.fullmatch(NAME, name):
        raise ToolError(f'name the parameter "{name}" with lower-case ASCII letters, digits and _')
    try:
        jsonschema_rs.validator_for(schema)
    except ValueError as error:
        reason = str(error).splitlines()[0]
        raise ToolError(f'the parameter "{name}" is no valid JSON Schema: {reason}') from None
    if schema.get("type") not in _TYPES:
        raise ToolError(f'the parameter "{name}" needs a type: {", ".join(_TYPES)}')
    for value in [schema["default"]] if "default" in schema else schema.get("examples", ()):
        try:
            checked(name, schema, value, _ANY_DAY)
        except ToolError as error:
            raise ToolError(f"a default or an example is wrong: {error}") from None


def _needed_by(call: SavedCall, tools: Mapping[str, Tool], *, is_first: bool) -> list[Tool]:
    name = call.name
    if name in _BUILTINS and name not in tools:
        if is_first:
            raise ToolError(f"{name} works on tables, so a call that gives rows must come first")
        required = _BUILTINS[name].parameters["required"]
        if missing := [each for each in required if each not in call.arguments]:
            raise ToolError(f'{name} needs the argument "{missing[0]}"')
        if name != DEFINITION.name:
            return []
        name = str(call.arguments["tool"])
    if name not in tools:
        nearest = get_close_matches(name, [*tools, *_BUILTINS], n=1)
        advice = f'. Did you mean "{nearest[0]}"?' if nearest else ""
        raise ToolError(f'no API, database or Python file has a tool named "{name}"{advice}')
    tool = tools[name]
    if tool.writes:
        raise ToolError(f"{name} changes data, and a saved answer only reads")
    has_sql = name == call.name and call.arguments.keys() - {"parameters"} == {SQL}
    if is_database(tool) and not has_sql:
        raise ToolError(f'call {name} with "{SQL}", so that the same query runs every time')
    return [tool]


def _parameters_in(
    call: SavedCall, parameters: Mapping[str, Json], tools: Mapping[str, Tool]
) -> set[str]:
    arguments, used = dict(call.arguments), set()
    is_bound = is_database(tools[call.name]) if call.name in tools else SQL in arguments
    if is_bound:
        sql = arguments.pop(SQL)
        if not isinstance(sql, str) or REFERENCE.fullmatch(sql.strip()):
            raise ToolError(f'"{SQL}" must be the text of a query')
        if not isinstance(own := arguments.get("parameters", {}), dict):
            raise ToolError('"parameters" must be a table')
        for piece in _SQL_PIECE.findall(sql):
            if REFERENCE.fullmatch(piece):
                used |= {piece[1:]} - own.keys()
            elif piece[0] == "'" and (name := _mentioned(piece, parameters)):
                raise ToolError(f"${name} is inside quotes, where it is only text. Remove them")
    for text in strings_in(arguments):
        if REFERENCE.fullmatch(text):
            used.add(text[1:])
        elif name := _mentioned(text, parameters):
            raise ToolError(f'${name} must be a whole value, and not a part of "{text}"')
    if unknown := sorted(used - parameters.keys()):
        raise ToolError(f"${unknown[0]} is not one of its parameters")
    return used


def _mentioned(text: str, parameters: Mapping[str, Json]) -> str | None:
    names = () if text.startswith("$$") else REFERENCE.findall(text)
    return next((name for name in names if name in parameters), None)


def _for_a_model(schema: Json) -> Json:
    """A date loses its format, which would forbid a relative one."""
    if not is_date(schema):
        return schema
    description = f"{schema.get('description', '')} A date: {SPELLINGS}.".strip()
    return {key: schema[key] for key in schema if key != "format"} | {"description": description}


def _check(required: Mapping[str, Json], needs: list[Tool]) -> Json:
    """See contracts/checks.py. A parameter with a default needs no example."""
    if signed := [tool.name for tool in needs if tool.forward_token]:
        return {"skip": f"{signed[0]} needs a signed-in user's token"}
    guessed = [name for name, schema in required.items() if not schema.get("examples")]
    return {
        "arguments": {name: _example(schema) for name, schema in required.items()},
        "guessed": {name: required[name]["type"] for name in guessed},
    }


def _example(schema: Json) -> Any:
    if listed := schema.get("examples") or schema.get("enum"):
        return listed[0]
    if schema.get("type") == "array":
        return [_example(schema.get("items", {}))]
    guess = schema.get("minimum", _GUESSES.get(schema.get("type", "string")))
    return "today" if is_date(schema) else guess
