"""Slack's Web API."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx

from specwire.core.tools import Json
from specwire.frontends.channels.blocks import JOINER, File
from specwire.frontends.channels.channel import (
    Attachment,
    Channel,
    ChannelError,
    Incoming,
    Place,
    Posted,
    json_of,
)
from specwire.frontends.channels.slack import elements, events

SCOPES = (
    "app_mentions:read",
    "chat:write",
    "files:read",
    "files:write",
    "im:history",
    "users:read",
    "users:read.email",
)

_OUTAGES = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_NOT_MEMBERS = ("deleted", "is_bot", "is_restricted", "is_ultra_restricted", "is_stranger")
# Each is a character without whose neighbour there is no link. Slack links bare domains too.
_LINK = re.compile(r":(?=//)|\](?=[(:])|(?<=[A-Za-z0-9])\.(?=[A-Za-z]{2})")


class Slack(Channel):
    name = "slack"
    secret_keys = ("signing_secret", "bot_token")
    message_bytes = 11_500
    element = staticmethod(elements.element)
    chart = staticmethod(elements.chart)

    _identity: Json | None = None

    async def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[Json, Json | None]:
        payload = events.verified(headers, body, (await self.credentials())["signing_secret"])
        if payload.get("type") == "url_verification":
            return {"challenge": payload.get("challenge")}, None
        return {}, payload if events.is_for_the_bot(payload) else None

    async def read(self, event: Json) -> Incoming | None:
        bot = (await self._own_identity())["user_id"]
        incoming = events.incoming(event, bot)
        return None if incoming.sender == bot else incoming

    async def email_of(self, user: str) -> str | None:
        own, person = (
            await self._own_identity(),
            (await self._call("users.info", user=user))["user"],
        )
        enterprise = person.get("enterprise_user", {}).get("enterprise_id")
        is_ours = person.get("team_id") == own["team_id"] or (
            enterprise and enterprise == own.get("enterprise_id")
        )
        if not is_ours or any(map(person.get, _NOT_MEMBERS)):
            return None
        email: str | None = person.get("profile", {}).get("email")
        return email if person.get("is_email_confirmed", True) else None

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        own, given = urlsplit(self.settings.base_url), urlsplit(attachment.address)
        # A file may be a link to any site, which must not get the token.
        if given.scheme != own.scheme or not f".{given.netloc}".endswith(f".{own.netloc}"):
            raise ChannelError("the file is not kept by Slack")
        headers = await self._authorization()
        response = await self._request(
            "GET", attachment.address, headers=headers, most_bytes=most_bytes
        )
        # Without the scope, Slack sends its sign-in page.
        if response.status_code != 200 or "text/html" in response.headers.get("content-type", ""):
            raise ChannelError("slack did not give the file: check the scope files:read")
        return response.content

    async def post(self, place: Place, elements: list[Json], summary: str) -> Posted:
        posted = await self._call(
            "chat.postMessage",
            channel=place.chat,
            thread_ts=place.thread,
            blocks=elements,
            text=_notification(summary),
            unfurl_links=False,
            unfurl_media=False,
        )
        return Posted(posted["channel"], posted["ts"])

    async def edit(self, message: Posted, elements: list[Json], summary: str) -> None:
        """An edit has no way to forbid unfurling, so it holds no link."""
        await self._call(
            "chat.update",
            channel=message.chat,
            ts=message.id,
            blocks=_unlinked(elements),
            text=_notification(summary),
        )

    async def finish(self, place: Place, draft: Posted, elements: list[Json], summary: str) -> None:
        if _unlinked(elements) == elements:
            await self.edit(draft, elements, summary)
        else:
            await self.post(place, elements, summary)
            await self._call("chat.delete", channel=draft.chat, ts=draft.id)

    async def upload(self, place: Place, file: File) -> None:
        slot = await self._call(
            "files.getUploadURLExternal", filename=file.name, length=len(file.content)
        )
        response = await self._request("POST", slot["upload_url"], content=file.content)
        if response.status_code != 200:
            raise ChannelError(f"slack refused a file's content ({response.status_code})")
        await self._call(
            "files.completeUploadExternal",
            files=[{"id": slot["file_id"], "title": file.name}],
            channel_id=place.chat,
            thread_ts=place.thread,
        )

    async def check(self) -> str:
        response = await self._respond("auth.test")
        identity = _result("auth.test", response)
        granted = response.headers.get("x-oauth-scopes", ",".join(SCOPES)).replace(" ", "")
        if missing := [scope for scope in SCOPES if scope not in granted.split(",")]:
            raise ChannelError(f"bot_token lacks these scopes: {', '.join(missing)}")
        return f"{identity.get('user')} in {identity.get('team')}"

    def _is_outage(self, response: httpx.Response) -> bool:
        return response.is_server_error or json_of(response.content).get("error") in _OUTAGES

    async def _own_identity(self) -> Json:
        self._identity = self._identity or await self._call("auth.test")
        return self._identity

    async def _authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {(await self.credentials())['bot_token']}"}

    async def _call(self, method: str, **arguments: Any) -> Json:
        return _result(method, await self._respond(method, **arguments))

    async def _respond(self, method: str, **arguments: Any) -> httpx.Response:
        # Every method takes a form, and only some take JSON.
        form = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in arguments.items()
            if value is not None
        }
        url, headers = f"{self.settings.base_url}/{method}", await self._authorization()
        return await self._request("POST", url, data=form, headers=headers)


def _result(method: str, response: httpx.Response) -> Json:
    if not (result := json_of(response.content)).get("ok"):
        reason = result.get("error") or response.status_code
        needed = f", which needs the scope {result['needed']}" if "needed" in result else ""
        raise ChannelError(f"slack refused {method} ({reason}){needed}")
    return result


def _unlinked(blocks: list[Json]) -> list[Json]:
    return [
        each | {"text": _without_links(each["text"])} if each["type"] == "markdown" else each
        for each in blocks
    ]


def _without_links(text: str) -> str:
    return _LINK.sub(rf"\g<0>{JOINER}", text)


def _notification(summary: str) -> str:
    return _without_links(elements.escaped(summary)) or "…"
