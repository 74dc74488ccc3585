"""Finds amounts in different units that a query brings into one column, as a UNION or a sum can."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from specwire.core.calls import ToolResult
from specwire.core.tables import ResultTable

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # its warnings quote the query

_NOTICE = (
    "This query mixes amounts in {units}, so a total or a ranking across them is wrong. Give each"
    " unit its own figure, and tell the user."
)
# A product or a quotient is not among these, since it may be a conversion.
_KEEP_THEIR_UNIT = (
    *(exp.Alias, exp.Paren, exp.Cast, exp.Coalesce, exp.Round, exp.Abs, exp.Neg, exp.Add, exp.Sub),
    *(exp.Sum, exp.Avg, exp.Median, exp.Min, exp.Max, exp.Greatest, exp.Least),
    *(exp.Window, exp.Filter, exp.Subquery),
)

Units = list[tuple[str, set[str]]]  # each column's name, and the units of its values


def with_mixed_units(result: ToolResult, sql: str, tables: Mapping[str, ResultTable]) -> ToolResult:
    """Adds a notice to the query's result, and takes the mixed units from its columns."""
    mixed = {unit for units in _of_each_column(sql, tables) if len(units) > 1 for unit in units}
    if not (mixed and result.table):
        return result
    columns = [replace(c, unit=None) if c.unit in mixed else c for c in result.table.columns]
    notices = [*result.notices, _NOTICE.format(units=" and ".join(sorted(mixed)))]
    return replace(result, table=replace(result.table, columns=columns), notices=notices)


def _of_each_column(sql: str, tables: Mapping[str, ResultTable]) -> Iterator[set[str]]:
    """Inner queries count too. One that cannot be followed gives nothing."""
    stored = {
        name: [(each.name.lower(), {each.unit} if each.unit else set()) for each in table.columns]
        for name, table in tables.items()
    }
    schema: dict[str, object] = {t: {name: "text" for name, _ in stored[t]} for t in stored}
    known: dict[int, Units] = {}  # by a query's id; the inner ones come first

    def of_value(node: exp.Expr | None, scope: Scope) -> set[str]:
        if isinstance(node, exp.Column) and (source := scope.sources.get(node.table)):
            if isinstance(source, Scope):
                return dict(known.get(id(source.expression), ())).get(node.name, set())
            return dict(stored.get(source.name, ())).get(node.name, set())
        if isinstance(node, _KEEP_THEIR_UNIT):
            operands = [node.this, node.args.get("expression"), *node.expressions]
            return {unit for each in operands for unit in of_value(each, scope)}
        return {unit for _, units in known.get(id(node), ()) for unit in units}

    with suppress(SqlglotError, RecursionError):
        tree = sqlglot.parse_one(sql, read="duckdb")
        tree = qualify(
            tree,
            dialect="duckdb",
            schema=schema,
            expand_alias_refs=False,  # each alias that uses the one before twice doubles the work
            validate_qualify_columns=False,
        )
        for scope in traverse_scope(tree):
            if isinstance(query := scope.expression, exp.Select):
                known[id(query)] = [(c.alias_or_name, of_value(c, scope)) for c in query.selects]
            elif isinstance(query, exp.SetOperation):
                sides = (known.get(id(each.unnest()), []) for each in (query.left, query.right))
                known[id(query)] = _stacked(*sides, by_name=bool(query.args.get("by_name")))
    return (units for columns in known.values() for _, units in columns)


def _stacked(upper: Units, lower: Units, *, by_name: bool) -> Units:
    if not by_name:
        return [(name, a | b) for (name, a), (_, b) in zip(upper, lower, strict=False)]
    first, second = dict(upper), dict(lower)
    return [(name, first.get(name, set()) | second.get(name, set())) for name in first | second]
