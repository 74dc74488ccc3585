"""Today's code beside another commit's, on work that every release can do."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from statistics import median

import httpx

from benchmarks import cold, warm
from benchmarks.figures import Fact, Ratio, by_turns, cpu_ms, megabytes
from benchmarks.rig import BLOG, Rig, function_of
from tests.support.http import Response, Server
from tests.support.model import FakeModel, call
from tests.support.router import tool_results

TARGET = 1.05
ROUNDS = 15
LARGE_BYTES = 9_600_000


def start_cpu(rig: Rig) -> Iterator[Ratio | Fact]:
    blogs = [rig.blog(), rig.blog(beside=True)]
    databases = [rig.database(), rig.database(beside=True)]

    def operation(built, tool):
        event = {"arguments": {"id": 1}}
        return partial(cold.function_start, rig, built, function_of(built, tool), event, '"result"')

    sides = {
        "the router": [partial(cold.router_start_of, rig, built) for built in blogs],
        "an operation with a secret": [operation(built, "getPost") for built in blogs],
        "an operation with no secret": [operation(built, "getUser") for built in blogs],
        "a database": [partial(cold.database_start, rig, built) for built in databases],
    }
    with cold.example_database():
        for name, pair in sides.items():
            both = by_turns(cold.ROUNDS, *pair)
            times = ([start.cpu_ms for start in side] for side in both)
            yield Ratio(f"Cold start CPU: {name}", rig.beside, *times, TARGET)
            yield _memory(rig, name, *([start.megabytes for start in side] for side in both))


def router_cpu(rig: Rig) -> Iterator[Ratio]:
    with ExitStack() as running:
        http = running.enter_context(httpx.Client(headers=warm.HEADERS, timeout=60))
        layers = [rig.layer_environment(rig.blog(beside=each)) for each in (False, True)]
        servers = [
            running.enter_context(rig.behind_uvicorn(rig.python, "built_router", layer))
            for layer in layers
        ]
        for work, tool in [("a turn of small talk", False), ("a call and no table", True)]:
            for pace, gap_ms, turns in [("at once", 0, 10), ("3 ms apart", 3, 1)]:
                spent_ms = partial(warm.turn_ms, http, turns=turns, tool=tool, gap_ms=gap_ms)
                both = by_turns(ROUNDS, *(partial(spent_ms, server) for server in servers))
                yield Ratio(f"Router CPU: {work}, with 200 tokens {pace}", rig.beside, *both, 1)


def large_response(rig: Rig) -> Iterator[Ratio | Fact]:
    def post(n: int) -> dict[str, object]:
        # The document does not declare "url", and PHP writes its slashes with a backslash.
        return {
            "userId": n % 7,
            "id": n,
            "title": f"加氢记录 {n}",
            "body": "Done.",
            "url": f"/p/{n}",
        }

    def written(count: int) -> bytes:
        posts = [post(n) for n in range(100_000, 100_000 + count)]
        return json.dumps(posts, ensure_ascii=False).replace("/", r"\/").encode()

    body = written(LARGE_BYTES // len(written(1)))
    with Server(lambda _: Response(body, headers={"Content-Type": "application/json"})) as api:
        sides = (partial(_served, rig, api.url, code) for code in rig.both_codes)
        waits, times, peaks = zip(
            *(zip(*side, strict=True) for side in by_turns(5, *sides)), strict=True
        )
    work = f"One {len(body) / 1e6:.1f} MB response under `serve`"
    yield Ratio(f"{work}: the longest wait of another request", rig.beside, *waits, TARGET)
    yield Ratio(f"{work}: CPU", rig.beside, *times, TARGET)
    yield _memory(rig, "that response", *peaks)


def _served(rig: Rig, api_url: str, code: dict[str, str]) -> tuple[float, float, float]:
    """One turn's longest stall and its CPU time, in milliseconds, and the peak in megabytes."""
    with FakeModel(call("listPosts"), "Done.") as model, httpx.Client(timeout=60) as http:
        options = ["--openapi", BLOG, "--base-url", api_url]
        options += ["--model-url", model.settings["base_url"], "--model", "fake"]
        with rig.serving(*options, **code) as (pid, url), ThreadPoolExecutor() as threads:
            before, waits = cpu_ms(pid), []
            question = {"messages": [{"role": "user", "content": "List them"}]}
            turn = threads.submit(httpx.post, f"{url}/chat", json=question, timeout=60)
            while not turn.done():
                waits.append(http.get(f"{url}/healthz").elapsed.total_seconds() * 1000)
                time.sleep(0.02)
            assert tool_results(model.bodies[1])[0]["truncated"]["total"] > 50_000
            return max(waits), cpu_ms(pid) - before, megabytes(pid)


def _memory(rig: Rig, subject: str, ours: list[float], theirs: list[float]) -> Fact:
    now, then = median(ours), median(theirs)
    finding = f"{now:.1f} MB and {then:.1f} MB: {now / then:.3f}. The target is {TARGET}"
    return Fact(f"Peak memory beside {rig.beside}: {subject}", finding, now / then <= TARGET)
