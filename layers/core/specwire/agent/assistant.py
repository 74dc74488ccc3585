"""Answers turns, within each caller's budgets."""

from dataclasses import dataclass

from specwire.access.caller import Caller
from specwire.agent.approval_dialogue import is_decline
from specwire.agent.conversation import Conversation
from specwire.agent.events import Emit, TurnReport
from specwire.agent.history import History
from specwire.agent.language import language_of
from specwire.agent.recorder import TurnRecorder
from specwire.agent.review import Review
from specwire.agent.turn import Turn
from specwire.agent.turn_run import TurnRun
from specwire.core.errors import (
    RequestError,
)
from specwire.models.metering import Meter
from specwire.models.model import Model
from specwire.settings import Settings
from specwire.telemetry import spans
from specwire.tools.service import ToolService


@dataclass(frozen=True)
class Assistant:
    """Answers turns. What a later turn needs is in the stores, and never in this process."""

    settings: Settings
    model: Model
    tools: ToolService

    @property
    def review(self) -> Review:
        return Review(self.settings.chat.review, self.tools)

    def language_of(self, history: History) -> str:
        """In which the router writes its own lines."""
        return language_of(history.questions, self.settings.chat.language)

    async def admit(self, caller: Caller, history: History) -> None:
        """Applies the budgets. A waiting write can always be declined, which takes no model."""
        try:
            await self.tools.budgets.admit(caller)
        except RequestError:
            if not await is_decline(history, self.tools.approvals(caller)):
                raise

    async def answer(self, turn: Turn, emit: Emit) -> TurnReport:
        """Never raises for a failed turn: it tells the user, and the report names the failure."""
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": "specwire",
            "specwire.request_id": turn.request_id,
        }
        with spans.span("invoke_agent specwire", attributes) as span:
            question = {"type": "text", "content": turn.history.question}
            span.set_content(
                "gen_ai.input.messages", lambda: [{"role": "user", "parts": [question]}]
            )
            report = await self._answer(turn, emit)
            if report.failure:
                span.fail(report.failure)
            return report

    async def _answer(self, turn: Turn, emit: Emit) -> TurnReport:
        recorder = TurnRecorder(emit, self.language_of(turn.history), turn.started)
        tools = self.tools.without_tools() if turn.plain else self.tools
        conversation = Conversation(turn.history, turn.caller, tools.turns)
        await conversation.recall({tool.name for tool in tools.list(turn.caller)})
        meter, report = Meter(self.model), recorder.report
        run = TurnRun(self.settings, tools, meter, turn, conversation, recorder)
        try:
            await run.respond()
        finally:
            report.usage += meter.usage
            await self.tools.budgets.charge(turn.caller, report.usage.charged_tokens)
        await run.keep(self.review)
        report.total_ms = recorder.elapsed_ms()
        return report
