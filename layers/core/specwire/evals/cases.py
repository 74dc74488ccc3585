"""Reads a file of questions with their right routes and answers."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, get_args

from pydantic import Field, JsonValue

from specwire.agent.history import ClientMessage
from specwire.core.errors import SettingsError
from specwire.core.sql_tool import is_database
from specwire.core.tools import SEARCH_TOOL, Tool
from specwire.models.messages import AssistantMessage, UserMessage
from specwire.settings import Settings
from specwire.settings.chat import ResultTool
from specwire.settings.file import load_toml
from specwire.settings.section import Section

ROUTER_TOOLS = frozenset([SEARCH_TOOL, *get_args(ResultTool)])

_Text = Annotated[str, Field(pattern=r"\S")]
_Wanted = _Text | Annotated[int, Field(strict=True)] | Annotated[float, Field(allow_inf_nan=False)]


class Case(Section):
    """One question, and what must happen when it is asked."""

    question: _Text
    history: tuple[str, ...] = ()  # the user and the assistant by turns, the user first
    follows: bool = False  # it goes on from the case before it, and from the model's own answer
    tools: tuple[str, ...]
    arguments: dict[str, dict[str, JsonValue]] = Field(default={})  # by tool
    sql: str | None = None
    ordered: bool = False
    answer: tuple[_Wanted | tuple[_Wanted, ...], ...] = ()  # of an inner list, any one will do
    answer_holds_rows: bool = False
    user: str | None = None
    tags: tuple[str, ...] = ()

    def messages(self) -> list[ClientMessage]:
        texts = enumerate([*self.history, self.question])
        return [AssistantMessage(text) if n % 2 else UserMessage(text) for n, text in texts]


class _Cases(Section):
    case: list[Case] = Field(min_length=1)


def load_cases(path: Path, tools: Mapping[str, Tool], settings: Settings) -> list[Case]:
    cases = load_toml(path, _Cases).case
    if cases[0].follows:
        raise SettingsError(f"{path}: the first case has `follows`, and no case is before it")
    for case in cases:
        if fault := _fault(case, tools, settings.chat.max_history_chars):
            raise SettingsError(f'{path}: the case "{case.question[:80]}" {fault}')
    return cases


def conversations(cases: Sequence[Case]) -> list[list[Case]]:
    """Each case, with those that follow it."""
    starts = [number for number, case in enumerate(cases) if not case.follows]
    return [[*cases[start:end]] for start, end in pairwise([*starts, len(cases)])]


def chosen(cases: list[Case], filters: Sequence[str]) -> list[Case]:
    """The conversations that have one of `filters` as a tag or in a question. With none, all."""

    def matches(case: Case, text: str) -> bool:
        return text.lower() in [*map(str.lower, case.tags)] or text.lower() in case.question.lower()

    for text in filters:
        if not any(matches(case, text) for case in cases):
            raise SettingsError(f'no case has "{text}" as a tag or in its question')
    return [
        case
        for turns in conversations(cases)
        if not filters or any(matches(each, text) for each in turns for text in filters)
        for case in turns
    ]


def _fault(case: Case, tools: Mapping[str, Tool], max_chars: int) -> str | None:
    if unknown := [name for name in case.tools if name not in tools and name not in ROUTER_TOOLS]:
        return f'names "{unknown[0]}", which is not a tool'
    if unlisted := [name for name in case.arguments if name not in case.tools]:
        return f'has arguments for "{unlisted[0]}", which is not among its tools'
    if len(case.question) > max_chars:
        return "is longer than max_history_chars"
    if case.follows and case.history:
        return "has `follows`, so its history is the cases before it"
    if len(case.history) % 2:
        return "needs an answer after each question in its history"
    if case.sql and sum(is_database(tools[name]) for name in case.tools if name in tools) != 1:
        return "has sql, so its tools must include exactly one database tool"
    if case.answer_holds_rows and not case.sql:
        return "has answer_holds_rows, so it needs sql"
    return None
