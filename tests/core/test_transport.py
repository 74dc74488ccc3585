"""The HTTP client closes its sockets, however a request ends."""

import asyncio
import gc
from contextlib import suppress

import httpx
import pytest

from specwire.core.errors import SettingsError
from specwire.core.transport import load_authorities_ahead, new_client


class Peer:
    """A server that sends the start of a response, and counts the connections that are open."""

    def __init__(self, reply):
        self.reply, self.opened, self.open = reply, 0, 0

    async def __call__(self, reader, writer):
        self.opened, self.open = self.opened + 1, self.open + 1
        with suppress(ConnectionError):
            while await reader.read(1000):
                writer.write(self.reply)
        self.open -= 1
        writer.close()


async def started(peer):
    server = await asyncio.start_server(peer, "127.0.0.1", 0)
    return server, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"])
@pytest.mark.parametrize("times", [1, 2])
async def test_a_request_that_is_cancelled_at_any_step_leaves_no_socket_open(reply, times):
    server, url = await started(peer := Peer(reply))
    async with new_client() as client:
        for steps in range(30):
            request = asyncio.create_task(client.get(url))
            for step in range(steps + times):
                await asyncio.sleep(0)
                if step >= steps:
                    request.cancel()
            await asyncio.wait([request], timeout=0.01)
            request.cancel()
        del request
        gc.collect()  # anyio leaves to it a socket that connects just as it is cancelled
        async with asyncio.timeout(20):
            while peer.open:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
    server.close()
    assert peer.opened > 10


async def test_a_request_has_the_clients_limit_on_connecting_and_a_closed_client_sends_none():
    server, url = await started(Peer(b"HTTP/1.1 204 No Content\r\n\r\n"))
    async with new_client() as client:
        await client.send(request := httpx.Request("GET", url))
    assert request.extensions["timeout"] == httpx.Timeout(None, connect=5).as_dict()
    with pytest.raises(RuntimeError, match="closed"):
        await client.get(url)
    server.close()


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_authorities_that_could_not_be_loaded_ahead_fail_the_client():
    load_authorities_ahead("no certificate")
    with pytest.raises(SettingsError, match="no HTTP client"):
        new_client("no certificate")


async def test_a_connection_is_used_again():
    server, url = await started(peer := Peer(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"))
    async with new_client() as client:
        assert [(await client.get(url)).text for _ in range(3)] == ["ok"] * 3
    server.close()
    assert peer.opened == 1
