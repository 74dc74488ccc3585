"""The charts and exports of one request, which the user gets as links."""

import asyncio
import logging
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from specwire.core.errors import StoreError, ToolError
from specwire.core.tables import ResultTable
from specwire.tools.context import CallContext
from specwire.tools.links import Link, Links

if TYPE_CHECKING:
    from specwire.data.charts.data import Chart

MAX_FILE_BYTES = 20_000_000

logger = logging.getLogger("specwire.tools")


@dataclass(frozen=True)
class SharedFile:
    """A chart or an export, which the user gets as a link."""

    kind: Literal["chart", "export"]
    name: str
    title: str
    link: Link
    rows: int
    is_complete: bool
    content: "Chart | bytes" = field(repr=False)  # for a front end that shows it with no link


class FileSharing:
    """Names and stores files. Each method may raise ToolError."""

    def __init__(self, links: Links, timezone: str, context: CallContext) -> None:
        self._links = links
        self._timezone = timezone
        self._context = context
        self.files: list[SharedFile] = []

    async def export(self, table: ResultTable, file_format: str) -> SharedFile:
        from specwire.data.export import FORMATS

        if file_format not in FORMATS:
            raise ToolError('"format" must be "csv" or "xlsx"')
        media_type, write = FORMATS[file_format]
        content = await asyncio.to_thread(write, table, self._timezone)
        if len(content) > MAX_FILE_BYTES:
            raise ToolError(
                f"the file would be over {MAX_FILE_BYTES // 10**6} MB. "
                'Use the format "xlsx", or choose fewer columns or rows'
            )
        name = self._file_name("export", file_format)
        link = await self._store(name, media_type, content)
        is_complete = not table.incomplete
        self.files.append(SharedFile("export", name, name, link, table.size, is_complete, content))
        return self.files[-1]

    async def chart(self, table: ResultTable, chart: "Chart", svg: bytes) -> SharedFile:
        name = self._file_name("chart", "svg")
        link = await self._store(name, "image/svg+xml", svg)
        file = SharedFile("chart", name, chart.title, link, table.size, chart.is_complete, chart)
        self.files.append(file)
        return self.files[-1]

    async def _store(self, name: str, media_type: str, content: bytes) -> Link:
        try:
            return await self._links.issue(name, media_type, content, self._context)
        except StoreError as error:
            logger.error("cannot store a file", extra={"reason": str(error)})
            raise ToolError("the file could not be stored, so the user has no link") from None

    def _file_name(self, kind: str, extension: str) -> str:
        now = datetime.now(ZoneInfo(self._timezone))
        number = f"-{len(self.files) + 1}" if self.files else ""
        return f"{kind}-{now:%Y%m%d-%H%M%S}{number}.{extension}"
