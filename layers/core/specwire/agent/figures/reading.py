"""Finds the figures in English or Chinese text. Dates, list numbers and codes are not figures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from specwire.agent.figures.spelling import PART_OF_SPELLED, SPELLED, spelled_value

Hedge = Literal["about", "over", "under"]

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_YEAR = r"(?:19|20)\d\d(?!\d|[.,]\d)"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?!\d|[.,]\d{2,3}\b|\.\d|%)"
_TO = r" ?(?:[-–—~～至到、和]|to|and) ?"
DATE = re.compile(
    rf"(?<![\d.,])(?:{_YEAR}[-/][01]?\d(?:[-/][0-3]?\d)?(?!\d)T?|(?:19|20)\d\d\.[01]?\d\.[0-3]?\d"
    rf"|[0-3]?\d[-/.][0-3]?\d[-/.]{_YEAR}|(?:0\d|1[0-2])[-/](?:0\d|[12]\d|3[01])(?![\d.%])"
    rf"|{_YEAR}(?:{_TO}{_YEAR})? ?(?:年|财年)"
    rf"|\d\d?(?:{_TO}\d\d?){{0,30}} ?月份?(?!结)"
    rf"(?: ?{_DAY}(?: ?[日号])?(?:{_TO}{_DAY}){{0,30}} ?[日号])?"
    rf"|{_DAY}(?:{_TO}{_DAY})? ?[日号](?!均)"
    rf"|(?:{_DAY}(?:{_TO}{_DAY})? (?:of )?)?\b{_MONTH}"
    rf"(?: {_DAY}(?:{_TO}{_DAY})?(?=,? {_YEAR}|[^\w ]| ?$| (?:and|at|to|with|was|had|is|the)\b))?"
    rf"(?:,? {_YEAR})?"
    rf"|\b(?i:on|from|since|until|by|between|to|and) {_MONTH} {_DAY}(?:{_TO}{_DAY})?(?:,? {_YEAR})?"
    rf"|\b(?:(?i:in|since|until|during|year|fiscal)|Q[1-4]|H[12]) {_YEAR}(?:{_TO}{_YEAR})?"
    r"|\d\d?[:：]\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?|\d\d? ?(?i:[ap]\.?m\b)"
    r"|\d\d? ?[点时](?!\d?[长间])(?: ?\d\d? ?分)?)",
    re.ASCII | re.MULTILINE,
)
_NOT_A_FIGURE = re.compile(
    r"https?://[!-(*-~]+|(?<![\w.+-])[\w.+-]{1,64}@[\w.-]+"
    r"|^[ \t>#*_]*\d{1,3}(?:[.)）](?!\d)|、)|[(（]\d[)）](?=.)"  # a list's number
    r"|(?<![\w])(?:[A-Za-z]+[-_]?\d[\w*]*(?:[-./]\w+)*)(?<!\*)|(?:#|No\. ?|第 ?)\d+"  # a code
    r"|(?<![\d.,])(?:\d+(?:\.\d+){2,}|\d+(?:-\d+){2,}|0\d+(?:-\d+)*|\d+(?:st|nd|rd|th)\b)"
    r"|(?<!\d)\d+\*{3,}\d+|\(\d{2,4}\) ?\d{3,4}[- ]?\d{4}|\bUTC ?[+-]\d+|双 ?1[12](?!\d)"
    r"|\b(?i:page) \d+|(?<![\d.,])1(?= in \d|(?:[-–]| to )\d+ of )|(?<=\d to )1(?![\d%]|[.,]\d)"
    # These measure the answer or a unit, and say nothing of the data.
    r"|(?:\b(?i:last|latest|next|past|previous|per)[ -]|(?:最近|过去|每|/) ?)"
    r"(?:(?<!/)(?<!/ )\d{1,3}|100)(?![\d%]|[.,]\d)"
    r"|[前近] ?\d{1,3} ?个?[天日周月年]|\bfirst \d+ (?:day|week|month)"
    r"|(?<!\d)\d+-(?:day|week|month)\b"
    r"|(?:[×*]|\\times) ?100(?![\d*]|[.,]\d)",
    re.ASCII | re.MULTILINE,
)
_SCALES = {
    "k": 3,
    "thousand": 3,
    "m": 6,
    "mn": 6,
    "million": 6,
    "b": 9,
    "bn": 9,
    "billion": 9,
    "trillion": 12,
    "千": 3,
    "万": 4,
    "十万": 5,
    "百万": 6,
    "千万": 7,
    "亿": 8,
    "万亿": 12,
}
_CURRENCY = r"(?:[$¥￥€£]|(?:CNY|RMB|USD|EUR|GBP) ?)"
_FIGURE = re.compile(
    rf"(?P<minus>(?<![\w)%\u4e00-\u9fff])(?<![\d%] )[-−]|(?<=[为是率：])[-−])?"
    rf"(?P<currency>{_CURRENCY})?"
    r"(?:(?P<digits>\d{1,3}(?:(?:,|\{,\}|[\u00a0\u202f\u2009])\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    rf"|(?P<spelled>{SPELLED}))"
    r"(?P<more>[多余])?"
    r"(?:\**? ?(?P<scale>万亿|[十百千]?万|亿|千(?![克米瓦帕焦卡])|(?i:thousand|[mbt]r?illion)\b)"
    r"|(?P<letter>[kKMB]|bn|mn|(?(currency)m|(?!)))\b)?"
    r"(?P<percent> ?(?:\\?[%％]|per ?cent(?:age points?)?\b|个?百分点|pp\b))?",
    re.ASCII,
)
_PART_OF_A_FIGURE = re.compile(f"[0-9０-９]|{PART_OF_SPELLED}")
_HEDGES: dict[Hedge, str] = {
    "over": r"over|above|more than|at least|exceed(?:s|ed|ing)?|[>≥]|超过?|高于|大于|多于|逾|至少",
    "under": r"under|below|less than|fewer than|nearly|almost|[<≤]|不到|不足|低于|少于|小于|近",
    "about": r"about|around|roughly|approximately|approx\.|some|close to|[~≈～]|约为?|大概",
}
_HEDGE_BEFORE = re.compile(
    "(?:" + "|".join(f"(?P<{hedge}>{words})" for hedge, words in _HEDGES.items()) + r")[ *了]*$",
    re.IGNORECASE,
)
_HEDGE_AFTER = re.compile(r"(?P<over>[多余+]|\D{0,4}?以上)|(?P<about>\D{0,4}?(?:左右|上下))")
_LINKING_WORD = r"(?:is|are|was|were|has|have|had|and|or|by|from|in|on|at|to|with|for|does|did)\b"
_VERB = r"[a-z]+ed\b(?! [a-z]+s\b)|[a-z]+s? (?:[*$¥]*\d|(?:an?|the|about|to|no) )|belongs"
_COUNTED_AFTER = re.compile(
    rf"[ *]*(?:(?!{_LINKING_WORD}|{_VERB})[a-z]"
    r"|[个笔条辆座家次台篇位人名件张份项元千公吨天小分倍种])"
)
_COUNTED_BEFORE = re.compile(
    r"(?:\b(?:is|are|was|were|has|have|had|of)|[:：=<>(（为是共有计])[ *]*$"
)
_NAME_BEFORE = re.compile(r"[A-Za-z] [A-Z][a-z]+ $")  # as in "Jiading Station 1"
_NAME_AFTER = re.compile(r" ?[班楼区层室组线店站厂仓]")
_UNIT = re.compile(r"[ *]*个?([A-Za-z]+|小时|分钟|公[里斤]|千克|[吨天升秒])")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．", "0123456789.")
_CONTEXT = 24


@dataclass(frozen=True)
class Figure:
    """A number as it was written, with what the words around it say about its precision."""

    text: str
    start: int
    end: int
    value: Decimal  # with its scale: "85.45 万" is 854500
    step: Decimal  # the value of its last written place
    is_percent: bool = False
    is_money: bool = False
    scale: int = 0  # the power of ten that a word such as "million" stands for
    is_quantity: bool = False  # it counts or measures, where a bare "7" may be an id
    hedge: Hedge | None = None
    unit: str = ""  # the word after it


def figures_in(text: str) -> list[Figure]:
    if not _PART_OF_A_FIGURE.search(text.lower()):
        return []
    text = text.translate(_FULL_WIDTH)
    found = _FIGURE.finditer(_NOT_A_FIGURE.sub(_blank, DATE.sub(_blank, text)))
    return list(_sharing_scales([_figure(each, text) for each in found], text))


def _blank(match: re.Match[str]) -> str:
    # "CNY1,200" has the shape of a code.
    is_money = re.match(_CURRENCY, match[0])
    return match[0] if is_money else "\0" * len(match[0])


def _figure(match: re.Match[str], text: str) -> Figure:
    before = text[max(match.start() - _CONTEXT, 0) : match.start()]
    after = text[match.end() : match.end() + _CONTEXT]
    if match["digits"]:
        number = Decimal(re.sub(r"[^\d.]", "", match["digits"]))
    else:
        number = spelled_value(match["spelled"])
    scale = _SCALES.get((match["scale"] or match["letter"] or "").lower(), 0)
    hedged = _HEDGE_BEFORE.search(before) or _HEDGE_AFTER.match(after)
    hedge = next((each for each in _HEDGES if hedged and hedged.lastgroup == each), None)
    unit = _UNIT.match(after)
    is_counted = _COUNTED_AFTER.match(after) or _COUNTED_BEFORE.search(before)
    is_bare = match[0].isdecimal()
    return Figure(
        text=match[0],
        start=match.start(),
        end=match.end(),
        value=(number.copy_negate() if match["minus"] else number).scaleb(scale),
        step=Decimal(1).scaleb(int(number.as_tuple().exponent) + scale),
        is_percent=bool(match["percent"]) or match[0].startswith("百分之"),
        is_money=bool(match["currency"])
        or bool(re.match(r"[ *]*(?:[美欧]?元|yuan|dollar)", after)),
        scale=scale,
        is_quantity=not is_bare
        or (bool(is_counted) and not (_NAME_BEFORE.search(before) or _NAME_AFTER.match(after))),
        hedge="over" if match["more"] else hedge,
        unit=unit[1].lower() if unit else "",
    )


def _sharing_scales(figures: list[Figure], text: str) -> Iterator[Figure]:
    """In "5 to 8%" and "85-90 万", the first figure is written in the second's unit."""
    for figure, following in zip(figures, [*figures[1:], None], strict=False):
        is_range = following and re.fullmatch(
            r" ?(?:[-–~～至到]|to) ?", text[figure.end : following.start]
        )
        if following and is_range and not (figure.scale or figure.is_percent):
            if following.is_percent:
                figure = replace(figure, is_percent=True, is_quantity=True)
            elif (scale := following.scale) and figure.value.scaleb(scale) < following.value:
                value, step = figure.value.scaleb(scale), figure.step.scaleb(scale)
                figure = replace(figure, value=value, step=step, scale=scale)
        yield figure
