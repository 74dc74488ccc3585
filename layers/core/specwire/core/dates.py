"""Reads dates, times and durations as people and APIs write them, and gives their cells."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

from specwire.core.cells import cell_of
from specwire.core.columns import ColumnType

_MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_CLOCK = (
    r"(?P<half>[上下]午)? ?(?P<H>\d\d?)[:时点](?P<M>\d\d)分?"
    r"(?::?(?P<S>\d\d)(?:[.,](?P<f>\d{1,9}))?秒?)? ?(?P<ampm>[ap]m)?"
)
_ZONE = r" ?(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<hours>[-+]\d\d?):?(?P<minutes>\d\d)?)(?:\[[\w/]+\])?"
_TIME = rf"(?:(?:t|,? +| at |(?<=日)){_CLOCK}(?:{_ZONE})?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
# Patterns, which `re` compiles when they are first needed.
_LAYOUTS = [
    r"(?P<y>\d{4})[-/.年] ?(?P<m>\d\d?)[-/.月] ?(?P<d>\d\d?)日?" + _TIME,
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<y>\d{4})" + _TIME,
    _WEEKDAY + r"(?P<d>\d\d?)(?:st|nd|rd|th)?[- ](?P<m>[a-z]{3,9})\.?,?[- ](?P<y>\d{4})" + _TIME,
    _WEEKDAY + r"(?P<m>[a-z]{3,9})\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})" + _TIME,
    _WEEKDAY + rf"(?P<m>[a-z]{{3}}) +(?P<d>\d\d?) {_CLOCK}(?:{_ZONE})? (?P<y>\d{{4}})",
]
_COMPACT = r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?:t?(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)(?P<zone>z)?)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d(?::\d\d)?)?)?")
_YEAR_LAST = re.compile(r"\s*\d\d?[-/.]\d")
_MICROSOFT = r"/Date\((-?\d{1,14})(?:[-+]\d{4})?\)/"
_AMOUNT = r"(\d{1,12}(?:\.\d{1,6})?)"
_SIGNED = r"(-?\d{1,12}(?:\.\d{1,6})?)"  # PostgreSQL gives each field its own sign
_ISO_DURATION = (
    rf"(-?)P(?=.)(?:0Y)?(?:0M)?(?:{_SIGNED}W)?(?:{_SIGNED}D)?"
    rf"(?:T(?=.)(?:{_SIGNED}H)?(?:{_SIGNED}M)?(?:{_SIGNED}S)?)?"
)
_SHORT_DURATION = (
    rf"(-?)(?=.)(?:{_AMOUNT}w ?)?(?:{_AMOUNT}(?:d|天) ?)?(?:{_AMOUNT}(?:h|小时) ?)?"
    rf"(?:{_AMOUNT}(?:m(?:in)?|分钟?) ?)?(?:{_AMOUNT}[s秒])?"
)
_CLOCK_DURATION = (
    r"(?=.)(?:([-+]?\d{1,9}) days?,? ?)?(?:([-+]?)(\d{1,10}):([0-5]\d):([0-5]\d(?:\.\d{1,6})?))?"
)
_MAX_CHARS = 80

Reading = tuple[ColumnType, dict[str, str]]  # the type, and each text's cell


def read_dates(texts: Collection[str], *, compact: bool = False) -> Reading | None:
    """Dates, timestamps or instants. `compact` allows 20260305, which may as well be a number."""
    readings = [_read_all(texts, partial(_date, compact=compact, day_first=True))]
    if any(map(_YEAR_LAST.match, texts)):
        readings.append(_read_all(texts, partial(_date, compact=compact, day_first=False)))
    possible = [each for each in readings if each]
    # 03/04/2026 is read only if another of the dates, such as 25/04/2026, shows the order.
    if not possible or possible[0] != possible[-1]:
        return None
    cells = possible[0]
    kinds = set(map(_kind, cells.values()))
    if kinds == {"date", "timestamp"}:
        return "timestamp", {
            text: (cell + "T00:00:00" * (len(cell) == 10)) for text, cell in cells.items()
        }
    return (kinds.pop(), cells) if len(kinds) == 1 else None


def read_times(texts: Collection[str]) -> Reading | None:
    cells = _read_all(texts, _time)
    return ("time", cells) if cells else None


def read_durations(texts: Collection[str]) -> Reading | None:
    """A month or a year has no fixed length, so a duration that has one is not read."""
    cells = _read_all(texts, _duration)
    return ("duration", cells) if cells else None


def looks_like_date(text: str) -> bool:
    """Also one that cannot be read for certain, such as 3/4/26."""
    return bool(re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d|\d{4}[-/年]\d\d?月?$", text) or _fields(text))


def _read_all(texts: Collection[str], read: Callable[[str], str]) -> dict[str, str] | None:
    with suppress(ValueError, OverflowError, OSError):
        return {text: read(text.strip()) for text in texts}
    return None


def _kind(cell: str) -> ColumnType:
    return "date" if len(cell) == 10 else "instant" if cell[-6] in "+-" else "timestamp"


def _fields(text: str, *, compact: bool = False) -> dict[str, str] | None:
    if len(text) <= _MAX_CHARS:
        for layout in [*_LAYOUTS, _COMPACT] if compact or "T" in text else _LAYOUTS:
            if found := re.fullmatch(layout, text.lower(), re.ASCII):
                return {name: part for name, part in found.groupdict().items() if part}
    return None


def _date(text: str, *, compact: bool, day_first: bool) -> str:
    if _ISO.fullmatch(text):  # by far the most common, so it is kept quick
        datetime.fromisoformat(text)
        lacks_minutes = len(text) > 19 and text[-3] in "+-"
        return text.replace(" ", "T").replace("Z", "+00:00") + ":00" * lacks_minutes
    if found := re.fullmatch(_MICROSOFT, text):
        return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(found[1]))).isoformat()
    if not (parts := _fields(text, compact=compact)):
        raise ValueError(text)
    if "first" in parts:
        order = ("first", "second") if day_first else ("second", "first")
        parts["d"], parts["m"] = (parts[name] for name in order)
    month = MONTH_NUMBERS.get(parts["m"]) or int(parts["m"])
    cell = date(int(parts["y"]), month, int(parts["d"])).isoformat()
    if "H" in parts:
        cell += f"T{_clock(parts)}"
    if "zone" in parts:
        hours = parts.get("hours", "+0")
        cell += f"{hours[0]}{hours[1:]:0>2}:{parts.get('minutes', '00')}"
        datetime.fromisoformat(cell)
    return cell


def _time(text: str) -> str:
    if not (found := re.fullmatch(_CLOCK, text.lower(), re.ASCII)):
        raise ValueError(text)
    return _clock({name: part for name, part in found.groupdict().items() if part})


def _clock(parts: dict[str, str]) -> str:
    hour = int(parts["H"])
    if (half := parts.get("ampm") or parts.get("half")) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    whole = time(hour, int(parts["M"]), int(parts.get("S", 0))).isoformat()
    return f"{whole}.{parts['f']}" if "f" in parts else whole


def _duration(text: str) -> str:
    if found := re.fullmatch(_CLOCK_DURATION, text):
        days, hours, minutes, seconds = (float(found[group] or 0) for group in (1, 3, 4, 5))
        clock = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        length = timedelta(days) + (-clock if found[2] == "-" else clock)
    elif found := re.fullmatch(_ISO_DURATION, text) or re.fullmatch(_SHORT_DURATION, text):
        if not any(found.groups()[1:]):
            raise ValueError(text)
        weeks, days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        length = timedelta(days, seconds, minutes=minutes, hours=hours, weeks=weeks)
        length = -length if found[1] else length
    else:
        raise ValueError(text)
    return str(cell_of(length))
