"""One query as a tree, with nothing in it but the parts of a SELECT that only read."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from sqlglot import exp
from sqlglot.errors import ErrorLevel, ParseError, SqlglotError

from specwire.sources.sql.dialect import Token, read_statement
from specwire.sources.sql.engine import Parameters, Scalar
from specwire.sources.sql.errors import QueryError
from specwire.sources.sql.mysql.functions import is_allowed
from specwire.sources.sql.mysql.grammar import Verbatim
from specwire.sources.sql.mysql.tokens import literal, tokenize

# By exact class, so that nothing which sqlglot learns later gets in.
_PARTS = """
Select Union Intersect Except Subquery With CTE From Join Lateral Table TableAlias IndexTableHint
Where Group Rollup Having Order Ordered Limit Offset Distinct Window WindowSpec Alias Column Star
Identifier Var Literal Null Boolean HexString BitString Introducer Interval Tuple Paren Case If
And Or Xor Not EQ NEQ NullSafeEQ GT GTE LT LTE Is In Between Like Escape RegexpLike Exists Any All
Add Sub Mul Div IntDiv Mod Neg BitwiseAnd BitwiseOr BitwiseXor BitwiseNot BitwiseLeftShift
BitwiseRightShift Collate Cast DataType DataTypeParam CharacterSet Anonymous Dot WithinGroup Chr
Concat Extract GroupConcat MatchAgainst StrPosition Substring Trim CurrentDate CurrentTime
CurrentTimestamp Localtime Localtimestamp JSONArrayContains JSONColumnDef JSONSchema JSONTable
JSONValue OnCondition
"""
_ALLOWED = frozenset(getattr(exp, name) for name in _PARTS.split())
_REFUSED_WORDS = {
    "into": "INTO is not allowed: this database is read-only",
    "@": "a variable is not allowed: use a window function or a CTE",
    ":=": "a variable is not allowed: use a window function or a CTE",
    "||": "|| means OR in MySQL: write CONCAT(a, b), or OR",
    "::": "MySQL has no ::, so write CAST(a AS type)",
    ";": "only one statement is allowed",
}
_KEYWORD_VALUES = {"utc_date", "utc_time", "utc_timestamp"}  # sqlglot takes them for columns
_WORDS: dict[type, str] = {exp.Var: r"\w+", exp.Literal: r"-?[\d.]+(?:[eE][+-]?\d+)?"}

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # its warnings quote the query


@dataclass(frozen=True)
class Query:
    shown: str  # as the model wrote it, with full-width commas put right
    tree: exp.Expr


def read_query(sql: str, parameters: Parameters, functions: Collection[str]) -> Query:
    shown, tokens = read_statement(sql, tokenize)
    opening = next((token.text for token in tokens if token.text != "("), None)
    if opening not in ("select", "with", "table"):
        raise QueryError("only a SELECT query is allowed: this database is read-only")
    for token in tokens:
        if token.text in _REFUSED_WORDS:
            raise QueryError(_REFUSED_WORDS[token.text])
    tree = parse(tokens, parameters)
    for node in list(tree.walk()):
        _require_allowed(node, functions)
        if isinstance(node, exp.Column) and not node.table and is_word(node, _KEYWORD_VALUES):
            node.replace(exp.var(node.name))
    return Query(shown, tree)


def parse(tokens: list[Token], parameters: Parameters) -> exp.Expr:
    """sqlglot is given no comment, and each string in one plain form."""
    text, end = [], 0
    for token in tokens:
        text += [" " * (token.start > end), _spelling(token, parameters)]
        end = token.end
    try:
        [tree] = Verbatim().parse("".join(text))
    except ParseError as error:
        place = next((f"{each['highlight']}{each['end_context']}" for each in error.errors), "")
        raise QueryError(f"syntax error at or near: {place[:60]}", "Syntax") from None
    except RecursionError:
        raise QueryError("the query is nested too deeply") from None
    except Exception:  # given some nonsense, sqlglot fails in ways of its own
        raise QueryError("syntax error", "Syntax") from None
    if not isinstance(tree, exp.Query):
        raise QueryError("only a SELECT query is allowed: this database is read-only")
    return tree


def write(tree: exp.Expr) -> str:
    """Every name is quoted, so the server cannot find a keyword where the guard saw a name."""
    try:
        return tree.sql(
            Verbatim, identify=True, normalize_functions=False, unsupported_level=ErrorLevel.RAISE
        )
    except SqlglotError as error:
        raise QueryError(f"MySQL cannot run this: {str(error)[:200]}") from None
    except RecursionError:
        raise QueryError("the query is nested too deeply") from None


def is_word(node: exp.Expr, words: Collection[str]) -> bool:
    """Whether a column or a table is named by one of these words, with no quotes."""
    return node.name.lower() in words and not node.this.args.get("quoted")


def _spelling(token: Token, parameters: Parameters) -> str:
    if token.kind == "parameter":
        if (name := token.text[1:]) not in parameters:
            raise QueryError(f"no value is given for {token.text[:100]}")
        given = parameters[name]
        return f" {', '.join(map(_constant, given if isinstance(given, list) else [given]))} "
    if token.text.startswith("'"):
        return literal(token.text[1:-1].replace("''", "'"))
    return str(token.name) if token.kind == "word" else token.text


def _constant(value: Scalar) -> str:
    if isinstance(value, str):
        return literal(value)
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'}('{value}')"
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value)
    number = Decimal(str(value))
    if not number.is_finite():
        raise QueryError(f"MySQL has no number {value}")
    return f"{number:f}" if abs(number.adjusted()) < 65 else f"{number:e}"


def _require_allowed(node: exp.Expr, functions: Collection[str]) -> None:
    if isinstance(node, exp.Lock):
        raise QueryError("a query may not lock rows")
    if isinstance(node, exp.Join) and node.side == "FULL":
        raise QueryError("MySQL has no FULL JOIN: use UNION")
    if type(node) not in _ALLOWED or (isinstance(node, exp.Distinct) and node.args.get("on")):
        raise QueryError(f"{node.key.upper()} is not allowed here, or MySQL does not have it")
    if isinstance(node, exp.Anonymous):
        name = node.name
        if isinstance(dot := node.parent, exp.Dot):
            name = ".".join(part.name for part in dot.flatten())
        if not is_allowed(name, functions):
            raise QueryError(f"the function {name[:100]} is not allowed, or MySQL does not have it")
    # These are written out as they are, so none may carry text from a string or a quoted name.
    if not (isinstance(node, exp.Identifier) or node.is_string):
        pattern = _WORDS.get(type(node), r"[\w ]*")
        for word in node.args.values():
            if isinstance(word, str) and not re.fullmatch(pattern, word):
                raise QueryError(f"syntax error at or near: {word[:60]}", "Syntax")
