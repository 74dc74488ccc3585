"""What a model is told of the metrics. A small one reads slowly, so every word must count."""

import json
import re
from collections.abc import Iterator, Mapping

from specwire.core.sql_tool import METRICS
from specwire.core.tools import Json, Tool, terms_in
from specwire.settings import DatabaseSettings
from specwire.settings.metrics import GRAINS, MetricSettings, aggregates_of

ALL_TIME = "all_time"
PERIODS = [
    "today",
    "yesterday",
    *(f"{which}_{grain}" for grain in GRAINS[1:] for which in ("this", "last")),
    "last_7_days",
    "last_30_days",
    ALL_TIME,
]
COMPARISONS = ["previous_period", "previous_year"]

_OPENING = (
    "Computes only these metrics, for any period: in total, filtered, grouped, ranked or compared."
)
_FOR_SQL = "The business defines these terms. Where a question means one, compute it just so:"


def metrics_tool(name: str, source: str, database: DatabaseSettings) -> Tool:
    lines = [f"{metric}: {each.description}" for metric, each in database.metrics.items()]
    descriptions = [each.description for each in database.metrics.values()]
    filters = {
        dimension: {"type": "array", "items": {"type": "string"}}
        | ({"description": each.description} if each.description else {})
        for dimension, each in database.dimensions.items()
    }
    where = {"type": "object", "description": "Only filters that the user names."}
    properties: Json = {
        METRICS: _list_of([*database.metrics]),
        "by": _list_of([*database.dimensions, *GRAINS])
        | {"description": "One row for each. Omit for a total."},
        **({"where": where | {"properties": filters}} if filters else {}),
        "period": {"type": "string", "enum": PERIODS},
        "from": {"type": "string", "description": "YYYY-MM-DD, if no period fits."},
        "to": {"type": "string", "description": "The last day."},
        "compare": {"type": "string", "enum": COMPARISONS, "description": "Adds the change."},
        "top": {"type": "integer", "description": "The N highest of `by`; -N for the lowest."},
    }
    return Tool(
        name=name,
        description="\n".join([_OPENING, *lines, "Examples:", *_examples(name, database)]),
        parameters={"type": "object", "properties": properties, "required": [METRICS]},
        source=source,
        groups=list(database.groups),
        always_offered=True,
        business_terms=terms_in([*database.metrics, *descriptions]),
    )


def _examples(tool: str, database: DatabaseSettings) -> Iterator[str]:
    """From the list of arguments alone, a small model adds a filter or a comparison at random."""
    metric = next(iter(database.metrics))
    is_dated = all(database.metrics[each].time for each in aggregates_of(metric, database.metrics))

    def example(question: str, period: str, **arguments: object) -> str:
        given = {METRICS: [metric], **({"period": period} if is_dated else {}), **arguments}
        call = json.dumps({"name": tool, "arguments": given}, ensure_ascii=False)
        return f"{question}{f' {period}'.replace('_', ' ') * is_dated}: {call}"

    yield example(metric, "yesterday")
    for name, dimension in list(database.dimensions.items())[:1]:
        value = next(iter(dimension.synonyms.values()), "NAME")
        yield example(f"{metric} of {value}", "this_month", where={name: [value]})
        yield example(f"{metric} for each {name}", "last_year", by=[name])
    if is_dated:
        yield example(f"{metric} for each day", "this_week", by=["day"])
    for name in list(database.dimensions)[:2][-1:]:
        yield example(f"the {name} with the most {metric}", "this_year", by=[name], top=1)


def definitions_for_sql(database: DatabaseSettings) -> str:
    """For the model that writes the SQL of an open question."""
    metrics = database.metrics
    lines = [f"- {n}: {each.description} = {_as_sql(n, metrics)}" for n, each in metrics.items()]
    for name, dimension in database.dimensions.items():
        others = [f"{word} is '{value}'" for word, value in dimension.synonyms.items()]
        lines.append(f"- {name} = {dimension.column}{': ' * bool(others)}{', '.join(others)}")
    return "\n".join([_FOR_SQL, *lines]) if lines else ""


def _as_sql(name: str, metrics: Mapping[str, MetricSettings]) -> str:
    """A formula is written out, or a model takes its operands for columns."""
    parts = [metrics[each] for each in aggregates_of(name, metrics)]
    if len({(each.table, each.where, each.time) for each in parts}) > 1:
        return f"{metrics[name].formula}, each in a subquery of its own"
    where = parts[0].where and f" WHERE {parts[0].where}"
    time = parts[0].time and f", dated by {parts[0].time}"
    return f"{_value(metrics[name], metrics)} FROM {parts[0].table}{where}{time}"


def _value(metric: MetricSettings, metrics: Mapping[str, MetricSettings]) -> str:
    def operand(word: re.Match[str]) -> str:
        value = _value(metrics[word[0]], metrics) if word[0] in metrics else word[0]
        return value if re.fullmatch(r"\w+(\([^()]*\))?", value) else f"({value})"

    return re.sub(r"\w+", operand, metric.formula) or metric.value


def _list_of(names: list[str]) -> Json:
    return {"type": "array", "items": {"type": "string", "enum": names}}
