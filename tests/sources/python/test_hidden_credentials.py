"""A Python tool's results and errors lose their credentials, as an API's do."""

from contextlib import aclosing

from specwire.contracts.checks import check_contracts
from specwire.core.calls import ToolRequest
from specwire.core.credential_fields import HIDDEN
from specwire.core.secrets import EnvironmentSecrets
from specwire.hosts.local.tools import local_runner
from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog

TOOLS = """
from typing import TypedDict

class User(TypedDict):
    password: str
    token: str

def users(host: str = "") -> list[User]:
    if host:
        raise OSError(f"cannot reach postgres://app:{'marker'.upper()}@{host}")
    return [{"password": "MARKER", "token": "shown"}]
"""


async def test_they_are_hidden_and_reported_unless_they_are_revealed(tmp_path, caplog):
    (tmp_path / "staff.py").write_text(TOOLS)
    section = {"file": tmp_path / "staff.py", "reads": ["users"], "reveal": ["users.token"]}
    settings = validate_settings({"python": {"staff": section | {"timeout": 60}}})
    catalog, report = compile_catalog(settings)
    assert "staff: hidden in users, as credentials: password" in map(str, report)
    async with aclosing(local_runner(settings, catalog, EnvironmentSecrets({}))) as runner:
        read = await runner.run(ToolRequest("users", {}))
        failed = await runner.run(ToolRequest("users", {"host": "db"}))
        [check] = await check_contracts(catalog.tools.values(), runner)
    assert read.result == [{"password": HIDDEN, "token": "shown"}]
    assert f"app:{HIDDEN}@db" in failed.error
    assert "MARKER" not in str(list(read.table.rows())) + caplog.text
    assert check.line() == "ok users: hidden as credentials: password"


async def test_the_secret_stays_out_of_what_a_function_prints_or_logs(tmp_path, capfd):
    (tmp_path / "loud.py").write_text(
        "import logging, os\n"
        "def fetch() -> None:\n"
        "    print('the key is', os.environ['KEY'])\n"
        "    logging.warning('GET /?k=%s', os.environ['KEY'])\n"
    )
    section = {"file": tmp_path / "loud.py", "reads": ["fetch"], "secret": "KEY", "timeout": 60}
    settings = validate_settings({"python": {"loud": section}})
    secrets = EnvironmentSecrets({"KEY": "marker-of-a-key"})
    async with aclosing(local_runner(settings, compile_catalog(settings)[0], secrets)) as runner:
        assert (await runner.run(ToolRequest("fetch", {}))).error is None
    log = capfd.readouterr().err
    assert (log.count("[redacted]"), "marker" in log) == (2, False)
