"""Makes one real tool-calling exchange with each model, and says what to change if it fails."""

import asyncio
import re
import time
from contextlib import aclosing
from dataclasses import dataclass, replace
from secrets import randbelow
from typing import Literal

from specwire.core.errors import MissingSecretError, ModelError
from specwire.core.jsontext import printable
from specwire.core.secrets import Secrets
from specwire.core.tools import Json, Tool
from specwire.models.advice import advice_for
from specwire.models.messages import Message, ModelRequest, SystemMessage, ToolMessage, UserMessage
from specwire.models.metering import Meter
from specwire.models.registry import open_adapter
from specwire.models.reprompting import Reprompting
from specwire.models.retrying import Retrying
from specwire.settings import ModelSettings, Settings

TOOL = Tool(
    name="get_stock",
    description="Gives the number of units of a product that are in stock.",
    parameters={
        "type": "object",
        "properties": {"product": {"type": "string"}},
        "required": ["product"],
    },
    source="",
)
OPENING: list[Message] = [
    SystemMessage("Use the tool for facts. Answer in one short sentence, with numbers in digits."),
    UserMessage("How many valves are in stock?"),
]

_NO_CALL = (
    "It answered without calling the tool. Choose a model that can call tools. On your own server, "
    'turn its tool-call parser on, or try routing = "two-pass".'
)
_BAD_CALL = "Its call did not have the tool's name and argument. Choose a stronger model."
_NO_ANSWER = (
    "It called the tool, but its answer did not give the result. Choose a stronger model. On your "
    "own server, check that the chat template shows tool results."
)


@dataclass(frozen=True)
class ModelCheck:
    """How the exchange with one model went."""

    section: str
    name: str
    status: Literal["ok", "fail"]
    message: str

    def line(self) -> str:
        # It may quote the provider, whose words must not move the cursor or start a line.
        return printable(f"{self.status} {self.section} ({self.name}): {self.message}")

    def to_json(self) -> Json:
        return vars(self)


async def check_models(settings: Settings, secrets: Secrets) -> list[ModelCheck]:
    """Each model is asked by itself, so that a fallback cannot hide a failure."""
    if not settings.models:
        settings.required_model()
    models = {"model": settings.model} if settings.model else {}
    models |= {f"models.{name}": model for name, model in settings.models.items()}
    seconds = settings.chat.timeout
    return await asyncio.gather(*(_check(*each, secrets, seconds) for each in models.items()))


async def _check(
    section: str, settings: ModelSettings, secrets: Secrets, seconds: float
) -> ModelCheck:
    adapter, started = open_adapter(settings, secrets), time.monotonic()
    meter = Meter(Reprompting(Retrying(adapter)))
    try:
        async with aclosing(adapter), asyncio.timeout(seconds):
            problem = await _exchange(meter, streamed=settings.routing == "streamed")
    except ModelError as error:
        problem = advice_for(error, settings)
    except MissingSecretError as error:
        problem = f"{error}."
    except TimeoutError:
        problem = (
            f"It did not finish in {seconds:g} seconds. Raise `timeout` in [chat], or turn its "
            "thinking down with `extra`."
        )
    if problem:
        return ModelCheck(section, settings.name, "fail", problem)
    message = f"It called a tool and gave its result, in {time.monotonic() - started:.1f} s."
    if refused := adapter.learned_omissions:
        names = ", ".join(f'"{name}"' for name in sorted({*refused, *settings.omit}))
        message += f" To save a refused request at each start, set omit = [{names}]."
    return ModelCheck(section, settings.name, "ok", message)


async def _exchange(meter: Meter, *, streamed: bool) -> str | None:
    """What went wrong, if anything did."""
    request = ModelRequest(OPENING, [TOOL], streamed=streamed)
    message = (await meter.ask(request)).message
    if not message.tool_calls:
        return _NO_CALL
    if any(c.name != TOOL.name or "product" not in (c.arguments or {}) for c in message.tool_calls):
        return _BAD_CALL
    units = 101 + randbelow(899)  # the model cannot give it without reading the result
    results = [ToolMessage(call.id, f'{{"units": {units}}}') for call in message.tool_calls]
    request = replace(request, messages=[*OPENING, message, *results], streamed=True)
    answer = (await meter.ask(request)).message.text
    return None if str(units) in re.findall(r"\d+", answer) else _NO_ANSWER
