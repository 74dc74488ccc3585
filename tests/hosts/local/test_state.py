import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from specwire.core.errors import StoreError
from specwire.data.files import StoredFile
from specwire.hosts.local.state import StateFolder
from tests.support.model import call
from tests.support.needs import ROOT
from tests.support.router import NEW_POST, RunningRouter, assistant, blog

PROGRAM = Path(sys.executable).with_name("specwire")


@pytest.fixture
def state(tmp_path):
    return StateFolder(tmp_path / ".specwire")


@pytest.fixture
def config(tmp_path, server, model):
    server.handler = blog
    (tmp_path / "specwire.toml").write_text(
        f'[model]\nbase_url = "{model.url}/v1"\nname = "fake"\n'
        f'[apis.blog]\nopenapi = "{ROOT}/openapi/jsonplaceholder.json"\n'
        f'base_url = "{server.url}"\nwrites = "confirm"\n'
    )
    return tmp_path / "specwire.toml"


def file_for(seconds, content):
    return StoredFile("a.csv", "text/csv", "ann", int(time.time()) + seconds, content)


def on_disk(state):
    return b"".join(each.read_bytes() for each in state.path.rglob("*") if each.is_file())


@contextmanager
def serving(config):
    command = [PROGRAM, "serve", "--port", "0", "--config", config]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://[\d.:]+", process.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=30) as http:
                yield RunningRouter(url, http, {})
        finally:
            process.terminate()


async def test_what_has_expired_leaves_no_byte_on_disk(state, clock):
    for name, seconds in [("short", 100), ("long", 1000)]:
        await state.store.put(name, f"{name} item", int(time.time()) + seconds)
        await state.files.put("a" * len(name), file_for(seconds, f"{name} export".encode()))
        state.save(file_for(seconds, f"{name} copy".encode()))
    clock(70)
    assert 0 < state.sweep() <= 30
    assert len(re.findall(b"short (item|export|copy)", on_disk(state))) == 3
    clock(31)
    state.sweep()
    assert b"short" not in on_disk(state)
    assert len(re.findall(b"long (item|export|copy)", on_disk(state))) == 3


async def test_the_folder_is_private_and_ignored_and_comes_back_once_removed(state, tmp_path):
    for _ in range(2):
        file = file_for(100, b"rows")
        await state.files.put("ab", file)
        assert (await state.files.get("ab"), await state.files.get("cd")) == (file, None)
        assert await state.store.add("n", 2, file.expires) == 2
        assert state.path.stat().st_mode & 0o777 == 0o700
        assert (state.path / ".gitignore").read_text() == "*\n"
        shutil.rmtree(state.path)


async def test_a_folder_that_cannot_be_made_is_a_failure_of_the_store(state):
    state.path.touch()
    with pytest.raises(StoreError, match=r"\.specwire cannot be used"):
        await state.store.get("a")


def test_approvals_links_and_turns_survive_a_restart(config, model, server):
    with serving(config) as first:
        model.will(call("listPosts"), call("export_result", table="t1", format="csv"), "Here.")
        exported = first.ask("Export").text
        link = re.search(r"/results/[\w.]+", exported)[0]
        model.will(call("createPost", **NEW_POST), "Posted.")
        proposal = first.ask("Post")
    with serving(config) as second:
        assert "Night shifts" in second.http.get(link).text
        second.ask("Post", assistant(proposal.text), f"confirm {proposal.code}")
        model.will(call("export_result", table="t1"), "Here.")
        assert ".xlsx" in second.ask("Export", assistant(exported), "As Excel").text
    assert [each.json for each in server.requests if each.method == "POST"] == [NEW_POST]


def test_mcp_saves_beside_the_settings_and_deletes_what_an_earlier_run_left(config, state):
    old = state.save(file_for(-1, b"old"))
    params = {"name": "export_result", "arguments": {"calls": [{"name": "listPosts"}]}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    done = subprocess.run(
        [PROGRAM, "mcp", "--config", config], input=request.encode(), capture_output=True
    )
    saved = Path(json.loads(done.stdout)["result"]["structuredContent"]["path"])
    assert (saved.is_relative_to(state.path), saved.exists(), old.exists()) == (True, True, False)


async def test_the_folder_works_on_a_system_with_no_user_ids(state, monkeypatch):
    monkeypatch.delattr("os.getuid")  # as on Windows
    await state.store.put("key", "value", int(time.time()) + 60)
    assert await state.store.get("key") == "value"
