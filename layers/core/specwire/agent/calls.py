"""Runs the tool calls of one turn, round by round."""

import time
from collections.abc import Sequence
from dataclasses import replace

from specwire.agent.attempts import WriteAttempts
from specwire.agent.caveats import caveat
from specwire.agent.events import TurnReport
from specwire.agent.gaps import OVER_THE_LIMIT, Gaps, is_for_data
from specwire.agent.result_budget import ResultBudget
from specwire.core.calls import ToolResult
from specwire.core.tools import Json
from specwire.models.messages import ToolCall, ToolMessage
from specwire.settings import Settings
from specwire.tools.context import Step
from specwire.tools.session import ToolSession
from specwire.tools.table_tools import QUERY
from specwire.tools.writes import Write

_BESIDE_A_PROPOSAL = "not run, because another call in this round needs approval first"
BESIDE_A_QUESTION = "not run, because a question for the user must be the only call"
_AFTER_THE_ANSWER = "not run: only reads may follow a correction by the server"
_HELD_BACK = ToolResult(error="not run, because another call in this round could not be")


class TurnCalls:
    """Keeps a turn's calls within its limits, and words their results for the model."""

    def __init__(self, settings: Settings, session: ToolSession, report: TurnReport) -> None:
        self._session = session
        self._settings = settings.chat
        self._report = report
        self._deadline = session.context.deadline
        self._calls_left = settings.chat.max_calls
        self._budget = ResultBudget(settings)
        self._reads: list[list[Step]] = []  # by round
        self.writes = WriteAttempts(session)

    @property
    def may_go_on(self) -> bool:
        return self._calls_left > 0 and self.seconds_left > 0

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.time()

    @property
    def tried(self) -> set[str]:
        return {step.call.name for step in self._session.steps}

    @property
    def has_data(self) -> bool:
        return any(s.result.error is None and is_for_data(s) for s in self._session.steps)

    def caveat(self) -> Json | None:
        """The notice that must follow the model's answer, if any."""
        gaps = Gaps(self._reads, self._session.tables, self._budget.cut)
        reads = [step for steps in self._reads for step in steps]
        has_written = any(each.was_write for each in self._report.tools)
        return caveat(
            self._settings, reads, gaps, has_written=has_written or bool(self._report.approved)
        )

    async def run(
        self, calls: Sequence[ToolCall], *, may_write: bool
    ) -> tuple[list[ToolMessage], list[Write]]:
        """Gives a round's results, or else its writes, which must be approved first."""
        session = self._session
        admitted, over = calls[: self._calls_left], calls[self._calls_left :]
        self._calls_left -= len(calls)
        held = [call for call in admitted if session.needs_approval(call)]
        rest = [call for call in admitted if call not in held]
        # Those that use tables go last, since a model may write them before the reads.
        rest.sort(key=lambda call: call.name in session.table_tools())
        # Writes go first: once they are put to the user the turn ends, and no result is read.
        takes_rows = any(call.name in session.table_tools() for call in held)
        early = [call for call in rest if takes_rows and not session.write_in(call)]
        late = [call for call in rest if call not in early]
        steps = await session.run([*early, *held])
        writes = [write for step in steps for write in step.waiting]
        if held and not over and all(step.waiting for step in steps[len(early) :]):
            steps += [
                await session.refuse(c, _BESIDE_A_PROPOSAL) for c in late if session.write_in(c)
            ]
            await self.writes.note(steps, is_proposed=True)
            return [], writes
        session.hold_back()
        barred = [call for call in late if not may_write and session.write_in(call)]
        steps += await session.run([call for call in late if call not in barred])
        steps += [await session.refuse(call, _AFTER_THE_ANSWER) for call in barred]
        steps += [await session.refuse(call, OVER_THE_LIMIT) for call in over]
        self._reads.append([s for s in steps if is_for_data(s) and not session.write_in(s.call)])
        await self.writes.note(steps, is_proposed=False)
        by_id = {step.call.id: step for step in steps}
        return self.messages([by_id[call.id] for call in calls]), []

    async def drop(self, calls: Sequence[ToolCall]) -> None:
        """For calls beside a question. The user is told of each write that did not run."""
        writes = filter(self._session.write_in, calls)
        steps = [await self._session.refuse(call, BESIDE_A_QUESTION) for call in writes]
        await self.writes.note(steps, is_proposed=False)

    def messages(self, steps: Sequence[Step]) -> list[ToolMessage]:
        session = self._session
        steps = [replace(step, result=_HELD_BACK) if step.waiting else step for step in steps]
        # What a query gives is never cut to a preview: it is how the model reads the rest.
        can_query = QUERY.name in session.table_tools()
        previewed = [s.call.id for s in steps if can_query and s.call.name != QUERY.name]
        texts = self._budget.texts(steps, list(map(session.describe, steps)), previewed)
        return [ToolMessage(step.call.id, text) for step, text in zip(steps, texts, strict=True)]
