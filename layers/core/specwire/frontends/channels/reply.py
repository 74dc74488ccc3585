"""One answer in a chat: a message that grows while it is written, and then the whole of it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from specwire.agent.events import Event, RouterText
from specwire.core.tools import Json
from specwire.frontends.channels.blocks import Note, from_markdown
from specwire.frontends.channels.channel import Channel, ChannelError, Place, Posted
from specwire.frontends.channels.phrases import phrase
from specwire.frontends.channels.posting import Block, blocks_of, messages, post
from specwire.frontends.masks import Masks
from specwire.models.messages import TextDelta
from specwire.tools.shared_files import SharedFile

_SECONDS_BETWEEN_EDITS = 1.2  # Slack allows 50 a minute

logger = logging.getLogger("specwire.channels")


class Reply:
    def __init__(self, channel: Channel, place: Place, language: str, masks: Masks) -> None:
        self._channel = channel
        self._place = place
        self._language = language
        self._masks = masks
        # Apart, so that nothing which the model leaves open can swallow the router's words.
        self._sections: list[list[str] | RouterText] = []
        self._draft: Posted | None = None
        self._has_grown = asyncio.Event()
        self._has_ended = asyncio.Event()

    @property
    def text(self) -> str:
        return "".join(map(_text_of, self._sections))

    @property
    def parts(self) -> list[Json]:
        return [each.part for each in self._sections if isinstance(each, RouterText)]

    async def emit(self, event: Event) -> None:
        self._masks.note(event)
        if isinstance(event, RouterText):
            self._sections.append(event)
        elif not isinstance(event, TextDelta):
            return
        elif self._sections and isinstance(pieces := self._sections[-1], list):
            pieces.append(event.text)
        else:
            self._sections.append([event.text])
        self._has_grown.set()

    @asynccontextmanager
    async def growing(self) -> AsyncIterator[None]:
        """It posts first, so that no turn runs whose answer cannot be delivered."""
        [first] = messages(self._channel, [self._working()])
        self._draft = await self._channel.post(self._place, first.elements, first.summary)
        editing = asyncio.create_task(self._edit(self._draft))
        try:
            yield
        finally:
            self._has_ended.set()
            self._has_grown.set()
            await editing  # not cancelled, or its request could arrive after the last one

    async def finish(self, files: Sequence[SharedFile]) -> None:
        blocks = self._blocks(files) or [Note(phrase(self._language, "failed"))]
        await post(self._channel, self._place, blocks, self._language, self._draft)

    async def _edit(self, draft: Posted) -> None:
        while await self._has_grown.wait() and not self._has_ended.is_set():
            self._has_grown.clear()
            first = next(messages(self._channel, [*self._blocks(()), self._working()]))
            try:
                await self._channel.edit(draft, first.elements, first.summary)
            except ChannelError as error:
                logger.warning("cannot show the answer as it grows", extra={"reason": str(error)})
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_ended.wait(), _SECONDS_BETWEEN_EDITS)

    def _working(self) -> Note:
        return Note(phrase(self._language, "working"))

    def _blocks(self, files: Sequence[SharedFile]) -> list[Block]:
        blocks: list[Block] = []
        for section in self._sections:
            part = section.part if isinstance(section, RouterText) else {}
            if part.get("type") not in ("chart", "export"):
                blocks += from_markdown(_text_of(section), self._masks.found)
            # Never its link, which would let in anyone to whom the message is forwarded.
            for file in files:
                if file.link.url == part.get("url"):
                    blocks += blocks_of(file, self._language)
        return blocks


def _text_of(section: list[str] | RouterText) -> str:
    return section.text if isinstance(section, RouterText) else "".join(section)
