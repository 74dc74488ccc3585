"""Serves an export or a chart to whoever holds its link."""

from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response

from specwire.core.errors import RequestError
from specwire.tools.links import Links

_HEADERS = {
    "Cache-Control": "private, no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Cross-Origin-Resource-Policy": "cross-origin",  # a chat application shows it as an image
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


async def download(links: Links, token: str, request_id: str) -> Response:
    file = await links.open(token, request_id)
    if file is None:
        raise RequestError(404, "unknown_link", "This link is wrong or has expired. Ask again.")
    disposition = "inline" if file.media_type.startswith("image/") else "attachment"
    headers = _HEADERS | {"Content-Disposition": f'{disposition}; filename="{file.name}"'}
    return Response(file.content, headers=headers, media_type=file.media_type)


def base_url_of(request: Request) -> str:
    """The client wrote the Host header, so it must not be able to end a Markdown link."""
    return quote(str(request.base_url).rstrip("/"), safe=":/[]%")
