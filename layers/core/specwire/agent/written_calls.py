"""Finds a call that a model wrote at the end of its text, where its server did not see it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from uuid import uuid4

from specwire.core import jsontext
from specwire.core.tools import Tool
from specwire.models.messages import AssistantMessage, ModelRequest, ModelResponse, ToolCall
from specwire.models.metering import Meter, OnText
from specwire.tools.writes import FOR_EACH

_LONGEST_OPENING = 200


async def discard(text: str) -> None:
    """For text that the user does not read."""


async def ask(meter: Meter, request: ModelRequest, on_text: OnText) -> ModelResponse:
    """As `meter.ask`. A written call becomes a real one, and the user does not read it."""
    if not request.tools or request.tool_choice == "none":
        return await meter.ask(request, on_text)
    held = ""

    async def relay(text: str) -> None:
        nonlocal held
        if held or "{" in text:
            text = held + text
            starts = (mark.start() for mark in re.finditer("{", text))
            cut = next((n for n in starts if _may_open_a_call(text, n, request)), len(text))
            text, held = text[:cut], text[cut:]
        if text:
            await on_text(text)

    try:
        response = await meter.ask(request, relay)
        if held and not response.message.tool_calls and (call := _new_call(held, request)):
            words, held = response.message.text.removesuffix(held), ""
            message = AssistantMessage(words, [call], response.message.reasoning)
            return replace(response, message=message)
        return response
    finally:
        if held:
            await on_text(held)


def plain_reads(tools: Iterable[Tool]) -> set[str]:
    """`for_each` is none, since the tool that it calls may write."""
    return {tool.name for tool in tools if not tool.writes} - {FOR_EACH}


def _may_open_a_call(text: str, start: int, request: ModelRequest) -> bool:
    """Never a write, since the text may only quote one."""
    written = "".join(text[start : start + _LONGEST_OPENING].split())
    openings = (f'{{"name":"{name}"' for name in plain_reads(request.tools))
    return any(each.startswith(written) or written.startswith(each) for each in openings)


def _new_call(text: str, request: ModelRequest) -> ToolCall | None:
    """One that has been made before, or that words or a code fence follow, is being quoted."""
    try:
        written = jsontext.loads(text)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(written, dict) and isinstance(written.get("arguments"), dict)):
        return None
    name, arguments = written["name"], written["arguments"]
    replies = (each for each in request.messages if isinstance(each, AssistantMessage))
    made = ((call.name, call.arguments) for each in replies for call in each.tool_calls)
    is_read = _may_open_a_call(jsontext.dumps({"name": name}), 0, request)
    if not is_read or (name, arguments) in made:
        return None
    return ToolCall(uuid4().hex[:9], name, arguments)  # Mistral takes only nine characters
