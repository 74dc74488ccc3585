"""`specwire init`."""

import asyncio
import re
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from specwire.cli.options import (
    BaseUrl,
    ModelName,
    ModelUrl,
    Writes,
    model_settings,
    settings_from,
)
from specwire.core.errors import SettingsError
from specwire.core.secrets import EnvironmentSecrets
from specwire.settings import Settings, load_settings, validate_settings

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where the project goes.")]
Document = Annotated[
    str | None, typer.Option("--openapi", metavar="FILE|URL", help="The OpenAPI document.")
]
Database = Annotated[
    bool,
    typer.Option("--database", help="Add the PostgreSQL or MySQL database in DATABASE_URL."),
]
CaBundle = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The authority of the database's certificate, as PEM."),
]


def init(
    folder: Folder,
    openapi: Document = None,
    database: Database = False,
    ca_bundle: CaBundle = None,
    base_url: BaseUrl = None,
    writes: Writes = None,
    model_url: ModelUrl = None,
    model: ModelName = None,
) -> None:
    """Write a new, deployable project around an OpenAPI document, a database, or both."""
    from specwire.stack.project import stack_name, write_project
    from specwire.stack.starter import DATABASE_SECRET

    if not openapi and not database:
        raise SettingsError("pass --openapi with a file or a URL, or --database, or both")
    if ca_bundle and not database:
        raise SettingsError("--ca-bundle needs --database")
    with tempfile.TemporaryDirectory() as downloads:
        if openapi:
            path, server = _document(openapi, Path(downloads))
            settings = settings_from(None, path, base_url or server, writes, model_url, model)
            if server and not base_url:
                print(f"the document names no host, so base_url is {server}", file=sys.stderr)
        elif base_url or writes:
            raise SettingsError("--base-url and --writes need --openapi")
        else:
            settings = _model_only(model_url, model)
        survey = None
        if database:
            from specwire.stack.tables import survey_database

            survey = asyncio.run(survey_database(DATABASE_SECRET, EnvironmentSecrets(), ca_bundle))
        try:
            report = write_project(folder, settings, survey)
        except SettingsError as error:
            # The download's folder is about to go, so it is named by the server that it mirrors.
            host = re.sub(r"(\w+://)(?:[^/?#]*@)?([^/?#]*).*", r"\1\2", openapi or "")
            raise SettingsError(str(error).replace(downloads, host)) from None
    for line in report:
        print(line, file=sys.stderr)
    written = load_settings(folder / "specwire.toml")
    users = [written.model, *written.apis.values(), *written.databases.values()]
    secrets = " and ".join(each.secret for each in users if each and each.secret)
    print(
        f"Wrote {folder}. Read its specwire.toml{secrets and ', and export '}{secrets}.\n"
        "To try it on this machine, run from that folder:\n"
        "  specwire generate   # lists every tool, and all that is left out\n"
        "  specwire test       # checks each read against the live system\n"
        "  specwire serve      # gives a chat page\n"
        "To deploy it on AWS:\n"
        f"  specwire secrets push --stack {stack_name(folder)}\n"
        "  sam build\n"
        "  sam deploy --guided"
    )


def _document(given: str, downloads: Path) -> tuple[Path, str | None]:
    """The document's file, and the server that its URL implies, if it names none itself."""
    if not given.lower().startswith(("http://", "https://")):
        return Path(given), None
    from specwire.stack.download import download_document

    download = asyncio.run(download_document(given, downloads))
    for warning in download.warnings:
        print(warning, file=sys.stderr)
    return download.path, download.base_url


def _model_only(url: str | None, name: str | None) -> Settings:
    given = {"model": model_settings({}, url, name)} if url or name else {}
    return validate_settings(given, origin="the options")
