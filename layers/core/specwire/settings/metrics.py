"""The settings of a database's metrics, and of the dimensions that they are grouped by."""

import ast
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from specwire.settings.section import Section

Grain = Literal["day", "week", "month", "quarter", "year"]
GRAINS: tuple[Grain, ...] = get_args(Grain)
COMPARISON_SUFFIXES = ("_previous", "_change", "_change_percent")

_MAX_FORMULA_CHARS = 500
_ARITHMETIC = (ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.UnaryOp, ast.USub)


def _name(name: str) -> str:
    if not name.isidentifier() or len(name) > 40:
        raise ValueError("must be up to 40 letters, digits or _, and not start with a digit")
    return name


def _column(path: str) -> str:
    if path.count(".") not in (1, 2) or not all(path.split(".")):
        raise ValueError(f'must be a table and its column, such as "stores.city", not "{path}"')
    return path


DefinedName = Annotated[str, AfterValidator(_name)]
ColumnPath = Annotated[str, AfterValidator(_column)]


class DimensionSettings(Section):
    """A column that metrics are grouped and filtered by. A string alone is its `column`."""

    column: ColumnPath
    description: str = ""
    via: ColumnPath | None = None  # a foreign key that the way to its table must follow
    synonyms: dict[str, str] = Field(default={})  # other names, each with its stored value

    @model_validator(mode="before")
    @classmethod
    def _take_a_column_alone(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given


class MetricSettings(Section):
    """An aggregate over one table, or a formula over other metrics."""

    description: str
    table: str = ""
    value: str = ""
    where: str = ""
    time: str = ""
    formula: str = ""

    @property
    def expression(self) -> ast.expr:
        """The formula's tree. It is only ever walked, and never run as Python."""
        return ast.parse(" ".join(self.formula.split()), mode="eval").body

    @property
    def operands(self) -> list[str]:
        nodes = ast.walk(self.expression) if self.formula else ()
        return [node.id for node in nodes if isinstance(node, ast.Name)]

    @model_validator(mode="after")
    def _require_one_kind(self) -> Self:
        if not self.formula:
            if not (self.table.strip() and self.value.strip()):
                raise ValueError("needs `table` and `value`, or else `formula`")
        elif self.table or self.value or self.where or self.time:
            raise ValueError("has `formula`, so it takes no `table`, `value`, `where` or `time`")
        elif len(self.formula) > _MAX_FORMULA_CHARS:
            raise ValueError(f"has a `formula` of more than {_MAX_FORMULA_CHARS} characters")
        elif not self._is_arithmetic():
            raise ValueError("must make its `formula` of metrics, numbers, + - * / and parentheses")
        return self

    def _is_arithmetic(self) -> bool:
        try:
            nodes = list(ast.walk(self.expression))
        except (SyntaxError, ValueError):
            return False
        return bool(self.operands) and all(
            isinstance(node, (*_ARITHMETIC, ast.Name, ast.Load))
            or (isinstance(node, ast.Constant) and type(node.value) in (int, float))
            for node in nodes
        )


def aggregates_of(
    name: str, metrics: Mapping[str, MetricSettings], within: tuple[str, ...] = ()
) -> list[str]:
    """The metrics with a table of their own that this one rests on."""
    if name in within:
        raise ValueError(f"has a formula that uses itself: {' -> '.join([*within, name])}")
    if name not in metrics:
        raise ValueError(f'has no metric "{name}", which the formula of {within[-1]} names')
    operands = dict.fromkeys(metrics[name].operands)
    found = (each for part in operands for each in aggregates_of(part, metrics, (*within, name)))
    return list(dict.fromkeys(found)) or [name]


def check_definitions(
    metrics: Mapping[str, MetricSettings], dimensions: Mapping[str, DimensionSettings]
) -> None:
    """Raises ValueError for what is wrong whatever the database holds."""
    compared = [name + suffix for name in metrics for suffix in COMPARISON_SUFFIXES]
    taken: set[str] = set()
    for name in [*GRAINS, *compared, *metrics, *dimensions]:
        if name.lower() in taken:
            raise ValueError(
                f'cannot name a metric or a dimension "{name}": a result has another such column'
            )
        taken.add(name.lower())
    for name in metrics:
        aggregates_of(name, metrics)
