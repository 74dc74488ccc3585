"""Finds a range of times that ends with a date, and so loses the rest of that day."""

from collections.abc import Collection, Iterator
from itertools import islice

from sqlglot import exp

from specwire.data.checks.probes import Prober, without

_MOST_PROBES = 4
_GIVE_NO_TIME = (
    *(exp.Date, exp.TsOrDsToDate, exp.DateTrunc, exp.TimestampTrunc, exp.TimeToStr, exp.Extract),
    *(exp.Year, exp.Month, exp.Day, exp.DateDiff, exp.TimestampDiff, exp.Count, exp.Predicate),
)
_TIMES = ("TIMESTAMP", "DATETIME")


async def cut_at_midnight(prober: Prober, times: Collection[str]) -> str | None:
    """The expression, only if that day has such rows: many columns hold nothing but midnights.

    `times` are the names of the columns that have times of day, in lower case.
    """
    for tree in prober.trees():
        for value, probe, place in islice(_probes(tree, prober, times), _MOST_PROBES):
            if (found := await prober.rows(probe, place)) and found.size:
                bare = exp.column(value.this) if isinstance(value, exp.Column) else value
                return bare.sql(prober.dialect, comments=False)
    return None


def _probes(
    tree: exp.Expr, prober: Prober, times: Collection[str]
) -> Iterator[tuple[exp.Expr, exp.Select, exp.Select]]:
    names = _with_aliases(tree, times)
    for test, value, limit in _upper_limits(tree):
        texts = filter(None, map(prober.constant, limit.walk()))
        is_a_time = _may_have_times(limit, names) or any(":" in text for text in texts)
        select = test.parent_select if _may_have_times(value, names) and not is_a_time else None
        while select:  # the value may be a column of a query further out
            yield value, _lost_row(select, test, value, limit), select
            select = select.parent_select if _is_correlated(value, select) else None


def _upper_limits(tree: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr, exp.Expr]]:
    """Each comparison, with a value that must equal a limit, or be no later than it."""
    yield from ((each, each.this, each.args["high"]) for each in tree.find_all(exp.Between))
    yield from ((each, each.left, each.right) for each in tree.find_all(exp.LTE, exp.EQ, exp.NEQ))
    yield from (
        (each, each.this, day) for each in tree.find_all(exp.In) for day in each.expressions
    )
    yield from ((each, each.right, each.left) for each in tree.find_all(exp.GTE, exp.EQ, exp.NEQ))


def _with_aliases(tree: exp.Expr, times: Collection[str]) -> set[str]:
    lists = (each.columns for each in tree.find_all(exp.TableAlias))
    names, count = {*times, *(name.name.lower() for each in lists for name in each)}, 0
    while count < (count := len(names)):
        aliases = tree.find_all(exp.Alias)
        names |= {each.alias.lower() for each in aliases if _may_have_times(each.this, names)}
    return names


def _may_have_times(value: exp.Expr, names: Collection[str]) -> bool:
    """It only spares probes, which have the last word."""

    def drops_them(node: exp.Expr) -> bool:
        if isinstance(node, exp.Cast):
            return not node.to.this.name.startswith(_TIMES)
        return isinstance(node, _GIVE_NO_TIME)

    nodes = value.walk(prune=drops_them)
    return any(isinstance(each, exp.Column) and each.name.lower() in names for each in nodes)


def _is_correlated(value: exp.Expr, select: exp.Select) -> bool:
    own = {each.alias_or_name for each in select.find_all(exp.Table, exp.Subquery)}
    return any(each.table not in {"", *own} for each in value.find_all(exp.Column))


def _lost_row(select: exp.Select, test: exp.Expr, value: exp.Expr, limit: exp.Expr) -> exp.Select:
    test.meta["is_probed"] = True
    clause = test.find_ancestor(exp.Having, exp.Select)
    is_grouped = isinstance(clause, exp.Having) or value.find(exp.AggFunc) is not None
    probe = without(select, "where", "having", *["group"] * (not is_grouped))
    del test.meta["is_probed"]
    for node in [each for each in probe.walk() if each.meta.get("is_probed")]:
        node.replace(exp.true())  # as a join's condition, it would hide those rows
    # The first condition can serve a hash join, and the others an index.
    lost = exp.replace_placeholders(
        exp.condition(
            "CAST((:x) AS DATE) = (:day) AND (:x) > (:day)"
            " AND (:x) < CAST((:day) AS DATE) + INTERVAL '1' DAY"
        ),
        x=value.copy(),
        day=limit.copy(),
    )
    probe = probe.having(lost) if is_grouped else probe.select("1", append=False).where(lost)
    return probe.limit(1)
