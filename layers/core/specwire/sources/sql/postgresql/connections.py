"""Read-only transactions on connections that are kept between calls.

All state is SET LOCAL and nothing is prepared, so a transaction pooler can stand in between.
"""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg import sql

from specwire.core.calls import RequestContext
from specwire.core.deadlines import DATABASE_GRACE_SECONDS
from specwire.core.errors import ToolError
from specwire.sources.sql.pool import Pool
from specwire.sources.sql.postgresql.address import connection_failure, connection_options
from specwire.sources.sql.postgresql.errors import as_tool_errors

Connection = psycopg.AsyncConnection[tuple[Any, ...]]

IDENTITY_SETTING = "specwire.user"

_LOCK_SECONDS = 2
# Whatever the role's or the server's defaults, SQL is read and values are written one way.
_FIXED_SETTINGS = {
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "iso_8601",
    "bytea_output": "hex",
    "extra_float_digits": "3",
    "row_security": "on",
    "client_min_messages": "error",
    "jit": "off",  # compiling cannot be interrupted by the statement timeout
}


class ConnectionPool(Pool[Connection]):
    @asynccontextmanager
    async def transaction(self, context: RequestContext) -> AsyncIterator[Connection]:
        """Always rolled back. Raises TimeoutError at the deadline or when the server goes quiet."""
        async with self.session(context) as connection:
            with _disconnect_after(self._patience(context), connection):
                yield connection

    async def _connect(self, secret: str) -> Connection:
        options = connection_options(secret, self._settings)
        try:
            return await Connection.connect(autocommit=True, prepare_threshold=None, **options)
        except (psycopg.Error, UnicodeError) as error:
            raise ToolError(connection_failure(error)) from None

    async def _begin(self, connection: Connection, context: RequestContext, wait: float) -> None:
        with as_tool_errors():
            try:
                with _disconnect_after(wait, connection):
                    await connection.execute(self._begin_statement(context))
            except psycopg.OperationalError as error:
                # A pooler logs in to the server only now, and its error may name the user.
                raise ToolError(connection_failure(error)) from None

    async def _close(self, connection: Connection) -> None:
        await connection.close()

    def _begin_statement(self, context: RequestContext) -> sql.Composed:
        seconds = context.seconds_left(self._settings.timeout)
        local = _FIXED_SETTINGS | {
            "TimeZone": self._timezone,
            "statement_timeout": _milliseconds(seconds),
            "lock_timeout": _milliseconds(min(seconds / 2, _LOCK_SECONDS)),
            # If the function is frozen in mid-call, the server lets go of its locks by itself.
            "idle_in_transaction_session_timeout": _milliseconds(seconds + DATABASE_GRACE_SECONDS),
        }
        if self._settings.identity:
            local[IDENTITY_SETTING] = context.caller or ""
        assign = sql.SQL("SET LOCAL {} = {}")
        assignments = [assign.format(sql.Identifier(name), value) for name, value in local.items()]
        # A standby refuses the serializable level, which may be the role's default.
        begin = sql.SQL("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
        return sql.SQL("; ").join([begin, *assignments])

    async def _release(self, connection: Connection) -> None:
        is_clean = False
        try:
            with (
                suppress(psycopg.Error, TimeoutError),
                _disconnect_after(DATABASE_GRACE_SECONDS, connection),
            ):
                await connection.rollback()
                is_clean = True
        finally:
            if is_clean:
                self._idle.append(connection)
            else:
                await connection.close()


@contextmanager
def _disconnect_after(seconds: float, connection: Connection) -> Iterator[None]:
    """A timeout. Cancelling the task would have psycopg wait on a silent server some more."""
    expired = False

    def disconnect() -> None:
        nonlocal expired
        expired = True
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=socket.dup(connection.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)

    timer = asyncio.get_running_loop().call_later(seconds, disconnect)
    try:
        yield
    except psycopg.Error:
        if expired:
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()


def _milliseconds(seconds: float) -> str:
    return str(max(1, math.ceil(seconds * 1000)))  # 0 would mean no limit
