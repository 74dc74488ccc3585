"""Reads a waiting write that format version 1 stored, so that an upgrade does not lose it."""

import hmac
import json
import time

from specwire.access.caller import Caller
from specwire.core.store import Store
from specwire.tools.writes import Write


class Version1Approval:
    """That version kept one item for each caller, with a counter of guesses beside it."""

    def __init__(self, store: Store, key: str, stored: str) -> None:
        self._store, self._key, self._stored = store, key, stored
        record = json.loads(stored)
        self._guesses_key = f"guesses#{record['id']}"
        self.code: str = record["code"]
        self.writes = [Write(**write) for write in record["writes"]]

    @classmethod
    async def read(cls, store: Store, caller: Caller) -> "Version1Approval | None":
        key = f"approval#{caller.id}"
        stored = await store.get(key)
        return cls(store, key, stored) if stored else None

    async def claim(self, code: str, max_guesses: int, expires: int) -> bool:
        # Counted before it is compared, so that guesses sent together are capped too.
        guesses = await self._store.add(self._guesses_key, 1, expires)
        return guesses <= max_guesses and hmac.compare_digest(code, self.code) and await self.take()

    async def take(self) -> bool:
        """Makes the item expire now. Of many requests that race, one gets True."""
        return await self._store.replace(self._key, self._stored, "", int(time.time()))
