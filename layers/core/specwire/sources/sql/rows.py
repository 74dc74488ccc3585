"""Collects a query's rows. The first become the preview, and all of them the table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from specwire.core import jsontext
from specwire.core.calls import ToolResult
from specwire.core.columns import Column, ColumnType, unique_names
from specwire.core.credential_fields import hide_in_text, may_hold_one
from specwire.core.credential_names import is_credential, naming_columns
from specwire.core.tables import MAX_TABLE_ROWS, TableBuilder
from specwire.settings import DatabaseSettings
from specwire.sources.sql.cells import read_beginning, read_exactly
from specwire.sources.sql.patterns import matches_column
from specwire.sources.sql.preview import Preview

_CELL_BYTES = 100_000  # holds the 32,767 characters of a spreadsheet's cell, in Chinese too
_ROW_BYTES = 4_000_000  # however many columns a row has, the server sends no more of it

_NO_ROWS = "The query found no rows. Say that nothing was found, and give no figure."
_ONLY_NULLS = "The query found no values: null means that there is no data. Give no figure."
_PARTIAL = (
    "This result is partial: it shows the first {shown} of {total} rows. "
    "Do not present them, or a count or sum of them, as the whole."
)

RawCells = Sequence[bytes | None]  # each as JSON text in UTF-8


class RowCollector:
    """Knows why the table is not whole.

    An engine need fetch only `limit` rows and `cell_bytes` of a cell, and one more of each.
    """

    limit = MAX_TABLE_ROWS

    def __init__(self, sql: str, columns: Sequence[Column], settings: DatabaseSettings) -> None:
        self.cell_bytes = min(
            max(_CELL_BYTES, settings.max_result_bytes), _ROW_BYTES // max(len(columns), 1)
        )
        by_name = _by_own_name(columns)
        self.preview = Preview(sql, {name: each.type for name, each in by_name.items()}, settings)
        pairs = zip(unique_names(by_name), columns, strict=True)
        self._table = TableBuilder([replace(column, name=name) for name, column in pairs])
        self._types = [column.type for column in columns]
        self._unrevealed = [
            number
            for number, column in enumerate(columns)
            if column.type in ("text", "json") and not _is_revealed(column, sql, settings)
        ]
        self._count = 0
        self._stopped_because: str | None = None
        self._has_clipped_cells = False

    def add(self, raw: RawCells) -> bool:
        """False if the server must stop now. At the row limit it stops by itself."""
        self._count += 1
        if self._count > self.limit:
            self.stop(f"a table holds at most {self.limit:,} rows")
            return True
        cells = [None if cell is None else cell.decode(errors="replace") for cell in raw]
        is_clipped = max(map(len, filter(None, raw)), default=0) > self.cell_bytes
        for number in self._unrevealed:
            if (cell := cells[number]) and may_hold_one(cell):
                cells[number] = self._without_credentials(cell)
        self.preview.add(cells, is_clipped=is_clipped)
        self._has_clipped_cells |= is_clipped
        read = self._beginning if is_clipped else read_exactly
        if self._table.add(list(map(read, cells, self._types))):
            return True
        self.stop("the rows are too large to hold them all")
        return False

    def stop(self, reason: str) -> None:
        self._stopped_because = reason
        self.preview.has_more_rows = True

    def to_result(self) -> ToolResult:
        clipped = f"values over {self.cell_bytes:,} bytes are cut" * self._has_clipped_cells
        table = self._table.finish(self._stopped_because or clipped or None)
        total = None if self._stopped_because else self._count
        result, paging, notices = self.preview.to_json(total), {}, []
        if self.preview.has_more_rows:
            known = {} if total is None else {"total": total}
            paging = known | {"has_more": total != table.size}
            size = f"more than {self._count - 1:,}" if total is None else f"{total:,}"
            notices.append(_PARTIAL.format(shown=len(self.preview.rows), total=size))
        elif not self._count:
            notices.append(_NO_ROWS)
        elif all(set(map(type, row.values())) == {type(None)} for row in self.preview.rows):
            notices.append(_ONLY_NULLS)
        return ToolResult(result, notices=notices, paging=paging, table=table)

    def _without_credentials(self, cell: str) -> str:
        value = self._beginning(cell, "text")
        try:
            return cell if (shown := _hidden_in(value)) == value else jsontext.dumps(shown)
        except RecursionError:
            return jsontext.dumps(hide_in_text(cell))

    def _beginning(self, cell: str | None, kind: ColumnType) -> object:
        if cell and len(cell.encode()) > self.cell_bytes:
            return read_beginning(cell, self.cell_bytes)
        return read_exactly(cell, kind)


def _hidden_in(value: Any) -> Any:
    """The server has masked what a key names. Left are texts, and pairs of a name and a value."""
    if isinstance(value, list):
        return list(map(_hidden_in, value))
    if not isinstance(value, dict):
        return hide_in_text(value) if isinstance(value, str) else value
    shown = {key: _hidden_in(member) for key, member in value.items()}
    for key, name in _pairs(tuple(value)):
        if isinstance(value[key], str) and is_credential(str(value[name])):
            shown[key] = "[hidden]"
    return shown


@lru_cache(maxsize=64)  # most rows have the same keys
def _pairs(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    return [(key, name) for key in keys for name in naming_columns(key, keys)]


def _is_revealed(column: Column, sql: str, settings: DatabaseSettings) -> bool:
    """A result's column does not know its table, so each word of the query is taken for it."""
    patterns = [".".join(each.split(".")[-2:]) for each in settings.reveal]
    words = set(re.findall(r"\w+", sql)) if patterns else ()
    return any(matches_column(patterns, "", table, column.name) for table in words)


def _by_own_name(columns: Sequence[Column]) -> dict[str, Column]:
    """A repeated name gets a number, but never one that makes it another column's name."""
    own_names = {column.name for column in columns}
    named: dict[str, Column] = {}
    for column in columns:
        name, number = column.name, 1
        while name in named or (number > 1 and name in own_names):
            number += 1
            name = f"{column.name}_{number}"
        named[name] = column
    return named
