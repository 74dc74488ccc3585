"""Adds a saved answer to the settings, and a case for it to an eval file."""

import asyncio
import re
import time
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import tomlkit

from specwire.cli.call import run_tool
from specwire.cli.options import catalog_of
from specwire.cli.review.calls import saved_calls
from specwire.core import jsontext
from specwire.core.calls import RequestContext, ToolRequest
from specwire.core.errors import SettingsError, SpecwireError
from specwire.core.jsontext import printable
from specwire.core.sql_tool import is_database
from specwire.core.tools import Json, Tool
from specwire.data.reviews import ReviewedTurn
from specwire.settings import load_settings, validate_settings

CASES = Path("evals/reviewed.toml")

_DATE = re.compile(
    r"(?<![\d.])(?:(?P<unix>1\d{9})(?:\d{3})?|(?P<year>\d{4})(?:(?P<day>-\d\d-\d\d)|(?:\d\d){0,5}))(?!\d)"
)
_RECENT_YEARS = 10
_SHOWN_CHARS = 2_000


def save_answer(
    turn: ReviewedTurn, name: str, sql: str | None, question: str | None, config: Path
) -> None:
    """Nothing is written unless the calls have just worked."""
    settings = load_settings(config)
    if name in settings.answers:
        raise SettingsError(f"{config} already has [answers.{name}]")
    tools = catalog_of(settings).tools
    calls = saved_calls(turn, sql, tools)
    if question is None:
        _require_own_question(turn)
    question = " ".join((turn.question if question is None else question).split())
    _require_lasting_calls(turn, jsontext.dumps(calls), f"{question} {sql or ''}")
    answer = {"description": question, "questions": [question], "calls": _one_a_line(calls)}
    cases = config.parent / CASES
    additions = {
        config: {"answers": {name: answer}},
        cases: _case(turn, question, name, calls, tools),
    }
    texts = {path: _to_append(path, addition) for path, addition in additions.items()}
    given = tomllib.loads((config.read_bytes() + texts[config]).decode("utf-8-sig"))
    settings = validate_settings(given, origin=str(config), folder=config.parent)
    request = ToolRequest(name, {}, RequestContext(caller=turn.user))
    result = asyncio.run(run_tool(settings, catalog_of(settings), request))
    if result.error is not None:
        raise SpecwireError(printable(f"nothing was saved, since a call failed: {result.error}"))
    _append(texts)
    print(printable(jsontext.readable(result.result)[:_SHOWN_CHARS]))
    print(f"Added [answers.{name}] to {config}, and a case to {cases}.")
    if not result.verified:
        print("It will not be marked as verified. `specwire test` says why.")
    print("Check the result above. Then commit both files, and restart or deploy.")


def _require_own_question(turn: ReviewedTurn) -> None:
    advice = "Give a question that stands alone with --question"
    if not turn.question.strip():
        raise SpecwireError(f"this turn's question is not known. {advice}")
    if turn.follows:
        raise SpecwireError(f"this question may rest on earlier turns of its chat. {advice}")


def _require_lasting_calls(turn: ReviewedTurn, calls: str, given: str) -> None:
    """Whoever asks later gets this answer as verified, so it must not rest on who asked, or when.

    `given` is the question, with any SQL of the operator's own.
    """
    for written, year in _years_in(calls, turn.asked_at):
        # A period may end on the first day of the next year.
        if not any(str(each) in given for each in (written, year, year - 1)):
            raise SpecwireError(
                f"its calls hold the date {written}, which the question does not, so the answer "
                "would go out of date. Give a query that counts from current_date with --sql, or "
                "a question that names the dates with --question"
            )
    user = (turn.user or "").lower()
    is_in_calls = user and re.search(f"['\"%]{re.escape(user)}['\"%]", calls.lower())
    if is_in_calls and not re.search(rf"(?a)(?<!\w){re.escape(user)}(?!\w)", given.lower()):
        raise SpecwireError(
            "its calls name the user who asked, so everyone would get that user's answer. Give "
            "a question that names the user with --question"
        )


def _years_in(calls: str, asked_at: float) -> Iterator[tuple[str, int]]:
    """Each date with its year. A bare number is one only if that year is recent."""
    now = time.gmtime(asked_at).tm_year
    for found in _DATE.finditer(calls):
        year = int(found["year"] or time.gmtime(int(found["unix"])).tm_year)
        if found["day"] or now - _RECENT_YEARS <= year <= now + 1:
            yield found[0], year


def _case(
    turn: ReviewedTurn, question: str, name: str, calls: list[Json], tools: Mapping[str, Tool]
) -> Json:
    case: Json = {"question": question, "tools": [name]}
    [*others, last] = calls
    if not others and last["name"] in tools and is_database(tools[last["name"]]):
        case |= {"tools": [last["name"]], "sql": last["arguments"]["sql"]}
    return {"case": [case | ({"user": turn.user} if turn.user else {})]}


def _one_a_line(calls: list[Json]) -> Any:
    array = tomlkit.array().multiline(True)
    for call in calls:
        table = tomlkit.inline_table()
        table.update(call)
        array.append(table)
    return array


def _to_append(path: Path, addition: Json) -> bytes:
    """At the end, so that every comment stays beside the lines that it was written for."""
    try:
        old = path.read_bytes() if path.exists() else b""
        lines = "\n" * (len(old) and 2 - old.endswith(b"\n")) + tomlkit.dumps(addition)
        new = lines.replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
        tomllib.loads((old + new).decode("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path} cannot be added to: {error}") from None
    return new


def _append(texts: Mapping[Path, bytes]) -> None:
    """Every file is opened before any is changed."""
    try:
        with ExitStack() as opened:
            for path in texts:
                path.parent.mkdir(exist_ok=True)
            files = {path: opened.enter_context(path.open("ab")) for path in texts}
            for path, file in files.items():
                file.write(texts[path])
    except OSError as error:
        raise SpecwireError(f"{error.filename} cannot be written: {error.strerror}") from None
