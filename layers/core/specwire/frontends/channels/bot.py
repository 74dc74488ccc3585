"""Answers one message or one press of a button, in any channel."""

import hashlib
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from specwire.access.caller import Caller
from specwire.agent.assistant import Assistant
from specwire.agent.events import TurnReport
from specwire.agent.history import History
from specwire.agent.language import language_of
from specwire.agent.review import Rating
from specwire.agent.turn import Turn
from specwire.core.errors import RequestError, SpecwireError, StoreError
from specwire.core.store import Store
from specwire.core.tools import Json
from specwire.data.uploads.upload import MAX_UPLOAD_BYTES, Upload, Uploads
from specwire.frontends import phrases as shared_phrases
from specwire.frontends.channels.blocks import Button, Buttons, Note
from specwire.frontends.channels.channel import Channel, Incoming, Place, Posted
from specwire.frontends.channels.phrases import phrase
from specwire.frontends.channels.posting import messages, post
from specwire.frontends.channels.reply import Reply
from specwire.frontends.channels.threads import Thread, Threads
from specwire.frontends.file_parts import SPREADSHEET_SUFFIXES
from specwire.frontends.masks import Masks
from specwire.models.messages import UserMessage

_SEEN_SECONDS = 24 * 3600  # longer than any event counts as fresh
_POSTING_SECONDS = 10  # kept back from the host's deadline
_QUOTED_CHARS = 500

logger = logging.getLogger("specwire.channels")


