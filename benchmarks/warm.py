"""Warm turns and warm calls."""

import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial

import httpx

from benchmarks.figures import Ratio, by_turns, cpu_ms
from benchmarks.rig import KEY, SIDES, Rig, function_of, order
from tests.support.lambdas import streamed_text

HEADERS = {"Authorization": f"Bearer {KEY}"}


def first_token(rig: Rig) -> Iterator[Ratio]:
    def waited_ms(url: str) -> float:
        started = time.perf_counter()
        with http.stream("POST", url, json=order(start_ms=300, tokens=20, gap_ms=3)) as response:
            times = [time.perf_counter() for line in response.iter_lines() if "氢能" in line]
        return (times[0] - started) * 1000

    one_pass, two_pass = (rig.layer_environment(rig.blog(way)) for way in ("streamed", "two-pass"))
    with (
        rig.behind_uvicorn(rig.python, "built_router", one_pass) as (_, streamed_url),
        rig.behind_uvicorn(rig.python, "built_router", two_pass) as (_, two_pass_url),
        httpx.Client(headers=HEADERS, timeout=60) as http,
    ):
        urls = [streamed_url, two_pass_url, f"{rig.upstream}/chat/completions"]
        ours, classic, direct = by_turns(21, *(partial(waited_ms, url) for url in urls))
    work = "First token of small talk, from a model that takes 300 ms"
    yield Ratio(work, "two-pass routing", ours, classic, 0.55)
    yield Ratio(work, "the model directly", ours, direct, 1.03)


def turn_ms(http: httpx.Client, server: tuple[int, str], turns: int, **manner: object) -> float:
    """The server's CPU time for each turn."""
    pid, url = server
    before = cpu_ms(pid)
    bodies = [http.post(url, json=order(**manner)).content for _ in range(turns)]
    spent = cpu_ms(pid) - before
    assert {streamed_text(body) for body in bodies} == {"氢能" * 200}
    return spent / turns


def turn_cpu(rig: Rig) -> Iterator[Ratio]:
    layer = rig.layer_environment(rig.blog())
    with (
        rig.behind_uvicorn(rig.python, "built_router", layer) as router,
        rig.behind_uvicorn(rig.python, "relay", layer) as relay,
        rig.behind_uvicorn(rig.peers_python, "with_agents") as agents,
        httpx.Client(headers=HEADERS, timeout=60) as http,
    ):
        spent_ms = partial(turn_ms, http, tool=True)
        for packed, framing in [(True, "in one HTTP chunk"), (False, "in 200 HTTP chunks")]:
            sides = (partial(spent_ms, each, 20, packed=packed) for each in (router, relay, agents))
            ours, floor, peer = by_turns(15, *sides)
            work = f"Router CPU: a tool call, and 200 tokens at once {framing}"
            yield Ratio(work, "an httpx byte relay", ours, floor, 2)
            yield Ratio(work, "openai-agents", ours, peer, 0.25)
        ours, peer = by_turns(
            11, *(partial(spent_ms, each, 2, gap_ms=3) for each in (router, agents))
        )
    yield Ratio("Router CPU: the same, with tokens 3 ms apart", "openai-agents", ours, peer, 0.7)


def operation_call(rig: Rig) -> Iterator[Ratio]:
    environment = rig.layer_environment(rig.blog(), function_of(rig.blog(), "getPost"))
    log = rig.folder / "warm_call.log"
    with log.open("w") as output:
        command = [rig.python, SIDES / "warm_call.py", "32"]
        subprocess.run(command, env=environment, stdout=output, check=True)
    ours, bare = zip(*json.loads(log.read_text().splitlines()[-1])[1:], strict=True)
    yield Ratio("A warm operation call", "bare httpx", ours, bare, 1.35)
