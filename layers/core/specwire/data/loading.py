"""Copies a table into DuckDB, with the types that its source gave."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from duckdb import DuckDBPyConnection

from specwire.core.columns import Column, ColumnType
from specwire.core.inference import is_none, misordered_example
from specwire.core.tables import ResultTable, column_texts
from specwire.data.plans import MAX_DIGITS, UNORDERED

SQL_TYPES: dict[ColumnType, str] = {
    "integer": "BIGINT",
    "float": "DOUBLE",
    "boolean": "BOOLEAN",
    "text": "VARCHAR",
    "date": "DATE",
    "time": "TIME",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMP WITH TIME ZONE",
    "duration": "INTERVAL",
    "json": "JSON",
}
# With 18 digits or fewer, DuckDB multiplies decimals in 64 bits, and a product overflows.
_MIN_DIGITS = 19
_SAMPLE_CHARS = 40
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){4}[0-9a-f]{8}")
_EXPONENT = re.compile(rb"[\d.]+[eE][-+]?\d{1,3}")


def load_table(
    database: DuckDBPyConnection, name: str, table: ResultTable, used: Sequence[int]
) -> list[str]:
    """Loads the `used` columns. Describes those whose text is not in the order of its values."""
    profiles = [_Profile(table.columns[number]) for number in used]
    if not profiles:
        rows = f"SELECT NULL AS _ FROM range({table.size})"
        database.execute(f"CREATE TABLE {quoted(name)} AS {rows}")
        return []
    for block in _blocks(table, used):
        for profile, cells in zip(profiles, block, strict=True):
            profile.add(cells)
    definitions, readers, unordered = [], [], []
    for profile in profiles:
        kind = profile.sql_type()
        # The strict form fails where the plain one would turn a cell into NULL.
        readers.append(f"""unnest(from_json_strict(?, '["{kind}"]'))""")
        if example := profile.misordered_example():
            kind += f" COLLATE {UNORDERED}"
            unordered.append(f'{name}.{profile.column.name}, which holds "{example}"')
        elif profile.holds_uuids():  # one source writes them in capitals, and another does not
            kind += " COLLATE nocase"
        definitions.append(f"{quoted(profile.column.name)} {kind}")
    database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(definitions)})")
    for block in _blocks(table, used):
        texts = [cells.decode() for cells in block]
        database.execute(f"INSERT INTO {quoted(name)} SELECT {', '.join(readers)}", texts)
    return unordered


def quoted(name: str) -> str:
    return '"' + (name.replace('"', '""').replace("\0", "") or " ") + '"'


def _blocks(table: ResultTable, used: Sequence[int]) -> Iterator[list[bytes]]:
    for _, packed in table.blocks:
        texts = column_texts(packed)
        yield [texts[number] for number in used]


class _Profile:
    """What DuckDB must know of a column beyond its type."""

    def __init__(self, column: Column) -> None:
        self.column = column
        self._whole_digits = self._places = 0
        self._texts: dict[str, None] = {}

    def add(self, cells: bytes) -> None:
        if self.column.type == "text":
            distinct = filter(None, dict.fromkeys(json.loads(cells)))
            self._texts.update({text[:_SAMPLE_CHARS]: None for text in distinct})
        elif self.column.type in ("integer", "decimal"):
            if b"e" in cells or b"E" in cells:
                cells = _EXPONENT.sub(lambda at: f"{Decimal(at[0].decode()):f}".encode(), cells)
            for shape in set(cells.translate(_ZEROS, b"[-]nul").split(b",")):
                whole, _, fraction = shape.partition(b".")
                self._whole_digits = max(self._whole_digits, len(whole))
                self._places = max(self._places, len(fraction))

    def sql_type(self) -> str:
        digits = self._whole_digits + self._places
        if digits > MAX_DIGITS:
            return "VARCHAR"
        if self.column.type == "decimal":
            return f"DECIMAL({max(digits, _MIN_DIGITS)},{self._places})"
        if digits >= _MIN_DIGITS:
            return "HUGEINT"
        return SQL_TYPES[self.column.type]

    def holds_uuids(self) -> bool:
        given = (text for text in self._texts if not is_none(text))
        return bool(self._texts) and all(map(_UUID.fullmatch, given))

    def misordered_example(self) -> str | None:
        if self._whole_digits + self._places > MAX_DIGITS:
            return f"a number of over {MAX_DIGITS} digits"
        return misordered_example(self._texts)
