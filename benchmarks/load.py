"""Many streams at once, and many turns in a row."""

import asyncio
from collections.abc import Iterator

import httpx

from benchmarks.figures import Fact, megabytes
from benchmarks.rig import KEY, SECRETS, Rig, order
from tests.support.lambdas import Lambdas, streamed_text, url_event

STREAMS = 200
TURNS = 5000
SETTLED_AFTER = 500
FLAT_MEGABYTES = 2


def many_streams(rig: Rig) -> Iterator[Fact]:
    open_now = most_open = 0

    async def is_intact(http: httpx.AsyncClient, number: int) -> bool:
        nonlocal open_now, most_open
        word = f"氢{chr(0xAC00 + number)};"  # a digit would be a figure that the data did not give
        request = order(tool=True, word=word, tokens=100, gap_ms=50)
        async with http.stream("POST", f"{url}/chat", json=request) as response:
            open_now += 1
            most_open = max(most_open, open_now)
            body = await response.aread()
            open_now -= 1
        return streamed_text(body) == word * 100

    async def all_at_once() -> list[bool]:
        headers, limits = {"Authorization": f"Bearer {KEY}"}, httpx.Limits(max_connections=None)
        async with httpx.AsyncClient(headers=headers, limits=limits, timeout=120) as http:
            return await asyncio.gather(*(is_intact(http, number) for number in range(STREAMS)))

    with rig.serving(folder=rig.blog().folder.parents[1], **SECRETS) as (_, url):
        intact = sum(asyncio.run(all_at_once()))
    finding = f"{intact} came whole and unmixed; {most_open} were open at one time"
    yield Fact(f"{STREAMS} streams on `specwire serve`", finding, intact == most_open == STREAMS)


def many_turns(rig: Rig) -> Iterator[Fact]:
    event = url_event("/chat", order(tool=True, packed=True), key=KEY)
    with Lambdas(rig.blog(), rig.environment) as lambdas:

        def memory_after(turns: int) -> list[float]:
            for _ in range(turns):
                assert streamed_text(lambdas["RouterFunction"].invoke(event).body) == "氢能" * 200
            return [megabytes(each.process.pid, "VmRSS") for each in lambdas.started.values()]

        early, late = memory_after(SETTLED_AFTER), memory_after(TURNS - SETTLED_AFTER)
    for name, before, after in zip(["router", "operation"], early, late, strict=True):
        finding = f"{before:.1f} MB after {SETTLED_AFTER} turns, {after:.1f} MB after {TURNS:,}"
        yield Fact(f"Memory of one warm {name} function", finding, after - before < FLAT_MEGABYTES)
