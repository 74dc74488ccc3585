"""Read-only sessions that are kept between calls, and used from threads.

Each statement is its own transaction, so a frozen function holds no lock.
"""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import TypeVar
from zoneinfo import ZoneInfo

import pymysql

from specwire.core.calls import RequestContext
from specwire.core.errors import SpecwireError, ToolError
from specwire.sources.sql.mysql.account import require_read_only
from specwire.sources.sql.mysql.address import connection_failure, connection_options
from specwire.sources.sql.mysql.errors import tool_error
from specwire.sources.sql.mysql.tokens import literal
from specwire.sources.sql.mysql.wire import Connection
from specwire.sources.sql.pool import Pool

GROUP_CONCAT_BYTES = 4_000_000

_UNKNOWN_ZONE = 1298
# Whatever the server's defaults, SQL is read and values are written one way.
_FIXED_SETTINGS = {
    # No mode that changes how text is split into tokens. A column that is neither grouped nor
    # aggregated would show the value of some row, and look like an answer.
    "sql_mode": "'ONLY_FULL_GROUP_BY,NO_UNSIGNED_SUBTRACTION'",
    "div_precision_increment": 16,  # with the usual 4, 1 / 30000 is 0
    "group_concat_max_len": GROUP_CONCAT_BYTES,
    "lc_messages": "'en_US'",
    "lock_wait_timeout": 2,
    "sql_auto_is_null": 0,
    "sql_notes": 0,
    "sql_quote_show_create": 1,
}

T = TypeVar("T")


class ConnectionPool(Pool[Connection]):
    """Use the connection of a `session` only through `in_thread`."""

    async def run(self, work: Callable[[Connection], T], context: RequestContext) -> T:
        async with self.session(context) as connection:
            return await in_thread(work, connection, self._patience(context))

    async def _release(self, connection: Connection) -> None:
        if connection.is_open:
            self._idle.append(connection)

    async def _close(self, connection: Connection) -> None:
        if connection.is_open:  # if not, a thread may still be reading from it
            connection.close()

    async def _connect(self, secret: str) -> Connection:
        return await asyncio.to_thread(self._log_in, secret)

    def _log_in(self, secret: str) -> Connection:
        try:
            connection = Connection(connection_options(secret, self._settings))
        except (pymysql.Error, UnicodeError) as error:
            raise ToolError(connection_failure(error)) from None
        try:
            self._set_up(connection)
        except pymysql.Error as error:
            connection.close()
            raise ToolError(f"cannot set up a session: {tool_error(error)}") from None
        except SpecwireError:
            connection.close()
            raise
        return connection

    def _set_up(self, connection: Connection) -> None:
        fixed = dict(_FIXED_SETTINGS)
        if connection.collation.startswith("utf8mb4"):
            # Otherwise a column cannot be compared with the result of a CAST or a DATE_FORMAT.
            fixed["collation_connection"] = literal(connection.collation)
        connection.rows("SET SESSION " + ", ".join(f"{k} = {v}" for k, v in fixed.items()))
        connection.rows("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY")
        require_read_only(connection)
        try:
            connection.rows(f"SET SESSION time_zone = {literal(self._timezone)}")
            connection.zone, connection.knows_zones = ZoneInfo(self._timezone), True
        except pymysql.Error as error:
            if error.args[0] != _UNKNOWN_ZONE:
                raise
            now = datetime.now(ZoneInfo(self._timezone))
            offsets = {(now - timedelta(days=30 * n)).utcoffset() for n in range(13)}
            connection.misses_summer_time = len(offsets) > 1

    async def _begin(self, connection: Connection, context: RequestContext, wait: float) -> None:
        def begin(connection: Connection) -> None:
            connection.limit(context.seconds_left(self._settings.timeout))
            now = datetime.now(ZoneInfo(self._timezone))
            offset = timezone(now.utcoffset() or timedelta())
            if not connection.knows_zones and connection.zone != offset:
                connection.rows(f"SET SESSION time_zone = '{now.isoformat()[-6:]}'")
                connection.zone = offset

        await in_thread(begin, connection, wait)


async def in_thread(work: Callable[[Connection], T], connection: Connection, wait: float) -> T:
    """Raises TimeoutError when the server goes quiet, and no error of the driver."""
    try:
        async with asyncio.timeout(wait):
            return await asyncio.to_thread(work, connection)
    except pymysql.Error as error:
        raise tool_error(error) from None
    except (TimeoutError, asyncio.CancelledError):
        connection.disconnect()
        raise
