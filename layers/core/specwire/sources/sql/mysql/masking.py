"""Has the server mask the credentials inside JSON, before any part of the query can read it.

Neither server can walk a document in an expression, so one regular expression does it on the text.
It is the rule of `credential_names`, rewritten for a key as it is stored.
"""

import re
from functools import cache

from specwire.core import credential_names
from specwire.sources.sql.mysql.catalog import CatalogColumn, Relation
from specwire.sources.sql.mysql.tokens import literal, quote

_GAP = r"[ !#-@_]*+"  # between words, where the rule has "_" and has dropped the digits
_EDGE = r"(?:(?<![a-z])|(?![a-z])|(?-i:(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])))"
_FOR_A_KEY = {
    "_?": _GAP,
    "(?<![a-z])": _EDGE,
    "b(?<=_b)": f"{_EDGE}b",
    "v(?<=_v)": f"{_EDGE}v",
    ")_|": f"){_EDGE}|",
    "^": r'(?:(?<=")|(?<="_))',
    ".*": r'[^"]*',
    "$": rf'{_GAP}(?:(?:[(（\[]|\\uff08)[^"]*+)?(?=")',
}
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_DEEPEST = 12  # of a credential's own value. Beyond it, the rest of the document goes too


def masked(column: CatalogColumn, relation: Relation, *, is_mariadb: bool) -> str:
    shown, mask = quote(column.name), "'[hidden]'"
    if column.type == "json":
        shown = _masked_inside(shown, is_mariadb=is_mariadb)
        mask = f"JSON_QUOTE({mask})" if is_mariadb else f"CAST(JSON_QUOTE({mask}) AS JSON)"
    if not (names := relation.names_of(column)):
        return shown
    # Each is tested as the key of a pair in JSON.
    keys = (f"JSON_QUOTE(CONVERT({quote(name)} USING utf8mb4))" for name in names)
    tests = " OR ".join(f"CONCAT({key}, ':[]') REGEXP {_patterns()[0]}" for key in keys)
    return f"CASE WHEN {quote(column.name)} IS NOT NULL AND ({tests}) THEN {mask} ELSE {shown} END"


def _masked_inside(column: str, *, is_mariadb: bool) -> str:
    key, pair = _patterns()
    if is_mariadb:
        return f"""REGEXP_REPLACE({column}, {pair}, '\\\\1"[hidden]"')"""
    # The way through text would turn a decimal into a double, so only a value that must takes it.
    clean = f"""CAST(REGEXP_REPLACE({column}, {pair}, '$1"[hidden]"') AS JSON)"""
    return f"CASE WHEN {column} REGEXP {key} THEN {clean} ELSE {column} END"


@cache
def _patterns() -> tuple[str, str]:
    """For a credential's key, and for that with its value."""
    text, number = map(_for_a_key, [credential_names.TEXT_PATTERN, credential_names.NUMBER_PATTERN])
    stem = _also_escaped(credential_names.STEM_PATTERN.replace("_?", ".?"))
    colon = r'[^"]*+"\s*+:\s*+'
    key = (
        rf'(?i)("(?={colon})(?=[^"]*?(?:{stem}))'
        rf'(?:(?={colon}["\{{\[])(?={text})|(?={colon}[-0-9])(?={number})){colon})'
    )
    nested = "(?!)"
    for _ in range(_DEEPEST):
        nested = rf'[\{{\[](?:[^"\{{\}}\[\]]++|{_STRING}|{nested})*+[\}}\]]'
    return literal(key), literal(rf"{key}(?:{_STRING}|[-+.0-9e]++|{nested}|[\s\S]*+)")


def _for_a_key(pattern: str) -> str:
    parts = "|".join(map(re.escape, _FOR_A_KEY))
    return re.sub(parts, lambda found: _FOR_A_KEY[found[0]], _also_escaped(pattern))


def _also_escaped(pattern: str) -> str:
    r"""MariaDB keeps JSON as it was written, and many programs write 密 as \u5bc6."""

    def either(found: re.Match[str]) -> str:
        codes = "|".join(f"{ord(each):04x}" for each in found[0].strip("[]"))
        return rf"(?:{found[0]}|\\u(?:{codes}))"

    return re.sub(r"\[[^\x00-\x7f]+\]|[^\x00-\x7f]", either, pattern)
