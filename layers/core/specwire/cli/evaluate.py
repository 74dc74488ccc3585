"""`specwire eval`."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specwire.cli import options
from specwire.cli.output import log_from, print_json
from specwire.core.catalog import Catalog
from specwire.core.errors import SettingsError
from specwire.core.secrets import EnvironmentSecrets
from specwire.settings import Settings

if TYPE_CHECKING:
    from specwire.evals.cases import Case
    from specwire.evals.scoring import Score
    from specwire.evals.transcript import Answerer

_NO_CALLS = (
    "warning: the router showed no tool call in any case. It shows them only with "
    "show_tools = true under [chat]."
)


def evaluate(
    file: Path,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Exit 1 when a smaller share of cases is right.")
    ] = 0,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="Run the cases with this tag, or this in their question."
        ),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=32, metavar="N", help="Cases at a time.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    compare: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Show what changed since that --json run.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            metavar="URL",
            help="Score the router at this URL, with the key in SPECWIRE_KEY.",
        ),
    ] = None,
    config: options.Config = None,
    base_url: options.BaseUrl = None,
    model_url: options.ModelUrl = None,
    model: options.ModelName = None,
) -> None:
    """Score routing, arguments, SQL and answers against the configured model."""
    from specwire.evals.cases import chosen, load_cases
    from specwire.evals.report import lines_of, read_verdicts, report_of

    if url and (base_url or model_url or model):
        raise SettingsError("with --url, the router's own settings choose its model and its APIs")
    settings = options.settings_from(config, None, base_url, None, model_url, model)
    log_from(logging.ERROR)
    earlier = read_verdicts(compare) if compare else None
    catalog = options.catalog_of(settings)
    cases = chosen(load_cases(file, catalog.tools, settings), only or [])
    scores = asyncio.run(_score_all(settings, catalog, cases, url, jobs))
    if url and any(case.tools for case in cases) and not any(s.transcript.calls for s in scores):
        print(_NO_CALLS, file=sys.stderr)
    report = report_of(scores, earlier)
    if as_json:
        print_json(report)
    else:
        print("\n".join(lines_of(report)))
    if report["score"]["right"] / len(scores) < min_score:
        raise typer.Exit(1)


async def _score_all(
    settings: Settings, catalog: Catalog, cases: list["Case"], url: str | None, jobs: int
) -> list["Score"]:
    from specwire.evals.batch import EvalRunner

    numbers = count(1)

    def show(score: "Score") -> None:
        verdict = "miss" if score.miss else "ok  "
        print(f"[{next(numbers)}/{len(cases)}] {verdict} {score.case.question}", file=sys.stderr)

    async with _router(url, catalog) if url else _local(settings, catalog) as answerer:
        runner = EvalRunner(settings, catalog.tools, EnvironmentSecrets())
        return await runner.run(cases, answerer, jobs, show)


@asynccontextmanager
async def _local(settings: Settings, catalog: Catalog) -> AsyncIterator["Answerer"]:
    from specwire.evals.answerers import DryRunWrites, LocalAnswerer
    from specwire.hosts.local.app import local_assistant

    secrets = EnvironmentSecrets()
    groups = frozenset(group for tool in catalog.tools.values() for group in tool.groups)
    async with options.runner_of(settings, catalog) as runner:
        harmless = DryRunWrites(runner, catalog.tools)
        async with local_assistant(settings, catalog, harmless, secrets) as assistant:
            yield LocalAnswerer(assistant, groups)


@asynccontextmanager
async def _router(url: str, catalog: Catalog) -> AsyncIterator["Answerer"]:
    from specwire.core.transport import new_client
    from specwire.evals.answerers import KEY_VARIABLE, RouterAnswerer

    if not url.startswith(("http://", "https://")):
        raise SettingsError("--url must start with http:// or https://")
    if unguarded := [t.name for t in catalog.tools.values() if t.writes and not t.confirm]:
        raise SettingsError(
            f"a router would really run {unguarded[0]} if its model called it. "
            'Use --url only with writes = "confirm" or "off"'
        )
    async with new_client() as http:
        yield RouterAnswerer(http, url, os.environ.get(KEY_VARIABLE, "").strip())
