"""Writes a new project around an OpenAPI document, a database, or both."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from specwire.core.catalog import Catalog
from specwire.core.errors import SettingsError, SpecwireError
from specwire.core.report import condensed
from specwire.settings import Settings, load_settings
from specwire.settings.file import read_certificates
from specwire.sources.openapi.compiler.document import Document
from specwire.stack import starter
from specwire.stack.build import TOOLS_FILE, stale_files
from specwire.stack.compiler import compile_catalog
from specwire.stack.functions import LONGEST_STACK_NAME, functions_by_tool
from specwire.stack.origin import PACKAGE, RECORD, Origin
from specwire.stack.references import copy_document
from specwire.stack.sources import copy_package, project_file
from specwire.stack.tables import Survey
from specwire.stack.template import TooManyResourcesError

_DATABASE_BUNDLE = "database-ca.pem"
_GENERIC_WORDS = re.compile(
    r"(?<![a-z])(open-?api|swagger|schema|spec(ification)?|api|rest|docs?|document(ation)?"
    r"|definition|index|json|ya?ml|v\d+)(?![a-z])",
    re.IGNORECASE,
)


def stack_name(folder: Path) -> str:
    return _slug(folder.resolve().name, "specwire")


def write_project(folder: Path, settings: Settings, database: Survey | None) -> list[str]:
    """`settings` has at most one API. Gives lines for the user."""
    try:
        # A project that cannot be finished leaves nothing behind.
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch)
            stack = stack_name(folder)
            _copy_stack(draft, stack)
            report = _add_sources(draft, stack, settings, database)
            _publish(draft, folder)
    except OSError as error:
        raise SpecwireError(f"{error.filename or folder}: {error.strerror}") from None
    return report


def _copy_stack(draft: Path, stack: str) -> None:
    origin = Origin.current()
    texts = {**origin.texts, RECORD: origin.to_json().decode()}
    texts["events/contracts.json"] = _source("events/contracts.json")
    texts["samconfig.toml"] = _source("samconfig.toml").replace('"specwire"', f'"{stack}"')
    question = {"messages": [{"role": "user", "content": "What can you look up for me?"}]}
    events = {
        "router": json.loads(_source("events/router.json")) | {"body": json.dumps(question)},
        "env": {"Parameters": {"SPECWIRE_STACK": stack}},
    }
    for name, event in events.items():
        texts[f"events/{name}.json"] = json.dumps(event, indent=2) + "\n"
    texts[".gitignore"] = ".aws-sam/\n.specwire/\n__pycache__/\n"
    for name, text in texts.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(text.encode())
    copy_package(draft / PACKAGE)


def _source(name: str) -> str:
    return project_file(name).read_text(encoding="utf-8")


def _add_sources(draft: Path, stack: str, settings: Settings, database: Survey | None) -> list[str]:
    text, notes = starter.opening_sections(settings.model), []
    if database:
        bundle = _DATABASE_BUNDLE if database.ca_bundle else None
        if database.ca_bundle:
            certificates = read_certificates("databases.main", database.ca_bundle)
            (draft / _DATABASE_BUNDLE).write_text(certificates, encoding="ascii")
        text += starter.database_section(database.engine, database.tables, bundle)
        notes += database.notes
    # The API's section is last, so that a key can be added to it.
    for api in settings.apis.values():
        # Compiled where it lies, a faulty document is named by the path that the user gave.
        _require_tools(settings)
        document = Document(api.openapi, warn=lambda words: None)
        name = _api_name(document, stack)
        place = copy_document(document, draft / TOOLS_FILE.parent, name).relative_to(draft)
        needs_secret = bool(api.secret) or _declares_security(document)
        text += starter.api_section(name, place.as_posix(), api, needs_secret=needs_secret)
    try:
        return _build(draft, stack, text) + notes
    except TooManyResourcesError:
        notes.append("too many operations for a function each: single_function is on")
        return _build(draft, stack, text + "single_function = true\n") + notes


def _require_tools(settings: Settings) -> None:
    try:
        compile_catalog(settings)
    except SettingsError as error:
        # If it compiles with its writes, the option is the remedy.
        [(name, api)] = settings.apis.items()
        with_writes = {name: api.model_copy(update={"writes": "confirm"})}
        compile_catalog(settings.model_copy(update={"apis": with_writes}))
        raise SettingsError(f"{error}\nHere, pass --writes confirm or --writes allow.") from None


def _api_name(document: Document, stack: str) -> str:
    """The file's name says nothing if it is `schema` or `swagger.v1`, and then the title serves."""
    info = document.root.get("info")
    title = str(info.get("title") or "") if isinstance(info, dict) else ""
    if _slug(_GENERIC_WORDS.sub("", document.path.stem), ""):
        return _slug(document.path.stem, "")
    return _slug(_GENERIC_WORDS.sub("", title), stack)


def _declares_security(document: Document) -> bool:
    components = document.root.get("components")
    in_components = isinstance(components, dict) and components.get("securitySchemes")
    return bool(in_components or document.root.get("securityDefinitions"))


def _build(draft: Path, stack: str, settings_text: str) -> list[str]:
    config = draft / "specwire.toml"
    config.write_text(settings_text, encoding="utf-8")
    settings = load_settings(config)
    catalog, report = compile_catalog(settings)
    for file in stale_files(draft, settings, catalog):
        file.write()
    _write_readme(draft, stack, settings, catalog)
    return [line.replace(f"{draft}{os.sep}", "") for line in condensed(report)]


def _write_readme(draft: Path, stack: str, settings: Settings, catalog: Catalog) -> None:
    """With an event for one tool, and a read where there is one: an invoked write asks nobody."""
    tool = min(catalog.tools.values(), key=lambda tool: tool.writes)
    arguments = (
        {tool.question_argument: "Which tables are there?"} if tool.question_argument else {}
    )
    event = {"tool": tool.name, "arguments": arguments} | (
        {"mode": "preview"} if tool.writes else {}
    )
    (draft / "events/tool.json").write_text(json.dumps(event, indent=2) + "\n", encoding="ascii")
    function = functions_by_tool(catalog)[tool.name].logical_id
    readme = starter.README.format(stack=stack, function=function)
    (draft / "README.md").write_text(readme, encoding="ascii")


def _publish(draft: Path, folder: Path) -> None:
    new = []
    for file in sorted(path for path in draft.rglob("*") if path.is_file()):
        target = folder / file.relative_to(draft)
        if blocked := [up for up in target.parents if os.path.lexists(up) and not up.is_dir()]:
            raise SettingsError(f"{blocked[0]} is not a folder")
        if not os.path.lexists(target):
            new.append((file, target))
        elif not _may_stay(file.relative_to(draft), file, target):
            raise SettingsError(f"{target} exists, and init overwrites nothing: choose another DIR")
    for file, target in new:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)


def _may_stay(place: Path, ours: Path, theirs: Path) -> bool:
    """A repository has these two of its own, and may already hold the document in its place."""
    is_document = place.is_relative_to(TOOLS_FILE.parent) and place != TOOLS_FILE
    return theirs.name in (".gitignore", "README.md") or (
        is_document and theirs.is_file() and theirs.read_bytes() == ours.read_bytes()
    )


def _slug(text: str, fallback: str) -> str:
    words = re.findall(r"[a-z][a-z0-9]*", text.lower())
    return "-".join(words)[:LONGEST_STACK_NAME].rstrip("-") or fallback
