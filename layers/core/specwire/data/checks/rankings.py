"""Finds where a query keeps only the first rows of each group, by other means than LIMIT."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from specwire.data.checks.probes import Prober, without

HIDDEN = "specwire_sort_key_"  # starts the name of a column that only a probe has
_AGGREGATES = (exp.ArgMax, exp.ArgMin, exp.First, exp.Last)


@dataclass(frozen=True)
class Ranking:
    """Of the `rows` of each group, in this order, the query keeps so many."""

    place: exp.Select  # in the query
    rows: exp.Select
    groups: Sequence[exp.Expr]
    order: Sequence[exp.Ordered]
    kept: int

    def over(self, function: exp.Expr, *, is_ordered: bool = True) -> exp.Window:
        order = exp.Order(expressions=[each.copy() for each in self.order]) if is_ordered else None
        groups = [each.copy() for each in self.groups]
        return exp.Window(this=function, partition_by=groups, order=order)


def rankings(tree: exp.Expr, prober: Prober) -> Iterator[Ranking]:
    for select in tree.find_all(exp.Select):
        for node in select.find_all(exp.RowNumber, *_AGGREGATES, exp.FirstValue, exp.LastValue):
            if node.parent_select is not select:
                continue
            if not isinstance(window := node.parent, exp.Window):
                if isinstance(node, _AGGREGATES) and not isinstance(node.parent, exp.Filter):
                    yield from _by_aggregate(select, node)
            elif isinstance(node, exp.RowNumber):
                yield from _by_row_number(select, window, prober)
            elif isinstance(node, exp.FirstValue | exp.LastValue):
                yield from _by_end_of_frame(select, window)
        if (distinct := select.args.get("distinct")) and (on := distinct.args.get("on")):
            groups = [_resolved(each, select) for each in on.expressions]
            order = (select.args.get("order") or exp.Order()).copy().expressions
            for key in order:
                key.set("this", _resolved(key.this, select))
            if order := [key for key in order if key.this not in groups]:
                yield Ranking(select, without(select), groups, order, 1)


def whole_number(node: exp.Expr | None, prober: Prober) -> int:
    """0 for anything else."""
    text = (node and prober.constant(node)) or ""
    return int(text) if text.isdecimal() else 0


def _by_row_number(select: exp.Select, window: exp.Window, prober: Prober) -> Iterator[Ranking]:
    name = window.parent.alias.lower() if isinstance(window.parent, exp.Alias) else None
    columns = (each for each in select.root().find_all(exp.Column) if each.name.lower() == name)
    kept = max(_most_allowed(each, prober) for each in [window, *columns])
    parts = _parts(select, window)
    if kept > 0 and (order := parts.get("order")):
        rows = without(select)
        for each in rows.expressions:
            if each.find(exp.RowNumber):  # it differs even between equal rows
                each.replace(exp.alias_(exp.null(), f"{HIDDEN}{each.index}"))
        yield Ranking(select, rows, parts.get("partition_by") or [], order.expressions, kept)


def _by_end_of_frame(select: exp.Select, window: exp.Window) -> Iterator[Ranking]:
    """For first_value() and last_value(), where that end of the frame is the group's own."""
    parts, is_last = _parts(select, window), isinstance(window.this, exp.LastValue)
    frame = parts["spec"].args if "spec" in parts else {"start": "UNBOUNDED"}
    if "order" in parts and str(frame.get("end" if is_last else "start")).upper() == "UNBOUNDED":
        groups, order = parts.get("partition_by", []), parts["order"].expressions
        shown = [each.copy() for each in [*groups, window.this.this]]
        rows = without(select).select(*shown, append=False)
        yield Ranking(select, rows, groups, _reversed(order) if is_last else order, 1)


def _parts(select: exp.Select, window: exp.Window) -> dict[str, Any]:
    """The clauses of a window, with those of the one that it names."""
    named = (each for each in select.args.get("windows") or () if each.name == window.alias)
    return {key: part for each in (*named, window) for key, part in each.args.items() if part}


def _reversed(order: Sequence[exp.Ordered]) -> list[exp.Ordered]:
    flags = ("desc", "nulls_first")
    return [
        exp.Ordered(this=key.this.copy(), **{flag: not key.args.get(flag) for flag in flags})
        for key in order
    ]


def _most_allowed(number: exp.Expr, prober: Prober) -> int:
    """By the comparison in which a row's number stands, or 0."""
    test, is_left = number.parent, number.arg_key == "this"
    if isinstance(test, exp.In | exp.Between):
        limits = [*test.expressions, test.args.get("high")]
        return max(whole_number(each, prober) for each in limits)
    up_to, below = (exp.LTE, exp.LT) if is_left else (exp.GTE, exp.GT)
    if isinstance(test, exp.Binary) and isinstance(test, exp.EQ | up_to | below):
        return whole_number(test.right if is_left else test.left, prober) - isinstance(test, below)
    return 0


def _by_aggregate(select: exp.Select, call: exp.Expr) -> Iterator[Ranking]:
    if isinstance(call, exp.ArgMax | exp.ArgMin):
        value, is_highest = call.this, isinstance(call, exp.ArgMax)
        order = [exp.Ordered(this=call.expression.copy(), desc=is_highest)]
    elif isinstance(call.this, exp.Order):
        value, order = call.this.this, call.this.expressions
        order = _reversed(order) if isinstance(call, exp.Last) else order
    else:
        return
    group = select.args.get("group") or exp.Group()
    groups = [_resolved(each, select) for each in group.expressions]
    if group.args.get("all"):
        groups = [each.unalias() for each in select.expressions if not each.find(exp.AggFunc)]
    shown = [each.copy() for each in [*groups, value]]
    rows = without(select, "group", "having").select(*shown, append=False)
    yield Ranking(select, rows, groups, order, 1)


def _resolved(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """A copy of what a column's number or alias stands for."""
    for number, each in enumerate(select.expressions, 1):
        is_bare = key.is_int or (isinstance(key, exp.Column) and not key.table)
        if is_bare and key.name.lower() in (str(number), each.alias.lower()):
            key = each.unalias()
            break
    return key.copy()
