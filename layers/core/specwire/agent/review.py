"""What lets the operator read a turn: its caller's rating, or `review = "all"`."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace

from specwire.access.caller import Caller
from specwire.agent.confirmations import read_answer
from specwire.agent.conversation import owner_of, seconds_to_keep
from specwire.agent.inert import MARK
from specwire.core.errors import RequestError, StoreError
from specwire.data.records import RecordedCall, TurnRecord
from specwire.data.reviews import (
    ANSWER_CHARS,
    COMMENT_CHARS,
    KEPT_DAYS,
    QUESTION_CHARS,
    ReviewedTurn,
    Thumb,
)
from specwire.tools.service import ToolService

RATINGS_PER_MINUTE = 20

logger = logging.getLogger("specwire.feedback")


@dataclass(frozen=True)
class Rating:
    """A later one for the same turn takes its place, but an empty comment erases none."""

    request_id: str
    thumb: Thumb
    comment: str = ""
    # As the client shows them. They stand in for a turn that has no record, such as small talk.
    question: str = ""
    answer: str = ""


@dataclass(frozen=True)
class Review:
    """Takes turns and ratings from every front end."""

    mode: str  # `review` in [chat]
    tools: ToolService

    async def note(self, caller: Caller, record: TurnRecord, host_deadline: float | None) -> None:
        """For a turn that has just ended. A failure is logged, and the answer stands."""
        if self.mode == "off" or not (self.tools.turns or self.mode == "all"):
            return
        owner, expires = owner_of(caller), int(record.asked_at) + KEPT_DAYS * 86_400
        try:
            async with asyncio.timeout(seconds_to_keep(host_deadline)):
                await self.tools.reviews.note_owner(owner, record.id, expires)
                if self.mode == "all":
                    await self.tools.reviews.put(owner, await self._without_rows(caller, record))
        except (StoreError, TimeoutError) as error:
            line = {"request_id": record.id, "reason": str(error) or "out of time"}
            logger.error("cannot keep the turn for review", extra=line)

    async def rate(self, caller: Caller, rating: Rating, **logged: object) -> None:
        """Once it returns, the rating is kept. It may raise StoreError, or RequestError."""
        await self.tools.budgets.count_in_minute(caller, "ratings", RATINGS_PER_MINUTE)
        if self.mode != "off":
            await self._keep(caller, rating)
        line = {"request_id": rating.request_id, "rating": rating.thumb, "caller": caller.id}
        comment = {"comment": rating.comment} if rating.comment else {}
        logger.info("feedback", extra=logged | line | comment)

    async def _keep(self, caller: Caller, rating: Rating) -> None:
        owner, reviews, turns = owner_of(caller), self.tools.reviews, self.tools.turns
        if await reviews.is_anothers(owner, rating.request_id):
            raise RequestError(404, "turn_not_found", "You can rate only your own answers.")
        turn = await reviews.get(owner, rating.request_id)
        if turn is None and turns and (record := await turns.get(owner, rating.request_id)):
            turn = await self._without_rows(caller, record)
        turn = turn or ReviewedTurn(rating.request_id, time.time(), caller.id, "", "", caller.name)
        # The line that confirms a write says nothing of what was asked.
        own = turn.question if read_answer(turn.question).intent == "other" else ""
        turn = replace(
            turn,
            question=own or rating.question[:QUESTION_CHARS] or turn.question,
            answer=turn.answer or _plain(rating.answer),
            rating=rating.thumb,
            comment=rating.comment[:COMMENT_CHARS] or turn.comment,
        )
        await reviews.put(owner, turn)

    async def _without_rows(self, caller: Caller, record: TurnRecord) -> ReviewedTurn:
        earlier = await self._earlier_calls(owner_of(caller), record)
        return ReviewedTurn(
            id=record.id,
            asked_at=record.asked_at,
            caller=caller.id,
            user=caller.name,
            question=record.question[:QUESTION_CHARS],
            answer=_plain(record.answer),
            recorded=True,
            follows=record.follows,
            calls=[replace(call, shown="") for call in record.calls],
            earlier_calls=[replace(call, shown="") for call in earlier],
            failure=record.failure,
            unsupported_figures=record.unsupported_figures,
        )

    async def _earlier_calls(self, owner: str, record: TurnRecord) -> list[RecordedCall]:
        """Those that made the tables which the turn read, as far as their records still exist."""
        made_in = {table.name: table.turn for table in record.tables}
        seen = {call.table for call in record.calls}
        wanted = [name for call in record.calls for name in call.inputs]
        found = []
        while wanted and self.tools.turns:
            if (name := wanted.pop()) in seen or not made_in.get(name):
                continue
            seen.add(name)
            if maker := await self.tools.turns.get(owner, made_in[name]):
                made_in = {table.name: table.turn for table in maker.tables} | made_in
                calls = [call for call in maker.calls if call.table == name]
                found += calls
                wanted += [each for call in calls for each in call.inputs]
        return sorted(found, key=lambda call: int(call.table[1:]))


def _plain(answer: str) -> str:
    return answer.replace(MARK, "")[:ANSWER_CHARS]
