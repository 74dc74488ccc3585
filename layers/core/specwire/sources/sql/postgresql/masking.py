"""Has the server mask the credentials inside a value, before any part of the query can read it."""

import re
from collections.abc import Collection
from dataclasses import replace

from specwire.core import credential_names
from specwire.sources.sql.postgresql.columns import TypeParts
from specwire.sources.sql.postgresql.query import Query
from specwire.sources.sql.postgresql.tokens import literal


def _regex(pattern: str) -> str:
    """In ASCII, which a database of any encoding can take."""
    return literal(re.sub(r"[^\x00-\x7f]", lambda found: f"\\u{ord(found[0]):04x}", pattern))


# A key's words, as `credential_names.is_credential` splits them.
_WORD = r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[^\x01-\xbf\u2000-\u303f\uff00-\uffef]+"
_WORDS = f"""(
    SELECT lower(string_agg(word[1], '_') COLLATE "C") FROM regexp_matches(
        regexp_replace(right(key, 200), {_regex(credential_names.REMARK_PATTERN)}, ''),
        {literal(_WORD)}, 'g') AS word)"""
# A long pattern costs PostgreSQL much for each value, so this short one always comes first.
_STEM = credential_names.STEM_PATTERN.replace("_?", ".?") + r"|\\u"
_HAS_STEM, _HAS_STEM_IN_A_KEY = _regex(_STEM), _regex(rf'(?:{_STEM})[^"]*"\s*:')
_IS_SECRET = f"""
    CASE WHEN key COLLATE "C" !~* {_HAS_STEM} THEN false
         WHEN jsonb_typeof(value) IN ('null', 'boolean') THEN false
         WHEN jsonb_typeof(value) = 'number'
         THEN {_WORDS} ~ {_regex(credential_names.NUMBER_PATTERN)}
         ELSE {_WORDS} ~ {_regex(credential_names.TEXT_PATTERN)} END IS TRUE"""
# Most values have no such key, and this spares them the walk. It is the rule's nouns in JSON text,
# less the lookarounds, which are slow. In json, an escape can spell any letter.
_NOUNS = re.sub(r"\(\?<?[!=][^)]*\)|[$^]", "", credential_names.NOUN_PATTERN)
_KEY_END = r'[^a-z"]*(?:[(（\[][^"]*)?"\s*:'
_MAY_HAVE_ONE = _regex(f"(?:{_NOUNS}){_KEY_END}".replace("_?", '[^a-z"]*') + r'|\\u[^"]*"\s*:')
# A read-only role can create no function, so two recursions find the paths and then mask each.
_MASKED = f"""(
WITH RECURSIVE node (path, content, is_secret) AS (
    SELECT ARRAY[]::text[] COLLATE "C", to_jsonb(<value>), false
    UNION ALL
    SELECT path || (key COLLATE "C"), value, {_IS_SECRET}
    FROM node, LATERAL (
        SELECT * FROM jsonb_each(CASE jsonb_typeof(content) WHEN 'object' THEN content END)
        UNION ALL
        SELECT (place - 1)::text, item FROM jsonb_array_elements(
            CASE jsonb_typeof(content) WHEN 'array' THEN content END
        ) WITH ORDINALITY AS items (item, place)) AS child
    WHERE NOT is_secret
), secret AS (
    SELECT path, row_number() OVER () AS number FROM node WHERE is_secret
), step (done, content) AS (
    SELECT 0::bigint, to_jsonb(<value>)
    UNION ALL
    SELECT number, jsonb_set(content, path, <mask>) FROM step JOIN secret ON number = done + 1
)
SELECT content FROM step ORDER BY done DESC LIMIT 1)"""
_MASK = """'"[hidden]"'"""

# Over one letter for each token: `WHERE t.data -> 'a' ->> 'b' = ` and `AND data @> '…' `.
_FILTER = re.compile(r"[(a] (?P<column>(?:[nc] \. )?c) (?:> s )*(?:} s = |@ s )")
_SHAPES = {"->": ">", "->>": "}", "=": "=", "in": "=", "@>": "@", "?": "@", ".": ".", "(": "("}
_SHAPES |= {"where": "a", "and": "a", "or": "a", "on": "a", "between": "b", "case": "k", "[": "k"}
_SIMPLE_RANGE = re.compile(r"b (?:[nsx.] )+a ")
_HARMLESS_STRING = re.compile(r"'[^'\\]*'")


def masked(value: str, kind: TypeParts, names: Collection[str]) -> str:
    """An expression of the same type as `value`. `names` say what it holds in each row."""
    shown = _masked_inside(value, kind) if kind.has_secret_keys else value
    if not names:
        return shown
    pairs = (f"(SELECT {name}::text AS key, '[]'::jsonb AS value) AS pair" for name in names)
    tests = " OR ".join(f"(SELECT {_IS_SECRET} FROM {pair})" for pair in pairs)
    mask = _MASK if kind.has_secret_keys else "'[hidden]'"
    return f"CASE WHEN {value} IS NOT NULL AND ({tests}) THEN {mask} ELSE {shown} END"


def _masked_inside(value: str, kind: TypeParts) -> str:
    # A row's field may be a number or a UUID, which can hold no word.
    walked = _MASKED.replace("<mask>", "'null'" if kind.fields else _MASK).replace("<value>", value)
    if kind.name in ("json", "jsonb"):
        clean = f"{walked}::{kind.sql_name}"
    elif kind.name == "hstore":
        pairs = "array_agg(key), array_agg(value)"
        clean = f"(SELECT {kind.sql_name}({pairs}) FROM jsonb_each_text({walked}))"
    else:
        wrapped = f"jsonb_build_object('v', {walked})"
        clean = f"(SELECT v FROM jsonb_to_record({wrapped}) AS wrapper (v {kind.sql_name}))"
    text = f'to_json({value})::text COLLATE "C"'
    may_have_one = f"{text} ~* {_HAS_STEM_IN_A_KEY} AND {text} ~* {_MAY_HAVE_ONE}"
    return f"CASE WHEN {may_have_one} THEN {clean} ELSE {value} END"


def without_plain_filters(query: Query, columns: Collection[str]) -> Query:
    """The query with a null for each of these columns where it is only tested for equality.

    Such a test shows no credential, and on a masked column it could use no index.
    """
    texts = [token.text for token in query.tokens]
    shapes = " ".join(
        "c" if token.name in columns else _shape(token.text, token.name) for token in query.tokens
    )
    # The AND of a BETWEEN would make a bound of the value, and so give it away letter by letter.
    shapes = _SIMPLE_RANGE.sub(lambda found: "x " * (len(found[0]) // 2), shapes + " ")
    for found in _FILTER.finditer(shapes.partition("b")[0]):
        start, end = found.start("column") // 2, found.end("column") // 2 + 1
        texts[start:end] = ["(NULL::jsonb)", *[""] * (end - start - 1)]
    return replace(query, subquery=f"( {' '.join(texts)} )")


def _shape(text: str, name: str | None) -> str:
    if _HARMLESS_STRING.fullmatch(text):
        return "x" if any(map(credential_names.is_credential, text[1:-1].split('"'))) else "s"
    return _SHAPES.get(text, "n" if name else "x")
