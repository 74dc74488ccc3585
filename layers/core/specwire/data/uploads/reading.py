"""Turns an attached file into typed tables: one for a CSV file, and one for each sheet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

from specwire.core.columns import MAX_COLUMNS, Column
from specwire.core.credential_names import is_credential, naming_columns
from specwire.core.inference import is_none, typed
from specwire.core.tables import MAX_TABLE_ROWS, ResultTable
from specwire.data.uploads.conventions import settled
from specwire.data.uploads.layout import find_table, kind_of
from specwire.data.uploads.upload import (
    MAX_CELLS,
    MAX_TABLES,
    MAX_UNPACKED_BYTES,
    MAX_UPLOAD_BYTES,
    Remark,
    Row,
    UnreadableFileError,
    Upload,
)

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LONGEST_NAME = 100
_DATE_NAME = re.compile(r"(?i)date|day|time|日期|时间")
_DAY_NUMBER = re.compile(r"[345]\d{4}(?:\.\d+)?")  # 1982 to 2064


@dataclass(frozen=True)
class UploadedTable:
    place: str  # the file's name, and the sheet's if there are several
    table: ResultTable
    remarks: list[Remark]  # on what was left out, or could not be given its type


@lru_cache(maxsize=8)  # a client sends a file again with each turn
def read_upload(upload: Upload, language: str) -> list[UploadedTable]:
    """The content decides the format, since people rename files."""
    sheets, separator, remarks = _sheets(upload.content, language)
    if len(sheets) == 1:
        tables = [_table(upload.name, rows, separator) for rows in sheets.values()]
    else:
        # A cover or a sheet of notes must not keep the others from being read.
        tables, errors = [], []
        for sheet, rows in sheets.items():
            try:
                if len(rows) == 1:
                    raise UnreadableFileError("empty")
                tables.append(_table(f"{upload.name} ({sheet})", rows, separator))
            except UnreadableFileError as error:
                errors.append(error)
                remarks.append(Remark("bad_sheet", sheet=sheet, reason=error.remark))
        if not tables:
            raise errors[0]
    tables[-1].remarks.extend(remarks)
    return tables


def _sheets(content: bytes, language: str) -> tuple[dict[str, list[Row]], str | None, list[Remark]]:
    if len(content) > MAX_UPLOAD_BYTES:
        raise UnreadableFileError("bytes", most=MAX_UPLOAD_BYTES)
    if content.startswith(_OLD_OFFICE):
        raise UnreadableFileError("old_workbook")
    if content.startswith(_ZIP):
        from specwire.data.uploads.workbook import read_workbook

        book = read_workbook(content)
        sheets, separator = book.sheets, None
        remarks = [Remark("hidden_sheet", sheet=", ".join(book.hidden)[:200])] * bool(book.hidden)
    else:
        from specwire.data.uploads.delimited import decoded, read_delimited

        text, encoding = decoded(content, language)
        rows, separator = read_delimited(text)
        sheets = {"": rows} if rows else {}
        is_guess = not (encoding.startswith("utf") or text.isascii())
        remarks = [Remark("encoding", encoding=encoding.upper())] * is_guess
    if not sheets:
        raise UnreadableFileError("empty")
    if len(sheets) > MAX_TABLES:
        raise UnreadableFileError("tables", most=MAX_TABLES)
    return sheets, separator, remarks


def _table(place: str, rows: list[Row], separator: str | None) -> UploadedTable:
    width = max(len(row.cells) for row in rows)
    if width > MAX_COLUMNS:
        raise UnreadableFileError("columns", most=MAX_COLUMNS)
    if width * len(rows) > MAX_CELLS:
        raise UnreadableFileError("cells", most=MAX_CELLS)
    layout = find_table(rows, is_delimited=separator is not None)
    if len(layout.rows) > MAX_TABLE_ROWS:
        raise UnreadableFileError("rows", most=MAX_TABLE_ROWS)
    names: list[str] = []
    columns, hidden = [], []
    everything = zip_longest(layout.names, *(row.cells for row in layout.rows), fillvalue="")
    for given, *cells in filter(any, everything):
        name = " ".join(given.split())[:_LONGEST_NAME] or f"column_{len(names) + 1}"
        if _holds_credentials(name, cells):
            hidden.append(name)
        else:
            names.append(name)
            columns.append(cells)
    _hide_named_values(dict(zip(names, columns, strict=True)))
    spelt = settled(names, columns, separator)
    values = [[str(cell) or None for cell in row] for row in zip(*spelt, strict=True)]
    table = ResultTable.of_rows(names, values)
    if table.incomplete:
        raise UnreadableFileError("unpacked", most=MAX_UNPACKED_BYTES)
    remarks = layout.remarks + [Remark("credentials", columns=", ".join(hidden))] * bool(hidden)
    for column, texts in zip(table.columns, spelt, strict=True):
        remarks += _doubts(column, texts, layout.rows)
    return UploadedTable(place, table, remarks)


def _holds_credentials(name: str, cells: Sequence[str]) -> bool:
    if not is_credential(name):
        return False
    column, _ = typed(name, [str(cell) or None for cell in cells])
    return column.type == "text" or (column.is_number and is_credential(name, is_number=True))


def _hide_named_values(columns: dict[str, list[str]]) -> None:
    """In a list of settings, one row's value may be a password."""
    for name, cells in columns.items():
        for other in naming_columns(name, columns):
            for number, (label, cell) in enumerate(zip(columns[other], cells, strict=True)):
                if cell and is_credential(label, is_number=kind_of(cell) == "number"):
                    cells[number] = "[hidden]"


def _doubts(column: Column, cells: Sequence[str], rows: list[Row]) -> Iterator[Remark]:
    """For a column that the user would take for numbers or dates, and that has another type."""
    is_dated = column.is_number and _DATE_NAME.search(column.name)
    if is_dated and all(map(_DAY_NUMBER.fullmatch, filter(None, cells))):
        yield Remark("day_numbers", column=column.name)
    if column.type != "text" or column.is_code:
        return
    texts = [cell for cell in dict.fromkeys(cells) if not is_none(cell)]
    kinds = Counter(map(kind_of, texts[:50]))
    kind = max(("number", "date"), key=kinds.__getitem__)
    if not texts or kinds[kind] * 2 < kinds.total():
        return
    if stray := next((text for text in texts if kind_of(text) != kind), None):
        row = rows[cells.index(stray)].number
        yield Remark("stray", column=column.name, row=row, value=stray[:40])
    elif kind == "number":
        yield Remark("mixed", column=column.name)
    elif not texts[0][:4].isdigit():  # a month, such as 2026-03, is clear although it is text
        yield Remark("unclear_dates", column=column.name, value=texts[0][:40])
