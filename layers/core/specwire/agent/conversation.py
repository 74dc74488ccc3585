"""A conversation with its data: the client's text, and the stored turns behind it."""

import asyncio
import json
import logging
import math
import re
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace

from specwire.access.caller import Caller
from specwire.agent.exchanges import exchanges_in
from specwire.agent.history import History
from specwire.agent.inert import MARK
from specwire.agent.phrases import phrase
from specwire.agent.replay import replayed, table_ages
from specwire.core.deadlines import FUNCTION_REPLY_SECONDS
from specwire.core.errors import StoreError, ToolError
from specwire.core.tables import ResultTable
from specwire.core.tools import Json
from specwire.core.truncation import both_ends
from specwire.data.records import TableEntry, TurnRecord
from specwire.data.turn_store import TurnStore
from specwire.models.messages import AssistantMessage, Message

# At least so many turns are looked up, and under twice as many. The oldest leave together,
# since each time that one leaves, the provider's cache is lost.
RECALLED_TURNS = 10
RECALL_SECONDS = 3  # a store that hangs must not hold up the answer
KEEP_SECONDS = 5
RECENT_MESSAGES = 7
RECENT_CHARS = 1500

# A model that is shown these lines writes their words under its own answers. But only one of
# them shows that the figures before it were invented.
_DISOWNING = "|".join(phrase(each, "not_read") for each in ("en", "zh"))
_NOTES = re.compile(f"\n\n{MARK}(?!{_DISOWNING})(?:Note: |提示：).*")
_VERIFIED = re.compile(
    "|".join(f"\n\n(?:{MARK})?{phrase(each, 'verified', used='.*')}" for each in ("en", "zh"))
)

logger = logging.getLogger("specwire.chat")


class Conversation:
    """With no `turns`, or when that store is down, it is the text alone."""

    def __init__(self, history: History, caller: Caller, turns: TurnStore | None) -> None:
        self._turns = turns
        self._owner = owner_of(caller)
        *self._earlier, self._newest = exchanges_in(history.messages)
        self.records: dict[int, TurnRecord] = {}  # by the position of the turn
        self.tables: list[TableEntry] = []  # oldest first

    async def recall(self, allowed: Collection[str]) -> None:
        """Finds the records. `allowed` are the tools that the caller may use now."""
        if not (self._turns and self._earlier):
            return
        count = len(self._earlier)
        first = max(0, count // RECALLED_TURNS - 1) * RECALLED_TURNS
        positions = range(count - 1, first - 1, -1)
        try:
            async with asyncio.timeout(RECALL_SECONDS):
                found = await asyncio.gather(*(self._find(self._turns, n) for n in positions))
        except (StoreError, TimeoutError) as error:
            logger.error("cannot read the earlier turns", extra={"reason": str(error)})
            return
        known: dict[str, TableEntry] = {}
        for position, record in zip(positions, found, strict=True):
            if record is None or not set(record.tools).issubset(allowed):
                continue
            tables = {each.name: each for each in record.tables if set(each.tools) <= set(allowed)}
            # A later turn that could not see this one has given its names to other rows.
            if all(known.get(n, each).digest == each.digest for n, each in tables.items()):
                self.records[position] = record
                known = tables | known
        self.tables = sorted(known.values(), key=lambda each: int(each.name[1:]))

    @property
    def may_have_data(self) -> bool:
        """An answer with figures and no record may have had calls behind it."""
        return any(
            self.records[position].calls if position in self.records else has_digit(each.answer)
            for position, each in enumerate(self._earlier)
        )

    def messages(self) -> list[Message]:
        """For the model. What changes with time comes last, for the provider's cache."""
        messages: list[Message] = []
        for position, exchange in enumerate(self._earlier):
            calls = self.records[position].calls if position in self.records else []
            messages += [*exchange.questions, *replayed(calls, position)]
            # The calls show what a note was about. Without them, only the note does.
            answer = _NOTES.sub("", exchange.answer) if calls else exchange.answer
            messages.append(AssistantMessage(_VERIFIED.sub("", answer)))
        shown = {call.table for record in self.records.values() for call in record.calls}
        *unanswered, question = self._newest.questions
        return [*messages, *unanswered, *table_ages(self.tables, shown), question]

    def recent(self) -> list[Json]:
        """What a tool needs to make sense of a follow-up, the question included."""
        recent: list[Json] = []
        for position, exchange in enumerate([*self._earlier, self._newest]):
            recent += [{"role": "user", "content": each.text} for each in exchange.questions]
            calls = self.records[position].calls if position in self.records else []
            queries = [{"tool": call.name, "sql": call.sql} for call in calls if call.sql]
            if exchange.answer:
                recent.append({"role": "assistant", "content": exchange.answer, "queries": queries})
        return [
            each | {"content": both_ends(each["content"], RECENT_CHARS)}
            for each in recent[-RECENT_MESSAGES:]
        ]

    async def load(self, entry: TableEntry) -> ResultTable | None:
        try:
            return await self._turns.rows(self._owner, entry) if self._turns else None
        except StoreError as error:
            logger.error("cannot read a stored table", extra={"reason": str(error)})
            raise ToolError(f"{entry.name} cannot be read now. Fetch its rows again") from None

    async def keep(
        self,
        record: TurnRecord,
        new_tables: Mapping[str, ResultTable],
        set_apart: Callable[[], Awaitable[str]],
        host_deadline: float | None,
    ) -> None:
        """Stores the turn, or logs why it could not.

        Another chat may have the same words over other data. `set_apart` then adds to the answer,
        and gives its new text.
        """
        if (turns := self._turns) is None:
            return
        before = self._earlier[-1] if self._earlier else None
        exchange = replace(self._newest, answer=record.answer)
        try:
            async with asyncio.timeout(seconds_to_keep(host_deadline)):
                record = await turns.keep(self._owner, record, new_tables)
                if not await turns.label(self._owner, exchange.label(before), record):
                    exchange = replace(exchange, answer=await set_apart())
                    await self._label(turns, exchange.label(before), record)
                if before:
                    await self._label(turns, exchange.label_alone(), record)
        except (StoreError, TimeoutError) as error:
            line = {"request_id": record.id, "reason": str(error) or "out of time"}
            logger.error("cannot store the turn", extra=line)

    async def _label(self, turns: TurnStore, label: str, record: TurnRecord) -> None:
        if not await turns.label(self._owner, label, record):
            await turns.give_up(self._owner, label)

    async def _find(self, turns: TurnStore, position: int) -> TurnRecord | None:
        exchange = self._earlier[position]
        if position:
            return await turns.find(self._owner, exchange.label(self._earlier[position - 1]))
        as_first = await turns.find(self._owner, exchange.label(None))
        return as_first or await turns.find(self._owner, exchange.label_alone())


def seconds_to_keep(host_deadline: float | None) -> float:
    return min(KEEP_SECONDS, (host_deadline or math.inf) - time.time() - FUNCTION_REPLY_SECONDS)


def has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def owner_of(caller: Caller) -> str:
    """With the name, since row-level security gives each name its own rows."""
    return json.dumps([caller.id, caller.name])
