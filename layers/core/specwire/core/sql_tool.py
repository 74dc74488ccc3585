"""A database's tool in the form in which the calling model writes the SQL itself.

Every database's function accepts these arguments, whatever `sql_by` says.
"""

from dataclasses import replace

from specwire.core.tools import Json, Tool

SQL = "sql"
SCHEMA_FOR = "schema_for"
NOT_STORED = "not_stored"  # in a result: the parameters whose values match no stored one
# Keys of a result, under which the SQL step speaks.
QUESTION_FOR_USER = "question_for_user"  # {"question", "options"}, in place of rows
ASSUMPTION = "assumption"  # beside the rows
CUT_TIE = "tied_rows_left_out"  # beside the rows: at least so many
METRICS = "metrics"  # the one required argument of a database's other tool

_USAGE = (
    f"Give `{SQL}` to run a query. Never guess a table or a column: if you have not been shown"
    f" the ones that you need, first give `{SCHEMA_FOR}` alone."
)
_PARAMETERS: Json = {
    "type": "object",
    "properties": {
        SQL: {"type": "string", "description": "One read-only query, in the schema's SQL."},
        SCHEMA_FOR: {
            "type": "string",
            "description": "The user's question, or the names of tables. Gives the tables'"
            " definitions, the notes on them and stored values, and runs nothing.",
        },
    },
    "additionalProperties": False,
}


def is_database(tool: Tool) -> bool:
    """Whether it is a database's tool for open questions, which also runs SQL."""
    return tool.source.startswith("databases.") and not is_metrics(tool)


def is_metrics(tool: Tool) -> bool:
    return tool.source.startswith("databases.") and METRICS in tool.parameters.get("required", ())


def takes_sql(tool: Tool) -> bool:
    return is_database(tool) and tool.question_argument is None


def taking_sql(tool: Tool) -> Tool:
    """A database's tool with `sql` in place of `question`. Any other tool stays as it is."""
    if not is_database(tool) or takes_sql(tool):
        return tool
    description = f"{tool.description}\n{_USAGE}"
    return replace(tool, description=description, parameters=_PARAMETERS, question_argument=None)


def question_in(result: object) -> Json | None:
    return result.get(QUESTION_FOR_USER) if isinstance(result, dict) else None


def assumption_in(result: object) -> str | None:
    return result.get(ASSUMPTION) if isinstance(result, dict) and SQL in result else None


def is_schema(result: object) -> bool:
    """Whether a result is the one for `schema_for`, and so holds no data."""
    return isinstance(result, dict) and result.keys() == {"schema", "for_question"}
