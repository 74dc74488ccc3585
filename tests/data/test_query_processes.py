import asyncio
import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from specwire.core.errors import ToolError
from specwire.data.query import run_query

ENDLESS = "SELECT max(hash(range)) FROM range(1e15::BIGINT)"
ROUTER = f"""
import asyncio, sys, time
from specwire.data.query import run_query
async def main():
    await run_query("SELECT 1", None, "UTC", time.time() + 60)
    print("duckdb" in sys.modules, flush=True)
    await run_query({ENDLESS!r}, None, "UTC", time.time() + 60)
asyncio.run(main())
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def ask(sql, seconds=60, **options):
    return run_query(sql, None, "UTC", time.time() + seconds, **options)


def children(pid):
    threads = Path(f"/proc/{pid}/task").glob("*")  # any of which may end before it is read
    lists = (read(pid, f"task/{each.name}/children") for each in threads)
    return [int(child) for each in lists for child in each.split()]


def engines(router):
    return [pid for pid in children(router) if b"data.worker" in read(pid, "cmdline")]


def queries(router):
    return [pid for engine in engines(router) for pid in children(engine)]


def read(pid, name):
    """Nothing for a process that has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("DELETE FROM t1", "only one SELECT"),
        ("SELECT 1; DROP TABLE t1", "only one SELECT"),
        ("ATTACH '{folder}/made.db'", "only one SELECT"),
        ("COPY (SELECT 1) TO '{folder}/made.csv'", "only one SELECT"),
        ("SET enable_external_access = true", "only one SELECT"),
        ("LOAD '{folder}/x'", "only one SELECT"),
        ("FROM read_text('{folder}/given.csv')", "FROM takes only"),
        ("FROM query('SELECT 1')", "FROM takes only"),
        ("FROM '{folder}/given.csv'", "t1"),
        ("SELECT repeat('x', 1000000000)", "memory"),
        ("SELECT list(range) FROM range(1000000000)", "memory"),
    ],
)
async def test_a_query_can_only_read_tables_within_its_memory(tables, tmp_path, sql, words):
    (tmp_path / "given.csv").write_text("a\n1\n")
    with pytest.raises(ToolError, match=words):
        await tables([{"n": 1}]).rows(sql.format(folder=tmp_path))
    assert [each.name for each in tmp_path.iterdir()] == ["given.csv"]


@on_linux
async def test_a_query_that_runs_out_of_time_is_ended_and_logged(caplog):
    caplog.set_level(logging.INFO, "specwire.data")
    with pytest.raises(ToolError, match="took too long"):
        await ask(ENDLESS, 0.5, request_id="r7")
    assert [(each.request_id, each.reason) for each in caplog.records] == [("r7", "time")]
    await until(lambda: not queries(os.getpid()), seconds=8)  # before its own alarm


async def test_one_callers_slow_queries_do_not_hold_up_anothers():
    slow = [asyncio.create_task(ask(ENDLESS, caller="ann")) for _ in range(12)]
    await asyncio.sleep(0)
    assert (await ask("SELECT 1 AS n", caller="bob")).result.result == {"rows": [{"n": 1}]}
    assert not any(task.done() for task in slow)
    for task in slow:
        task.cancel()
    await asyncio.wait(slow)


@on_linux
async def test_the_engine_has_no_credentials_or_files_and_ends_with_the_router():
    environment = os.environ | {"AWS_SECRET_ACCESS_KEY": "marker"}
    router = await asyncio.create_subprocess_exec(
        sys.executable, "-c", ROUTER, env=environment, stdout=subprocess.PIPE
    )
    try:
        assert await router.stdout.readline() == b"False\n"
        # The endless query is the one that has used a tenth of a second.
        busy = await until(
            lambda: [
                pid
                for pid in queries(router.pid)
                if int((read(pid, "stat").split() or [0] * 14)[13]) > 10
            ]
        )
        started = [*engines(router.pid), *busy]
        assert all(b"marker" not in read(pid, "environ") for pid in started)
        assert b"Max open files 0 0" in b" ".join(read(busy[0], "limits").split())
    finally:
        router.kill()
        await router.wait()
    await until(lambda: not any(read(pid, "cmdline") for pid in started), seconds=8)


@on_linux
async def test_an_engine_that_has_died_is_started_again():
    await ask("SELECT 1")
    [engine] = engines(os.getpid())
    os.kill(engine, signal.SIGKILL)
    # Its command line is gone some time before its socket closes. This waits for the very end.
    await asyncio.to_thread(os.waitid, os.P_PID, engine, os.WEXITED | os.WNOWAIT)
    assert (await ask("SELECT 2 AS n")).result.result == {"rows": [{"n": 2}]}
