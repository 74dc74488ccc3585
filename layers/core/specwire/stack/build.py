"""Keeps a project's two generated files, tools.json and the template's block, up to date."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from specwire.core.catalog import Catalog
from specwire.core.errors import SpecwireError
from specwire.core.tools import Json
from specwire.settings import Settings
from specwire.settings.file import read_text
from specwire.stack.changes import tool_changes
from specwire.stack.functions import functions_by_tool
from specwire.stack.resources import generated_resources
from specwire.stack.template import with_resources

TOOLS_FILE = Path("openapi/tools.json")
TEMPLATE = Path("template.yaml")


@dataclass(frozen=True)
class StaleFile:
    """A generated file that is out of date, with its new text."""

    path: Path
    text: str  # what it should hold
    changes: list[str]

    def describe(self, state: str) -> str:
        return "\n  ".join([f"{self.path} {state}", *self.changes])

    def write(self) -> None:
        replace_file(self.path, self.text.encode())


def replace_file(path: Path, content: bytes) -> None:
    """Writes all or nothing. The template holds the user's work, which half a write would lose."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.new")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise SpecwireError(f"{path}: {error.strerror}") from None


def stale_files(folder: Path, settings: Settings, catalog: Catalog) -> list[StaleFile]:
    """A project that is never deployed has no template, and needs none."""
    stale = [stale_tools_file(folder / TOOLS_FILE, catalog)]
    if (folder / TEMPLATE).exists():
        stale.append(_stale_template(folder / TEMPLATE, settings, catalog))
    return [file for file in stale if file]


def require_fresh(folder: Path, settings: Settings, catalog: Catalog) -> None:
    if stale := stale_files(folder, settings, catalog):
        lines = [file.describe("is stale") for file in stale]
        raise SpecwireError("\n".join([*lines, "Run `specwire build`, and commit the result."]))


def stale_tools_file(path: Path, catalog: Catalog) -> StaleFile | None:
    tools: list[Json] = [tool.definition() for tool in catalog.tools.values()]
    try:
        committed = json.loads(path.read_bytes()) if path.exists() else None
        if committed == tools:
            return None
        changes = list(tool_changes(committed or [], tools))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        changes = ["it could not be read as a `tools` array"]
    return StaleFile(path, json.dumps(tools, indent=2, ensure_ascii=False) + "\n", changes)


def _stale_template(path: Path, settings: Settings, catalog: Catalog) -> StaleFile | None:
    committed = read_text(path)
    functions = functions_by_tool(catalog)
    text = with_resources(committed, generated_resources(settings, functions.values()))
    return None if text == committed else StaleFile(path, text, [])
