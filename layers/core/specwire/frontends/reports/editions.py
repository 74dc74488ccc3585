"""Runs a report's saved answer, and words what came of it."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from specwire.access.caller import Caller
from specwire.agent.own_questions import gap_notice, table_of
from specwire.agent.shown_rows import escaped, rows_of
from specwire.agent.verified import verified_line
from specwire.core import jsontext
from specwire.core.calls import ToolRunner
from specwire.core.errors import ToolError
from specwire.core.store import MemoryStore
from specwire.core.tools import Tool
from specwire.data.files import TemporaryFiles
from specwire.frontends.reports.phrases import phrase
from specwire.models.messages import ToolCall
from specwire.settings import Settings
from specwire.settings.answers import as_json
from specwire.tools.answers.parameters import values_for
from specwire.tools.context import CallContext, unreported
from specwire.tools.service import ToolService
from specwire.tools.shared_files import SharedFile

_MOST_ROWS = 50  # in the message. The file has them all

logger = logging.getLogger("specwire.reports")


@dataclass
class Edition:
    """What one run of a report says."""

    paragraphs: list[str]  # Markdown
    files: list[SharedFile] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # for the operator
    is_skipped: bool = False
    has_failed: bool = False  # it has no figures, and says so

    @property
    def markdown(self) -> str:
        return "\n\n".join(self.paragraphs)


def report_caller(settings: Settings, name: str, channel: str) -> Caller:
    """The report's user, with the groups that they have in that channel."""
    user = settings.reports[name].user
    groups = settings.channels.in_use[channel].groups_of(user)
    return Caller(f"report:{name}:{user}", user, groups)


class Editions:
    """Makes the editions of one run. Channels in which its user has the same groups share one."""

    def __init__(
        self,
        settings: Settings,
        tools: Mapping[str, Tool],
        runner: ToolRunner,
        name: str,
        request_id: str,
    ) -> None:
        self.settings = settings
        self.name = name
        self.report = settings.reports[name]
        # It only reads, and its files go straight to the chat, so nothing need be stored.
        self._tools = ToolService(settings, tools, {}, runner, MemoryStore(), TemporaryFiles())
        self.request_id = request_id
        self._language = settings.chat.language
        self._now = datetime.now(ZoneInfo(settings.chat.timezone))

    async def by_channel(self) -> dict[str, Edition]:
        deadline = time.time() + self.settings.chat.timeout
        callers = {
            channel: report_caller(self.settings, self.name, channel)
            for channel, _ in self.report.chats
        }
        made = {
            caller: await self._edition(CallContext(caller, self.request_id, deadline))
            for caller in dict.fromkeys(callers.values())
        }
        return {channel: made[caller] for channel, caller in callers.items()}

    async def _edition(self, context: CallContext) -> Edition:
        try:
            return await self._answered(context)
        except ToolError as error:
            problem = str(error)
        except Exception:
            logger.exception("a report crashed", extra={"report": self.name})
            problem = "it crashed"
        # The cause stays out of the chat, since it may quote an API or a database.
        paragraphs = [*self._heading(), phrase(self._language, "failed")]
        return Edition(paragraphs, problems=[problem], has_failed=True)

    async def _answered(self, context: CallContext) -> Edition:
        session = self._tools.open(context, unreported)
        [step] = await session.run([ToolCall("report", self.report.answer, self.report.arguments)])
        if step.result.error is not None:
            raise ToolError(step.result.error)
        table, edition = table_of(step), Edition(self._heading(), list(session.files))
        edition.paragraphs.append(rows_of(self._language, table, _MOST_ROWS)[0])
        if notice := gap_notice(self.settings.chat, session, step):
            edition.paragraphs.append(notice["text"])
            cause = table.incomplete or step.result.file_error or "its result was cut"
            edition.problems.append(f"it is partial: {cause}")
        if step.result.drifted:
            edition.paragraphs.append(phrase(self._language, "drifted"))
            edition.problems.append("a response is not what its OpenAPI document declares")
        if step.result.verified and not edition.problems:
            edition.paragraphs.append(verified_line(self._language, [step.result.verified])[0])
            # An alert stays silent only when it is sure that there is nothing to tell.
            edition.is_skipped = self.report.skip_empty and not table.size
        else:
            edition.paragraphs += self._arguments()
        if table.size and not any(file.name.endswith(".xlsx") for file in edition.files):
            try:
                file = await self._tools.export(table, "xlsx", context)
                edition.files.append(replace(file, name=f"{self.name}-{self._now:%Y-%m-%d}.xlsx"))
            except ToolError as error:
                edition.paragraphs.append(phrase(self._language, "no_file"))
                edition.problems.append(f"it has no XLSX file: {error}")
        return edition

    def _heading(self) -> list[str]:
        title = self.settings.answers[self.report.answer].description.strip().partition("\n")[0]
        origin = phrase(
            self._language,
            "heading",
            name=escaped(self.name),
            time=f"{self._now:%Y-%m-%d %H:%M}",
            zone=self.settings.chat.timezone,
            user=escaped(self.report.user),
        )
        return [f"**{escaped(title.strip())}**", origin]

    def _arguments(self) -> list[str]:
        """They are otherwise in the verified line."""
        parameters = self.settings.answers[self.report.answer].parameters
        used = as_json(values_for(parameters, self.report.arguments, self._now.date()))
        values = ", ".join(escaped(f"{key} = {jsontext.readable(used[key])}") for key in used)
        return [phrase(self._language, "arguments", values=values)] if used else []
