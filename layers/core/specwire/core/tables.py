"""All the rows of a result. They travel beside it, compressed, and stay out of the prompt."""

import json
import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from typing import Any, Self

from specwire.core import jsontext
from specwire.core.cells import value_of
from specwire.core.columns import (
    MAX_COLUMNS,
    Column,
    ColumnType,
    fields_of,
    unique_names,
    values_at,
)
from specwire.core.inference import Typed, typed
from specwire.core.tools import Json

MAX_TABLE_ROWS = 50_000
MAX_TABLE_BYTES = 48_000_000  # as JSON text
MAX_PACKED_BYTES = 5_600_000  # Lambda lets a function return 6 MB

_BLOCK_ROWS = 1_000
_BLOCK_BYTES = 1_000_000
_TOO_MANY = f"a table holds at most {MAX_TABLE_ROWS:,} rows"
_TOO_LARGE = "the rows are too large to hold them all"

Row = Sequence[Any]


@dataclass(frozen=True)
class ResultTable:
    """Rows with ordered, typed columns. `core.cells` gives the form of each type's cells."""

    columns: list[Column]
    blocks: list[tuple[int, str]]  # each block's number of rows, and its compressed columns
    incomplete: str | None = None  # why there are rows that it does not hold, as a clause

    @property
    def size(self) -> int:
        return sum(count for count, _ in self.blocks)

    def rows(self, *, as_written: bool = False) -> Iterator[Row]:
        """`as_written` is for showing them: 35.00 is then a Decimal that keeps its zeros."""
        read_number = Decimal if as_written else jsontext.read_number
        for count, packed in self.blocks:
            columns = _unpack(packed, read_number)
            yield from zip(*columns, strict=True) if columns else [()] * count

    def values(self) -> Iterator[Row]:
        """The rows as Python values, such as a Decimal, a date or a timedelta."""
        kinds = [column.type for column in self.columns]
        return (tuple(map(value_of, row, kinds)) for row in self.rows(as_written=True))

    def within(self, packed_bytes: int) -> Self:
        """The table, less the rows at its end that do not fit."""
        for number, (_, packed) in enumerate(self.blocks):
            if (packed_bytes := packed_bytes - len(packed)) < 0:
                return replace(self, blocks=self.blocks[:number], incomplete=_TOO_LARGE)
        return self

    def to_json(self) -> Json:
        return vars(self) | {"columns": [vars(column) for column in self.columns]}

    @classmethod
    def from_json(cls, given: Json) -> Self:
        columns = [Column(**column) for column in given["columns"]]
        blocks = [(count, packed) for count, packed in given["blocks"]]
        return cls(columns, blocks, given["incomplete"])

    @staticmethod
    def of_records(
        records: Sequence[Any],
        declared: Mapping[str, ColumnType | None] | None = None,
        incomplete: str | None = None,
    ) -> "ResultTable":
        """From JSON objects. An empty table has the `declared` fields too.

        A nested field is written `author.name`. One with no declared type gets that of its values.
        """
        declared, kept = declared or {}, records[:MAX_TABLE_ROWS]
        columns = [
            typed(name, values_at(kept, path), declared.get(".".join(path)))
            for path, name in fields_of(kept, declared).items()
        ]
        return _of_columns(columns, len(records), incomplete)

    @staticmethod
    def of_rows(names: Sequence[str], rows: Sequence[Row]) -> "ResultTable":
        """From rows that have one value for each name. A column gets the type of its values."""
        kept = rows[:MAX_TABLE_ROWS]
        columns = [
            typed(name, [row[number] for row in kept])
            for number, name in enumerate(unique_names(names[: MAX_COLUMNS + 1]))
        ]
        return _of_columns(columns, len(rows), None)


def _of_columns(columns: list[Typed], size: int, incomplete: str | None) -> ResultTable:
    kept = columns[:MAX_COLUMNS]
    packer = TablePacker([column for column, _ in kept])
    for row in zip(*(cells for _, cells in kept), strict=True) if kept else [()] * size:
        if not packer.add(row):
            break
    too_wide = "there are too many columns" if len(kept) < len(columns) else None
    return packer.finish(_TOO_MANY if size > MAX_TABLE_ROWS else incomplete or too_wide)


