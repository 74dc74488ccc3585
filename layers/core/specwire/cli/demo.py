"""`specwire demo`."""

import logging
import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specwire.cli import options
from specwire.cli.output import log_from

if TYPE_CHECKING:
    from specwire.demo.systems import ExampleSystems


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Stay up, with the chat page.")] = False,
    port: options.Port = 0,
    model_url: options.ModelUrl = None,
    model: options.ModelName = None,
) -> None:
    """Start the example systems, and ask the example questions."""
    from specwire.demo.systems import example_settings, example_systems
    from specwire.demo.tour import tour
    from specwire.frontends.terminal import Transcript

    chosen: dict[str, Any] | None = example_settings()["model"]
    if chosen and (model_url or model or os.environ.get(chosen["secret"], "").strip()):
        chosen = options.model_settings(chosen, model_url, model)
        print(f"Model: {chosen['name']}, at {chosen['base_url']}", flush=True)
    else:
        chosen = None
        print(
            "Model: scripted. For a real one, set DEEPSEEK_API_KEY or pass --model-url.", flush=True
        )
    log_from(logging.ERROR)
    logging.getLogger("specwire.feedback").setLevel(logging.INFO)
    # A script's background job starts with SIGINT ignored, and must still stop and clean up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with example_systems(chosen, dict(os.environ), port) as systems:
        tour(systems, Transcript(answers=sys.stdout, notes=sys.stdout))
        if serve:
            with suppress(KeyboardInterrupt):
                print(_addresses(systems), flush=True)
                signal.pause()


def _addresses(systems: "ExampleSystems") -> str:
    return (
        f"\nThe example API:      {systems.api_url}"
        f"\nThe example database: DATABASE_URL={shlex.quote(systems.database_url)}"
        f"\nThe chat page:        {systems.router_url} (Ctrl-C stops it)"
        "\nFeedback from the page is logged here."
    )
