"""The HTTP client that every outgoing request uses."""

import asyncio
import ssl
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime
from functools import cache, partial
from typing import Any, cast

import certifi
import httpx

from specwire.core.errors import SettingsError
from specwire.telemetry import spans

_MAX_IDLE = 20
_IDLE_SECONDS = 5
# A read timeout restarts with every byte, so callers use asyncio.timeout.
_TIMEOUT = httpx.Timeout(None, connect=5)

_loading = threading.Lock()


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        pass


class _LentClient(httpx.AsyncClient):
    # One client serves every user: a session cookie must not pass from one to the next.
    cookies: Any = _NoCookies()


class _Pool(httpx.AsyncBaseTransport):
    """Lends each request a client of its own, and closes that client if the request is cut short.

    httpx's own pool keeps a socket open for ever if a request is cancelled just as it connects, or
    is cancelled twice, as by its own timeout and then the turn's.
    """

    def __init__(self, make: Callable[[], httpx.AsyncClient]) -> None:
        self._make = make
        self._idle = [(make(), time.monotonic())]  # the longest idle first
        self._closing: set[asyncio.Task[None]] = set()

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        client = self._idle.pop()[0] if self._idle else self._make()
        try:
            response = await client.send(request, stream=True, **options)
        except BaseException:
            self.discard(client)
            raise
        response.stream = _LentStream(cast(httpx.AsyncByteStream, response.stream), client, self)
        return response

    def take_back(self, client: httpx.AsyncClient) -> None:
        self._idle.append((client, now := time.monotonic()))
        while len(self._idle) > _MAX_IDLE or now - self._idle[0][1] > _IDLE_SECONDS:
            self.discard(self._idle.pop(0)[0])

    def discard(self, client: httpx.AsyncClient) -> None:
        # In a task of its own, which the request's cancellation does not reach.
        self._closing.add(task := asyncio.create_task(client.aclose()))
        task.add_done_callback(self._closing.discard)

    async def aclose(self) -> None:
        while self._idle:
            self.discard(self._idle.pop()[0])
        if self._closing:
            await asyncio.wait(self._closing)


class _LentStream(httpx.AsyncByteStream):
    def __init__(self, body: httpx.AsyncByteStream, client: httpx.AsyncClient, pool: _Pool) -> None:
        self._body, self._client, self._pool = body, client, pool
        self._has_ended = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._body:
            yield chunk
        self._has_ended = True

    async def aclose(self) -> None:
        release = self._pool.discard
        try:
            await self._body.aclose()
            release = self._pool.take_back if self._has_ended else release
        finally:
            release(self._client)


class _Client(httpx.AsyncClient):
    """Builds requests, and has the pool send them. As its transport, the pool closes with it."""

    def __init__(self, pool: _Pool) -> None:
        super().__init__(transport=pool, timeout=_TIMEOUT, headers={"User-Agent": "specwire"})
        self._lender = pool

    async def send(
        self, request: httpx.Request, *, stream: bool = False, **options: Any
    ) -> httpx.Response:
        # Not through httpx's own `send`, whose work the lent client would then do again.
        if self.is_closed:
            raise RuntimeError("the HTTP client has been closed")
        if parent := spans.traceparent():
            request.headers.setdefault("traceparent", parent)
        response = await self._lender.send(request, **options)
        if not stream:
            async with aclosing(response):
                await response.aread()
        return response


def new_client(ca_bundle: str | None = None) -> httpx.AsyncClient:
    """A client that trusts the PEM text `ca_bundle`, or else the usual authorities."""
    try:
        return _Client(_Pool(partial(_lent_client, ca_bundle)))
    except (OSError, ValueError, httpx.InvalidURL) as error:
        # Its text may quote a proxy's password.
        raise SettingsError(
            f"no HTTP client can be made ({type(error).__name__}): check the variables "
            "SSL_CERT_FILE, HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY"
        ) from None


def load_authorities_ahead(ca_bundle: str | None = None) -> None:
    """Starts what is slowest in making a first client. OpenSSL does it beside Python's own work."""

    def load() -> None:
        with suppress(OSError, ValueError), _loading:  # `new_client` reports it
            _tls_context(ca_bundle)

    certifi.where()  # it imports, and two threads that import at once can deadlock
    threading.Thread(target=load).start()


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a response's Retry-After header asks for, or 0."""
    given = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        if given.replace(".", "", 1).isdigit():
            return float(given)
        return max(0, parsedate_to_datetime(given).timestamp() - time.time())
    return 0


async def event_data(response: httpx.Response) -> AsyncIterator[str]:
    """What each `data:` line of a stream of server-sent events holds."""
    unread = ""
    async for text in response.aiter_text():
        # Not by aiter_lines, which also breaks at U+2028 inside a JSON string.
        *lines, unread = (unread + text).split("\n")
        for line in lines:
            if line.startswith("data:"):
                yield line.removeprefix("data:").strip()


def _lent_client(ca_bundle: str | None) -> httpx.AsyncClient:
    with _loading:
        authorities = _tls_context(ca_bundle)
    return _LentClient(
        verify=authorities,
        timeout=_TIMEOUT,
        # A proxy from the environment cannot reach this machine's own servers.
        mounts=dict.fromkeys(["all://127.0.0.1", "all://localhost", "all://[::1]"]),
    )


@cache
def _tls_context(ca_bundle: str | None) -> ssl.SSLContext:
    if ca_bundle:
        return ssl.create_default_context(cadata=ca_bundle)
    return httpx.create_ssl_context()