@dataclass
class Bot:
    """It lives for one event."""

    channel: Channel
    assistant: Assistant
    store: Store
    request_id: str
    deadline: float | None  # Unix time at which the host kills the function
    report: TurnReport | None = None  # if a turn ran, or the event failed
    rating: str | None = None
    _place: Place | None = None  # where the asker will look for an answer

    def __post_init__(self) -> None:
        self._language: str = self.assistant.settings.chat.language

    async def handle(self, event: Json) -> None:
        """Never raises: a failure is logged, and said in the chat if that is possible."""
        begun = None
        try:
            if incoming := await self.channel.read(event):
                self._place = incoming.place
                of_buttons = (incoming.pressed or {}).get("language")
                self._language = of_buttons or language_of([incoming.text], self._language)
                if await self._is_first(incoming.key):
                    begun = incoming.key
                    await self._handle(incoming)
                elif await self.store.get(self._key(incoming.key)) == self.request_id:
                    # Lambda's retry keeps the id. The turn is not repeated, as it may have written.
                    begun = incoming.key
                    raise SpecwireError("the function crashed while it answered")
        except Exception as error:
            is_known = isinstance(error, SpecwireError)
            line = {"request_id": self.request_id, "reason": str(error) if is_known else ""}
            logger.error("cannot answer in a chat", extra=line, exc_info=not is_known)
            self.report = replace(self.report or TurnReport(), failure="channel")
            await self._apologise()
        if begun:
            with suppress(StoreError):
                await self.store.put(self._key(begun), "ended", int(time.time()) + _SEEN_SECONDS)

    async def _handle(self, incoming: Incoming) -> None:
        email = None if incoming.is_outsider else await self.channel.email_of(incoming.sender)
        if not email:
            logger.warning("a sender was refused", extra={"sender": incoming.sender})
            await self._say(incoming.place, "stranger")
            return
        caller, pressed = self.channel.caller(email), incoming.pressed
        try:
            if pressed is None:
                await self._answer(incoming, caller)
            elif pressed.get("asker") != incoming.sender:
                await self._say(Place(incoming.sender), "not_yours")
            elif "rating" in pressed:
                await self.assistant.review.rate(caller, Rating(pressed["turn"], pressed["rating"]))
                self.rating = pressed["rating"]
                await self._replace_buttons(incoming, "rated")
            else:
                await self._answer(replace(incoming, text=pressed["say"]), caller)
        except RequestError as error:
            key = {429: "over_budget", 404: "forgotten"}.get(error.status, "too_long")
            await self._say(self._place or incoming.place, key, seconds=error.retry_after)

    async def _answer(self, incoming: Incoming, caller: Caller) -> None:
        names = ", ".join(each.name for each in incoming.attachments)
        if not (question := incoming.text or (names and self._phrase("attached", names=names))):
            await self._say(incoming.place, "empty")
            return
        threads = Threads(self.store, self.assistant.tools.turns, caller)
        place, thread = await self._private_thread(incoming, threads, question)
        self._place = place
        budget = self.assistant.settings.chat.max_history_chars
        history = History.within(budget, [*await threads.messages(thread), UserMessage(question)])
        await self.assistant.admit(caller, history)
        if incoming.pressed:
            if not await self._is_first(f"choice {incoming.pressed['turn']}"):
                return
            await self._replace_buttons(incoming, "chosen", label=incoming.pressed["label"])
        self._language = self.assistant.language_of(history)
        uploads = await self._uploads(incoming, place)
        if uploads is None:
            return
        deadline = self.deadline and self.deadline - _POSTING_SECONDS
        masks = Masks()
        turn = Turn(history, caller, self.request_id, deadline, uploads=uploads, on_data=masks.read)
        reply = Reply(self.channel, place, self._language, masks)
        async with reply.growing():
            self.report = await self.assistant.answer(turn, reply.emit)
        try:
            await threads.add(place, turn, reply.text, is_direct=thread.is_direct)
        finally:  # the asker must learn of a write, even while the store is down
            await reply.finish(self.report.files)
        if not self.report.failure:
            await self._offer_buttons(reply.parts, incoming.sender, place)

    async def _private_thread(
        self, incoming: Incoming, threads: Threads, question: str
    ) -> tuple[Place, Thread]:
        """Where the answer goes. It is made with the asker's rights, so others may not read it."""
        thread = await threads.get(incoming.place)
        thread.is_direct |= incoming.is_direct
        if thread.is_direct or incoming.place.chat in self.channel.settings.answer_in:
            return incoming.place, thread
        asked = self._phrase("asked", question=question[:_QUOTED_CHARS])
        [quote] = messages(self.channel, [Note(asked)])
        place = Place(*thread.moved_to) if thread.moved_to else Place(incoming.sender)
        posted = await self.channel.post(place, quote.elements, quote.summary)
        if not thread.moved_to:
            place = Place(posted.chat, posted.id)
            await threads.put(incoming.place, replace(thread, moved_to=[posted.chat, posted.id]))
            await self._say(incoming.place, "moved")
        return place, replace(await threads.get(place), is_direct=True)

    async def _uploads(self, incoming: Incoming, place: Place) -> Uploads | None:
        """None if the turn cannot go on. Earlier files are among the stored turns' tables."""
        uploads, room = [], MAX_UPLOAD_BYTES
        for each in incoming.attachments:
            if each.name.lower().endswith(SPREADSHEET_SUFFIXES):
                uploads.append(Upload(each.name, await self.channel.download(each, room)))
                if (room := room - len(uploads[-1].content)) < 0:
                    await self._say(place, "large_files", megabytes=MAX_UPLOAD_BYTES // 10**6)
                    return None
        if len(uploads) < len(incoming.attachments):
            unread = Note(shared_phrases.phrase(self._language, "attachment"))
            await post(self.channel, place, [unread], self._language)
        return Uploads(new=uploads) if uploads or incoming.text else None

    async def _offer_buttons(self, parts: list[Json], asker: str, place: Place) -> None:
        """In a message of their own, which a press replaces."""
        shared = {
            "asker": asker,
            "turn": self.request_id,
            "thread": place.thread,
            "language": self._language,
        }
        choices: dict[str, str] = {}  # what each label says for the user
        for part in parts:
            if part["type"] == "question":
                choices = {option: option for option in part["options"]}
            elif part["type"] == "proposal":
                choices = {
                    self._phrase(label): self._phrase(words, code=part["code"])
                    for label, words in [("approve", "approval"), ("decline", "refusal")]
                }
        if choices:
            key = "choose"
            values = {label: {"label": label, "say": words} for label, words in choices.items()}
        else:
            key = "rate" if self.assistant.settings.chat.review == "off" else "rate_and_share"
            values = {"👍": {"rating": "up"}, "👎": {"rating": "down"}}
        buttons = [Button(label, shared | value) for label, value in values.items()]
        await post(self.channel, place, [Note(self._phrase(key)), Buttons(buttons)], self._language)

    async def _replace_buttons(self, press: Incoming, key: str, **values: object) -> None:
        [note] = messages(self.channel, [Note(self._phrase(key, **values))])
        await self.channel.edit(
            Posted(press.place.chat, press.message), note.elements, note.summary
        )

    async def _is_first(self, happening: str) -> bool:
        expires = int(time.time()) + _SEEN_SECONDS
        return await self.store.replace(self._key(happening), None, self.request_id, expires)

    def _key(self, happening: str) -> str:
        return "seen#" + hashlib.sha256(f"{self.channel.name} {happening}".encode()).hexdigest()

    async def _apologise(self) -> None:
        try:
            if self._place:
                await self._say(self._place, "failed")
        except SpecwireError as error:
            logger.error("cannot tell the chat of a failure", extra={"reason": str(error)})

    async def _say(self, place: Place, key: str, **values: object) -> None:
        await post(self.channel, place, [Note(self._phrase(key, **values))], self._language)

    def _phrase(self, key: str, **values: object) -> str:
        return phrase(self._language, key, **values)
