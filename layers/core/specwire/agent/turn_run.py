"""Runs one turn, from the user's message to its record."""

import asyncio
import logging
import time
from datetime import datetime
from secrets import token_hex
from zoneinfo import ZoneInfo

from specwire.agent.approval_dialogue import ApprovalDialogue
from specwire.agent.attachments import attach
from specwire.agent.business_terms import tool_for
from specwire.agent.calls import TurnCalls
from specwire.agent.caveats import tied_rows_left_out
from specwire.agent.conversation import Conversation, has_digit
from specwire.agent.loop import AgentLoop
from specwire.agent.own_questions import show_saved_answer
from specwire.agent.prompts import WITHDRAWN, system_message, tool_rules
from specwire.agent.questions import Questions
from specwire.agent.recorder import TurnRecorder
from specwire.agent.replay import record_of
from specwire.agent.replies import Replies
from specwire.agent.review import Review
from specwire.agent.schemas import with_schemas
from specwire.agent.second_thoughts import SecondThoughts
from specwire.agent.shown_rows import escaped
from specwire.agent.statements import link_to, restatement, statement
from specwire.agent.turn import Turn
from specwire.agent.unsaid_values import UnsaidValues
from specwire.agent.verified import say_if_verified
from specwire.core.calls import ToolResult
from specwire.core.deadlines import CLOSING_SECONDS, tool_seconds
from specwire.core.errors import (
    MissingSecretError,
    ModelError,
    NoAnswerError,
    SpecwireError,
    StoreError,
)
from specwire.core.jsontext import strings_in
from specwire.core.tools import source_notes
from specwire.data.uploads.upload import Uploads
from specwire.models.messages import Message, ToolMessage, UserMessage
from specwire.models.metering import Meter
from specwire.settings import Settings
from specwire.tools.answers.questions import answer_to
from specwire.tools.context import CallContext
from specwire.tools.selector import ToolSelector
from specwire.tools.service import ToolService
from specwire.tools.session import ToolSession

logger = logging.getLogger("specwire.chat")


