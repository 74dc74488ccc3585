"""Finds where a query keeps only the first rows of each group, by other means than LIMIT."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from specwire.data.checks.probes import Prober, without

HIDDEN = "specwire_sort_key_"  # starts the name of a column that only a probe has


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
        for node in select.find_all(exp.RowNumber, exp.ArgMax, exp.ArgMin):
            if node.parent_select is not select:
                continue
            if isinstance(node, exp.RowNumber) and isinstance(node.parent, exp.Window):
                yield from _by_row_number(select, node.parent, prober)
            elif not isinstance(node.parent, exp.Window | exp.Filter):
                yield _by_aggregate(select, node)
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
    named = (each for each in select.args.get("windows") or () if each.name == window.alias)
    parts = next(named, window).args
    if kept > 0 and (order := window.args.get("order") or parts.get("order")):
        rows = without(select)
        for each in rows.expressions:
            if each.find(exp.RowNumber):  # it differs even between equal rows
                each.replace(exp.alias_(exp.null(), f"{HIDDEN}{each.index}"))
        yield Ranking(select, rows, parts.get("partition_by") or [], order.expressions, kept)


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


def _by_aggregate(select: exp.Select, call: exp.Expr) -> Ranking:
    group = select.args.get("group") or exp.Group()
    groups = [_resolved(each, select) for each in group.expressions]
    if group.args.get("all"):
        groups = [each.unalias() for each in select.expressions if not each.find(exp.AggFunc)]
    shown = [each.copy() for each in [*groups, call.this]]
    rows = without(select, "group", "having").select(*shown, append=False)
    order = exp.Ordered(this=call.expression.copy(), desc=isinstance(call, exp.ArgMax))
    return Ranking(select, rows, groups, [order], 1)


def _resolved(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """A copy of what a column's number or alias stands for."""
    for number, each in enumerate(select.expressions, 1):
        is_bare = key.is_int or (isinstance(key, exp.Column) and not key.table)
        if is_bare and key.name.lower() in (str(number), each.alias.lower()):
            key = each.unalias()
            break
    return key.copy()
