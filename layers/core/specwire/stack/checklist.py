"""The first-deploy checklist, run against a router's URL as its clients would use it."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import httpx

from specwire import __version__
from specwire.contracts.checks import Check
from specwire.core.calls import Finding
from specwire.core.transport import event_data, new_client
from specwire.settings import Settings

KEY_VARIABLE = "SPECWIRE_KEY"

_SECONDS = 90  # for one check, which may include a cold start and a model's answer
_BURST_SECONDS = 0.02  # events that come within this time came together
_NOTICEABLE_SECONDS = 0.2
_QUESTION = "Without using any tool, count from 1 to 30, with commas between the numbers."
_OTHER_ORIGIN = "https://not-listed.invalid"
_MCP_VERSION = "2025-11-25"

_READ_THE_LOG = "Read the log group /specwire/<stack>/router"
_WRONG_URL = "Pass the stack's output ChatUrl, with any /live/ and without /v1"
_GATEWAY_REMEDIES = {
    403: (
        "AWS refused the request before the router saw it. Check that the URL is the stack's "
        "ChatUrl, with any /live/. If the organisation forbids public function URLs, deploy with "
        "Endpoint=rest-api. Check the rules of any web ACL. In China, an ICP licence is needed"
    ),
    404: _WRONG_URL,
    429: "Raise RouterConcurrency, or the account's Lambda concurrency quota",
}
_BUFFERED = (
    "Deploy with Endpoint=function-url or rest-api, since api-gateway cannot stream, "
    "and turn off buffering in any proxy or CDN in front of the router"
)


class _FailedError(Exception):
    """What was seen, and what to change."""


async def check_deployment(url: str, key: str | None, settings: Settings | None) -> list[Check]:
    """Asks the model one short question. `settings` are the project's, if it is at hand."""
    async with new_client() as client:
        client.base_url = httpx.URL(url)
        return await _Checklist(client, key, settings).run()


