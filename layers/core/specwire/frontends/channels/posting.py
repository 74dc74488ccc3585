"""Posts text, tables, charts and files, in as many messages as they need."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from specwire.core.tools import Json
from specwire.data.charts.data import Chart
from specwire.frontends.channels.blocks import File, Note, Piece, Table, Text, pieces
from specwire.frontends.channels.channel import Channel, Place, Posted, size_of
from specwire.frontends.channels.phrases import phrase
from specwire.tools.shared_files import SharedFile

Block = Piece | Chart | File

_MOST_ELEMENTS = 40
_SUMMARY_CHARS = 100


@dataclass
class Message:
    elements: list[Json] = field(default_factory=list)
    summary: str = ""
    size: int = 0
    kinds: set[type] = field(default_factory=set)


async def post(
    channel: Channel,
    place: Place,
    blocks: Iterable[Block],
    language: str,
    draft: Posted | None = None,
) -> None:
    """The first message takes the place of any `draft`. Files come last."""
    blocks = list(_drawn(channel, blocks, language))
    for message in messages(channel, blocks):
        if draft:
            await channel.finish(place, draft, message.elements, message.summary)
        else:
            posted = await channel.post(place, message.elements, message.summary)
            place = Place(posted.chat, place.thread)  # Slack takes no user's id for a file
        draft = None
    for block in blocks:
        if isinstance(block, File):
            await channel.upload(place, block)


def blocks_of(file: SharedFile, language: str) -> list[Block]:
    """A chart or an export that a tool made."""
    if isinstance(file.content, Chart):
        return [file.content]
    key = "export" if file.is_complete else "partial_export"
    return [
        Note(phrase(language, key, name=file.name, rows=file.rows)),
        File(file.name, file.content),
    ]


def messages(channel: Channel, blocks: Iterable[Block]) -> Iterator[Message]:
    message = Message()
    for block, element in _elements(channel, blocks):
        size = size_of(element)
        is_second = isinstance(block, Table | Chart) and type(block) in message.kinds
        is_full = len(message.elements) == _MOST_ELEMENTS
        if message.elements and (
            is_second or is_full or message.size + size > channel.message_bytes
        ):
            yield message
            message = Message()
        message.elements.append(element)
        message.size += size
        message.kinds.add(type(block))
        message.summary = message.summary or _summary(block)
    if message.elements:
        yield message


def _elements(channel: Channel, blocks: Iterable[Block]) -> Iterator[tuple[Block, Json]]:
    for block in blocks:
        if isinstance(block, Chart):
            if element := channel.chart(block):
                yield block, element
        elif not isinstance(block, File):
            yield from ((piece, channel.element(piece)) for piece in pieces(block))


def _drawn(channel: Channel, blocks: Iterable[Block], language: str) -> Iterator[Block]:
    """Each chart with its warnings. One that the application cannot draw whole becomes a file."""
    for block in blocks:
        if not isinstance(block, Chart):
            yield block
        elif not block.labels:
            yield Note(f"{block.title}: {block.words['empty']}")
        elif channel.chart(block) is None:
            from specwire.data.charts.drawing import draw

            yield Note(phrase(language, "chart_as_file", title=block.title))
            yield File("chart.svg", draw(block))
        else:
            yield block
            if not block.is_complete:
                yield Note(block.words["partial"])
            if _is_uneven(block):
                yield Note(block.words["uneven"])


def _is_uneven(chart: Chart) -> bool:
    """The applications space their labels evenly. Months differ by a little, which is no harm."""
    steps = [abs(later - earlier) for earlier, later in pairwise(chart.positions or [])]
    return bool(steps) and max(steps) > 1.2 * min(steps)


def _summary(block: Block) -> str:
    if not isinstance(block, Text | Note | Chart):
        return ""
    text = block.title if isinstance(block, Chart) else block.text
    text = re.sub(r"\\(\W)|[*`]", r"\1", text) if isinstance(block, Text) else text
    text = " ".join(text.split())
    # Not inside a figure, which would then read as a smaller one.
    return (
        text if len(text) <= _SUMMARY_CHARS else text[:_SUMMARY_CHARS].rstrip("0123456789,.") + "…"
    )
