"""Numbers that are written in words. "One" and 一 are left out, since they are mostly articles."""

import re
from decimal import Decimal

_ONES = [
    *["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
    *["eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"],
    "nineteen",
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_VALUES = {
    **{word: value for value, word in enumerate(_ONES)},
    **{word: 20 + 10 * place for place, word in enumerate(_TENS)},
    **{digit: value for value, digit in enumerate("零一二三四五六七八九")},
    "两": 2,
}
_PLACES = {"十": 10, "百": 100, "千": 1000, "hundred": 100}
_NUMERAL = "零一二两三四五六七八九十百千"

_ENGLISH = (
    r"(?<![\w-])(?<!the )(?<!these )(?<!those )(?<!top )(?<!last )(?<!first )(?<!past )"
    rf"(?:(?:(?:{'|'.join(_ONES[1:10])}) hundred(?: and)? )?"
    rf"(?:(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_ONES[1:10])}))?|{'|'.join(_ONES[2:])})"
    r"(?: hundred)?|one hundred)\b"
    r"(?!-| (?:ways|options|things|steps|reasons|points|notes|caveats|decimal|readings))"
)
_CHINESE = (
    rf"百分之[{_NUMERAL}]+|(?<![第这那前后近每周期几数上去{_NUMERAL}万\d])(?<!\d )"
    rf"(?:[{_NUMERAL}]{{0,8}}[十百千][{_NUMERAL}]{{0,8}}?(?<![^{_NUMERAL}][百千])|[二两三四五六七八九])"
    r"(?=[万亿](?!一)|个(?!月|方面|问题|步骤|选项|原因)|[笔条辆座家次台篇位人件张份元吨]|千克|公斤)"
)
SPELLED = f"(?i:{_ENGLISH})|(?!百公里|千克){_CHINESE}"
NUMBER_WORD = rf"(?i:\b(?:{'|'.join([*_ONES, *_TENS])})\b)|[{_NUMERAL}]"
# In lower case. All that SPELLED matches holds one of these, and they are far quicker to find.
PART_OF_SPELLED = "|".join([*_ONES[2:], *_TENS, "hundred", f"[{_NUMERAL[2:]}]"])


def spelled_value(text: str) -> Decimal:
    total = digit = 0
    for word in re.findall(rf"[a-z]+|[{_NUMERAL}]", text.lower().removeprefix("百分之")):
        if word in _PLACES:
            total, digit = total + (digit or 1) * _PLACES[word], 0
        else:
            digit += _VALUES.get(word, 0)
    return Decimal(total + digit)
