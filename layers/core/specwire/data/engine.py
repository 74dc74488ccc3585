"""Answers one query with DuckDB. Only the worker's processes import this."""

import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Context, Decimal
from difflib import get_close_matches
from functools import partial
from typing import Any

import duckdb

from specwire.core import jsontext
from specwire.core.columns import Column, ColumnType, unique_names
from specwire.core.errors import ToolError
from specwire.core.tables import MAX_TABLE_ROWS, ResultTable, TableBuilder
from specwire.core.tools import Json
from specwire.data.loading import SQL_TYPES, load_table, quoted
from specwire.data.plans import INTERPOLATING, MAX_DIGITS, check_plan, interpolates_a_decimal
from specwire.data.statements import Statement

_SETTINGS: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "default_block_size": 16_384,  # each column takes a block, and a table may have a thousand
    "memory_limit": "160MB",
    # A thread would not survive the fork.
    "threads": 1,
    "async_threads": 0,
    # Dividing by zero gives NULL.
    "ieee_floating_point_ops": False,
    "error_on_division_by_zero": False,
}
# DuckDB's own gives the time in UTC, with no zone, so that a day would not be the users' day.
_EPOCH_MS = """CREATE MACRO epoch_ms(x BIGINT) AS timezone('UTC', system.main.epoch_ms(x)),
                                    (x) AS system.main.epoch_ms(x)"""
_COLUMN_TYPES: dict[str, ColumnType] = {name: kind for kind, name in SQL_TYPES.items()}
_COLUMN_TYPES |= {"FLOAT": "float", "TIMESTAMP_S": "timestamp", "TIMESTAMP_MS": "timestamp"}
_NESTED = ("STRUCT", "MAP", "UNION", "TUPLE")
_FETCH_ROWS = 1_000
_SHOWN_PLACES = 6
_TOO_LARGE = "the query needs too much memory. Choose fewer columns, or join on a key"
_MIXED_IDS = "To match ids, cast the number to VARCHAR. For other text, look at its values first"
# By the words of DuckDB's message.
_ADVICE = {
    "(INTERVAL)": "Add durations as to_seconds(sum(epoch(x)))",
    "Overflow": "Cast one operand to DOUBLE, or a whole number to HUGEINT",
    "Macro Function": "Cast the decimal to DOUBLE, as in median(x::DOUBLE)",
    "JSON": "Read a JSON field as (x->>'name'), and a JSON list as x::VARCHAR[] or x::JSON[]",
    "UNNEST": "Cast a JSON list to VARCHAR[] or JSON[]",
    "(DATE, ": "For a date as text, write strftime(x, '%Y-%m-%d')",
    "IN/ANY/ALL": _MIXED_IDS,
    "Cannot mix": _MIXED_IDS,
    "from source column": _MIXED_IDS,
    "VARCHAR": "A text column has values that are not all numbers or dates. Look at them first",
}

Tables = Mapping[str, ResultTable]


