"""A turn that totals rows by month, with a model that takes 300 ms."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

import httpx
import psycopg

from benchmarks.figures import Fact, Ratio, by_turns
from benchmarks.rig import BLOG, Rig
from specwire.demo.postgres import Postgres
from tests.support.http import Response, Server
from tests.support.model import FakeModel, Say, call
from tests.support.router import tool_results

MODEL_SECONDS = 0.3
TARGETS = {100: 1.05, 50_000: 0.7}
ROUNDS = 7
MAX_MEGABYTES = 400
PAGE_SIZE = 1_000
# Both SQLite and DuckDB read it.
BY_MONTH = (
    "SELECT strftime('%Y-%m', sold) AS month, count(*) AS n, sum(amount) AS total "
    "FROM t1 GROUP BY 1 ORDER BY 1"
)
GREEDY = "SELECT list(repeat('x', 500) || a.id) FROM t1 a, t1 b"
ORDERS = """CREATE TABLE orders AS SELECT n AS id, n % 7 AS station, 'Driver ' || n % 900 AS driver,
    timestamptz '2026-01-01 00:00Z' + n * interval '613 s' AS sold, n % 3 = 0 AS paid,
    (n % 4000 / 100.0)::numeric(8, 2) AS kg, (n * 7919 % 90000 / 100.0)::numeric(8, 2) AS amount,
    left(md5(n::text), 12) AS note FROM generate_series(1, 50000) n;
    CREATE VIEW pages AS SELECT id, row_to_json(orders)::text AS record FROM orders"""
SETTINGS = """
[model]
base_url = "{model}/v1"
name = "m"
[apis.shop]
openapi = "{document}"
base_url = "{api}"
[databases.main]
tool = "query"
description = "Orders."
secret = "DATABASE_URL"
tables = ["orders"]
sql_by = "chat"
"""


def document(folder: Path) -> Path:
    last = {"name": "last_id", "in": "query", "schema": {"type": "integer"}}
    operation = {"operationId": "listOrders", "parameters": [last], "responses": {"200": {}}}
    described = json.loads(BLOG.read_bytes()) | {"paths": {"/orders": {"get": operation}}}
    (path := folder / "shop.json").write_text(json.dumps(described))
    return path


def orders_api(records: list[str]) -> Server:
    @cache
    def page(target: str) -> Response:
        given = parse_qs(urlsplit(target).query)
        last, start = int(given["last_id"][0]), int(given.get("from", [0])[0])
        end = min(start + PAGE_SIZE, last)
        more = {"Link": f'</orders?last_id={last}&from={end}>; rel="next"'} if end < last else {}
        headers = {"Content-Type": "application/json", "X-Total-Count": str(last), **more}
        return Response(f"[{','.join(records[start:end])}]".encode(), headers=headers)

    return Server(lambda request: page(request.target))


@contextmanager
def shop(rig: Rig) -> Iterator[tuple[FakeModel, Callable]]:
    """Gives the model, and what starts a router over the same orders in a database and an API."""
    with Postgres() as postgres, TemporaryDirectory(dir=rig.folder) as name:
        postgres.create_database("shop", ORDERS)
        with psycopg.connect(url := postgres.url("shop")) as connection:
            records = [row[0] for row in connection.execute("SELECT record FROM pages ORDER BY id")]
        with orders_api(records) as api, FakeModel("") as model:
            folder = Path(name)
            settings = SETTINGS.format(model=model.url, api=api.url, document=document(folder))
            (folder / "specwire.toml").write_text(settings)
            yield model, partial(rig.serving, folder=folder, DATABASE_URL=url)


def fetches(rows: int) -> dict[str, Say]:
    return {
        "a database": call("query", sql=f"SELECT * FROM orders WHERE id <= {rows}"),
        "an API": call("listOrders", last_id=rows, all_pages=True),
    }


def turn_ms(model: FakeModel, url: str, fetch, rows: int, sql: str = BY_MONTH) -> float:
    def slowly(reply):
        return lambda body: time.sleep(MODEL_SECONDS) or reply

    model.will(*map(slowly, [fetch, call("query_results", sql=sql), "Done."]))
    question = {"messages": [{"role": "user", "content": "Total the orders by month"}]}
    with httpx.Client(timeout=120) as http:
        start = time.perf_counter()
        http.post(f"{url}/v1/chat/completions", json=question).raise_for_status()
        elapsed = time.perf_counter() - start
    result = tool_results(model.requests[-1].json)[-1]
    if sql == BY_MONTH:
        assert sum(month["n"] for month in result["rows"]) == rows
    else:
        assert "memory" in str(result)
    return elapsed * 1000


def family_megabytes(pid: int) -> float:
    """Of a process and its descendants. A page that several share counts once."""
    with suppress(OSError, IndexError):  # it has just ended
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().partition("Pss:")[2].split()[0]
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for each in lists for child in each.read_text().split()]
        return int(own) / 1024 + sum(map(family_megabytes, children))
    return 0


def peak_megabytes(pid: int, work) -> float:
    with ThreadPoolExecutor(1) as thread:
        running, peak = thread.submit(work), 0.0
        while not running.done():
            peak = max(peak, family_megabytes(pid))
            time.sleep(0.005)
        running.result()
    return peak


def monthly_totals(rig: Rig) -> Iterator[Ratio]:
    def first_turn_ms(code: dict[str, str]) -> float:
        with start(**code) as (_, url):
            return turn_ms(model, url, fetches(100)["an API"], 100)

    with shop(rig) as (model, start), ExitStack() as running:
        routers = [running.enter_context(start(**code)) for code in rig.both_codes]
        for rows, target in TARGETS.items():
            for source, fetch in fetches(rows).items():
                work = f"Totalling {rows:,} rows of {source} by month"
                sides = [partial(turn_ms, model, url, fetch, rows) for _, url in routers]
                yield Ratio(work, rig.beside, *by_turns(ROUNDS, *sides), target)
        work = "Totalling 100 rows of an API by month, in a new router"
        sides = [partial(first_turn_ms, code) for code in rig.both_codes]
        yield Ratio(work, rig.beside, *by_turns(ROUNDS, *sides), TARGETS[100])


def query_memory(rig: Rig) -> Iterator[Fact]:
    queries = {
        "totalling 50,000 rows by month": BY_MONTH,
        "a query that runs out of memory": GREEDY,
    }
    with shop(rig) as (model, start), start() as (pid, url):
        turn = partial(turn_ms, model, url, fetches(50_000)["an API"], 50_000)
        for what, sql in queries.items():
            peak = peak_megabytes(pid, partial(turn, sql))
            finding = f"{peak:.0f} MB at the peak. The target is {MAX_MEGABYTES} MB"
            subject = f"The router, its tools and its engine: {what}"
            yield Fact(subject, finding, peak < MAX_MEGABYTES)
