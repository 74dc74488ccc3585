"""`specwire serve --host`. Each request goes to 127.0.0.1, with the headers of a reverse proxy."""

import re
import signal
from contextlib import contextmanager

import httpx
import pytest

from tests.cli.test_chat_commands import start
from tests.support.model import call
from tests.support.needs import ROOT, specwire
from tests.support.router import Answer, blog, user

KEYS = '[access]\nkeys_secret = "CLIENT_KEYS"\n'
PROXIED = {"Host": "chat.example.com", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
ANN = PROXIED | {"Authorization": "Bearer the-long-key-of-ann"}


@pytest.fixture
def project(tmp_path, model, server, monkeypatch):
    server.handler = blog
    monkeypatch.setenv("CLIENT_KEYS", '{"ann": "the-long-key-of-ann"}')

    def write(access):
        path = tmp_path / "specwire.toml"
        path.write_text(
            f'[model]\nbase_url = "{model.url}"\nname = "small"\n'
            f'[apis.blog]\nopenapi = "{ROOT}/openapi/jsonplaceholder.json"\n'
            f'base_url = "{server.url}"\n{access}'
        )
        return path

    return write


@contextmanager
def serving(config, host):
    with start("serve", "--config", config, "--host", host, "--port", "0") as process:
        try:
            port = re.search(rf"http://{host}:(\d+)", process.stderr.readline())[1]
            # Uvicorn by itself would believe a proxy's headers from 127.0.0.1 only.
            transport = httpx.HTTPTransport(local_address="127.0.0.2")
            url = f"http://127.0.0.1:{port}"
            with httpx.Client(base_url=url, transport=transport, timeout=60) as client:
                yield client
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=30)


def test_behind_a_proxy_keys_count_links_are_public_and_state_outlives_a_restart(project, model):
    config, question = project(KEYS), {"messages": [user("Export the posts")]}
    model.will(call("listPosts"), call("export_result", table="t1", format="csv"), "Done.")
    with serving(config, "0.0.0.0") as client:
        assert client.post("/chat", json=question, headers=PROXIED).status_code == 401
        answer = Answer(client.post("/chat", json=question, headers=ANN))
        chat_key = client.get("/page/session", headers=ANN).json()["key"]
    link = re.search(r"https://chat\.example\.com(/results/\w+\.csv)", answer.text)[1]
    assert '"arguments"' not in answer.response.text  # show_tools is off, as it is on AWS
    with serving(config, "0.0.0.0") as client:
        assert client.get(link, headers=PROXIED).status_code == 200
        assert client.get("/page/session", headers=ANN).json()["key"] == chat_key


def test_a_server_without_keys_refuses_a_proxy_that_rewrites_the_host(project):
    with serving(project(""), "127.0.0.1") as client:
        assert client.get("/page/session").status_code == 200
        refused = client.get("/page/session", headers={"X-Forwarded-For": "192.0.2.7"})
    assert (refused.status_code, "through a proxy" in refused.text) == (403, True)


@pytest.mark.parametrize(
    ("access", "host", "cause"),
    [
        ("", "0.0.0.0", "set `keys_secret`"),
        (KEYS + "anonymous = true", "::", "remove `anonymous`"),
        (KEYS, "", "takes an IP address"),
        (KEYS, "0.0.0.0", "saved chats"),
        (KEYS, "127.0.0.1", "saved chats"),
    ],
)
def test_an_address_that_is_not_safe_to_serve_is_refused(project, tmp_path, access, host, cause):
    (tmp_path / ".specwire").write_text("not a folder")
    done = specwire("serve", "--config", project(access), "--host", host, "--port", 0, timeout=60)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_any_later_command_deletes_an_export_that_expired_while_nothing_ran(project, tmp_path):
    (saved := tmp_path / ".specwire/saved").mkdir(parents=True)
    for expires in (1, 10**11):
        (saved / f"{expires}-export").write_text("rows")
    assert specwire("generate", "--config", project("")).returncode == 0
    assert [each.name for each in saved.iterdir()] == [f"{10**11}-export"]
