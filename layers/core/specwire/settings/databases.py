"""The settings of a database."""

import re
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from specwire.settings.metrics import (
    ColumnPath,
    DefinedName,
    DimensionSettings,
    MetricSettings,
    check_definitions,
)
from specwire.settings.section import Section
from specwire.settings.values import (
    Count,
    FilePath,
    RdsUserArn,
    ResultBytes,
    Seconds,
    SecretName,
    SourceName,
    ToolName,
)

_COLUMN = re.compile(r"[^.\s][^.]*(\.[^.]*[^.\s]){1,2}")


class SqlExample(Section):
    """A question with its right query."""

    question: str
    sql: str


class DatabaseSettings(Section):
    """One `[databases.NAME]` section."""

    tool: ToolName
    description: str
    secret: SecretName
    tables: tuple[str, ...] = Field(min_length=1)
    engine: Literal["postgresql", "mysql"] = "postgresql"  # a folder of sources/sql
    host: str | None = None
    database: str | None = None
    ca_bundle: FilePath | None = None
    iam_user: RdsUserArn | None = None
    notes: str = ""
    examples: tuple[SqlExample, ...] = ()
    functions: tuple[str, ...] = ()
    timeout: Seconds = 10
    max_rows: Count = 200
    max_result_bytes: ResultBytes = 24_000
    identity: bool = False
    groups: tuple[str, ...] = ()
    values: bool | tuple[str, ...] = False
    hide: tuple[str, ...] = ()
    reveal: tuple[str, ...] = ()
    model: SourceName | None = None
    sql_by: Literal["tool", "chat"] = "tool"
    metrics: dict[DefinedName, MetricSettings] = {}
    dimensions: dict[DefinedName, DimensionSettings] = {}
    joins: dict[ColumnPath, ColumnPath] = {}  # from many to one, where no foreign key says so

    @property
    def known_values(self) -> dict[str, list[str]]:
        """The values that have synonyms, with all their names, if only a user can ask for them.

        One in the notes or in a metric may be a part of what another word means.
        """
        meanings = " ".join([self.notes, *(f"{m.value} {m.where}" for m in self.metrics.values())])
        known: dict[str, list[str]] = {}
        for dimension in self.dimensions.values():
            for word, value in dimension.synonyms.items():
                if value not in meanings:
                    known.setdefault(value, [value]).append(word)
        return known

    @field_validator("values", "hide", "reveal", mode="before")
    @classmethod
    def _require_columns(cls, given: Any, info: ValidationInfo) -> Any:
        may_be_bool = info.field_name == "values"
        is_list = isinstance(given, list | tuple)
        if is_list and all(isinstance(each, str) and _COLUMN.fullmatch(each) for each in given):
            return given
        if may_be_bool and isinstance(given, bool):
            return given
        kinds = "true, false or " * may_be_bool
        raise ValueError(f'must be {kinds}a list of columns, such as ["staff.phone", "*.city"]')

    @model_validator(mode="after")
    def _check_metrics(self) -> Self:
        check_definitions(self.metrics, self.dimensions)
        return self

    @model_validator(mode="after")
    def _require_row_security(self) -> Self:
        if self.identity and self.engine == "mysql":
            raise ValueError(
                "has `identity`, but MySQL has no row-level security. Give each group of users a"
                " section of its own, with `groups` and views"
            )
        return self

    @model_validator(mode="after")
    def _require_one_author(self) -> Self:
        if self.model and self.sql_by == "chat":
            raise ValueError(
                'has `model`, but with sql_by = "chat" the chat\'s model writes the SQL'
            )
        return self
