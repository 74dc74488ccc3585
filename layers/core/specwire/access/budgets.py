"""Requests a minute and tokens a day, for each caller."""

import logging
import math
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from specwire.access.caller import Caller
from specwire.core.errors import RequestError, StoreError
from specwire.core.store import Store
from specwire.settings import AccessSettings

logger = logging.getLogger("specwire.access")


class Budgets:
    """Counts each caller's use, and refuses those who are past a limit."""

    def __init__(self, settings: AccessSettings, timezone: str, store: Store) -> None:
        self._settings = settings
        self._zone = ZoneInfo(timezone)
        self._store = store

    async def admit(self, caller: Caller) -> None:
        """Counts a request, and raises a 429 where the caller is past a budget."""
        if limit := self._settings.requests_per_minute:
            await self.count_in_minute(caller, "requests", limit)
        if limit := self._settings.tokens_per_day:
            key, ends = self._today(caller)
            if int(await self._store.get(key) or 0) >= limit:
                raise _budget_exceeded(f"{limit} tokens a day", ends)

    async def count_in_minute(self, caller: Caller, things: str, limit: int) -> None:
        """Counts one of `things`, and raises a 429 past `limit` of them in this minute."""
        ends = (int(time.time()) // 60 + 1) * 60
        # It outlives its minute, in case the store's clock is ahead.
        if await self._store.add(f"{things}#{ends}#{caller.id}", 1, ends + 60) > limit:
            raise _budget_exceeded(f"{limit} {things} a minute", ends)

    async def charge(self, caller: Caller, tokens: int) -> None:
        if self._settings.tokens_per_day and tokens:
            key, ends = self._today(caller)
            try:
                await self._store.add(key, tokens, ends + 60)
            except StoreError as error:
                logger.error("tokens went uncounted", extra={"reason": str(error)})

    def _today(self, caller: Caller) -> tuple[str, int]:
        now = datetime.fromtimestamp(int(time.time()), self._zone)
        start = now.replace(hour=0, minute=0, second=0)
        return f"tokens#{start.date()}#{caller.id}", int((start + timedelta(days=1)).timestamp())


def _budget_exceeded(budget: str, ends: int) -> RequestError:
    wait = max(1, math.ceil(ends - time.time()))
    message = f"You have used your {budget}. Try again in {wait} s."
    return RequestError(429, "rate_limit_exceeded", message, retry_after=wait)
