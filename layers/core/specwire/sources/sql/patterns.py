"""The column patterns of `hide`, `reveal` and `values`."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from specwire.core.calls import Finding
from specwire.settings import DatabaseSettings


def matches_column(patterns: Iterable[str], schema: str, table: str, column: str) -> bool:
    """A pattern is `table.column`, in any schema, or `schema.table.column`.

    Letter case does not count: a slip in `hide` must not show a column.
    """
    for pattern in patterns:
        parts = pattern.replace('"', "").replace("`", "").lower().split(".")
        pairs = zip([column, table, schema], reversed(parts), strict=False)
        if all(name.lower() == part or fnmatchcase(name.lower(), part) for name, part in pairs):
            return True
    return False


def unmatched_patterns(
    settings: DatabaseSettings, columns: Collection[tuple[str, str, str]]
) -> Iterator[Finding]:
    """`columns` are those of the listed tables, each with its schema and table."""
    for key in ["hide", "reveal", "values"]:
        patterns = getattr(settings, key)
        for pattern in () if isinstance(patterns, bool) else patterns:
            if not any(matches_column([pattern], *column) for column in columns):
                message = f"is in `{key}`, but matches no column of the listed tables"
                yield Finding("fail" if key == "hide" else "warn", message, pattern)
