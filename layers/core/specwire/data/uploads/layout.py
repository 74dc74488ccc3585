"""Finds the table among a sheet's rows: its header, and the rows that are not part of its data."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, zip_longest

from specwire.core.dates import looks_like_date
from specwire.core.inference import is_none
from specwire.core.numerals import looks_like_number, read_numbers
from specwire.data.uploads.upload import Remark, Row, UnreadableFileError

_TOP_ROWS = 30  # in which the header is looked for
_TOTAL = re.compile(
    r"(?i)(?:.{0,30}\b(?:sub)?totals?|totals?\b.{0,20}|sum|.{0,20}[合总總小]\s*[计計]|汇总)\W*"
)
_AVERAGE = re.compile(r"(?i)(?:average|avg|mean|平均[值数]?)\W*")
_FOOTNOTE = re.compile(r"(?i)[#*] |```|(?:notes?|source|注|备注|说明|制表人?|数据来源)\s*[:：]")


@dataclass
class Layout:
    names: list[str]  # empty for a column that has none
    rows: list[Row]
    remarks: list[Remark] = field(default_factory=list)


def find_table(rows: list[Row], *, is_delimited: bool) -> Layout:
    """Whatever is left out is named in a remark."""
    start = _header_position(rows)
    above, header, below = rows[:start], rows[start], rows[start + 1 :]
    layout = Layout(header.cells, below)
    if above:
        layout.remarks.append(Remark("title", text=_quoted(above)))
    if _is_data(header, below[:_TOP_ROWS]):
        if above:
            raise UnreadableFileError("no_header", row=header.number)
        layout = Layout([], rows, [Remark("unnamed")])
    elif below and _continues_header(header, below[0]):
        upper = [_cell(header, n) for n in range(max(len(header.cells), len(below[0].cells)))]
        groups: Iterable[str] = accumulate(upper, lambda left, name: name or left)
        pairs = zip_longest(groups, below[0].cells, fillvalue="")
        layout.names = [" ".join(dict.fromkeys(pair)).strip() for pair in pairs]
        layout.rows = below[1:]
    elif below[1:] and len(_filled(header)) > 1 and _holds_units(below[0], below[1]):
        pairs = zip_longest(header.cells, below[0].cells, fillvalue="")
        layout.names = [
            f"{name} ({unit.strip('()（）[]')})" if not is_none(unit) else name
            for name, unit in pairs
        ]
        layout.rows = below[1:]
    if len(layout.rows) < len(below):
        layout.remarks.append(Remark("second_header", row=below[0].number))
    _drop_footer(layout)
    _drop_repeated_headers(layout)
    _refuse_second_table(layout)
    # A separator inside a value would move the cells after it into the wrong columns.
    for row in layout.rows if is_delimited else ():
        if any(row.cells[max(len(header.cells), len(layout.names)) :]):
            raise UnreadableFileError("ragged", row=row.number)
    _drop_totals(layout)
    return layout


def kind_of(cell: str) -> str:
    if not any(map(str.isdigit, cell[:40])):
        return "text"
    return "date" if looks_like_date(cell) else "number" if looks_like_number(cell) else "text"


def _filled(row: Row) -> list[str]:
    return list(filter(None, row.cells))


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _has_values(row: Row) -> bool:
    return any(kind_of(cell) != "text" for cell in _filled(row))


def _header_position(rows: list[Row]) -> int:
    """The first row that is as wide as the table, or is a header that lacks some names."""
    top = rows[:_TOP_ROWS]
    fullest = max(top, key=lambda row: len(_filled(row)))
    widest = len(_filled(fullest))
    fullest_is_header = not _has_values(fullest) and any(
        map(_has_values, top[top.index(fullest) :])
    )
    for position, (row, after) in enumerate(pairwise(top)):
        cells = _filled(row)
        lacks_only_corner = not row.cells[0] and len(cells) == widest - 1 and _cell(after, 0)
        if len(cells) == widest or (lacks_only_corner and row.cells[len(cells)]):
            return position
        if len(cells) == 1 or _has_values(row) or any(re.search("[:：]", cell) for cell in cells):
            continue
        if _continues_header(row, after) or not fullest_is_header:
            return position
    return len(top) - 1


def _continues_header(header: Row, row: Row) -> bool:
    """As where "Sales" stands over "Plan" and "Actual", beside a "Station" that has both rows."""
    first = next(column for column, name in enumerate(header.cells) if name)
    fills_gap = any(cell and not _cell(header, column) for column, cell in enumerate(row.cells))
    is_beside = _cell(row, first) in ("", header.cells[first]) and not any(row.cells[:first])
    has_values = any(kind_of(cell) == "number" and not _is_year(cell) for cell in _filled(row))
    return fills_gap and is_beside and not has_values and row.number == header.number + 1


def _holds_units(row: Row, after: Row) -> bool:
    """It has short words above numbers, and nothing else."""
    return all(
        len(cell) < 10 and kind_of(cell) == "text" and kind_of(_cell(after, column)) == "number"
        for column, cell in enumerate(row.cells)
        if cell
    ) and not all(map(is_none, _filled(row)))


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(?:19|20)\d\d", cell) is not None


def _is_data(header: Row, below: Sequence[Row]) -> bool:
    """A column may be named for a year, a day or a month's number. Other values are no names."""
    numbers = [cell for cell in header.cells if cell.isdecimal() and len(cell) < 5]
    is_counting = len(numbers) > 2 and all(int(b) == int(a) + 1 for a, b in pairwise(numbers))
    for column, name in enumerate(header.cells):
        cells = [cell for row in below if (cell := _cell(row, column))]
        is_period = (is_counting and name in numbers) or (
            _is_year(name) and not all(map(_is_year, cells))
        )
        if not is_period and kind_of(name) in set(map(kind_of, cells)) - {"text"}:
            return True
    return False


