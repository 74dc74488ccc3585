"""The state behind approvals and budgets. Each method is atomic, and may raise StoreError."""

import time
from typing import Protocol


class Store(Protocol):
    """A small key-value store. `expires` is Unix time. From then on, an item reads as absent."""

    async def get(self, key: str) -> str | None: ...

    async def put(self, key: str, value: str, expires: int) -> None: ...

    async def delete(self, key: str) -> None: ...

    async def replace(self, key: str, old: str | None, new: str, expires: int) -> bool:
        """Writes `new` if the item holds `old`, where None means that it is absent."""

    async def add(self, key: str, amount: int, expires: int) -> int:
        """Gives a counter's new total, as `get` then does. An expired key is never reused."""


class MemoryStore:
    """For a process whose state is of no use once it has ended."""

    def __init__(self) -> None:
        self._items: dict[str, tuple[str, int]] = {}
        self._sweep_above = 1024

    async def get(self, key: str) -> str | None:
        value, expires = self._items.get(key, ("", 0))
        return value if expires > time.time() else None

    async def put(self, key: str, value: str, expires: int) -> None:
        self._items[key] = (value, expires)
        if len(self._items) > self._sweep_above:
            now = time.time()
            self._items = {key: item for key, item in self._items.items() if item[1] > now}
            self._sweep_above = 1024 + 2 * len(self._items)

    async def delete(self, key: str) -> None:
        self._items.pop(key, None)

    async def replace(self, key: str, old: str | None, new: str, expires: int) -> bool:
        if await self.get(key) != old:
            return False
        await self.put(key, new, expires)
        return True

    async def add(self, key: str, amount: int, expires: int) -> int:
        total = int(await self.get(key) or 0) + amount
        await self.put(key, str(total), expires)
        return total
