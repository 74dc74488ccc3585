"""`specwire test`: checks the tools, the models, or a deployed router."""

import asyncio
import logging
import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specwire.cli import options
from specwire.cli.output import print_json
from specwire.contracts.checks import Check, check_contracts, shared_advice
from specwire.core.calls import Finding
from specwire.core.errors import SettingsError, SpecwireError
from specwire.core.secrets import EnvironmentSecrets
from specwire.settings import Settings, load_settings

if TYPE_CHECKING:
    from specwire.models.check import ModelCheck

AsJson = Annotated[bool, typer.Option("--json", help="Print the checks as a JSON array.")]
OfModels = Annotated[
    bool,
    typer.Option("--model-check", help="Check the models instead: each makes one real tool call."),
]
RouterUrl = Annotated[
    str | None,
    typer.Option(
        "--url", metavar="URL", help="Check the router at this URL, with the key in SPECWIRE_KEY."
    ),
]


def test(
    as_json: AsJson = False,
    model_check: OfModels = False,
    config: options.Config = None,
    openapi: options.OpenApi = None,
    base_url: options.BaseUrl = None,
    writes: options.Writes = None,
    url: RouterUrl = None,
) -> None:
    """Check that each read, metric and saved answer still works. No write is run."""
    checks: Sequence[Check | ModelCheck]
    if url is None:
        settings = options.settings_from(config, openapi, base_url, writes)
        checks = asyncio.run(_models(settings)) if model_check else asyncio.run(_tools(settings))
    elif openapi or base_url or writes or model_check:
        raise SettingsError("--url goes only with --config and --json")
    else:
        checks = asyncio.run(_router(url, config))
    if as_json:
        print_json([check.to_json() for check in checks])
    else:
        for check in checks:
            print(check.line())
    count = Counter[str](check.status for check in checks)
    summary = "{ok} ok, {warn} with warnings, {fail} failed, {skip} skipped"
    print(("{ok} ok, {fail} failed" if model_check else summary).format_map(count), file=sys.stderr)
    if count["fail"]:
        raise typer.Exit(1)


async def _tools(settings: Settings) -> list[Check]:
    from specwire.frontends.channels.registry import open_channel
    from specwire.hosts.local.tools import with_saved_answers

    catalog = options.catalog_of(settings)
    async with options.runner_of(settings, catalog) as runner:
        every = with_saved_answers(settings, catalog, runner)
        checks = await check_contracts(catalog.tools.values(), every)
    for advice in shared_advice(catalog.tools, checks):
        print(advice, file=sys.stderr)
    for name in settings.channels.in_use:
        try:
            async with aclosing(open_channel(name, settings, EnvironmentSecrets())) as channel:
                finding = Finding("note", f"signed in as {await channel.check()}")
        except SpecwireError as error:
            finding = Finding("fail", str(error))
        checks.append(Check(f"channels.{name}", [finding]))
    return checks


async def _models(settings: Settings) -> "list[ModelCheck]":
    from specwire.models.check import check_models

    logging.getLogger("specwire.llm").disabled = True  # each check says more than its log lines
    return await check_models(settings, EnvironmentSecrets())


async def _router(url: str, config: Path | None) -> list[Check]:
    from pydantic import TypeAdapter, ValidationError

    from specwire.settings.values import BaseUrl
    from specwire.stack.checklist import KEY_VARIABLE, check_deployment

    try:
        url = TypeAdapter(BaseUrl).validate_python(url)
    except ValidationError:
        raise SettingsError(
            "--url must be the stack's output ChatUrl, such as https://…/"
        ) from None
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{KEY_VARIABLE} must be one line of ASCII text")
    has_settings = config or options.DEFAULT_CONFIG.is_file()
    settings = load_settings(config or options.DEFAULT_CONFIG) if has_settings else None
    return await check_deployment(url.removesuffix("/v1"), key or None, settings)
