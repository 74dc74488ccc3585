"""Finds the columns that hold credentials, by their names and by what views make them from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from specwire.core.credential_names import is_credential
from specwire.sources.sql.postgresql.columns import CatalogColumn, CatalogTable, ColumnCatalog
from specwire.sources.sql.postgresql.lineage import Origin, origins

_DEEPEST = 50  # two views can read each other, though no query can then read either
_VIEW_TREE = "SELECT ev_action::text FROM pg_rewrite WHERE ev_class = %s AND ev_type = '1'"


@dataclass(frozen=True)
class Credentials:
    """Column numbers of one table."""

    whole: set[int] = field(default_factory=set)
    inside: set[int] = field(default_factory=set)  # under some key, or in some row, perhaps


async def find_credentials(
    catalog: ColumnCatalog,
    tables: Mapping[int, CatalogTable],
    reveal: Collection[str],
    depth: int = 0,
) -> dict[int, Credentials]:
    sources = {oid for table in tables.values() for oid in table.reads}
    beneath: dict[int, Credentials] = {}
    if sources and depth < _DEEPEST:
        read = await catalog.read(sources)
        beneath = await find_credentials(catalog, read, reveal, depth + 1)
    found = {oid: Credentials() for oid in tables}
    for oid, table in tables.items():
        made_of: dict[int, Origin] = {}
        if any(beneath.get(each, Credentials()) != Credentials() for each in table.reads):
            [(tree,)] = await (await catalog.connection.execute(_VIEW_TREE, [oid])).fetchall()
            made_of = origins(tree)
        for column in table.columns:
            origin = made_of.get(column.number)
            is_derived = origin is not None and _shows_one(column, origin, beneath)
            if column.is_named_by(reveal, directly=is_derived):
                continue
            if is_derived or column.is_named_as_credential:
                found[oid].whole.add(column.number)
            elif column.type.has_secret_keys or table.names_of(column):
                found[oid].inside.add(column.number)
    return found


def _shows_one(column: CatalogColumn, origin: Origin, beneath: Mapping[int, Credentials]) -> bool:
    """A count or a test of a credential does not show it. Any text made from it may."""
    if not (column.type.holds_text or origin.is_copy):
        return False
    for oid, number in origin.columns:
        source = beneath.get(oid, Credentials())
        if number in source.whole or (number == 0 and source.whole):
            return True
        has_keys = number in source.inside or (number == 0 and source.inside)
        if has_keys and (origin.opens_values or any(map(is_credential, origin.strings))):
            return True
    return False
