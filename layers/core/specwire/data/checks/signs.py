"""Quick tests of a query's text, which spare most queries the parser's import."""

import re
from collections.abc import Collection

_TAKES_FIRST_ROWS = re.compile(
    r"(?is)\A(?=.*\border\b).*\b(?:limit|fetch|row_number|distinct\s+on)\b"
    r"|\b(?:arg_?m(?:ax|in)|m(?:ax|in)_by)\b|\b(?:first|last)(?:_value)?\s*\("
)
_MAY_END_A_RANGE = r"<=|\bbetween\b|(?:(?<!>)=|<>|\bin\s*\()\s*(?:date\b|cur|\$|'\d{4}\D)"


def may_cut_a_tie(sql: str) -> bool:
    return _TAKES_FIRST_ROWS.search(sql) is not None


def may_lose_a_day(sql: str, times: Collection[str]) -> bool:
    """`times` are the names of the columns that have times of day, in lower case."""
    text = sql.lower()
    named = "|".join(re.escape(name) for name in times if name in text)
    compared = rf"""(?:{named})["`)\s]*=|=\s*[\w."`(]*(?:{named})"""
    return bool(named and re.search(f"{_MAY_END_A_RANGE}|{compared}", text))
