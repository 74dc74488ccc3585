"""What a local run keeps on disk: a private folder, from which whatever expires is deleted."""

import asyncio
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp, mkstemp
from typing import Any

from specwire.core.errors import StoreError
from specwire.data.files import StoredFile

_LONGEST_PAUSE = 60  # between two sweeps, in seconds. Nothing is stored for less than this
_SETUP = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value TEXT, expires INTEGER);
"""
_LIVE = "key = :key AND expires > :now"
_SET = "SET expires = :expires, value ="
_PUT = f"INSERT INTO items VALUES (:key, :new, :expires) ON CONFLICT DO UPDATE {_SET}"


class StateFolder:
    """Several processes can share it. It is made on first use, and again if it is removed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = SqliteStore(self)
        self.files = FolderFiles(self)

    @contextmanager
    def using(self, part: str = "") -> Iterator[Path]:
        """Gives the folder, or one inside it. A failure in the block becomes a StoreError."""
        try:
            self.path.mkdir(mode=0o700, exist_ok=True)
            # Windows has no user ids.
            if hasattr(os, "getuid") and self.path.lstat().st_uid != os.getuid():
                raise StoreError(f"{self.path} belongs to another user")
            if not (ignore := self.path / ".gitignore").exists():
                self.path.chmod(0o700)
                ignore.write_text("*\n")
            (self.path / part).mkdir(mode=0o700, exist_ok=True)
            yield self.path / part
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"{self.path} cannot be used: {error}") from None

    def save(self, file: StoredFile) -> Path:
        """Writes a file under its own name, for a user at this computer to open."""
        with self.using("saved") as saved:
            path = Path(mkdtemp(prefix=f"{file.expires}-", dir=saved), file.name)
            path.write_bytes(file.content)
            return path

    def sweep(self) -> float:
        """Deletes what has expired. Gives the seconds until that should be done again."""
        now = time.time()
        expiries = {}
        for path in [*self.path.glob("files/*"), *self.path.glob("saved/*")]:
            with suppress(ValueError, OSError):  # not ours, or another process has deleted it
                prefix, dash, _ = path.name.partition("-")
                expiries[path] = int(prefix) if dash else path.stat().st_mtime
        for path, expires in expiries.items():
            if expires <= now:
                with suppress(OSError):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
        if (self.path / SqliteStore.NAME).exists():
            with suppress(StoreError):
                self.store.execute("DELETE FROM items WHERE expires <= :now")
        return min([_LONGEST_PAUSE, *(each - now for each in expiries.values() if each > now)])

    def keep_sweeping(self) -> None:
        """Sweeps now, for what expired while nothing ran, and then as long as the process lasts."""

        def sweep_after(seconds: float) -> None:
            while True:
                time.sleep(seconds)
                seconds = self.sweep()

        threading.Thread(target=sweep_after, args=[self.sweep()], daemon=True).start()


class FolderFiles:
    """The FileStore of a local run. A file's time of change is set to when it expires."""

    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder

    async def put(self, key: str, file: StoredFile) -> None:
        await asyncio.to_thread(self._write, key, file)

    async def get(self, key: str) -> StoredFile | None:
        return await asyncio.to_thread(self._read, key)

    def _write(self, key: str, file: StoredFile) -> None:
        with self._folder.using("files") as files:
            # The draft's name gives its expiry, in case this process is killed while it writes.
            descriptor, draft = mkstemp(prefix=f"{file.expires}-", dir=files)
            with os.fdopen(descriptor, "wb") as output:
                output.write(file.to_bytes())
            os.utime(draft, (file.expires, file.expires))
            Path(draft).replace(files / key)

    def _read(self, key: str) -> StoredFile | None:
        with self._folder.using("files") as files, suppress(FileNotFoundError):
            return StoredFile.from_bytes((files / key).read_bytes())
        return None


class SqliteStore:
    """The Store of a local run. Each method is one statement, and so atomic."""

    NAME = "state.db"

    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder

    async def get(self, key: str) -> str | None:
        return await self._run(f"SELECT value FROM items WHERE {_LIVE}", key=key)

    async def put(self, key: str, value: str, expires: int) -> None:
        await self._run(f"{_PUT} :new", key=key, new=value, expires=expires)

    async def delete(self, key: str) -> None:
        await self._run("DELETE FROM items WHERE key = :key", key=key)

    async def replace(self, key: str, old: str | None, new: str, expires: int) -> bool:
        if old is None:
            sql = f"{_PUT} :new WHERE expires <= :now"
        else:
            sql = f"UPDATE items {_SET} :new WHERE {_LIVE} AND value = :old"
        values = {"key": key, "old": old, "new": new, "expires": expires}
        return await self._run(f"{sql} RETURNING key", **values) is not None

    async def add(self, key: str, amount: int, expires: int) -> int:
        sql = f"{_PUT} value + :new RETURNING value"
        return int(await self._run(sql, key=key, new=amount, expires=expires) or 0)

    async def values(self, prefix: str) -> list[str]:
        """Of every key that starts so."""
        sql = "SELECT value FROM items WHERE instr(key, :prefix) = 1 AND expires > :now"
        return await asyncio.to_thread(self.execute, sql, prefix=prefix)

    def execute(self, sql: str, **values: Any) -> list[str]:
        """Gives the first column of what the statement returns."""
        with (
            self._folder.using() as folder,
            closing(sqlite3.connect(folder / self.NAME, isolation_level=None)) as connection,
        ):
            connection.executescript(_SETUP)
            rows = connection.execute(sql, values | {"now": time.time()}).fetchall()
            return [str(row[0]) for row in rows]

    async def _run(self, sql: str, **values: Any) -> str | None:
        return next(iter(await asyncio.to_thread(self.execute, sql, **values)), None)
