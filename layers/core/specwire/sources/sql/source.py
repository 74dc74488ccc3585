"""A `[databases.NAME]` section as a source of tools."""

from collections.abc import Collection
from dataclasses import dataclass

from specwire.core.hosting import FunctionSpec, Grant, Hosting
from specwire.core.secrets import Secrets
from specwire.core.sql_tool import taking_sql
from specwire.core.tools import Tool, terms_in
from specwire.settings import DatabaseSettings, ModelSettings, Settings
from specwire.sources.source import CompiledSource, PlanReader, SourceRunner

_QUESTION = (
    "The user's question in their own words and language, not SQL. It must stand alone: "
    "add the subject, filters and period that a follow-up takes from earlier turns."
)


@dataclass(frozen=True)
class DatabaseSource:
    """A database. One tool answers a question with a query, and another computes its metrics."""

    name: str
    settings: Settings

    @property
    def database(self) -> DatabaseSettings:
        return self.settings.databases[self.name]

    @property
    def section(self) -> str:
        return f"databases.{self.name}"

    @property
    def fixed_names(self) -> Collection[str]:
        return [self.database.tool, *filter(None, [self._metrics_tool])]

    @property
    def _metrics_tool(self) -> str | None:
        return f"{self.name}_metrics" if self.database.metrics else None

    @property
    def _seconds(self) -> float:
        return max(self.settings.chat.timeout, self.database.timeout)

    @property
    def _models(self) -> dict[str, ModelSettings]:
        """Those that write its SQL. Where the chat's model does, it needs no model's key."""
        if self.database.sql_by == "chat":
            return {}
        return self.settings.model_chain(self.database.model)

    def compile(self, taken: Collection[str]) -> CompiledSource:
        tool = Tool(
            name=self.database.tool,
            description=self.database.description,
            parameters={
                "type": "object",
                "properties": {"question": {"type": "string", "description": _QUESTION}},
                "required": ["question"],
                "additionalProperties": False,
            },
            source=self.section,
            groups=list(self.database.groups),
            always_offered=True,
            question_argument="question",
            business_terms=terms_in([self.database.description]),
        )
        if self.database.sql_by == "chat":
            tool = taking_sql(tool)
        model_secrets = self.settings.model_secrets(self.database.model) if self._models else []
        iam_user = self.database.iam_user
        hosting = Hosting(
            name=self.name,
            label="Database",
            log_group=f"databases/{self.name}",
            code="functions/database",
            secrets=(self.database.secret, *model_secrets),
            models=tuple(self._models.values()),
            seconds=self._seconds,
            megabytes=1024,  # it has the slowest start, and Lambda gives CPU by memory
            grants=(Grant("rds-db:connect", (iam_user,)),) if iam_user else (),
        )
        tools = [tool]
        if self._metrics_tool:
            from specwire.sources.sql.metrics.definition import metrics_tool

            tools.insert(0, metrics_tool(self._metrics_tool, self.section, self.database))
        function = FunctionSpec(hosting, "sql", "SPECWIRE_DATABASE")
        return CompiledSource(tools, {each.name: function for each in tools})

    def open(self, plans: PlanReader, secrets: Secrets) -> SourceRunner:
        # The router reads this module too, and needs none of these.
        from specwire.models.registry import open_model
        from specwire.sources.sql.tool import DatabaseTool

        model = open_model(self.settings, secrets, self.database.model) if self._models else None
        timezone = self.settings.chat.timezone
        return DatabaseTool(
            self.database, timezone, model, secrets, self._seconds, self._metrics_tool
        )

    async def check_settings(self, tool: str, plans: PlanReader, secrets: Secrets) -> None:
        """A fault in a database's settings shows only on connecting, as the call's error."""