class Engine:
    def __init__(self) -> None:
        self._database = duckdb.connect(config=_SETTINGS)
        self._database.execute(_EPOCH_MS)

    def rehearse(self) -> None:
        """Loads what DuckDB imports on first use, while files can still be opened."""
        record = {"n": 1.5, "at": "2026-01-01T00:00:00Z", "list": [1], "name": "a"}
        statement = self.parse("SELECT *, $value FROM rehearsal")
        tables = {"rehearsal": ResultTable.of_records([record])}
        values = {"value": {"exact": Decimal(1), "at": datetime.now(UTC), "list": [""]}}
        self._answer(statement, tables, values)
        self._database.execute("DROP TABLE rehearsal")

    def parse(self, sql: str) -> Statement:
        sql = sql.encode(errors="replace").decode()
        return Statement.of(sql, self._serialized("sql", sql))

    def run(
        self, statement: Statement, tables: Tables, timezone: str, parameters: Json
    ) -> ResultTable:
        self._database.execute("SET TimeZone = ?", [timezone])
        self._database.execute("SET lock_configuration = true")
        return self._answer(statement, tables, parameters)

    def _answer(self, statement: Statement, tables: Tables, parameters: Json) -> ResultTable:
        loaded, unordered = [], []
        for name, table in tables.items():
            # Only these are loaded, since an API's records often have a hundred fields.
            used = [n for n, column in enumerate(table.columns) if statement.uses(column.name)]
            loaded += [table.columns[number] for number in used]
            unordered += load_table(self._database, name, table, used)
        sql = self._as_subquery(statement, parameters)
        plan = self._serialized("plan", sql)
        if interpolates_a_decimal(plan):
            self._interpolate_as_floats()
        query = self._database.sql(sql)
        # A column keeps its unit for as long as it keeps its name, if that name has only one.
        units: dict[str, str | None] = {}
        for each in loaded:
            is_clear = units.get(each.name, each.unit) == each.unit
            is_kept = is_clear and each.name.lower() not in statement.aliases
            units[each.name] = each.unit if is_kept else None
        columns = [
            Column(name, _column_type(str(kind)), units.get(name))
            for name, kind in zip(unique_names(query.columns), query.types, strict=True)
        ]
        if plan["error"] and unordered:
            raise ToolError(f"this query is too complex to check for {unordered[0]}")
        check_plan(plan, unordered, partial(self._has_twins, statement, tables))
        keeps_floats = any(column.type == "float" for column in loaded)
        return self._fetch(sql, columns, keeps_floats)

    def _interpolate_as_floats(self) -> None:
        for name, given in INTERPOLATING.items():
            call = f"system.main.{name}({given.replace('x', 'x::DOUBLE')})"
            self._database.execute(f"CREATE MACRO {name}({given}) AS {call}")

    def _has_twins(self, statement: Statement, tables: Tables, column: str) -> bool:
        number = f"try_cast({quoted(column)} AS HUGEINT)"
        texts = f"count(DISTINCT {quoted(column)}) FILTER ({number} IS NOT NULL)"
        select = f"SELECT {texts} > count(DISTINCT {number})"
        return column.lower() not in statement.aliases and any(
            self._database.execute(f"{select} FROM {quoted(name)}").fetchall()[0][0]
            for name, table in tables.items()
            for each in table.columns
            if each.name.lower() == column.lower() and each.type == "text"
        )

    def _as_subquery(self, statement: Statement, parameters: Json) -> str:
        """Each parameter is bound to a variable, since a plan needs to know its type."""
        text = statement.sql.encode()
        for start, name in sorted(statement.parameters.items(), reverse=True):
            if name not in parameters:
                raise ToolError(f"the parameter ${name} has no value")
            self._database.execute(f"SET VARIABLE p{start} = ?", [parameters[name]])
            rest = text[start + len(f"${name}".encode()) :]
            value = f" getvariable('p{start}')"
            if isinstance(parameters[name], list) and re.search(
                rb"(?i)\bin\s*\(\s*$", text[:start]
            ):
                value = f"SELECT unnest({value})"  # `IN ($list)`, as a database's tool takes it
            text = text[:start] + value.encode() + rest
        semicolons = [at for at, _ in duckdb.tokenize(text.decode()) if text[at : at + 1] == b";"]
        return text[: min(semicolons, default=None)].decode()

    def _serialized(self, what: str, sql: str) -> Json:
        call = f"SELECT json_serialize_{what}(?, skip_empty := true, skip_null := true)"
        tree: Json = json.loads(self._database.execute(call, [sql]).fetchall()[0][0])
        return tree

    def _fetch(self, sql: str, columns: list[Column], keeps_floats: bool) -> ResultTable:
        cells = ", ".join(_selected(f"#{n}", column) for n, column in enumerate(columns, 1))
        self._database.execute(f"SELECT {cells} FROM (\n{sql}\n) LIMIT {MAX_TABLE_ROWS + 1}")
        readers: dict[str, Callable[[Any], Any]] = {"json": _json, "decimal": _decimal}
        readers |= {} if keeps_floats else {"float": _computed_float}
        changes = [(n, readers[c.type]) for n, c in enumerate(columns) if c.type in readers]
        builder = TableBuilder(columns)
        while rows := self._database.fetchmany(_FETCH_ROWS):
            for row in map(list, rows):
                for number, read in changes:
                    row[number] = None if row[number] is None else read(row[number])
                if not builder.add(row):
                    return builder.finish()
        return builder.finish()


def explained(error: Exception, tables: Tables) -> str:
    """A message from which the model can mend its query."""
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException) or "bad_alloc" in str(error):
        return _TOO_LARGE
    if isinstance(error, ToolError):
        return str(error)
    message = str(error).partition("\n")[0][:400].rstrip(".!")
    if "column" in message and ("not found" in message or "does not" in message):
        names = [column.name for table in tables.values() for column in table.columns]
        missing = message.split('"')[-2][:100] if message.count('"') > 1 else ""
        nearest = ", ".join(get_close_matches(missing, names, n=5, cutoff=0))
        return f"{message}. Text takes single quotes. Similar columns: {nearest}"
    return ". ".join([message, *(each for words, each in _ADVICE.items() if words in message)][:2])


def _column_type(sql_type: str) -> ColumnType:
    if sql_type.endswith("]") or sql_type.startswith(_NESTED):
        return "json"
    if sql_type.startswith("DECIMAL"):
        return "decimal"
    return (
        "integer" if sql_type.endswith(("INT", "INTEGER")) else _COLUMN_TYPES.get(sql_type, "text")
    )


def _selected(cell: str, column: Column) -> str:
    """Times go as text, since Python's own types would make a month 30 days."""
    if column.type == "json":
        return f"to_json({cell})::VARCHAR"
    return cell if column.is_number or column.type == "boolean" else f"{cell}::VARCHAR"


def _json(text: str) -> Any:
    return jsontext.loads(text, parse_constant=str)


def _decimal(number: Decimal) -> Decimal:
    """An amount such as 35.00 keeps its zeros. A long run of them says nothing."""
    if int(number.as_tuple().exponent) >= -_SHOWN_PLACES:
        return number
    return Decimal(f"{number.normalize(Context(MAX_DIGITS)):f}")


def _computed_float(number: float) -> float | None:
    """Division gives a float, whose last digits are noise: 0.3 / 0.1 is 2.9999999999999996."""
    if math.isnan(number):
        return None  # such as the correlation of one row
    if math.isinf(number):
        raise ToolError("a number in the result is too large")
    return float(f"{number:.15g}")
