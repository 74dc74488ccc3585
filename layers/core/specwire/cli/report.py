"""`specwire report`."""

import asyncio
import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specwire.cli import options
from specwire.cli.output import log_from
from specwire.core.errors import SettingsError, SpecwireError
from specwire.core.jsontext import printable
from specwire.settings import Settings

if TYPE_CHECKING:
    from specwire.frontends.reports.editions import Edition, Editions
    from specwire.hosts.local.state import StateFolder

_KEPT_SECONDS = 3600
_NO_ROWS = "There are no rows, so skip_empty posts nothing."


def report(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The report's name.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write it to a folder, and post nothing.")
    ] = False,
    config: options.Config = None,
) -> None:
    """Post a report to its chats now."""
    settings = options.settings_from(config)
    if name not in settings.reports:
        known = ", ".join(settings.reports) or "none"
        raise SettingsError(f"the settings have no [reports.{name}]. Their reports are: {known}")
    log_from(logging.ERROR)
    state = options.state_folder(config) if dry_run else None
    if problems := asyncio.run(_run(settings, name, state)):
        raise SpecwireError("\n".join(f"{name}: {printable(each)}" for each in problems))


async def _run(settings: Settings, name: str, dry_run: "StateFolder | None") -> list[str]:
    from uuid import uuid4

    from specwire.core.secrets import EnvironmentSecrets
    from specwire.core.store import MemoryStore
    from specwire.frontends.reports.delivery import Delivery
    from specwire.frontends.reports.editions import Editions

    catalog, secrets = options.catalog_of(settings), EnvironmentSecrets()
    async with options.runner_of(settings, catalog) as runner:
        editions = Editions(settings, catalog.tools, runner, name, str(uuid4()))
        if dry_run:
            return await _write_all(editions, dry_run)
        delivery = Delivery(editions, secrets, MemoryStore(), "now")
        await delivery.run()
    if delivery.posted:
        print(f"Posted to {', '.join(delivery.posted)}.", file=sys.stderr)
    elif not delivery.problems:
        print(_NO_ROWS, file=sys.stderr)
    return delivery.problems


async def _write_all(editions: "Editions", state: "StateFolder") -> list[str]:
    """Prints a folder for each edition. There are two if the user's groups differ by channel."""
    from tempfile import mkdtemp

    made = {id(each): each for each in (await editions.by_channel()).values()}.values()
    for edition in made:
        with state.using("saved") as saved:
            folder = Path(mkdtemp(prefix=f"{int(time.time()) + _KEPT_SECONDS}-", dir=saved))
            _write(edition, folder)
        print(folder)
        if edition.is_skipped:
            print(_NO_ROWS, file=sys.stderr)
    return [problem for edition in made for problem in edition.problems]


def _write(edition: "Edition", folder: Path) -> None:
    from specwire.data.charts.drawing import draw

    (folder / "message.md").write_text(edition.markdown + "\n", encoding="utf-8")
    for file in edition.files:
        content = file.content if isinstance(file.content, bytes) else draw(file.content)
        (folder / file.name).write_bytes(content)
