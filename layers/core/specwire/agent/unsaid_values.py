"""Finds values in a model's calls that nobody has said.

Such a call gives true rows, which pass the figure check, and which answer another question.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from specwire.agent.business_terms import tool_for
from specwire.agent.prompts import not_said
from specwire.core import jsontext
from specwire.core.sql_tool import SQL, is_database, is_metrics
from specwire.core.tools import Json, Tool, is_saved_answer
from specwire.models.messages import ToolCall
from specwire.search.known_values import named_in, never_named, strings_in_sql, values_among
from specwire.settings import Settings
from specwire.tools.context import Step

_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class UnsaidValues:
    """For one turn. `said` are the texts that a value may come from, and the question is last."""

    def __init__(self, settings: Settings, tools: Mapping[str, Tool], said: Sequence[str]) -> None:
        self._databases = settings.databases
        self._tools = tools
        self._said = said
        self.question = said[-1]

    def objection(self, calls: Sequence[ToolCall]) -> str | None:
        """What the model is told in place of their results. It may insist."""
        question, known = self.question, self._known(call.name for call in calls)
        used = [each for call in calls for each in self._used(call.name, call.arguments or {})]
        if values := never_named(values_among(used, known), known, self._said):
            return not_said(values, named_in(question, known), None, question)
        if numbers := [each for call in calls for each in self._made_up_numbers(call)]:
            # A model that must make up a saved answer's number has often chosen the wrong tool.
            tools = self._tools.values()
            general = next((each.name for each in tools if each.question_argument), None)
            return not_said(numbers, [], tool_for(question, tools) or general, question)
        return None

    def behind(self, steps: Sequence[Step]) -> list[str]:
        """Those that the turn's data was filtered by, and that no earlier result gave either."""
        found = []
        worked = [step for step in steps if step.result.error is None]
        for position, step in enumerate(worked):
            if not (known := self._known([step.call.name])):
                continue
            result, arguments = step.result, step.call.arguments or {}
            if result.verified:  # with a saved answer's defaults, and without the operator's SQL
                arguments = result.verified["arguments"]
            elif isinstance(result.result, dict) and SQL in result.result:
                arguments = {SQL: result.result[SQL]}
            used = values_among(self._used(step.call.name, arguments), known)
            earlier = (jsontext.readable(each.result.result) for each in worked[:position])
            found += never_named(never_named(used, known, self._said), known, earlier)
        return list(dict.fromkeys(found))

    def _known(self, called: Iterable[str]) -> dict[str, list[str]]:
        """Only of the databases that these tools read. The caller may have no right to another."""
        tools = self._tools
        names = {each for n in called if n in tools for each in (n, *tools[n].inner_tools)}
        sources = {tools[name].source for name in names & tools.keys()}
        read = (db for name, db in self._databases.items() if f"databases.{name}" in sources)
        return {value: words for db in read for value, words in db.known_values.items()}

    def _used(self, name: str, arguments: Json) -> Iterator[str]:
        """An API's arguments have words of their own, and the user reads a write's."""
        tool = self._tools.get(name)
        if tool and (is_saved_answer(tool) or is_database(tool) or is_metrics(tool)):
            yield from jsontext.strings_in(arguments)
            yield from strings_in_sql(str(arguments.get(SQL, "")))

    def _made_up_numbers(self, call: ToolCall) -> Iterator[str]:
        if not ((tool := self._tools.get(call.name)) and is_saved_answer(tool)):
            return
        for name, value in (call.arguments or {}).items():
            default = tool.parameters["properties"].get(name, {}).get("default")
            if type(value) in (int, float) and value != default:
                said = (n for text in self._said for n in _NUMBER.findall(text.replace(",", "")))
                if abs(value) not in map(float, said):
                    yield f"{name} = {value}"
