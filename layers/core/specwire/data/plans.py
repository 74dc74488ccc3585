"""Refuses a query that DuckDB would answer wrongly in silence.

It reads the bound plan, in which each expression has its type, so no alias or subquery hides one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from specwire.core.errors import ToolError
from specwire.core.tools import Json
from specwire.data.statements import nodes

# Marks text whose order is not that of its values. It changes no comparison.
UNORDERED = "posix"
MAX_DIGITS = 38

INTERPOLATING = {"median": "x", "mad": "x", "quantile_cont": "x, share"}  # with their parameters
_FOR_LISTS_AND_TEXT = ("len", "length", "contains")
_ORDERING = ("min", "max", "least", "greatest", "quantile_disc", *INTERPOLATING)
_ORDERING_BY_SECOND = ("arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by")


def interpolates_a_decimal(plan: Json) -> bool:
    """DuckDB would cut the result to the decimal's own places."""
    calls = (node for node in nodes(plan) if _name(node) in INTERPOLATING)
    return any(_type(call["children"][0])["id"] == "DECIMAL" for call in calls)


def check_plan(plan: Json, unordered: Sequence[str], has_twins: Callable[[str], bool]) -> None:
    """`unordered` describes the columns that have the mark.

    `has_twins` tells whether a column of that name has two texts that are the same number.
    """
    for node in nodes(plan):
        name, operands = _name(node), node.get("children", [])
        if any(_details(each).get("collation") == UNORDERED for each in _ordered(node, name)):
            raise ToolError(
                f"this text cannot be sorted or compared by size: {'; '.join(unordered)[:600]}. "
                "Convert it first, with CAST or strptime, and tell the user of any value that you "
                "leave out. If a date can be read in two ways, ask the user. For the order of its "
                "characters, write encode(x)"
            )
        if name in _FOR_LISTS_AND_TEXT and (column := _json_as_text(operands[0])):
            raise ToolError(f"{name} reads JSON as text. For its items, write {column}::VARCHAR[]")
        if name == "__cast":
            _check_cast(operands[0], _type(node))
            is_whole = "INT" in _type(node)["id"] and _type(operands[0])["id"] == "VARCHAR"
            if is_whole and (column := _column(operands[0])) and has_twins(column):
                raise ToolError(
                    f"{column} has codes that are the same number, such as '007' and '7'. To tell "
                    "them apart, cast the number to VARCHAR. To join them, write "
                    f'trim("{column}")::BIGINT'
                )
        if name in ("<", ">=") and _drops_a_time(operands[1]):
            raise ToolError("a date has no time of day. Compare it with a date, as in '2026-01-31'")


def _ordered(node: Json, name: str) -> Iterator[Json]:
    """The expressions whose order decides this node's result."""
    kind = f"{node.get('type')} {node.get('comparison')}"
    if "null_order" in node:
        yield node["expression"]
    elif name in _ORDERING_BY_SECOND:
        yield node["children"][1]
    elif name in _ORDERING or "THAN" in kind or "BETWEEN" in kind:
        yield from node.get("children", [])
        yield from (node[side] for side in ("left", "right", "input") if side in node)


def _check_cast(source: Json, target: Json) -> None:
    """The casts that DuckDB adds by itself round a number to fit the other operand."""
    details, constant = target.get("type_info", {}), _constant(source)
    places = details.get("scale", 0)
    if isinstance(constant, str) and (target["id"] == "DECIMAL" or "INT" in target["id"]):
        with suppress(ArithmeticError):
            if Decimal(constant).scaleb(places) % 1:
                raise ToolError(f"write the number {constant[:50]} without quotes")
    given = _details(source).get("scale", 0)
    if details.get("width") == MAX_DIGITS and given > places:
        if isinstance(constant, int) and not constant % 10 ** (given - places):
            return
        raise ToolError(
            f"a number with {given} decimal places would be rounded to {places}. Cast each of the "
            f"values that meet here to DECIMAL({MAX_DIGITS},{given}), or use round()"
        )


def _drops_a_time(node: Json) -> bool:
    is_cast = node.get("type") == "OPERATOR_CAST" and _type(node)["id"] == "DATE"
    text = _constant(node["children"][0]) if is_cast else None
    return isinstance(text, str) and bool(text.strip()[11:19].strip("0:"))


def _json_as_text(node: Json) -> str | None:
    if _name(node) != "__cast" or _type(node)["id"] != "VARCHAR":
        return None
    given = node["children"][0]
    return (_column(given) or "x") if _details(given).get("alias") == "JSON" else None


def _column(node: Json) -> str | None:
    return node.get("alias") if node.get("type") == "BOUND_REF" else None


def _name(node: Json) -> str:
    name: str = node.get("qname", {}).get("path", [""])[-1]
    return name


def _constant(node: Json) -> Any:
    return node["value"].get("value") if node.get("type") == "VALUE_CONSTANT" else None


def _type(node: Json) -> Json:
    found: Json = node.get("return_type") or node.get("value", {}).get("type") or {"id": ""}
    return found


def _details(node: Json) -> Json:
    details: Json = _type(node).get("type_info", {})
    return details
