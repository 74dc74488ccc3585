"""The tables and views that the account can read, and what of each a query may see."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal

from specwire.core.columns import ColumnType
from specwire.core.credential_names import is_credential, naming_columns
from specwire.settings import DatabaseSettings
from specwire.sources.sql.mysql.tokens import literal
from specwire.sources.sql.mysql.views import Source, View
from specwire.sources.sql.mysql.wire import Connection
from specwire.sources.sql.patterns import matches_column

OF_USERS = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
_COLUMNS = f"""
SELECT table_schema, table_name, column_name, data_type, column_type, collation_name,
       is_nullable = 'NO', column_key = 'PRI', column_comment
FROM information_schema.columns
WHERE {{}} AND {OF_USERS} AND privileges LIKE '%select%' ORDER BY ordinal_position
"""
_VIEWS = "SELECT table_schema, table_name, view_definition FROM information_schema.views WHERE {}"
_NO_DEFINITION = (
    "is a view that may show a hidden column, and the account may not read its definition:"
    " grant SHOW VIEW on it"
)
_NAMES: dict[ColumnType, str] = {
    # A tinyint(1) holds up to 127, and many a status is kept in one.
    "integer": "tinyint smallint mediumint int bigint bit year",
    "decimal": "decimal",
    "float": "float double",
    "date": "date",
    "duration": "time",  # from -838 to 838 hours
    "timestamp": "datetime",
    "instant": "timestamp",
    "json": "json",
}
_TYPES = {name: kind for kind, names in _NAMES.items() for name in names.split()}

Name = tuple[str, str]  # a database, and a table of it
Hidden = Literal["hide", "credential"] | None


@dataclass
class CatalogColumn:
    name: str
    data_type: str  # such as int
    sql_type: str  # such as int unsigned
    is_required: bool
    is_key: bool  # part of the primary key
    comment: str
    hidden: Hidden = None
    is_masked: bool = False

    @property
    def type(self) -> ColumnType:
        return _TYPES.get(self.data_type, "text")

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "decimal", "float")

    @property
    def holds_text(self) -> bool:
        return self.type in ("text", "json") and self.data_type not in ("enum", "set")

    @property
    def is_named_as_credential(self) -> bool:
        is_flag = self.sql_type.startswith(("tinyint(1)", "bit(1)"))
        may_be_one = self.holds_text or (self.is_number and not is_flag)
        return may_be_one and is_credential(self.name, is_number=self.is_number)


@dataclass
class Relation:
    """A table or a view."""

    schema: str
    name: str
    is_local: bool  # in the connection's own database
    columns: list[CatalogColumn] = field(default_factory=list)
    refusal: str | None = None  # why it cannot be used, after its name

    @property
    def shown(self) -> list[CatalogColumn]:
        return [column for column in self.columns if not column.hidden]

    def names_of(self, value: CatalogColumn) -> list[str]:
        """The columns that may say, in some row, that `value` holds a credential."""
        texts = (each.name for each in self.columns if each.type == "text")
        can_be_masked = value.data_type.endswith(("char", "text", "json"))
        return naming_columns(value.name, texts) if can_be_masked else []

    def matches(self, pattern: str) -> bool:
        schema, dot, name = pattern.replace("`", "").replace('"', "").rpartition(".")
        in_schema = fnmatchcase(self.schema, schema) if dot else self.is_local
        return in_schema and fnmatchcase(self.name, name)


class Catalog:
    """Made for each call, so that a column which was added a moment ago is judged too."""

    def __init__(self, connection: Connection, settings: DatabaseSettings) -> None:
        self.connection = connection
        self._settings = settings
        self._relations: dict[Name, Relation] = {}
        self._unjudged: dict[Name, str | None] = {}  # with the definition, if it is a view

    def listed(self) -> list[Relation]:
        patterns = self._settings.tables
        is_local = not any("." in pattern for pattern in patterns)
        self._read(f"table_schema = {literal(self.connection.database)}" if is_local else OF_USERS)
        found = [each for each in self._relations.values() if any(map(each.matches, patterns))]
        return [self._judged(each) for each in sorted(found, key=lambda r: (r.schema, r.name))]

    def named(self, names: Collection[Name]) -> dict[Name, Relation]:
        """Those that are listed, by their names as a query wrote them."""
        found = self._find(names).items()
        patterns = self._settings.tables
        return {
            name: self._judged(each) for name, each in found if any(map(each.matches, patterns))
        }

    def _find(self, names: Iterable[Name]) -> dict[Name, Relation]:
        full = {name: (name[0] or self.connection.database, name[1]) for name in names}
        missing = defaultdict(set)
        for schema, table in full.values():
            if (schema, table) not in self._relations:
                missing[schema].add(table)
        for schema, tables in missing.items():
            listed = ", ".join(map(literal, tables))
            self._read(f"table_schema = {literal(schema)} AND table_name IN ({listed})")
        # With lower_case_table_names, the server finds `orders` for `Orders`.
        folded = {str(name).lower(): each for name, each in self._relations.items()}
        found = {n: self._relations.get(f) or folded.get(str(f).lower()) for n, f in full.items()}
        return {name: relation for name, relation in found.items() if relation}

    def _read(self, condition: str) -> None:
        read: dict[Name, Relation] = {}
        for schema, table, *column in self.connection.rows(_COLUMNS.format(condition)):
            name, kind, sql_type, collation, is_required, is_key, comment = column
            # MariaDB's JSON is only another name for this.
            if self.connection.is_mariadb and (kind, collation) == ("longtext", "utf8mb4_bin"):
                kind = sql_type = "json"
            if (schema, table) not in read:
                read[schema, table] = Relation(schema, table, schema == self.connection.database)
            columns = read[schema, table].columns
            columns.append(
                CatalogColumn(name, kind, sql_type, bool(is_required), bool(is_key), comment)
            )
        views = {(s, t): text for s, t, text in self.connection.rows(_VIEWS.format(condition))}
        for key in read.keys() - self._relations.keys():
            self._relations[key] = read[key]
            self._unjudged[key] = (views[key] or "") if key in views else None

    def _judged(self, relation: Relation) -> Relation:
        key = relation.schema, relation.name
        if key not in self._unjudged:
            return relation
        definition = self._unjudged.pop(key)
        if definition == "":
            relation.refusal = _NO_DEFINITION
        view = View(definition or "")
        beneath = {name: self._judged(each) for name, each in self._find(view.tables).items()}
        for column in relation.columns:
            origin = view.origin(column.name)
            inherited: set[Hidden] = set()
            # A count or a test of a hidden column does not show it. Any text made from it may.
            if column.holds_text or origin.is_copy:
                inherited = {self._verdict(each, column, beneath) for each in origin.sources}
                if origin.opens_credential:
                    inherited.add("credential")
            place = *key, column.name
            if "hide" in inherited or matches_column(self._settings.hide, *place):
                column.hidden = "hide"
            elif not matches_column(self._settings.reveal, *place):
                if "credential" in inherited or column.is_named_as_credential:
                    column.hidden = "credential"
                may_hold_one = column.type == "json" or bool(relation.names_of(column))
                column.is_masked = may_hold_one and not column.hidden
        return relation

    def _verdict(
        self, source: Source, made: CatalogColumn, beneath: dict[Name, Relation]
    ) -> Hidden:
        """Of a column that a view reads. The account often may not see it, but for its name."""
        relation = beneath.get(source[:2])
        for column in relation.columns if relation else []:
            if column.name.lower() == source[2].lower():
                return column.hidden
        if matches_column(self._settings.hide, *source):
            return "hide"
        is_revealed = matches_column(self._settings.reveal, *source)
        is_named = is_credential(source[2], is_number=made.is_number)
        return "credential" if is_named and not is_revealed else None
