"""`specwire serve`."""

import asyncio
import logging
import sys
from contextlib import suppress
from typing import Annotated

import typer

from specwire.cli import options
from specwire.cli.output import log_from
from specwire.core.errors import SettingsError
from specwire.settings import AccessSettings

Host = Annotated[
    str, typer.Option(metavar="ADDRESS", help="Any but loopback needs keys or sign-in.")
]


def serve(
    port: options.Port = 8000,
    host: Host = "127.0.0.1",
    config: options.Config = None,
    openapi: options.OpenApi = None,
    base_url: options.BaseUrl = None,
    writes: options.Writes = None,
    model_url: options.ModelUrl = None,
    model: options.ModelName = None,
) -> None:
    """Serve the router, the chat page and MCP."""
    from specwire.access.keys import ApiKeys
    from specwire.core.secrets import EnvironmentSecrets
    from specwire.hosts.local.app import local_app, require_model_key
    from specwire.hosts.local.server import address_of, listen, server_for, url_of

    settings = options.settings_from(config, openapi, base_url, writes, model_url, model)
    address = address_of(host)
    if not address.is_loopback:
        _require_credentials(settings.access, host)
    secrets = EnvironmentSecrets()
    if settings.model:
        asyncio.run(require_model_key(settings, secrets))
    if keys := settings.access.keys_secret:
        asyncio.run(ApiKeys(keys, secrets).load())
    catalog = options.catalog_of(settings)
    # On loopback too, which is where a reverse proxy on the same machine reaches it.
    state = options.state_folder(config, must_last=bool(keys or settings.access.oidc))
    app = local_app(settings, catalog, secrets, state, on_loopback=address.is_loopback)
    log_from(logging.INFO)
    with listen(port, address) as listener, suppress(KeyboardInterrupt):
        print(f"Serving on {url_of(listener)} (Ctrl-C stops it)", file=sys.stderr, flush=True)
        if not settings.model:
            advice = "For chat, add [model] to the settings, or pass --model-url and --model."
            print(f"No model is set, so only /mcp is served. {advice}", file=sys.stderr)
        server_for(app).run([listener])


def _require_credentials(access: AccessSettings, host: str) -> None:
    if access.anonymous or not (access.keys_secret or access.oidc):
        advice = "remove `anonymous`" if access.anonymous else "set `keys_secret` or [access.oidc]"
        raise SettingsError(
            f"anyone who reaches {host} could read your data. In [access], {advice}, "
            "so that callers need a key or a token"
        )
