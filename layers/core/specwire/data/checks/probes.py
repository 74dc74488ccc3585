"""A probe is a second query, made from a part of the first. It passes the same guard."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from specwire.core.calls import ToolResult
from specwire.core.errors import ToolError
from specwire.core.tables import ResultTable


@dataclass(frozen=True)
class Prober:
    """For one query that has run. A probe that fails finds nothing."""

    sql: str
    dialect: str  # as sqlglot names it
    parameters: Mapping[str, Any]
    run: Callable[[str], Awaitable[ToolResult]]

    def trees(self) -> Iterator[exp.Expr]:
        with suppress(SqlglotError, RecursionError):
            yield from filter(None, sqlglot.parse(self.sql, read=self.dialect))

    def constant(self, node: exp.Expr) -> str | None:
        """The text of a literal, or of a parameter's value."""
        if isinstance(node, exp.Literal):
            return node.name
        # Each dialect has its own kind of node for `$name`.
        if isinstance(node, exp.Placeholder | exp.Parameter) or node.name.startswith("$"):
            return str(self.parameters.get(node.name.removeprefix("$")))
        return None

    async def rows(self, probe: exp.Query, place: exp.Expr) -> ResultTable | None:
        """It may read what the queries around `place` have defined, but not their rows."""
        inner, own = place, place.find_ancestor(exp.CTE)
        while outer := inner.parent:
            if (defined := outer.args.get("with_")) and not isinstance(outer, exp.CTE):
                seen = defined.expressions[: own.index if own and own.parent is defined else None]
                if ctes := [each.copy() for each in seen] + probe.ctes:
                    probe.set("with_", exp.With(expressions=ctes, recursive=defined.recursive))
            inner = outer
        with suppress(ToolError, TimeoutError, SqlglotError, RecursionError):
            sql = probe.sql(self.dialect, unsupported_level=ErrorLevel.IGNORE)
            return (await self.run(sql)).table
        return None


def without(select: exp.Select, *clauses: str) -> exp.Select:
    """A copy that lacks these clauses, and all those that sort or limit its rows."""
    copy = select.copy()
    for clause in (*clauses, "distinct", "qualify", "order", "limit", "offset"):
        copy.set(clause, None)
    return copy
