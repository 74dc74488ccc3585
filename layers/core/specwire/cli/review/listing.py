"""Orders turns, worst first, and words them for a terminal or as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime

from specwire.core import jsontext
from specwire.core.jsontext import printable
from specwire.core.tools import Json
from specwire.data.records import RecordedCall
from specwire.data.reviews import ReviewedTurn

FREQUENT_QUESTIONS = 20

_PROBLEMS = ("failed", "unsupported figure", "found nothing")  # the worst comes first
_LABEL_WIDTH = 12


def listed(turns: Sequence[ReviewedTurn]) -> Json:
    return {"turns": list(map(as_json, _worst_first(turns))), "frequent": _frequent(turns)}


def summary(turns: Sequence[ReviewedTurn]) -> str:
    blocks = list(map(describe, _worst_first(turns)))
    if frequent := _frequent(turns):
        lines = (f"{e['count']:>5}  {e['id']}  {' '.join(e['question'].split())}" for e in frequent)
        blocks.append("\n".join(["The most frequent questions", *map(printable, lines)]))
    return "\n\n".join(blocks)


def as_json(turn: ReviewedTurn) -> Json:
    told = asdict(turn) | {"asked_at": _time_of(turn).isoformat(), "problems": _problems(turn)}
    for call in [*told["calls"], *told["earlier_calls"]]:
        del call["shown"]
    return told


def describe(turn: ReviewedTurn) -> str:
    verdicts = ([f"thumb {turn.rating}"] if turn.rating else []) + _problems(turn)
    heading = [turn.id, ", ".join(verdicts), f"{_time_of(turn):%Y-%m-%d %H:%M}", turn.caller]
    fields = [
        ("Question", turn.question),
        *(field for call in turn.earlier_calls for field in _call_fields("Earlier", call)),
        *(field for call in turn.calls for field in _call_fields("Call", call)),
        ("Answer", turn.answer),
        ("Failure", turn.failure or ""),
        ("Figures", ", ".join(turn.unsupported_figures)),
        ("Comment", turn.comment),
        ("Note", "" if turn.recorded else "The router has no record. The client sent this text."),
    ]
    lines = [
        f"  {'' if number else label}".ljust(_LABEL_WIDTH) + line
        for label, text in fields
        for number, line in enumerate(text.strip().splitlines())
    ]
    return "\n".join(map(printable, ["  ".join(filter(None, heading)), *lines]))


def _call_fields(label: str, call: RecordedCall) -> Iterator[tuple[str, str]]:
    sql = call.sql or str(call.arguments.get("sql", ""))
    arguments = {name: value for name, value in call.arguments.items() if name != "sql"}
    gave = f" -> {call.table}, {call.rows} row{'s' * (call.rows != 1)}" if call.table else ""
    yield label, f"{call.name} {jsontext.readable(arguments) if arguments else ''}".strip() + gave
    yield "SQL", sql
    yield "Error", call.error


def _problems(turn: ReviewedTurn) -> list[str]:
    rows = [call.rows for call in turn.calls if call.rows is not None]
    has_failed = turn.failure or (turn.calls and turn.calls[-1].error)
    found = (has_failed, turn.unsupported_figures, rows[-1:] == [0])
    return [problem for problem, is_found in zip(_PROBLEMS, found, strict=True) if is_found]


def _worst_first(turns: Sequence[ReviewedTurn]) -> list[ReviewedTurn]:
    def rank(turn: ReviewedTurn) -> tuple[int, int, float]:
        worst = min(map(_PROBLEMS.index, _problems(turn)), default=len(_PROBLEMS))
        return ("down", None, "up").index(turn.rating), worst, -turn.asked_at

    return sorted((turn for turn in turns if turn.rating or _problems(turn)), key=rank)


def _frequent(turns: Sequence[ReviewedTurn]) -> list[Json]:
    """With each one's newest turn. Rated turns alone do not show what is asked often."""
    from specwire.agent.confirmations import read_answer
    from specwire.tools.answers.questions import wording

    if all(turn.rating for turn in turns):
        return []
    alike = defaultdict(list)
    for turn in sorted(turns, key=lambda each: -each.asked_at):
        if turn.question and read_answer(turn.question).intent == "other":
            alike[wording(turn.question)].append(turn)
    groups = sorted(alike.values(), key=len, reverse=True)[:FREQUENT_QUESTIONS]
    return [{"question": g[0].question, "count": len(g), "id": g[0].id} for g in groups if g[1:]]


def _time_of(turn: ReviewedTurn) -> datetime:
    return datetime.fromtimestamp(int(turn.asked_at)).astimezone()