def _drop_footer(layout: Layout) -> None:
    """Lines of words at the end, which stand apart or are plainly notes."""
    rows, end = layout.rows, len(layout.rows)
    if len(list(filter(None, layout.names))) < 2:
        return
    for position in reversed(range(max(len(rows) - _TOP_ROWS, 1), len(rows))):
        row = rows[position]
        text, *others = _filled(row)
        is_note = _FOOTNOTE.match(text) and not _has_values(row)
        if not is_note and (others or kind_of(text) != "text"):
            break
        column = row.cells.index(text)
        is_unlike = kind_of(_cell(rows[0], column)) != "text" or _FOOTNOTE.match(text)
        is_apart = row.number > rows[position - 1].number + 1 and " " in text
        if is_unlike or is_apart:
            end = position
    if rows[end:]:
        layout.remarks.append(Remark("footer", text=_quoted(rows[end:])))
        layout.rows = rows[:end]


def _drop_repeated_headers(layout: Layout) -> None:
    names = list(filter(None, layout.names))
    repeats = [row for row in layout.rows if len(names) > 1 and _filled(row) == names]
    _drop(layout, repeats, "repeated_header")


def _refuse_second_table(layout: Layout) -> None:
    """After an empty row come words where the first rows have values, and then values again."""
    rows = layout.rows
    valued = [n for n, cell in enumerate(rows[0].cells if rows else ()) if kind_of(cell) != "text"]
    for position in range(1, len(rows) - 1) if valued else ():
        if rows[position].number == rows[position - 1].number + 1:
            continue
        start = position + (len(_filled(rows[position])) == 1)  # it may have a title
        header, after = rows[start], rows[start + 1 : start + 2]
        words = [cell for column in valued if (cell := _cell(header, column))]
        is_header = len(_filled(header)) > 1 and not _has_values(header)
        if is_header and any(word.isalpha() for word in words) and any(map(_has_values, after)):
            raise UnreadableFileError("second_table", row=rows[position].number)


def _drop_totals(layout: Layout) -> None:
    """They would be counted twice. "Total" is a company too, so the sum must be right."""
    labels = {row.number: _filled(row)[0] for row in layout.rows}
    means = {number for number, label in labels.items() if _AVERAGE.fullmatch(label)}
    named = means | {number for number, label in labels.items() if _TOTAL.fullmatch(label)}
    suspects = named | _bare_last_row(layout.rows)
    totals: set[int] = set()
    for column in range(max(len(row.cells) for row in layout.rows) if suspects else 0):
        cells = {row.number: _cell(row, column) for row in layout.rows}
        read = read_numbers({cell for cell in cells.values() if kind_of(cell) == "number"})
        whole = part = count = 0.0
        for number, cell in cells.items() if read else ():
            value = float(read[0].get(cell, 0)) if read else 0
            if number not in suspects:
                whole, part, count = whole + value, part + value, count + bool(cell)
                continue
            right = [whole / (count or 1)] if number in means else [whole, part]
            if value and any(math.isclose(value, each, abs_tol=0.05) for each in right):
                totals.add(number)
            part = 0
    _drop(layout, [row for row in layout.rows if row.number in totals], "totals")
    if doubtful := sorted(named - totals):
        layout.remarks.append(Remark("doubtful_totals", rows=_listed(doubtful)))


def _bare_last_row(rows: list[Row]) -> set[int]:
    """Excel's AutoSum leaves one: it has only numbers, and no other row lacks a label."""
    if len(rows) < 3 or any(kind_of(cell) != "number" for cell in _filled(rows[-1])):
        return set()
    first = rows[0].cells.index(_filled(rows[0])[0])
    return (
        {rows[-1].number} if [row for row in rows if not _cell(row, first)] == rows[-1:] else set()
    )


def _drop(layout: Layout, rows: list[Row], reason: str) -> None:
    if numbers := {row.number for row in rows}:
        layout.rows = [row for row in layout.rows if row.number not in numbers]
        layout.remarks.append(Remark(reason, rows=_listed(sorted(numbers))))


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:10])) + f", … ({len(numbers)})" * (len(numbers) > 10)


def _quoted(rows: list[Row]) -> str:
    return ", ".join(f'"{" ".join(_filled(row))[:60]}"' for row in rows)
