"""`specwire ask`."""

import asyncio
import logging
import signal
import sys
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specwire.access.caller import Caller
from specwire.cli import options
from specwire.cli.output import log_from
from specwire.core.errors import RequestError, SettingsError, StoreError
from specwire.core.secrets import EnvironmentSecrets
from specwire.data.uploads.upload import MAX_UPLOAD_BYTES, Upload, Uploads
from specwire.settings import Settings

if TYPE_CHECKING:
    from specwire.agent.assistant import Assistant
    from specwire.agent.events import RouterText, TurnReport
    from specwire.agent.history import ClientMessage


def ask(
    question: str,
    user: options.User = None,
    group: options.Groups = None,
    file: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", exists=True, dir_okay=False, help="A CSV or XLSX file to use."
        ),
    ] = None,
    config: options.Config = None,
    openapi: options.OpenApi = None,
    base_url: options.BaseUrl = None,
    writes: options.Writes = None,
    model_url: options.ModelUrl = None,
    model: options.ModelName = None,
) -> None:
    """Stream one answer, show the tool calls, and save charts and exports here."""
    settings = options.settings_from(config, openapi, base_url, writes, model_url, model)
    log_from(logging.ERROR)
    caller = Caller("local", user, frozenset(group or ()))
    if not asyncio.run(_ask(settings, question, caller, list(map(_upload, file or ())))):
        raise typer.Exit(1)


def _upload(path: Path) -> Upload:
    with path.open("rb") as file:
        return Upload(path.name, file.read(MAX_UPLOAD_BYTES + 1))  # enough for it to be refused


async def _ask(settings: Settings, question: str, caller: Caller, files: list[Upload]) -> bool:
    from specwire.hosts.local.app import local_assistant

    secrets, catalog = EnvironmentSecrets(), options.catalog_of(settings)
    async with (
        options.runner_of(settings, catalog) as runner,
        local_assistant(settings, catalog, runner, secrets) as assistant,
    ):
        return await _converse(assistant, question, caller, files)


async def _converse(
    assistant: "Assistant", question: str, caller: Caller, files: list[Upload]
) -> bool:
    """A waiting write lives only as long as this process, so its approval is read here."""
    from specwire.agent.confirmations import read_answer

    messages: list[ClientMessage] = []
    report = await _turn(assistant, messages, question, caller, Uploads(new=files))
    if not report.awaits_approval:
        return not (report.failure or report.fell_short)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's cannot end a read
    while report.awaits_approval:
        answer = sys.stdin.readline()
        if read_answer(answer).intent == "other":
            print("Not confirmed, so the waiting write was not run.", file=sys.stderr)
            return False
        report = await _turn(assistant, messages, answer, caller, Uploads(earlier=files))
    return {outcome.verdict for outcome in report.approved} == {"done"} and not report.fell_short


async def _turn(
    assistant: "Assistant",
    messages: "list[ClientMessage]",
    question: str,
    caller: Caller,
    uploads: Uploads,
) -> "TurnReport":
    """Adds the question and its answer to `messages`."""
    from specwire.agent.events import Event, RouterText
    from specwire.agent.history import History
    from specwire.agent.turn import Turn
    from specwire.frontends.terminal import Transcript
    from specwire.models.messages import AssistantMessage, TextDelta, UserMessage

    transcript = Transcript(answers=sys.stdout, notes=sys.stderr)
    pieces: list[str] = []

    async def show(event: Event) -> None:
        if isinstance(event, RouterText) and "url" in event.part:
            event = TextDelta(await _saved(assistant, event, assistant.language_of(history)))
        transcript.show(event)
        if isinstance(event, TextDelta):
            pieces.append(event.text)

    messages.append(UserMessage(question))
    budget = assistant.settings.chat.max_history_chars
    try:
        history = History.within(budget, messages)
    except RequestError:
        raise SettingsError(f"the question must have 1 to {budget} characters") from None
    report = await assistant.answer(Turn(history, caller, uploads=uploads), show)
    transcript.end_answer()
    messages.append(AssistantMessage("".join(pieces)))
    return report


async def _saved(assistant: "Assistant", event: "RouterText", language: str) -> str:
    """Saves a chart or an export in this folder, since no server stays up to serve its link."""
    from specwire.agent.inert import MARK
    from specwire.agent.phrases import phrase

    part = event.part
    file = await assistant.tools.links.open(part["url"].rpartition("/")[2], "")
    if file is None:
        raise StoreError(f"{part['name']} was lost before it could be saved")
    try:
        path = _write_new(Path(file.name), file.content)
        text = phrase(language, "saved" if part["complete"] else "saved_partial", path=path)
    except OSError as error:
        text = phrase(language, "not_saved", path=file.name, reason=error.strerror)
    return "\n\n" * event.text.startswith("\n") + MARK + text


def _write_new(wanted: Path, content: bytes) -> Path:
    """Never in place of a file that is there."""
    others = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    path = next(each for each in chain([wanted], others) if not each.exists())
    with path.open("xb") as file:
        file.write(content)
    return path
