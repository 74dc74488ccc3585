"""Keeps credentials, and the columns in `hide`, out of a query's reach."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import psycopg

from specwire.settings import DatabaseSettings
from specwire.sources.sql.errors import QueryError
from specwire.sources.sql.postgresql.columns import CatalogColumn, CatalogTable, ColumnCatalog
from specwire.sources.sql.postgresql.connections import Connection
from specwire.sources.sql.postgresql.credentials import find_credentials
from specwire.sources.sql.postgresql.errors import is_about_the_query
from specwire.sources.sql.postgresql.masking import masked, without_plain_filters
from specwire.sources.sql.postgresql.parse_tree import WHOLE_ROW, parse
from specwire.sources.sql.postgresql.query import Query
from specwire.sources.sql.postgresql.relations import Relation
from specwire.sources.sql.postgresql.tokens import quote

_LOOKS_LIKE_A_TREE = re.compile(r"[{}]|:relid|:selectedCols")


@dataclass(frozen=True)
class HiddenColumns:
    """Those of one table."""

    relation: Relation
    names: dict[int, str]  # by number
    credentials: list[str]  # those of the names that `hide` does not list
    masked: dict[int, str]  # a query may read these, but not the credentials inside them
    others: list[CatalogColumn]  # all that a query may read
    whole: CatalogTable


async def hidden_columns(
    connection: Connection, relations: Iterable[Relation], settings: DatabaseSettings
) -> dict[int, HiddenColumns]:
    """By oid, for those of the tables that have any."""
    by_oid = {relation.oid: relation for relation in relations}
    if not by_oid:
        return {}
    catalog = ColumnCatalog(connection)
    tables = await catalog.read(by_oid)
    found = {}
    for oid, secrets in (await find_credentials(catalog, tables, settings.reveal)).items():
        columns = tables[oid].columns
        listed = {each.number: each.name for each in columns if each.is_hidden_by(settings.hide)}
        whole = {each.number: each.name for each in columns if each.number in secrets.whole}
        names = listed | whole
        others = [each for each in columns if each.is_readable and each.number not in names]
        inside = {each.number: each.name for each in others if each.number in secrets.inside}
        if names or inside:
            credentials = [name for number, name in whole.items() if number not in listed]
            found[oid] = HiddenColumns(by_oid[oid], names, credentials, inside, others, tables[oid])
    return found


async def reads_hidden(
    connection: Connection, query: Query, hidden: Mapping[int, HiddenColumns]
) -> bool:
    """Whether it uses one anywhere: by name, through `*` or a whole row, in a filter or a join."""
    if any(map(_LOOKS_LIKE_A_TREE.search, query.names)):
        raise QueryError("write the query with no brace or colon in its names")
    tree = await parse(connection, query)
    used, read = tree.references(), tree.columns_read()
    for oid, table in hidden.items():
        # A tree that does not list a table's columns counts as one that reads them all.
        columns = read.get(oid, {WHOLE_ROW} if ("relation", oid) in used else set())
        types = {("type", each) for each in table.relation.row_types if each and table.names}
        if columns & {WHOLE_ROW, *table.names, *table.masked} or types & used:
            return True
    return False


async def is_safe_as_written(
    connection: Connection, query: Query, hidden: Mapping[int, HiddenColumns]
) -> bool:
    # A list of aliases could give a masked column's name to one that is hidden whole.
    if not any(table.names for table in hidden.values()):
        columns = {name for table in hidden.values() for name in table.masked.values()}
        query = without_plain_filters(query, columns)
    try:
        return not await reads_hidden(connection, query, hidden)
    except psycopg.Error as error:
        if is_about_the_query(error):
            return False  # a hidden column may be the cause, as when `*` meets GROUP BY
        raise


def without_hidden(
    query: Query, hidden: Mapping[int, HiddenColumns], relations: Collection[Relation]
) -> tuple[Query, Query]:
    """The query over CTEs that have the tables' names and only their other columns.

    The first form is the one to judge: it has nulls where the second reads and masks a column.
    """
    names = [relation.name for relation in relations]
    tables = [table for table in hidden.values() if names.count(table.relation.name) == 1]
    words = [token.name or token.text for token in query.tokens]
    tables = [table for table in tables if not _is_shadowed(table.relation, words)]
    # A CTE ignores ONLY, and would give the rows of the table's children too.
    has_only = any(b == "only" and a not in ("row", "rows") for a, b in pairwise(words))
    if has_only or not tables:
        return query, query
    qualified = {(table.relation.schema, ".", table.relation.name) for table in tables}
    schemas = {n for n in range(len(words)) if tuple(words[n : n + 3]) in qualified}
    body = " ".join(t.text for n, t in enumerate(query.tokens) if not {n, n - 1} & schemas)

    def over_views(*, blank: bool) -> Query:
        views = ", ".join(_view(table, blank=blank) for table in tables)
        return replace(query, subquery=f"( WITH {views} SELECT * FROM ( {body} ) AS query )")

    return over_views(blank=True), over_views(blank=False)


def _view(table: HiddenColumns, *, blank: bool) -> str:
    columns = []
    for column in table.others:
        value = f"source.{quote(column.name)}"
        if column.number in table.masked:
            names = [f"source.{quote(name)}" for name in table.whole.names_of(column)]
            value = f"NULL::{column.type.sql_name}" if blank else masked(value, column.type, names)
        columns.append(f"{value} AS {quote(column.name)}")
    schema, name = quote(table.relation.schema), quote(table.relation.name)
    return f"{name} AS NOT MATERIALIZED (SELECT {', '.join(columns)} FROM {schema}.{name} source)"


def _is_shadowed(relation: Relation, words: list[str]) -> bool:
    """Whether `schema.table`, once it has lost its schema, could mean the query's own CTE."""
    text, name = " ".join(words), re.escape(relation.name)
    own = rf"(?:with|recursive|,) {name} (?:\(|as (?:\(|not |materialized ))"
    return f"{relation.schema} . {relation.name}" in text and re.search(own, text) is not None
