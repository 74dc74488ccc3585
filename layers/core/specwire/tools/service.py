"""The tools of a project, and who may use which."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Self

from specwire.access.budgets import Budgets
from specwire.access.caller import Caller
from specwire.core.calls import ToolRunner
from specwire.core.store import MemoryStore, Store
from specwire.core.tables import ResultTable
from specwire.core.tools import Json, Tool
from specwire.data.files import FileStore, TemporaryFiles
from specwire.data.reviews import ReviewStore
from specwire.data.turn_store import TurnStore
from specwire.search.tools import search, table_of_contents
from specwire.settings import Settings
from specwire.tools.approvals import Approvals
from specwire.tools.context import CallContext, OnEvent
from specwire.tools.links import Links
from specwire.tools.session import ToolSession
from specwire.tools.shared_files import FileSharing, SharedFile


class ToolService:
    """The only way from a front end to the tools. It lasts as long as the process."""

    def __init__(
        self,
        settings: Settings,
        tools: Mapping[str, Tool],
        index: Json,
        runner: ToolRunner,
        store: Store | None = None,
        files: FileStore | None = None,
    ) -> None:
        """With no `store` and `files`, its state is in memory."""
        store, files = store or MemoryStore(), files or TemporaryFiles()
        self.settings = settings
        self._tools = tools
        self._index = index
        self._runner = runner
        self.store = store
        self.budgets = Budgets(settings.access, settings.chat.timezone, store)
        self.links = Links(files)
        hours = settings.chat.keep_hours
        self.turns = TurnStore(store, files, hours) if hours else None
        self.reviews = ReviewStore(store)
        self.uses_approvals = any(tool.confirm for tool in tools.values())

    def list(
        self, caller: Caller, query: str | None = None, earlier: Sequence[str] = ()
    ) -> Sequence[Tool]:
        """The tools that the caller may use. With a query, only those that match, best first."""
        allowed = {name: tool for name, tool in self._tools.items() if caller.may_use(tool)}
        names = allowed if query is None else search(self._index, query, allowed, earlier)
        return [allowed[name] for name in names]

    def topics(self, caller: Caller) -> Mapping[str, Sequence[str]]:
        """The names of the caller's tools, by API and tag."""
        return table_of_contents(self._index, {tool.name for tool in self.list(caller)})

    def without_tools(self) -> Self:
        """For a turn that may neither call a tool nor touch a waiting write."""
        service = copy(self)
        service._tools, service.uses_approvals, service.turns = {}, False, None
        return service

    def with_settings(self, settings: Settings) -> Self:
        """For a turn in another language, in which its charts are then worded."""
        service = copy(self)
        service.settings = settings
        return service

    def approvals(self, caller: Caller) -> Approvals:
        """For proposing, listing and withdrawing the caller's writes."""
        return Approvals(self.store, caller)

    def open(self, context: CallContext, on_event: OnEvent) -> ToolSession:
        """For the calls of one request. Its tables are numbered from t1."""
        return ToolSession(
            self.settings, self._tools, self._runner, self.store, self.links, context, on_event
        )

    async def export(
        self, table: ResultTable, file_format: str, context: CallContext
    ) -> SharedFile:
        """Stores a table as a file, with no call. It may raise ToolError."""
        sharing = FileSharing(self.links, self.settings.chat.timezone, context)
        return await sharing.export(table, file_format)