class TurnRun:
    """The parts of one turn. `conversation` has recalled its earlier turns."""

    def __init__(
        self,
        settings: Settings,
        tools: ToolService,
        meter: Meter,
        turn: Turn,
        conversation: Conversation,
        recorder: TurnRecorder,
    ) -> None:
        self._turn, self._conversation, self._recorder = turn, conversation, recorder
        self._report, self._meter = recorder.report, meter
        # A file is read in the operator's language, and the router writes in the question's.
        self._file_language = settings.chat.language
        chat = settings.chat.model_copy(update={"language": recorder.language})
        self._settings = settings.model_copy(update={"chat": chat})
        self._tools = tools.with_settings(self._settings)
        self._uploads = Uploads() if turn.plain else turn.uploads
        self._seconds = chat.timeout
        if turn.host_deadline is not None:
            self._seconds = min(self._seconds, turn.host_deadline - time.time() - CLOSING_SECONDS)
        context = CallContext(
            caller=turn.caller,
            request_id=turn.request_id,
            deadline=time.time() + tool_seconds(self._seconds),
            base_url=chat.public_url or turn.base_url,
            question=turn.history.question,
            recent=conversation.recent(),
        )
        self._session = session = self._tools.open(context, recorder.on_tool_event)
        session.tables.restore(conversation.tables, conversation.load)
        self._calls = TurnCalls(self._settings, session, self._report)
        in_use = tools.uses_approvals
        self._dialogue = ApprovalDialogue(session, turn.history, recorder, in_use=in_use)

    async def respond(self) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                if await self._dialogue.respond():
                    await self._answer()
        except Exception as error:
            if self._report.approved:
                # Not an error, since a client would hide the statement or send the request again.
                await self._recorder.say_phrase("cannot_continue")
            else:
                await self._recorder.fail(_failure_of(error))
            await self._close()
            # Last, so that a reader who has left raises again above, and is not logged as a fault.
            _log_failure(error, self._turn)
        finally:
            self._session.hold_back()

    async def keep(self, review: Review) -> None:
        """Before the answer ends, so that an immediate follow-up finds its record."""
        turn, session, approval = self._turn, self._session, self._dialogue.approval
        # With no call, its record tells a follow-up that its figures were general knowledge.
        has_figures = session.allowed and has_digit(self._recorder.model_text)
        serves_follow_ups = session.steps or session.tables.added or approval or has_figures
        if not (serves_follow_ups or (review.mode == "all" and not turn.plain)):
            return
        approved = approval.steps if approval else []
        record = record_of(session, approved, self._text(), turn.started, self._report)
        storing = [review.note(turn.caller, record, turn.host_deadline)]
        if serves_follow_ups:
            keep = self._conversation.keep
            storing.append(keep(record, session.tables.added, self._set_apart, turn.host_deadline))
        await asyncio.gather(*storing)

    async def _answer(self) -> None:
        session, recorder = self._session, self._recorder
        saved = answer_to(self._turn.history.question, self._settings.answers, session.allowed)
        if saved and not (self._uploads.new or self._turn.response_format):
            await show_saved_answer(saved, self._settings.chat, session, recorder)
            await self._close()
            await say_if_verified(session, recorder)
            return
        files = await attach(self._uploads, session, recorder, self._file_language)
        if files is not None:
            await self._ask_the_model(files)

    async def _ask_the_model(self, files: list[Message]) -> None:
        turn, session, recorder, calls = self._turn, self._session, self._recorder, self._calls
        is_about_data = bool(session.allowed) and (
            self._conversation.may_have_data
            or tool_for(turn.history.question, session.allowed.values()) is not None
        )
        replies = Replies(self._meter, recorder, session.tables, is_about_data=is_about_data)
        questions = Questions(session, replies, recorder, may_ask=not turn.response_format)
        selector = ToolSelector(self._tools, session, questions.tools)
        prompt, settings = self._prompt(files), self._settings
        # Without the router's own part of the prompt, whose time zone names a city.
        said = [settings.chat.system_prompt, *turn.history.instructions]
        unsaid = UnsaidValues(settings, session.allowed, said + [each.text for each in prompt[1:]])
        thoughts = SecondThoughts(replies, calls, unsaid, recorder)
        loop = AgentLoop(
            settings, replies, calls, questions, selector, thoughts, recorder, turn.response_format
        )
        schemas = await session.schemas()
        loop.messages = with_schemas(prompt, schemas)
        if self._dialogue.approval:
            loop.add_approval(self._dialogue.approval)
        if turn.on_data:
            # Not the system's or the model's own words, whose asterisks are emphasis.
            data = [m.text for m in loop.messages if isinstance(m, UserMessage | ToolMessage)]
            data += strings_in([each.result for each in schemas.values()])
            turn.on_data("\n".join(data))
        selector.shortlist_for(turn.history.questions)
        writes = await loop.run()
        has_answered = not questions.has_asked or recorder.text(with_routers=False)
        await questions.close()
        await replies.close()
        if has_answered and not writes and (notice := calls.caveat()):
            await recorder.say(notice["text"], notice)
        if has_answered and (values := unsaid.behind(session.steps)):
            await recorder.say_phrase("not_said", values=", ".join(map(escaped, values)))
        self._report.fell_short = _lacks_a_source(session, schemas)
        await self._close()
        if writes:
            await self._dialogue.propose(writes)
        await say_if_verified(session, recorder, loop.messages if turn.history.answers else ())

    def _prompt(self, files: list[Message]) -> list[Message]:
        history, session, chat = self._turn.history, self._session, self._settings.chat
        rules = tool_rules(chat, session.table_tools()) if session.allowed else ""
        rules += source_notes(session.allowed.values())
        system = system_message(chat, history.instructions, self._turn.caller, rules)
        *earlier, question = self._conversation.messages()
        if self._dialogue.has_withdrawn:
            question = UserMessage(f"{WITHDRAWN}\n\n{history.question}")
        return [system, *earlier, *files, question]

    async def _close(self) -> None:
        recorder, report = self._recorder, self._report
        if (count := tied_rows_left_out(self._session.steps)) and not report.failure:
            await recorder.say_phrase("tie", count=count)
        for file in self._session.files[len(report.files) :]:
            report.files.append(file)
            await recorder.say(*link_to(recorder.language, file))
        # Last, so that the model cannot claim that they succeeded.
        if approval := self._dialogue.approval:
            await recorder.say(*restatement(recorder.language, approval.outcomes))
        outcomes = self._calls.writes.take()
        report.fell_short |= any(each.verdict != "done" for each in outcomes)
        await recorder.say(*statement(recorder.language, outcomes))

    def _text(self) -> str:
        """The answer as the client will send it back."""
        if self._turn.response_format:
            return self._recorder.text(with_routers=False)
        sent = self._turn.text_sent
        return sent() if sent else self._recorder.text(with_routers=True)

    async def _set_apart(self) -> str:
        now = datetime.now(ZoneInfo(self._settings.chat.timezone))
        await self._recorder.say_phrase("answered_at", time=f"{now:%X}", reference=token_hex(2))
        return self._text()


def _lacks_a_source(session: ToolSession, schemas: dict[str, ToolResult]) -> bool:
    """Whether every read of some API or database failed."""
    reads = [*schemas.items(), *((step.call.name, step.result) for step in session.steps)]
    tried: dict[str, bool] = {}
    for name, result in reads:
        if (tool := session.allowed.get(name)) and not tool.writes:
            has_worked = result.error is None and result is not schemas.get(name)
            if has_worked or result.error is not None:
                tried[tool.source] = tried.get(tool.source, False) or has_worked
    return not all(tried.values())


def _failure_of(error: Exception) -> str:
    match error:
        case ModelError():
            return error.fault
        case NoAnswerError():
            return error.code
        case MissingSecretError():
            return "key"
        case StoreError():
            return "store"
        case TimeoutError():
            return "timeout"
    return "internal"


def _log_failure(error: Exception, turn: Turn) -> None:
    line = {"request_id": turn.request_id, "failure": _failure_of(error)}
    if isinstance(error, SpecwireError | TimeoutError):
        logger.error("the turn failed", extra=line | {"reason": str(error) or "out of time"})
    else:
        logger.error("the turn failed", extra=line, exc_info=error)
