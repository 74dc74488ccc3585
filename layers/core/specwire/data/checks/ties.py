"""Checks the first rows that a query keeps: for a tie at the cut, and for NULL at the top.

A probe reads the rows on both sides of the cut, with their sort keys. Only a tie is shown of it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import cast

from sqlglot import exp

from specwire.core import jsontext
from specwire.core.calls import ToolResult
from specwire.core.errors import ToolError
from specwire.core.sql_tool import CUT_TIE
from specwire.core.tables import ResultTable, Row
from specwire.data.checks.probes import Prober
from specwire.data.checks.rankings import HIDDEN, Ranking, rankings, whole_number

_ROWS_AROUND = 50
_MOST_PROBES = 3  # of each kind
_SHOWN_CHARS = 1_000
_NOTICE = (
    "The {cut} cuts a tie, so it is chance which of the tied rows are in the result. Tell the user"
    " of the tie. These rows share the last place: {rows}"
)
_NULL_FIRST = (
    "NULL sorts first here, so rows with no value have taken the first places. Leave them out with"
    " IS NOT NULL. If they are wanted first, sort by x IS NULL DESC"
)


class NullFirstError(ToolError):
    """A row with no value would pass for the highest, or the lowest."""


@dataclass
class _Tie:
    """Rows that share a place, as the model is shown them."""

    rows: list[str] = field(default_factory=list)
    left_out: int = 0  # as far as they were read

    def add(self, table: ResultTable, row: Row, *, is_left_out: bool) -> None:
        cells = zip((column.name for column in table.columns), row, strict=True)
        self.rows.append(jsontext.dumps({k: v for k, v in cells if not k.startswith(HIDDEN)}))
        self.left_out += is_left_out


async def with_cut_tie(result: ToolResult, prober: Prober) -> ToolResult:
    """Adds to the query's result, if its rows hide a tie. It may raise NullFirstError."""
    found: list[tuple[str, list[_Tie]]] = []
    for tree in prober.trees():
        size = result.table.size if result.table else 0
        limited = (
            (query, limit)
            for query in tree.find_all(exp.Select, exp.SetOperation, exp.Subquery)
            if (limit := _number(query.args.get("limit"), prober)) and query.args.get("order")
            if query is not tree or size == limit
        )
        for query, limit in islice(limited, _MOST_PROBES):
            found.append(("LIMIT", await _at_limit(query, limit, prober)))
        for ranking in islice(rankings(tree, prober), _MOST_PROBES):
            found.append(("ranking", await _in_ranking(ranking, prober)))
    for cut, all_ties in found:
        # Among equal rows, it matters not which is shown.
        if ties := [each for each in all_ties if each.left_out and len({*each.rows}) > 1]:
            text = ", ".join(row for each in ties for row in each.rows)
            rows = text[:_SHOWN_CHARS] + "…" * (len(text) > _SHOWN_CHARS)
            return replace(
                result,
                result=result.result | {CUT_TIE: sum(each.left_out for each in ties)},
                notices=[*result.notices, _NOTICE.format(cut=cut, rows=rows)],
            )
    return result


def _number(clause: exp.Expr | None, prober: Prober) -> int:
    """That of a LIMIT, a FETCH or an OFFSET, or 0."""
    if not isinstance(clause, exp.Fetch):
        return whole_number(clause and clause.expression, prober)
    if (options := clause.args.get("limit_options")) and options.args.get("with_ties"):
        return 0
    return whole_number(clause.args.get("count") or exp.Literal.number(1), prober)


