"""Reads what decides whether a column is hidden: its names, its type's parts and its origins."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from specwire.core.credential_names import is_credential, naming_columns
from specwire.sources.sql.patterns import matches_column
from specwire.sources.sql.postgresql.connections import Connection

# The same data also shows through a table's parents and partitions, and through views of it.
_TABLES = """
WITH RECURSIVE reads (view, source) AS NOT MATERIALIZED (
    SELECT r.ev_class, d.refobjid FROM pg_rewrite r
    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    WHERE r.ev_type = '1' AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> r.ev_class
), related (id, source) AS (
    SELECT id, id FROM unnest(%s::oid[]) AS id
    UNION
    SELECT id, next FROM related, LATERAL (
        SELECT inhparent FROM pg_inherits WHERE inhrelid = source
        UNION ALL
        SELECT inhrelid FROM pg_inherits WHERE inhparent = source
        UNION ALL
        SELECT reads.source FROM reads WHERE view = related.source
    ) AS step (next)
)
SELECT id, array_agg(ARRAY[n.nspname, c.relname]::text[] ORDER BY source <> id),
       ARRAY(SELECT DISTINCT reads.source FROM reads WHERE view = id),
       (SELECT json_agg(json_build_array(attnum, attname, atttypid::bigint,
                                         has_column_privilege(id, attnum, 'SELECT'))
                        ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = id AND attnum > 0 AND NOT attisdropped)
FROM related
JOIN pg_class c ON c.oid = source
JOIN pg_namespace n ON n.oid = c.relnamespace
GROUP BY id
"""
# All that a type is made of, through domains, arrays and rows.
_TYPE_PARTS = """
WITH RECURSIVE part (id, type, is_whole, owner, field) AS (
    SELECT id, id, true, 0::oid, NULL::name FROM unnest(%s::oid[]) AS id
    UNION
    SELECT id, next.* FROM part JOIN pg_type t ON t.oid = type, LATERAL (
        SELECT typbasetype, is_whole, owner, field WHERE typtype = 'd'
        UNION ALL
        SELECT typelem, false, owner, field WHERE typcategory = 'A' AND typelem <> 0
        UNION ALL
        SELECT atttypid, false, attrelid, attname FROM pg_attribute
        WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped) AS next
)
SELECT id, is_whole, format_type(type, NULL), typname, typcategory::text, nspname, relname, field
FROM part
JOIN pg_type t ON t.oid = type
LEFT JOIN pg_class c ON c.oid = owner
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE typtype <> 'd'
"""
_KEYED_TYPES = ("json", "jsonb", "hstore")
_NUMBER = "N"
_NEVER_SECRET = ("A", "B", "D", "E", "T")  # an array as such, booleans, times, enums and intervals


@dataclass
class TypeParts:
    """A column's type, with each domain replaced by its base."""

    sql_name: str = ""
    name: str = ""
    categories: set[str] = field(default_factory=set)  # of pg_type
    fields: list[tuple[str, str, str]] = field(default_factory=list)  # with schema and row type
    has_secret_keys: bool = False  # it may have: JSON, or a row with a field named so

    @property
    def holds_text(self) -> bool:
        return bool(self.categories - {_NUMBER, *_NEVER_SECRET})


@dataclass(frozen=True)
class CatalogColumn:
    number: int
    name: str
    type: TypeParts
    is_readable: bool
    tables: list[tuple[str, str]]  # its own, and then those whose data it may share

    @property
    def is_named_as_credential(self) -> bool:
        return any(_is_credential(self.name, category) for category in self.type.categories)

    def is_named_by(self, patterns: Collection[str], *, directly: bool = False) -> bool:
        tables = self.tables[:1] if directly else self.tables
        return any(matches_column(patterns, *table, self.name) for table in tables)

    def is_hidden_by(self, patterns: Collection[str]) -> bool:
        """A column may also hold a table's whole rows, as in a history table."""
        return self.is_named_by(patterns) or any(
            matches_column(patterns, *each) for each in self.type.fields
        )


@dataclass(frozen=True)
class CatalogTable:
    columns: list[CatalogColumn]
    reads: list[int]  # the tables and views that a view names

    def names_of(self, value: CatalogColumn) -> list[str]:
        """The columns that may say, in some row, that `value` holds a credential."""
        can_be_masked = value.type.name in ("text", "varchar", "bpchar", "citext", "json", "jsonb")
        texts = (c.name for c in self.columns if c.is_readable and c.type.categories <= {"S", "E"})
        return naming_columns(value.name, texts) if can_be_masked else []


class ColumnCatalog:
    """Reads each type only once."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._types: dict[int, TypeParts] = defaultdict(TypeParts)

    async def read(self, oids: Iterable[int]) -> dict[int, CatalogTable]:
        rows = await (await self.connection.execute(_TABLES, [list(oids)])).fetchall()
        await self._read_types({column[2] for *_, columns in rows for column in columns or ()})
        return {
            oid: CatalogTable(
                [
                    CatalogColumn(number, name, self._types[type_oid], is_readable, tables)
                    for number, name, type_oid, is_readable in columns or ()
                ],
                reads,
            )
            for oid, tables, reads, columns in rows
        }

    async def _read_types(self, oids: set[int]) -> None:
        if not (unknown := list(oids - self._types.keys())):
            return
        cursor = await self.connection.execute(_TYPE_PARTS, [unknown])
        async for oid, is_whole, sql_name, name, category, schema, row_type, field_name in cursor:
            parts = self._types[oid]
            if is_whole:
                parts.sql_name, parts.name = sql_name, name
            parts.categories.add(category)
            parts.has_secret_keys |= name in _KEYED_TYPES
            if field_name:
                parts.fields.append((schema, row_type, field_name))
                parts.has_secret_keys |= _is_credential(field_name, category)


def _is_credential(name: str, category: str) -> bool:
    return category not in _NEVER_SECRET and is_credential(name, is_number=category == _NUMBER)
