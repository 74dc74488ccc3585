"""The router's line that an answer rests wholly on the operator's metrics and saved answers."""

from collections.abc import Iterator, Sequence
from typing import Any

from specwire.agent.gaps import FILE_TOOLS, is_for_data
from specwire.agent.phrases import phrase
from specwire.agent.recorder import TurnRecorder
from specwire.agent.shown_rows import escaped
from specwire.core import jsontext
from specwire.core.sql_tool import is_metrics
from specwire.core.tools import Json, is_saved_answer
from specwire.models.messages import Message, ToolMessage, UserMessage
from specwire.tools.session import ToolSession

# Any other paragraph of the router's is a warning, or is about other data or a write.
_HARMLESS = ("table", "chart", "export", "no_data", "tie", "withdrawn")


async def say_if_verified(
    session: ToolSession, recorder: TurnRecorder, messages: Sequence[Message] = ()
) -> None:
    """For the end of a turn. Give the model's `messages` if an earlier turn had data."""
    used = _definitions_behind(session)
    if not used or any(part.get("key", part["type"]) not in _HARMLESS for part in recorder.parts):
        return
    if not messages or await _needs_no_earlier_data(session, recorder, messages):
        await recorder.say(*verified_line(recorder.language, used))


async def _needs_no_earlier_data(
    session: ToolSession, recorder: TurnRecorder, messages: Sequence[Message]
) -> bool:
    from specwire.agent.figures.turn_check import TurnCheck

    ids = {step.call.id for step in session.steps}
    results = [each for each in messages if isinstance(each, ToolMessage) and each.call_id in ids]
    own = [messages[0], UserMessage(session.context.question), *results]
    return await TurnCheck(own, session.tables, recorder).finds_all(
        recorder.text(with_routers=False)
    )


def _definitions_behind(session: ToolSession) -> list[Json]:
    """Each `ToolResult.verified` of the turn. There are none if it had any other data."""
    used: list[Json] = []
    steps = list(filter(is_for_data, session.steps))
    tables = {step.table for step in steps if step.result.verified}
    for step in steps:
        tool, result = session.allowed.get(step.call.name), step.result
        if result.verified:
            used += [result.verified] * (result.verified not in used)
        elif step.call.name in FILE_TOOLS and not tool:
            if not tables.issuperset(each.name for each in session.tables.named_by(step.call)):
                return []
        # A call that failed gave no data. Whether it left a gap is the caveat's question.
        elif not (tool and result.error and (is_metrics(tool) or is_saved_answer(tool))):
            return []
    return used if tables.issuperset(session.tables.added) else []


def verified_line(language: str, used: Sequence[Json]) -> tuple[str, Json]:
    """In the part, an argument that had several values has a list of them."""
    values: dict[str, list[Any]] = {}
    for name, value in (pair for each in used for pair in each["arguments"].items()):
        if value not in values.setdefault(name, []):
            values[name].append(value)
    described = [_described(each) for each in used]
    text = phrase(language, "verified", used="; ".join("".join(each) for each in described))
    markdown = "; ".join("".join(map(escaped, each)) for each in described)
    return phrase(language, "verified", used=markdown), {
        "type": "verified",
        "text": text,
        "names": list(dict.fromkeys(name for each in used for name in each["names"])),
        "arguments": {name: all_[0] if len(all_) == 1 else all_ for name, all_ in values.items()},
    }


def _described(verified: Json) -> list[str]:
    """In pieces, each of which is cut if it is very long."""
    pieces = [f"{', ' * bool(n)}{name}" for n, name in enumerate(verified["names"])]
    arguments = {k: v for k, v in verified["arguments"].items() if v != verified["names"]}
    for number, pair in enumerate(_pairs(arguments)):
        pieces.append((", " if number else " (") + pair)
    return pieces + [")"] * (len(pieces) > len(verified["names"]))


def _pairs(arguments: Json) -> Iterator[str]:
    # Text stays in quotes, since a model chose it, and it must not pass for the router's words.
    for name, value in arguments.items():
        if isinstance(value, dict):
            yield from _pairs(value)
        else:
            yield f"{name} = {jsontext.visible(jsontext.readable(value))}"