async def _at_limit(query: exp.Query, limit: int, prober: Prober) -> list[_Tie]:
    probe, keys, order = query.copy(), list[int | str](), query.args["order"].expressions
    selected = {name.lower() for name in query.named_selects}
    for key in (each.this for each in order):
        if key.is_int:
            keys.append(int(key.name) - 1)
        elif isinstance(key, exp.Column) and not key.table and key.name.lower() in selected:
            keys.append(key.name.lower())
        else:
            keys.append(name := f"{HIDDEN}{len(keys)}")
            probe.append("expressions", exp.alias_(key, name))
    kept = min(limit, _ROWS_AROUND)
    offset = _number(query.args.get("offset"), prober) + limit - kept
    probe = probe.limit(kept + _ROWS_AROUND, copy=False).offset(offset, copy=False)
    if (table := await prober.rows(probe, query)) is None:
        return await _by_both_orders(query, prober) if query.parent else []
    if table.size <= kept:
        return []
    names = [column.name.lower() for column in table.columns]
    if not all(key in names for key in keys if isinstance(key, str)):
        return []
    places = [key if isinstance(key, int) else names.index(key) for key in keys]
    rows, tie = list(table.rows()), _Tie()
    may_have_values = rows[-1][places[0]] is not None or len(rows) == kept + _ROWS_AROUND
    if rows[0][places[0]] is None and may_have_values:
        _refuse_null_first(order, prober)
    for number, row in enumerate(rows):
        if all(row[at] == rows[kept - 1][at] for at in places):
            tie.add(table, row, is_left_out=number >= kept)
    return [tie]


async def _by_both_orders(query: exp.Query, prober: Prober) -> list[_Tie]:
    """A correlated subquery cannot run alone, so the whole query runs with ties broken each way."""
    place = next(n for n, each in enumerate(query.root().walk()) if each is query)

    async def broken(direction: str) -> ResultTable | None:
        whole = cast(exp.Query, query.root().copy())
        inner = cast(exp.Query, list(whole.walk())[place])
        keys = (f"{number + 1} {direction}" for number in range(len(inner.selects)))
        inner.order_by(*keys, dialect=prober.dialect, copy=False)
        return await prober.rows(whole, whole)

    def only_in(table: ResultTable, other: ResultTable) -> list[Row]:
        others = set(map(repr, other.rows()))
        return [row for row in table.rows() if repr(row) not in others]

    if (up := await broken("ASC")) is None or (down := await broken("DESC")) is None:
        return []
    kept, left_out = only_in(up, down), only_in(down, up)
    # With now() or random(), any two runs differ.
    if not left_out or (again := await broken("ASC")) is None or only_in(up, again):
        return []
    tie = _Tie()
    for number, row in enumerate(kept + left_out):
        tie.add(up, row, is_left_out=number >= len(kept))
    return [tie]


async def _in_ranking(ranking: Ranking, prober: Prober) -> list[_Tie]:
    key, kept = ranking.order[0].this, ranking.kept
    added: dict[str, exp.Expr] = {
        "first": ranking.over(exp.Rank()),
        "last": ranking.over(exp.Count(this=exp.Star())),  # it counts up to the last of its tie
        "number": ranking.over(exp.RowNumber()),
        "key": key,
        "values": ranking.over(exp.Count(this=key.copy()), is_ordered=False),
        **{f"group_{number}": each for number, each in enumerate(ranking.groups)},
    }
    rows = ranking.rows.select(*(exp.alias_(each, HIDDEN + name) for name, each in added.items()))
    is_null_first = f"{HIDDEN}first = 1 AND {HIDDEN}key IS NULL AND {HIDDEN}values > 0"
    probe = (
        exp.select("*")
        .from_(rows.subquery("ranked"))
        .where(f"{HIDDEN}first <= {kept} AND {HIDDEN}last > {kept} OR {is_null_first}")
        .order_by(*(exp.column(HIDDEN + name) for name in [*list(added)[5:], "number"]))
        .limit(2 * _ROWS_AROUND)
    )
    if (table := await prober.rows(probe, ranking.place)) is None:
        return []
    ties: dict[str, _Tie] = defaultdict(_Tie)
    for row in table.rows():
        first, _, number, value, values, *group = row[-len(added) :]
        if first == 1 and value is None and values:
            _refuse_null_first(ranking.order, prober)
        ties[str(group)].add(table, row, is_left_out=number > kept)
    return list(ties.values())


def _refuse_null_first(order: Sequence[exp.Ordered], prober: Prober) -> None:
    # The tree does not tell a dialect's default from what the query has asked for.
    if order[0].args.get("nulls_first") and not re.search(r"(?i)\bnulls\s+first\b", prober.sql):
        raise NullFirstError(_NULL_FIRST)
