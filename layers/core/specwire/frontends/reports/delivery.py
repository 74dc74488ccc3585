"""Posts a report to its chats, once for each time that it is due."""

import logging
import time
from contextlib import aclosing, suppress

from specwire.core.errors import SpecwireError
from specwire.core.secrets import Secrets
from specwire.core.store import Store
from specwire.frontends.channels.blocks import Text, from_markdown
from specwire.frontends.channels.channel import Channel, Place
from specwire.frontends.channels.posting import Block, blocks_of, post
from specwire.frontends.channels.registry import open_channel
from specwire.frontends.reports.editions import Edition, Editions
from specwire.frontends.reports.phrases import phrase

KEY_PREFIX = "report#"  # the function's role may touch no other item of the state table

# Scheduler tries for up to a day, and Lambda for six hours after that.
_REMEMBERED_SECONDS = 2 * 86_400

logger = logging.getLogger("specwire.reports")


class Delivery:
    """One run of a report. `due` is the same each time that the run is asked for."""

    def __init__(self, editions: Editions, secrets: Secrets, store: Store, due: str) -> None:
        self._editions = editions
        self._secrets = secrets
        self._store = store
        self._due = due
        # Until a chat is done, its mark has the request's id, which Lambda's retries keep.
        self._begun, self._told_of_failure = editions.request_id, f"{editions.request_id} failed"
        self.posted: list[str] = []  # as in `to`
        self.problems: list[str] = []  # for the operator

    async def run(self) -> None:
        """A chat that fails does not keep the report from the others."""
        chats = [each for each in self._editions.report.chats if not await self._is_taken(*each)]
        editions = await self._editions.by_channel() if chats else {}
        for name, chat in chats:
            edition = editions[name]
            self.problems += [each for each in edition.problems if each not in self.problems]
            try:
                channel = open_channel(name, self._editions.settings, self._secrets)
                async with aclosing(channel):
                    await self._deliver(edition, channel, chat)
            except SpecwireError as error:
                self.problems.append(f"it was not posted in full to {name}:{chat}: {error}")
        logger.info("report ended", extra={"report": self._editions.name, "posted": self.posted})

    async def _deliver(self, edition: Edition, channel: Channel, chat: str) -> None:
        # It also shows whether an alert could speak, on the days that it need not.
        await channel.credentials()
        key = self._key(channel.name, chat)
        expires = int(time.time()) + _REMEMBERED_SECONDS
        await self._store.replace(key, None, self._begun, expires)
        # A failure is told once. Even an alert with no rows then speaks, to say that all is well.
        mark = await self._store.get(key)
        is_due = {
            self._begun: not edition.is_skipped,
            self._told_of_failure: not edition.has_failed,
        }
        if not is_due.get(mark or self._begun):
            return
        ended = self._told_of_failure if edition.has_failed else "done"
        language = self._editions.settings.chat.language
        blocks: list[Block] = [*from_markdown(edition.markdown)]
        blocks += [block for file in edition.files for block in blocks_of(file, language)]
        try:
            await post(channel, Place(chat), blocks, language)
        except SpecwireError:
            notice = Text(phrase(language, "undelivered", name=self._editions.name))
            with suppress(SpecwireError):
                await post(channel, Place(chat), [notice], language)
                # The chat is up and refuses a part, so another try would only repeat the rest.
                await self._store.put(key, ended, expires)
            raise
        self.posted.append(f"{channel.name}:{chat}")
        await self._store.put(key, ended, expires)

    async def _is_taken(self, channel: str, chat: str) -> bool:
        mark = await self._store.get(self._key(channel, chat))
        return mark not in (None, self._begun, self._told_of_failure)

    def _key(self, channel: str, chat: str) -> str:
        return f"{KEY_PREFIX}{self._editions.name}#{self._due}#{channel}:{chat}"
