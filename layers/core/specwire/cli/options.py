"""The options that commands share, and the settings that they add up to."""

import asyncio
import os
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specwire.core.catalog import Catalog
from specwire.core.errors import SettingsError, StoreError
from specwire.core.secrets import EnvironmentSecrets
from specwire.settings import Settings, load_settings, validate_settings

if TYPE_CHECKING:
    from specwire.hosts.local.state import StateFolder
    from specwire.hosts.local.tools import LocalRunner

DEFAULT_CONFIG = Path("specwire.toml")

Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Instead of ./specwire.toml.")
]
OpenApi = Annotated[
    Path | None,
    typer.Option(
        "--openapi", metavar="FILE", help="Try one OpenAPI document, with no settings file."
    ),
]
BaseUrl = Annotated[
    str | None, typer.Option("--base-url", metavar="URL", help="Overrides the API's server.")
]
Writes = Annotated[
    str | None, typer.Option("--writes", metavar="MODE", help="off, confirm or allow.")
]
ModelUrl = Annotated[
    str | None,
    typer.Option("--model-url", metavar="URL", help="An OpenAI-compatible server's base URL."),
]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="The model's name.")]
Port = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")]
User = Annotated[
    str | None, typer.Option("--user", metavar="NAME", help="Who asks, for row-level security.")
]
Groups = Annotated[
    list[str] | None, typer.Option("--group", metavar="NAME", help="A group that the user is in.")
]


def runner_of(settings: Settings, catalog: Catalog) -> "aclosing[LocalRunner]":
    from specwire.hosts.local.tools import local_runner

    return aclosing(local_runner(settings, catalog, EnvironmentSecrets()))


def catalog_of(settings: Settings) -> Catalog:
    """Without its report, which `generate` and `build` give."""
    from specwire.stack.compiler import compile_catalog

    catalog, _ = compile_catalog(settings)
    return catalog


def settings_from(
    config: Path | None,
    openapi: Path | None = None,
    base_url: str | None = None,
    writes: str | None = None,
    model_url: str | None = None,
    model: str | None = None,
) -> Settings:
    if (state := _state_path(config)).is_dir():
        from specwire.hosts.local.state import StateFolder

        StateFolder(state).sweep()  # for what expired after the last server stopped
    given = _starting_point(config, openapi)
    if overrides := _present(base_url=base_url, writes=writes):
        if len(given.get("apis", ())) != 1:
            raise SettingsError("--base-url and --writes need --openapi, or settings with one API")
        next(iter(given["apis"].values())).update(overrides)
    if model_url or model:
        given["model"] = model_settings(given.get("model") or {}, model_url, model)
    return validate_settings(given, origin="the options")


def model_settings(configured: dict[str, Any], url: str | None, name: str | None) -> dict[str, Any]:
    if not url and not configured:
        raise SettingsError("--model needs --model-url, or [model] in the settings")
    if url and url.rstrip("/") != configured.get("base_url"):
        # One provider's key and extra fields must not be sent to another.
        configured = {
            "name": "default",
            **_present(name=configured.get("name"), routing=configured.get("routing")),
            **_present(secret=_if_set("MODEL_API_KEY")),
        }
    return configured | _present(base_url=url, name=name)


def state_folder(config: Path | None, *, must_last: bool = False) -> "StateFolder":
    """`.specwire/` beside the settings. From now on, what expires in it is deleted."""
    from specwire.hosts.local.state import StateFolder

    state = StateFolder(_state_path(config, must_last=must_last))
    if must_last:
        try:
            asyncio.run(state.store.delete(""))  # a write that changes nothing
        except StoreError as error:
            raise SettingsError(
                f"{error}. Users need it to open their saved chats, so it must be a folder of "
                "this user's that is writable and lasts"
            ) from None
    state.keep_sweeping()
    return state


def _state_path(config: Path | None, *, must_last: bool = False) -> Path:
    from tempfile import gettempdir
    from zlib import crc32

    project = (config or DEFAULT_CONFIG).absolute().parent
    path = project / ".specwire"
    if not (must_last or path.exists() or os.access(project, os.W_OK)):
        # A container's project is often read-only, and an MCP client may start us in "/".
        user = os.getuid() if hasattr(os, "getuid") else ""  # on Windows, the folder is their own
        path = Path(gettempdir(), f"specwire-{user}-{crc32(bytes(project)):x}")
    return path


def _starting_point(config: Path | None, openapi: Path | None) -> dict[str, Any]:
    if openapi and config:
        raise SettingsError("pass --config or --openapi, not both")
    if openapi:
        return {"apis": {"api": {"openapi": openapi, **_present(secret=_if_set("TOKEN"))}}}
    if config is None and not DEFAULT_CONFIG.exists():
        raise SettingsError("there is no specwire.toml here: pass --config FILE or --openapi FILE")
    return load_settings(config or DEFAULT_CONFIG).model_dump(exclude_unset=True)


def _if_set(variable: str) -> str | None:
    return variable if os.environ.get(variable, "").strip() else None


def _present(**values: str | None) -> dict[str, str]:
    return {key: value for key, value in values.items() if value is not None}
