"""Lets a query read only the listed tables, and of those only the columns that are shown.

The server never decides what a table's name means. Each one is written with its database, and
each CTE gets a name that no listed table has. A table with something to hide is replaced by a
subquery that leaves it out, so no part of the query can reach it.
"""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from specwire.sources.sql.errors import QueryError
from specwire.sources.sql.mysql.catalog import Catalog, Relation
from specwire.sources.sql.mysql.dates import refuse_date_arithmetic
from specwire.sources.sql.mysql.masking import masked
from specwire.sources.sql.mysql.query import is_word, write
from specwire.sources.sql.mysql.tokens import quote
from specwire.sources.sql.mysql.wire import NO_ZONES, Connection

_USES_ZONE = {"from_unixtime", "unix_timestamp"}


def admit(tree: exp.Expr, catalog: Catalog) -> tuple[str, list[Relation]]:
    """The text that may run, and the tables that it reads. The tree is changed."""
    tables = list(_without_ctes(tree))
    known = catalog.named([(table.db, table.name) for table in tables])
    used = []
    for table in tables:
        relation = known.get((table.db, table.name))
        if relation is None or table.catalog:
            name = ".".join(part.name for part in table.parts)
            raise QueryError(f"{name[:200]} is not one of the tables that may be read")
        if relation.refusal:
            raise QueryError(f"{relation.name} {relation.refusal}")
        used.append(relation)
    _require_time_zone(tree, used, catalog.connection)
    refuse_date_arithmetic(tree, dict(zip(map(id, tables), used, strict=True)))
    for column in tree.find_all(exp.Column):
        column.set("db", None)  # its table has an alias now
    for table, relation in zip(tables, used, strict=True):
        _rename(table, _source(relation, catalog.connection))
        if catalog.connection.is_mariadb:
            _group_by_whole_row(table, relation)
    return write(tree), used


def _without_ctes(tree: exp.Expr) -> Iterator[exp.Table]:
    """Renames the CTEs, and gives the references that are left."""
    names = {id(cte): f"specwire_cte_{n}" for n, cte in enumerate(tree.find_all(exp.CTE))}
    for table in list(tree.find_all(exp.Table)):
        table.set("hints", None)
        if isinstance(table.this, exp.JSONTable):
            continue
        if not isinstance(table.this, exp.Identifier):
            raise QueryError("FROM takes only tables, subqueries and JSON_TABLE")
        if table.db:
            yield table
        elif is_word(table, ["dual"]):
            table.set("this", exp.var("DUAL"))
        elif cte := next((c for c in _in_scope(table) if c.alias.lower() == table.name.lower()), 0):
            _rename(table, names[id(cte)])
        else:
            yield table
    for cte in tree.find_all(exp.CTE):
        cte.args["alias"].set("this", exp.to_identifier(names[id(cte)]))


def _in_scope(node: exp.Expr) -> Iterator[exp.CTE]:
    """The CTEs that a name could mean at this place, the nearest first."""
    while parent := node.parent:
        if isinstance(parent, exp.With):
            yield from parent.expressions[: (node.index or 0) + parent.recursive]
        elif (ctes := parent.args.get("with_")) and ctes is not node:
            yield from ctes.expressions
        node = parent


def _rename(table: exp.Table, source: str) -> None:
    if not table.alias:
        table.set("alias", exp.TableAlias(this=table.this.copy()))
    table.set("db", None)
    table.set("this", exp.var(source))


def _source(relation: Relation, connection: Connection) -> str:
    name = f"{quote(relation.schema)}.{quote(relation.name)}"
    shown = {}
    for column in relation.shown:
        shown[quote(column.name)] = value = quote(column.name)
        if column.is_masked:
            shown[value] = masked(column, relation, is_mariadb=connection.is_mariadb)
        elif column.data_type == "bit":
            # As it is, a bit comes as bytes from one expression and as digits from another.
            shown[value] = f"CAST({value} AS UNSIGNED)"
    if list(shown.values()) == [quote(column.name) for column in relation.columns]:
        return name
    columns = ", ".join(f"{value} AS {alias}" for alias, value in shown.items())
    return f"(SELECT {columns or 'NULL AS hidden'} FROM {name})"


def _group_by_whole_row(table: exp.Table, relation: Relation) -> None:
    """MariaDB does not know that a primary key decides the other columns, so they are added."""
    select = table.find_ancestor(exp.Select)
    if not select or not (group := select.args.get("group")) or group.find(exp.Rollup):
        return
    # After a join, a bare name may be the other table's side of USING.
    owners = [table.alias] if select.args.get("joins") else [table.alias, ""]
    columns = (each for each in group.expressions if isinstance(each, exp.Column))
    grouped = {column.name.lower() for column in columns if column.table in owners}
    key = {column.name.lower() for column in relation.columns if column.is_key}
    if not key or not key <= grouped:
        return
    parts = filter(None, [*select.expressions, select.args.get("having"), select.args.get("order")])
    named = {each.name.lower() for part in parts for each in part.find_all(exp.Column)}
    named |= {"*"} if select.is_star else set()
    for column in relation.shown:
        if column.name.lower() not in grouped and named & {column.name.lower(), "*"}:
            group.append("expressions", exp.column(column.name, table.alias))


def _require_time_zone(tree: exp.Expr, used: Sequence[Relation], connection: Connection) -> None:
    """Without its time zone tables, a server knows only offsets, and gives NULL for a name."""
    calls = [(call.name.lower(), call.expressions) for call in tree.find_all(exp.Anonymous)]
    zones = [zone for name, arguments in calls if name == "convert_tz" for zone in arguments[1:]]
    if not connection.knows_zones and any(re.match("[A-Za-z]", zone.name) for zone in zones):
        raise QueryError("this server knows no time zone by name: write an offset, as '+08:00'")
    if not connection.misses_summer_time:
        return
    columns = (column for relation in used for column in relation.shown)
    instants = {column.name.lower() for column in columns if column.data_type == "timestamp"}
    if any(name in _USES_ZONE for name, _ in calls) or any(
        column.name.lower() in instants for column in tree.find_all(exp.Column)
    ):
        raise QueryError(f"a TIMESTAMP could be read an hour off, since {NO_ZONES}")
