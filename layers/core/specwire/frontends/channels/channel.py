"""What the bot and the reports need of a chat application."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import httpx

from specwire.access.caller import Caller
from specwire.core.errors import RequestError, SettingsError, SpecwireError
from specwire.core.secrets import Secrets
from specwire.core.tools import Json
from specwire.core.transport import new_client, retry_after
from specwire.frontends.channels.blocks import File, Piece
from specwire.settings.channels import ChannelSettings

if TYPE_CHECKING:
    from specwire.data.charts.data import Chart

_REQUEST_SECONDS = 30
_TRIES = 5
_OUTAGE_PAUSES = (0.25, 1.5)
_LONGEST_WAIT = 60


class ChannelError(SpecwireError):
    """The application refused a request, or did not answer."""


@dataclass(frozen=True)
class Place:
    """Where a message goes. A user's id in place of the chat's means a direct message."""

    chat: str
    thread: str | None = None  # the id of its first message


@dataclass(frozen=True)
class Posted:
    chat: str
    id: str


@dataclass(frozen=True)
class Attachment:
    name: str
    address: str


@dataclass(frozen=True)
class Incoming:
    """A message to the bot, or the press of one of its buttons."""

    key: str  # the same each time that it is delivered
    sender: str
    place: Place
    is_outsider: bool = False  # the event itself says that the sender is of another organisation
    is_direct: bool = False
    text: str = ""
    attachments: Sequence[Attachment] = ()
    pressed: Json | None = None  # the button's value
    message: str = ""  # the id of the message that holds the button


def forged(reason: str) -> RequestError:
    return RequestError(401, "invalid_signature", f"The event was refused: {reason}.")


class Channel(ABC):
    """An adapter. Each method that sends a request may raise ChannelError or SettingsError."""

    name: ClassVar[str]
    secret_keys: ClassVar[tuple[str, ...]]
    message_bytes: ClassVar[int]  # the room for a message's elements, by `size_of`

    def __init__(self, settings: ChannelSettings, secrets: Secrets) -> None:
        self.settings = settings
        self._secrets = secrets

    @abstractmethod
    async def receive(self, headers: Mapping[str, str], body: bytes) -> tuple[Json, Json | None]:
        """Verifies a request, and gives its response and any event that the bot must read."""

    @abstractmethod
    async def read(self, event: Json) -> Incoming | None:
        """None for what is not meant for the bot."""

    @abstractmethod
    async def email_of(self, user: str) -> str | None:
        """None for a guest, a person of another organisation, or one with no verified address."""

    @abstractmethod
    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        """It stops reading once it has more than `most_bytes`."""

    @abstractmethod
    def element(self, piece: Piece) -> Json:
        """The piece in the application's own form, in which it pings nobody."""

    @abstractmethod
    def chart(self, drawn: "Chart") -> Json | None:
        """None if the application cannot draw all of it."""

    @abstractmethod
    async def post(self, place: Place, elements: list[Json], summary: str) -> Posted:
        """One message. `summary` is the plain text of its notification."""

    @abstractmethod
    async def edit(self, message: Posted, elements: list[Json], summary: str) -> None: ...

    async def finish(self, place: Place, draft: Posted, elements: list[Json], summary: str) -> None:
        """The last edit of a message that has grown."""
        await self.edit(draft, elements, summary)

    @abstractmethod
    async def upload(self, place: Place, file: File) -> None: ...

    @abstractmethod
    async def check(self) -> str:
        """Tries the credentials, and says whose they are."""

    def caller(self, email: str) -> Caller:
        email = email.lower()
        return Caller(f"{self.name}:{email}", email, self.settings.groups_of(email))

    async def aclose(self) -> None:
        if "_http" in vars(self):
            await self._http.aclose()

    async def credentials(self) -> dict[str, str]:
        try:
            given = json.loads(await self._secrets.get(self.settings.secret))
        except ValueError:
            given = None
        for key in self.secret_keys:
            if not (isinstance(given, dict) and isinstance(given.get(key), str) and given[key]):
                raise SettingsError(
                    f"the secret {self.settings.secret} lacks {key}: it must be a JSON object "
                    f"with {', '.join(self.secret_keys)}"
                )
        return {key: given[key].strip() for key in self.secret_keys}

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        return new_client()

    def _seconds_to_wait(self, response: httpx.Response) -> float:
        """0 unless the request was refused as too fast, and so did nothing."""
        return (retry_after(response.headers) or 1) if response.status_code == 429 else 0

    def _is_outage(self, response: httpx.Response) -> bool:
        return response.is_server_error

    async def _request(
        self, method: str, url: str, *, most_bytes: int = 2_000_000, **options: Any
    ) -> httpx.Response:
        """After an outage a message may come twice, which is better than never."""
        pauses = list(_OUTAGE_PAUSES)
        for _ in range(_TRIES):
            try:
                response = await self._request_once(method, url, most_bytes, options)
            except ChannelError:
                if not pauses:
                    raise
                seconds = pauses.pop(0)
            else:
                seconds = self._seconds_to_wait(response)
                if not (seconds or (pauses and self._is_outage(response))):
                    return response
                seconds = seconds or pauses.pop(0)
            if seconds > _LONGEST_WAIT:
                break
            await asyncio.sleep(seconds)
        raise ChannelError(f"{self.name} refuses more requests for now, as too many were sent")

    async def _request_once(
        self, method: str, url: str, most_bytes: int, options: Json
    ) -> httpx.Response:
        body = bytearray()
        try:
            async with (
                asyncio.timeout(_REQUEST_SECONDS),
                self._http.stream(method, url, **options) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > most_bytes:
                        break
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            raise ChannelError(f"{self.name} did not answer ({type(error).__name__})") from None
        response.headers.pop("content-encoding", None)
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(body))


def size_of(element: Json) -> int:
    """Its bytes in a request, in which a message is JSON inside JSON."""
    text = json.dumps(element, ensure_ascii=False, separators=(",", ":"))
    return len(json.dumps(text, ensure_ascii=False).encode())


def json_of(body: bytes | str) -> Json:
    """Empty for what is no JSON object."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