def column_texts(packed: str) -> list[bytes]:
    """A block has one line for each column: a JSON array, which can be read without the others."""
    return zlib.decompress(b64decode(packed)).splitlines()


def _unpack(packed: str, read_number: Callable[[str], Any]) -> list[list[Any]]:
    return [json.loads(text, parse_float=read_number) for text in column_texts(packed)]


class TablePacker:
    """Compresses rows of finished cells as they come, so that they are never all in memory."""

    def __init__(self, columns: list[Column]) -> None:
        self._columns = list(columns)
        self._blocks: list[tuple[int, str]] = []
        self._pending: list[Row] = []
        self._rows = self._bytes = self._packed_bytes = self._pending_bytes = 0
        self._limit_reached: str | None = None

    def add(self, row: Row) -> bool:
        """False once the table is full. It has then noted that it is incomplete."""
        if self._rows == MAX_TABLE_ROWS:
            self._limit_reached = self._limit_reached or _TOO_MANY
        if self._limit_reached:
            return False
        self._rows += 1
        self._pending.append(row)
        self._pending_bytes += sum([len(cell) for cell in row if type(cell) is str])
        if len(self._pending) == _BLOCK_ROWS or self._pending_bytes > _BLOCK_BYTES:
            self._flush()
        return not self._limit_reached

    def finish(self, incomplete: str | None = None) -> ResultTable:
        self._flush()
        return ResultTable(self._columns, self._blocks, self._limit_reached or incomplete)

    def _flush(self) -> None:
        rows, self._pending, self._pending_bytes = self._pending, [], 0
        if rows:
            # Column by column, since like values compress best side by side.
            self._pack(len(rows), list(zip(*rows, strict=True)))

    def _pack(self, count: int, columns: Sequence[Sequence[Any]]) -> None:
        text = "\n".join(map(jsontext.dumps, columns)).encode(errors="replace")
        packed = b64encode(zlib.compress(text, 4)).decode()
        self._bytes += len(text)
        self._packed_bytes += len(packed)
        if self._bytes > MAX_TABLE_BYTES or self._packed_bytes > MAX_PACKED_BYTES:
            self._limit_reached = _TOO_LARGE
        else:
            self._blocks.append((count, packed))


class TableBuilder(TablePacker):
    """For a source that states each column's type, as a database does.

    A value may be a Python value, or be spelt in any usual way. A column with a value that does
    not fit its type becomes text.
    """

    def _pack(self, count: int, columns: Sequence[Sequence[Any]]) -> None:
        super()._pack(count, [self._fit(number, values) for number, values in enumerate(columns)])

    def _fit(self, number: int, values: Sequence[Any]) -> Sequence[Any]:
        column = self._columns[number]
        if column.type == "decimal" and _are_finite_numbers(values):
            return values  # even those of 16 digits, which would pass for floats
        found, cells = typed(column.name, values, column.type)
        if found.type != column.type and self._blocks:
            found, cells = self._retype(number, values)
        self._columns[number] = replace(
            found, unit=found.unit or column.unit if found.is_number else None
        )
        return cells

    def _retype(self, number: int, values: Sequence[Any]) -> Typed:
        """Finds a type that fits the packed rows too, and packs them again."""
        column, blocks = self._columns[number], self._blocks
        earlier = [cell for _, packed in blocks for cell in _unpack(packed, Decimal)[number]]
        found, cells = typed(column.name, [*earlier, *values], column.type)
        self._blocks, self._bytes, self._packed_bytes, rest = [], 0, 0, iter(cells)
        for count, packed in blocks:
            columns = _unpack(packed, Decimal)
            columns[number] = list(islice(rest, count))
            super()._pack(count, columns)
        return found, list(rest)


def _are_finite_numbers(values: Sequence[Any]) -> bool:
    are_numbers = set(map(type, values)) <= {int, float, Decimal, type(None)}
    with suppress(OverflowError):
        return are_numbers and all(map(math.isfinite, filter(None, values)))
    return False
