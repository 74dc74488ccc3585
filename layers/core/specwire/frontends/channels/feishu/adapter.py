"""Feishu's open API."""

import json
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import httpx

from specwire.core.tools import Json
from specwire.core.transport import retry_after
from specwire.frontends.channels.blocks import File
from specwire.frontends.channels.channel import (
    Attachment,
    Channel,
    ChannelError,
    Incoming,
    Place,
    Posted,
    json_of,
)
from specwire.frontends.channels.feishu import elements as cards
from specwire.frontends.channels.feishu import events

_TOO_FAST = (99991400, 230020)  # for the application, and for one chat
_BAD_TOKEN = (99991663, 99991664, 99991665, 99991666, 99991668)
_NOT_IN_CONTACTS = 41050
_GONE = ("is_frozen", "is_resigned", "is_exited", "is_unjoin")
_TOKEN_SECONDS = 25 * 60  # Feishu gives none that has less than half an hour left


class Feishu(Channel):
    name = "feishu"
    secret_keys = ("app_id", "app_secret", "encrypt_key", "verification_token")
    message_bytes = cards.ELEMENT_BYTES
    element = staticmethod(cards.element)
    chart = staticmethod(cards.chart)

    _token = ("", 0.0)  # with the time until which it is used
    _bot: Json | None = None

    async def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[Json, Json | None]:
        payload = events.verified(headers, body, await self.credentials())
        if payload.get("type") == "url_verification":
            return {"challenge": payload.get("challenge")}, None
        return {}, payload if events.is_for_the_bot(payload) else None

    async def read(self, event: Json) -> Incoming | None:
        if event["header"]["event_type"] == events.PRESS:
            return events.press(event)
        has_mentions = event["event"]["message"].get("mentions")
        return events.message(event, (await self._own())["open_id"] if has_mentions else None)

    async def email_of(self, user: str) -> str | None:
        path = f"contact/v3/users/{quote(user, safe='')}?user_id_type=open_id"
        response = await self._respond("GET", path)
        if json_of(response.content).get("code") == _NOT_IN_CONTACTS:
            return None
        person = _result(path, response)["data"]["user"]
        if any(map(person.get("status", {}).get, _GONE)):
            return None
        email: str | None = person.get("enterprise_email") or person.get("email")
        return email

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        response = await self._respond("GET", attachment.address, most_bytes=most_bytes)
        if response.status_code != 200:
            raise _refusal(attachment.address, response)
        return response.content

    async def post(self, place: Place, elements: list[Json], summary: str) -> Posted:
        return await self._send(place, "interactive", cards.card(elements, summary))

    async def edit(self, message: Posted, elements: list[Json], summary: str) -> None:
        """A card can be replaced any number of times, unlike a text."""
        body = {"content": cards.card(elements, summary)}
        await self._call("PATCH", f"im/v1/messages/{quote(message.id, safe='')}", json=body)

    async def upload(self, place: Place, file: File) -> None:
        kind = "xls" if file.name.endswith(".xlsx") else "stream"
        stored = await self._call(
            "POST",
            "im/v1/files",
            data={"file_type": kind, "file_name": file.name},
            files={"file": (file.name, file.content)},
        )
        await self._send(place, "file", json.dumps({"file_key": stored["data"]["file_key"]}))

    async def check(self) -> str:
        return str((await self._own()).get("app_name"))

    async def _send(self, place: Place, kind: str, content: str) -> Posted:
        body: Json = {"msg_type": kind, "content": content, "uuid": str(uuid4())}
        if place.thread:
            path = f"im/v1/messages/{quote(place.thread, safe='')}/reply"
            body["reply_in_thread"] = True
        else:
            receiver = "open_id" if place.chat.startswith("ou_") else "chat_id"
            path = f"im/v1/messages?receive_id_type={receiver}"
            body["receive_id"] = place.chat
        sent = (await self._call("POST", path, json=body))["data"]
        return Posted(sent.get("chat_id", place.chat), sent["message_id"])

    async def _own(self) -> Json:
        self._bot = self._bot or (await self._call("GET", "bot/v3/info"))["bot"]
        return self._bot

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        return _result(path, await self._respond(method, path, **options))

    async def _respond(self, method: str, path: str, **options: Any) -> httpx.Response:
        for _ in range(2):
            headers = {"Authorization": f"Bearer {await self._access_token()}"}
            response = await self._request(method, self._url(path), headers=headers, **options)
            if json_of(response.content).get("code") not in _BAD_TOKEN:
                break
            self._token = ("", 0)
        return response

    async def _access_token(self) -> str:
        if self._token[1] < time.time():
            path, given = "auth/v3/tenant_access_token/internal", await self.credentials()
            body = {key: given[key] for key in ("app_id", "app_secret")}
            result = _result(path, await self._request("POST", self._url(path), json=body))
            self._token = (result["tenant_access_token"], time.time() + _TOKEN_SECONDS)
        return self._token[0]

    def _url(self, path: str) -> str:
        return f"{self.settings.base_url.removesuffix('/open-apis')}/open-apis/{path}"

    def _seconds_to_wait(self, response: httpx.Response) -> float:
        if response.status_code != 429 and json_of(response.content).get("code") not in _TOO_FAST:
            return 0
        return retry_after({"retry-after": response.headers.get("x-ogw-ratelimit-reset", "")}) or 1


def _result(path: str, response: httpx.Response) -> Json:
    if (result := json_of(response.content)).get("code") != 0:
        raise _refusal(path, response)
    return result


def _refusal(path: str, response: httpx.Response) -> ChannelError:
    """Without Feishu's message, which may quote the card."""
    code = json_of(response.content).get("code", response.status_code)
    return ChannelError(
        f"feishu refused {'/'.join(path.split('?')[0].split('/')[:3])} (code {code})"
    )
