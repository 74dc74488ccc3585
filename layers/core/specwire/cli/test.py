"""`specwire test`: runs the contract checks."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from specwire.cli.deployed import RouterUrl, check_url
from specwire.cli.model_check import ModelCheckFlag, run_model_check
from specwire.cli.options import BaseUrl, Config, OpenApi, Writes, catalog_of, settings_from
from specwire.cli.output import print_json
from specwire.settings import Settings

if TYPE_CHECKING:
    from specwire.contracts.checks import Check

AsJson = Annotated[bool, typer.Option("--json", help="Print the checks as a JSON array.")]


def test(
    as_json: AsJson = False,
    model_check: ModelCheckFlag = False,
    config: Config = None,
    openapi: OpenApi = None,
    base_url: BaseUrl = None,
    writes: Writes = None,
    url: RouterUrl = None,
) -> None:
    """Check that each read, metric and saved answer still works. No write is run."""
    import asyncio

    if url is not None:
        checks = asyncio.run(check_url(url, config, openapi, base_url, writes, model_check))
    elif model_check:
        run_model_check(settings_from(config, openapi, base_url, writes), as_json=as_json)
        return
    else:
        checks = asyncio.run(_run(settings_from(config, openapi, base_url, writes)))
    if as_json:
        print_json([check.to_json() for check in checks])
    else:
        for check in checks:
            print(check.line())
    count = Counter(check.status for check in checks)
    print(
        f"{count['ok']} ok, {count['warn']} with warnings, "
        f"{count['fail']} failed, {count['skip']} skipped",
        file=sys.stderr,
    )
    if count["fail"]:
        raise typer.Exit(1)


async def _run(settings: Settings) -> "list[Check]":
    from contextlib import aclosing

    from specwire.contracts.checks import Check, check_contracts, shared_advice
    from specwire.core.secrets import EnvironmentSecrets
    from specwire.frontends.channels.checks import check_channel
    from specwire.hosts.local.tools import local_runner, with_saved_answers

    catalog = catalog_of(settings)
    async with aclosing(local_runner(settings, catalog, EnvironmentSecrets())) as runner:
        every = with_saved_answers(settings, catalog, runner)
        checks = await check_contracts(catalog.tools.values(), every)
    for advice in shared_advice(catalog.tools, checks):
        print(advice, file=sys.stderr)
    for name in settings.channels.in_use:
        finding = await check_channel(name, settings, EnvironmentSecrets())
        checks.append(Check(f"channels.{name}", [finding]))
    return checks
