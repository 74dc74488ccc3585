"""The tables that a query may use, as every engine describes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from specwire.core.columns import ColumnType

_COMMENT_CHARS = 500


@dataclass(frozen=True)
class TableColumn:
    """A column that a query may read."""

    name: str
    sql_name: str  # quoted where it must be
    sql_type: str
    type: ColumnType  # in a result's table
    is_text: bool  # a character type. An enum or a UUID is text only in a table
    is_required: bool
    remark: str  # its comment and enum labels

    @property
    def has_times(self) -> bool:
        return self.type in ("timestamp", "instant")


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str  # the `sql_name` of the table that it points to
    targets: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """A table or a view. Its keys and constraints name only what a query may read."""

    schema: str
    name: str
    sql_name: str  # as a query must write it: quoted and qualified where it must be
    needs_schema: bool  # its bare name does not find it
    is_view: bool
    comment: str
    columns: list[TableColumn]
    primary_key: tuple[str, ...]
    unique_keys: list[tuple[str, ...]]  # the primary key too
    foreign_keys: list[ForeignKey]
    constraints: list[str]  # keys and checks, as the engine writes them
    rows: float | None  # the planner's estimate. It counts every user's rows, so it is never shown
    credentials: list[str]  # the columns that are left out as credentials, and not for `hide`
    masked: list[str]  # those of `columns` inside which credentials are masked
    hidden_links: Sequence[str] = ()  # the `sql_name` of each table that a hidden key points to

    @cached_property
    def definition(self) -> str:
        """As the model reads it best: a CREATE statement."""
        kind = "VIEW" if self.is_view else "TABLE"
        lines = [f"CREATE {kind} {self.sql_name} ({_as_comment(self.comment)}"]
        for each in self.columns:
            required = " NOT NULL" * each.is_required
            lines.append(f"{each.sql_name} {each.sql_type}{required},{_as_comment(each.remark)}")
        return "\n  ".join([*lines, *(f"{text}," for text in self.constraints)]) + "\n);"


def hidden_by_default(tables: Sequence[Table]) -> list[str]:
    """Sentences for the operator, on what no setting has hidden."""
    whole = [f"{table.sql_name}.{name}" for table in tables for name in table.credentials]
    inside = [f"{table.sql_name}.{name}" for table in tables for name in table.masked]
    sentences = {
        "these columns are hidden as credentials": whole,
        "values that a key or their row names as credentials are hidden in these columns": inside,
    }
    return [
        f"{words}, unless `reveal` lists them: {', '.join(names)}"
        for words, names in sentences.items()
        if names
    ]


def one_line(comment: str | None) -> str:
    return " ".join((comment or "").split())[:_COMMENT_CHARS]


def _as_comment(text: str) -> str:
    return f" -- {text}" if text else ""
