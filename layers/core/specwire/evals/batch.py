"""Runs the cases, several at a time."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from specwire.core.calls import RequestContext, ToolRequest
from specwire.core.errors import SettingsError, SpecwireError
from specwire.core.secrets import Secrets
from specwire.core.sql_tool import SQL, is_database
from specwire.core.tools import Json, Tool
from specwire.evals.cases import Case, conversations
from specwire.evals.scoring import Score, score
from specwire.evals.transcript import Answerer
from specwire.settings import Settings


@dataclass(frozen=True)
class EvalRunner:
    """Scores an answerer. Reference queries always run here, on the settings' databases."""

    settings: Settings
    tools: Mapping[str, Tool]
    secrets: Secrets

    async def run(
        self,
        cases: Sequence[Case],
        answerer: Answerer,
        jobs: int,
        on_score: Callable[[Score], None],
    ) -> list[Score]:
        """In the order of the cases."""
        # A broken reference stops the run before any token is paid for.
        references = {id(case): await self._reference_rows(case) for case in cases}
        waiting = iter(conversations(cases))
        scores: dict[int, Score] = {}

        async def work() -> None:
            for turns in waiting:
                history = turns[0].history
                for case in turns:
                    asked = case.model_copy(update={"history": history})
                    transcript = await answerer.answer(asked, conversation=id(turns[0]))
                    if transcript.failure in ("key", "balance"):  # every other case would miss too
                        raise SpecwireError(transcript.explanation)
                    scores[id(case)] = score(asked, transcript, references[id(case)], self.tools)
                    on_score(scores[id(case)])
                    history += (case.question, transcript.text)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(jobs):
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [scores[id(case)] for case in cases]

    async def _reference_rows(self, case: Case) -> list[Json] | None:
        if not case.sql:
            return None
        from specwire.sources.sql.tool import DatabaseTool

        name = next(n for n in case.tools if n in self.tools and is_database(self.tools[n]))
        database = self.settings.databases[self.tools[name].source.removeprefix("databases.")]
        request = ToolRequest(name, {SQL: case.sql}, RequestContext(caller=case.user))
        tool = DatabaseTool(database, self.settings.chat.timezone, None, self.secrets)
        async with aclosing(tool):
            outcome = await tool.run(request)
        if outcome.error or "truncated" in outcome.result:
            fault = outcome.error or "it gives more rows than the tool may return"
            raise SettingsError(f'the reference query for "{case.question}" failed: {fault}')
        return list(outcome.result["rows"])
