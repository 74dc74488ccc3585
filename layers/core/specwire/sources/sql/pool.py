"""A few connections to one database, which are kept between calls."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from specwire.core.calls import RequestContext
from specwire.core.deadlines import DATABASE_GRACE_SECONDS
from specwire.core.errors import SpecwireError
from specwire.core.secrets import Secrets
from specwire.settings import DatabaseSettings
from specwire.sources.sql.errors import FAILURES

MAX_CONNECTIONS = 5
_CONNECT_SECONDS = 60  # over every host; each has a shorter limit of its own

C = TypeVar("C")


class Pool(ABC, Generic[C]):
    """An engine says how to use one connection, and raises only `FAILURES` in doing so."""

    def __init__(self, settings: DatabaseSettings, timezone: str, secrets: Secrets) -> None:
        self._settings = settings
        self._timezone = timezone
        self._secrets = secrets
        self._idle: list[C] = []
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)

    @asynccontextmanager
    async def session(self, context: RequestContext) -> AsyncIterator[C]:
        async with asyncio.timeout(context.seconds_left(_CONNECT_SECONDS)):
            await self._slots.acquire()
        try:
            connection = await self._resume(context) or await self._start(context)
            try:
                yield connection
            finally:
                await self._release(connection)
        finally:
            self._slots.release()

    async def aclose(self) -> None:
        while self._idle:
            await self._close(self._idle.pop())

    def _patience(self, context: RequestContext) -> float:
        """The seconds after which a server that has said nothing is given up."""
        return context.seconds_left(self._settings.timeout + DATABASE_GRACE_SECONDS)

    async def _resume(self, context: RequestContext) -> C | None:
        if not self._idle:
            return None
        try:
            wait = context.seconds_left(DATABASE_GRACE_SECONDS)
            return await self._begun(self._idle.pop(), context, wait)
        except FAILURES:
            # It died while the function was frozen, or in a restart, and so did the others.
            await self.aclose()
            return None

    async def _start(self, context: RequestContext) -> C:
        async with asyncio.timeout(context.seconds_left(_CONNECT_SECONDS)):
            secret = await self._secrets.get(self._settings.secret)
            try:
                connection = await self._connect(secret)
            except SpecwireError:
                rotated = await self._secrets.get(self._settings.secret, refresh=True)
                if rotated == secret:
                    raise
                connection = await self._connect(rotated)
        return await self._begun(connection, context, self._patience(context))

    async def _begun(self, connection: C, context: RequestContext, wait: float) -> C:
        try:
            await self._begin(connection, context, wait)
        except BaseException:
            await self._close(connection)
            raise
        return connection

    @abstractmethod
    async def _connect(self, secret: str) -> C: ...

    @abstractmethod
    async def _begin(self, connection: C, context: RequestContext, wait: float) -> None:
        """Sets it up for one call, within `wait` seconds."""

    @abstractmethod
    async def _release(self, connection: C) -> None:
        """Puts it among the idle ones, if it can be used again."""

    @abstractmethod
    async def _close(self, connection: C) -> None: ...
