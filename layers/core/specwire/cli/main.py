"""The `specwire` command."""

import io
import sys
from typing import Annotated

import typer

from specwire import __version__
from specwire.cli.ask import ask
from specwire.cli.build import build
from specwire.cli.call import call
from specwire.cli.demo import demo
from specwire.cli.evaluate import evaluate
from specwire.cli.generate import generate
from specwire.cli.init import init
from specwire.cli.mcp import mcp
from specwire.cli.report import report
from specwire.cli.review.command import review
from specwire.cli.secrets import secrets
from specwire.cli.serve import serve
from specwire.cli.test import test
from specwire.cli.upgrade import upgrade
from specwire.core.errors import SettingsError, SpecwireError

app = typer.Typer(
    help="Put your APIs and database behind one streaming, OpenAI-compatible chat URL.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks can print local variables, and so secrets.
    pretty_exceptions_enable=False,
)
for command in (demo, generate, call, test, ask, serve, mcp, report, review, init, build, upgrade):
    app.command()(command)
app.command("eval")(evaluate)
app.add_typer(secrets, name="secrets")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"specwire {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as JSON must be
    try:
        app()
    except SpecwireError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, SettingsError) else 1)
