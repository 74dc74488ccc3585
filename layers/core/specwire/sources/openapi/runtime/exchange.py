"""Sends one call, and handles its deadline, retries, redirects and a stale credential."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from urllib.parse import unquote_plus, urlencode

import httpx

from specwire.core.errors import ToolError
from specwire.core.transport import retry_after
from specwire.sources.openapi.runtime.credentials import Credential
from specwire.sources.openapi.runtime.receiving import ACCEPT_ENCODING, HttpResponse, receive
from specwire.sources.openapi.runtime.request import HttpRequest, add_cookies

MAX_ATTEMPTS = 3
MAX_REDIRECTS = 5
REDIRECTS = (301, 302, 303, 307, 308)
_FIRST_PAUSE = 0.2


class Exchange:
    """`credential(refused)` gives what to present. One that `can_refresh` is told of a 401."""

    def __init__(
        self,
        client: httpx.AsyncClient,
        credential: Callable[[Credential | None], Awaitable[Credential]],
        *,
        can_refresh: bool,
        writes: bool,
    ) -> None:
        self._client, self._credential = client, credential
        self._can_refresh, self._writes = can_refresh, writes
        self.write_was_sent = self.lost_a_response = False

    async def run(self, base_url: str, request: HttpRequest, seconds: float) -> HttpResponse:
        if seconds <= 0:
            raise ToolError("not sent, because the request's time had run out")
        try:
            url = httpx.URL(request.url or base_url + request.target)
            async with asyncio.timeout(seconds):
                if self._writes:
                    return await self._write(url, request)
                return await self._read(url, request, time.monotonic() + seconds)
        except TimeoutError:
            raise ToolError(f"timed out after {round(seconds, 1):g} s") from None
        except httpx.InvalidURL:
            # httpx reads a redirect's Location even when it will not follow it.
            raise ToolError("the URL, or that of a redirect, is not valid") from None
        except httpx.HTTPError as error:
            raise ToolError(_failure(error)) from None

    async def _write(self, url: httpx.URL, request: HttpRequest) -> HttpResponse:
        credential = await self._credential(None)
        response = await self._send(url, request, credential)
        if response.status == 401 and self._can_refresh:
            self.write_was_sent = False  # it was refused
            await self._credential(credential)  # for the next call: a write is never sent twice
        return response

    async def _read(self, url: httpx.URL, request: HttpRequest, deadline: float) -> HttpResponse:
        attempt, refused, may_refresh = 1, None, self._can_refresh
        while True:
            pause = _FIRST_PAUSE * attempt * random.uniform(0.75, 1.25)
            try:
                credential = await self._credential(refused)
                response = await self._follow(url, request, credential)
            except httpx.TransportError as error:
                self.lost_a_response |= not isinstance(error, httpx.ConnectError)
                if attempt == MAX_ATTEMPTS or time.monotonic() + pause >= deadline:
                    raise
            else:
                if response.status == 401 and may_refresh:
                    refused, may_refresh = credential, False
                    continue
                if response.status not in (429, 503):
                    return response
                pause = max(pause, retry_after(response.headers))
                if attempt == MAX_ATTEMPTS or time.monotonic() + pause >= deadline:
                    return response
            attempt, refused = attempt + 1, None
            await asyncio.sleep(pause)

    async def _follow(
        self, url: httpx.URL, request: HttpRequest, credential: Credential
    ) -> HttpResponse:
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._send(url, request, credential)
            if response.status not in REDIRECTS or "location" not in response.headers:
                return response
            moved = url.join(response.headers["location"])
            if not is_same_origin(moved, url):
                raise ToolError(
                    f"{response.status}, a redirect to another origin, which is not followed"
                )
            url = moved
            if response.status == 303 or (response.status < 303 and request.method == "POST"):
                headers = {k: v for k, v in request.headers.items() if k != "content-type"}
                request = HttpRequest("GET", request.target, headers, None)
        raise ToolError(f"more than {MAX_REDIRECTS} redirects")

    async def _send(
        self, url: httpx.URL, request: HttpRequest, credential: Credential
    ) -> HttpResponse:
        headers = (
            {"user-agent": "specwire"} | request.headers | ACCEPT_ENCODING | credential.headers
        )
        add_cookies(headers, map("=".join, credential.cookies.items()))
        outgoing = httpx.Request(
            request.method,
            _with_query(url, credential.query) if credential.query else url,
            headers=headers,
            content=request.content,
            extensions={"trace": self._notice_sending} if self._writes else None,
        )
        return await receive(self._client, outgoing)

    async def _notice_sending(self, event: str, details: object) -> None:
        self.write_was_sent |= event.endswith("send_request_headers.started")


def is_same_origin(one: httpx.URL, other: httpx.URL) -> bool:
    return (one.scheme, one.netloc, one.userinfo) == (other.scheme, other.netloc, other.userinfo)


def _with_query(url: httpx.URL, added: dict[str, str]) -> httpx.URL:
    # httpx's own merging would encode the other parameters again, and undo their styles.
    pairs = url.query.decode().split("&")
    kept = [pair for pair in pairs if pair and unquote_plus(pair.partition("=")[0]) not in added]
    return url.copy_with(query="&".join([*kept, urlencode(added)]).encode())


def _failure(error: httpx.HTTPError) -> str:
    # An exception's own text can quote a header or the response, so none of it is passed on.
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted; a private authority needs `ca_bundle`"
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return "could not connect to the server"
    if isinstance(error, httpx.DecodingError):
        return "the response could not be decompressed"
    return "the connection broke before a whole response came"
