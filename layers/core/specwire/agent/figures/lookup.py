"""Looks a figure up: in a cell, in what was said, or as a list's count, total or average."""

import re

from specwire.agent.figures.claims import Claim
from specwire.agent.figures.evidence import Row, Rows, summary_of
from specwire.agent.figures.reading import DATE, Figure
from specwire.agent.figures.rounding import Tolerance

FEW_ROWS = 12

_CHANCE_OF_A_CELL = 0.1
_CHANCE_IN_ANOTHER_ROW = 0.03
_ID_WORD = re.compile(
    r"(?ai)(?:\bids?\b|\bnumber\b(?! of)|\bno\.|code|phone|号|编码|电话)\D{0,14}$"
)
_BEST_OF = re.compile(r"(?i)(?:最[^新近]|\b(?:most|(?!lat)\w+est)\b)[^.。]{0,40}[:：]\s*$")
_TOP = re.compile(r"(?i)(?:\b(?:top|first|bottom)[ -]|[前后] ?)\**(\d{1,3})(?![\d%]|[.,]\d)")


def is_shown(figure: Figure, claim: Claim) -> bool:
    tolerance, evidence = Tolerance.of(figure), claim.evidence
    is_year = figure.text.isdecimal() and figure.value in evidence.years and not figure.is_money
    if is_year or tolerance.admits(evidence.said):
        return True
    if any(_is_in_list(figure, tolerance, claim, rows, named) for rows, named in claim.named):
        return True
    tops = {top.start(1): int(top[1]) for top in _TOP.finditer(claim.text)}
    is_heading = (
        _BEST_OF.search(claim.text) and figure.text.isdecimal() and figure.value <= FEW_ROWS
    )
    if figure.start in tops or is_heading:  # it counts the answer's own choice of rows
        return figure.value <= max([FEW_ROWS, *(len(each.rows) for each in evidence.lists)])
    groups = [*claim.groups, *(each.rows[:n] for n in tops.values() for each in evidence.lists)]
    return tolerance.admits(value for group in groups for value in summary_of(group))


def _is_in_list(
    figure: Figure, tolerance: Tolerance, claim: Claim, rows: Rows, named: list[Row]
) -> bool:
    before = claim.text[: figure.start]
    may_be_id = not figure.is_quantity or _ID_WORD.search(before)
    for row in named if named and claim.is_item else rows.rows:
        for column, number in row.ids.items():
            thing = re.sub(r"(?i)[_.]?id$|#\d+", "", column).lower()
            if number == figure.value and (may_be_id or (thing and thing in before[-20:].lower())):
                return True
    for row in named:
        if tolerance.admits(row.values) or _is_in_a_name(figure, claim.text, row):
            return True
    # An item that names its record takes its figures from that record.
    stated = [Tolerance.of(each) for each in claim.figures if each.is_quantity or each != figure]
    is_about_one = claim.is_item and named and len(rows.rows) > 1
    if is_about_one and not any(each.admits(r.amounts.values()) for each in stated for r in named):
        return False
    if tolerance.admits(claim.totals(rows)) and not (is_about_one and figure.step == 1):
        return True
    values = [value for row in rows.rows for value in row.values]
    if not tolerance.admits(values):
        return False
    if is_about_one:
        return tolerance.chance(figure, values) <= _CHANCE_IN_ANOTHER_ROW
    # A date or a translated name points to a row too, though not in the row's own words.
    if len(rows.rows) <= FEW_ROWS or claim.is_item or DATE.search(claim.text):
        return True
    likely = [
        rows.rows[0],
        rows.rows[-1],
        *(r for r in rows.rows if r.is_named_in(claim.context)),
    ]
    ends = [end(column) for column in rows.columns.values() for end in (min, max)]
    return (
        tolerance.admits([*ends, *(value for row in likely for value in row.values)])
        or tolerance.chance(figure, values) <= _CHANCE_OF_A_CELL
    )


def _is_in_a_name(figure: Figure, text: str, row: Row) -> bool:
    starts = ((text.lower().find(name), name) for name in row.names.values())
    return any(0 <= start <= figure.start < start + len(name) for start, name in starts)
