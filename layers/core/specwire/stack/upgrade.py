"""Brings a project's copy of Specwire to the running version, and keeps the owner's edits."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from specwire.core.errors import SettingsError, SpecwireError
from specwire.settings import Settings
from specwire.settings.file import read_text
from specwire.stack.build import TEMPLATE, TOOLS_FILE, replace_file, stale_tools_file
from specwire.stack.compiler import compile_catalog
from specwire.stack.functions import functions_by_tool
from specwire.stack.merging import MergeConflictError, merge_text, merge_yaml
from specwire.stack.origin import PACKAGE, RECORD, Origin, current_package, digest, project_version
from specwire.stack.resources import generated_resources
from specwire.stack.template import with_resources, without_resources

_BOM = "\ufeff"


@dataclass
class Upgrade:
    """All that an upgrade will change. Working it out writes nothing."""

    folder: Path
    old: Origin
    new: Origin
    changes: dict[str, bytes | None] = field(default_factory=dict)  # None removes the file
    conflicts: list[str] = field(default_factory=list)
    tool_changes: list[str] = field(default_factory=list)

    def apply(self) -> None:
        """Makes every change, or else puts back the files that it has changed."""
        before: dict[str, bytes | None] = {}
        try:
            for name, content in self.changes.items():
                before[name] = self.content_of(name)
                self._write(name, content)
        except BaseException:
            for name, content in before.items():
                with suppress(SpecwireError):
                    self._write(name, content)
            raise
        finally:
            _remove_empty_folders(self.folder / PACKAGE)

    def content_of(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise SpecwireError(f"{self.folder / name}: {error.strerror}") from None

    def set(self, name: str, content: bytes | None) -> None:
        present = self.content_of(name)
        if (present and digest(present)) != (content and digest(content)):
            self.changes[name] = content

    def _write(self, name: str, content: bytes | None) -> None:
        if content is not None:
            replace_file(self.folder / name, content)
            return
        try:
            (self.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise SpecwireError(f"{self.folder / name}: {error.strerror}") from None


def plan_upgrade(folder: Path, settings: Settings) -> Upgrade:
    """Raises SpecwireError on a conflict, or if the upgraded project could not be built."""
    if (folder / PACKAGE / "cli").is_dir():
        raise SettingsError(
            "this is a clone of Specwire, not a project from init: update it by git"
        )
    project_version(folder)  # refuses a newer one
    upgrade = Upgrade(folder, Origin.of_project(folder), Origin.current())
    _replace_package(upgrade)
    merged = {name: _merged(upgrade, name) for name in upgrade.new.texts}
    if upgrade.conflicts:
        remedy = "Undo each of these edits, upgrade, and then make again those that you still need."
        raise SpecwireError("\n".join([*upgrade.conflicts, remedy]))

    catalog, _ = compile_catalog(settings)
    resources = generated_resources(settings, functions_by_tool(catalog).values())
    merged[TEMPLATE.name] = with_resources(merged[TEMPLATE.name], resources)
    for name, text in merged.items():
        upgrade.set(name, text.encode())
    if tools := stale_tools_file(folder / TOOLS_FILE, catalog):
        upgrade.set(TOOLS_FILE.as_posix(), tools.text.encode())
        upgrade.tool_changes = tools.changes
    # The record is written last, so an upgrade that was killed can be run again.
    upgrade.set(RECORD, upgrade.new.to_json())
    return upgrade


def _replace_package(upgrade: Upgrade) -> None:
    package = current_package()
    for name in sorted(upgrade.old.digests.keys() | package.keys()):
        # The record is a file in the project, and must not lead to a deletion outside the package.
        if not name.startswith(f"{PACKAGE}/") or ".." in name.split("/"):
            raise SettingsError(f"{RECORD} is damaged: restore it from version control")
        old, new = upgrade.old.digests.get(name), upgrade.new.digests.get(name)
        present = upgrade.content_of(name)
        if present is None or digest(present) in (old, new):
            upgrade.set(name, package.get(name))
        elif old != new:
            fate = "removes" if new is None else "replaces"
            upgrade.conflicts.append(
                f"{name}: you changed this file, and the new version {fate} it"
            )


def _merged(upgrade: Upgrade, name: str) -> str:
    """The new text with the owner's edits, in the line endings of the owner's file."""
    original, new = upgrade.old.texts.get(name), upgrade.new.texts[name]
    if not (upgrade.folder / name).exists():
        return new
    saved = read_text(upgrade.folder / name)
    owners, merge = saved.removeprefix(_BOM).replace("\r\n", "\n"), merge_text
    if name == TEMPLATE.name:
        owners, merge = without_resources(owners), merge_yaml
    block_start = owners.partition("# END GENERATED")[0].count("\n")
    block_lines = saved.count("\n") - owners.count("\n")
    try:
        if original is None and owners != new:
            raise MergeConflictError("the new version adds a file of this name; rename yours")
        text = merge(original or new, owners, new, lambda n: n + block_lines * (n > block_start))
    except MergeConflictError as error:
        upgrade.conflicts += [f"{name}: {place}" for place in error.args]
        return saved
    newline = "\r\n" if "\r\n" in saved else "\n"
    return _BOM * saved.startswith(_BOM) + text.replace("\n", newline)


def _remove_empty_folders(package: Path) -> None:
    """Python would import the folder of a removed package, if only its bytecode were left."""
    for folder in sorted(package.rglob("*"), reverse=True):
        if folder.is_dir() and {each.name for each in folder.iterdir()} <= {"__pycache__"}:
            shutil.rmtree(folder, ignore_errors=True)