class _Checklist:
    def __init__(
        self, client: httpx.AsyncClient, key: str | None, settings: Settings | None
    ) -> None:
        self._client = client
        self._settings = settings
        self._bearer = {"Authorization": f"Bearer {key}"} if key else {}
        self._is_open = False
        self._has_model = True
        self._round_trip = 0.0

    async def run(self) -> list[Check]:
        steps = {
            "refusal": self._refusal,
            "streaming": self._streaming,
            "cors": self._cors,
            "mcp": self._mcp,
        }
        checks = [await self._check("health", self._health)]
        for name, step in steps.items():
            if checks[0].status == "fail":
                checks.append(Check(name, skipped="the router was not reached"))
            elif name == "streaming" and not self._has_model:
                checks.append(Check(name, skipped="the router has no [model], and serves only MCP"))
            elif name in ("streaming", "mcp") and not (self._bearer or self._is_open):
                checks.append(Check(name, skipped=f"set {KEY_VARIABLE} to a caller's key or token"))
            else:
                checks.append(await self._check(name, step))
        return checks

    async def _check(self, name: str, step: Callable[[], Awaitable[str | None]]) -> Check:
        """A step raises for a failure, and returns any warning."""
        try:
            async with asyncio.timeout(_SECONDS):
                warning = await step()
            return Check(name, [Finding("warn", warning)] if warning else [])
        except _FailedError as error:
            message = str(error)
        except TimeoutError:
            message = f"no whole response came in {_SECONDS} s. {_READ_THE_LOG}"
        except httpx.HTTPError as error:
            message = (
                f"the connection failed ({str(error) or type(error).__name__}). Check the URL, and "
                "for a custom domain its certificate and its DNS record, which needs DomainTarget"
            )
        return Check(name, [Finding("fail", message)])

    async def _health(self) -> None:
        response = await self._client.get("healthz")
        if response.status_code != 200:
            raise self._unexpected(response)
        if _field(response.content, "status") != "ok":
            raise _FailedError(f"something other than a Specwire router answered. {_WRONG_URL}")

    async def _refusal(self) -> str | None:
        # The body is no valid request, so an open router does not ask the model.
        started = time.perf_counter()
        response = await self._client.post("chat", json={})
        self._round_trip = time.perf_counter() - started
        if _field(response.content, "error", "code") == "no_model":
            self._has_model = False
            response = await self._client.post("mcp", json={})
        if response.status_code == 401:
            return None
        if response.status_code != 400 or not _field(response.content, "error", "code"):
            raise self._unexpected(response)
        self._is_open = True
        if self._settings and self._settings.access.anonymous:
            return "anyone may chat without a key, as `anonymous` in [access] says"
        raise _FailedError(
            "a request without a key was let in. Remove `anonymous` from [access], or set "
            "`keys_secret`, and deploy again"
        )

    async def _streaming(self) -> str | None:
        body = {"messages": [{"role": "user", "content": _QUESTION}], "stream": True}
        started = time.perf_counter()
        async with self._client.stream("POST", "chat", json=body, headers=self._bearer) as response:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                await response.aread()
                raise self._unexpected(response)
            events = [(time.perf_counter() - started, data) async for data in event_data(response)]
        if not events or events[-1][1] != "[DONE]":
            raise _FailedError(f"the stream broke off before its end. {_READ_THE_LOG}")
        for _, event in events:
            if code := _field(event, "error", "code"):
                raise _FailedError(
                    f"the turn failed ({code}). Check [model] and its key, which `specwire secrets "
                    f"push` sends. {_READ_THE_LOG}"
                )
        first, last = events[0][0], events[-1][0]
        # The router sends its first event before it asks the model.
        came_together = last - first < max(_BURST_SECONDS, first / 50)
        was_held = first - self._round_trip > _NOTICEABLE_SECONDS
        if "content-length" in response.headers or (came_together and was_held):
            raise _FailedError(f"the answer came all at once, after {last:.1f} s. {_BUFFERED}")
        return "the answer came too quickly to tell whether it streams" if came_together else None

    async def _cors(self) -> str | None:
        listed = self._settings.chat.cors_origins if self._settings else ()
        for origin in listed:
            await self._require_allowed(_OTHER_ORIGIN if origin == "*" else origin)
        if "*" in listed or not _allows(await self._preflight(_OTHER_ORIGIN), _OTHER_ORIGIN):
            return None if self._settings else "no origin was tried: run this beside specwire.toml"
        if self._settings is None:
            return "pages of every site may call the router"
        raise _FailedError(
            "pages of every site may call the router, which `cors_origins` does not allow. Deploy "
            "these settings, and remove any CORS setting from the function URL, API or proxy"
        )

    async def _require_allowed(self, origin: str) -> None:
        preflight = await self._preflight(origin)
        headers = preflight.headers.get("access-control-allow-headers", "").lower()
        # A preflight can pass while a response has the header twice, which browsers refuse.
        plain = await self._client.get("healthz", headers={"Origin": origin})
        if not (
            _allows(preflight, origin) and "authorization" in headers and _allows(plain, origin)
        ):
            raise _FailedError(
                f"a page on {origin} cannot call the router. Deploy these settings, and remove any "
                "CORS setting from the function URL, API or proxy: `cors_origins` sets the headers"
            )

    async def _preflight(self, origin: str) -> httpx.Response:
        headers = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        return await self._client.options("v1/chat/completions", headers=headers)

    async def _mcp(self) -> str | None:
        client = {"name": "specwire-test", "version": __version__}
        opening = {"protocolVersion": _MCP_VERSION, "capabilities": {}, "clientInfo": client}
        await self._mcp_result("initialize", opening, "protocolVersion")
        if not await self._mcp_result("tools/list", {}, "tools"):
            return "this caller may use no tool: check the caller's `groups`"
        return None

    async def _mcp_result(self, method: str, parameters: object, field: str) -> Any:
        headers = self._bearer | {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": _MCP_VERSION,
        }
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        response = await self._client.post("mcp", json=request, headers=headers)
        if (found := _field(response.content, "result", field)) is None:
            raise self._unexpected(response)
        return found

    def _unexpected(self, response: httpx.Response) -> _FailedError:
        status, said = response.status_code, _field(response.content, "error", "message")
        if status == 401 and self._bearer:
            remedy = (
                f"Set {KEY_VARIABLE} to a key from <stack>/GENERATED_KEYS or `keys_secret`, "
                "or to a token for this stack's issuer and audience"
            )
        elif response.is_redirect or status == 404:
            remedy = _WRONG_URL
        elif said:
            remedy = f"The router said: {str(said)[:300]} {_READ_THE_LOG}"
        else:
            remedy = _GATEWAY_REMEDIES.get(status, f"The router may have crashed. {_READ_THE_LOG}")
        return _FailedError(
            f"{response.request.method} {response.url.path} gave {status}. {remedy}"
        )


def _allows(response: httpx.Response, origin: str) -> bool:
    allowed = response.headers.get("access-control-allow-origin")
    return response.is_success and allowed in (origin, "*")


def _field(text: str | bytes, *path: str) -> Any:
    """The value at this path in a JSON text, or None."""
    with suppress(ValueError, LookupError, TypeError):
        found = json.loads(text)
        for key in path:
            found = found[key]
        return found
    return None
