"""The account, the secret, TLS, and recovery from a lost connection."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from specwire.core.errors import SettingsError
from specwire.core.secrets import EnvironmentSecrets
from specwire.settings import DatabaseSettings, load_settings, validate_settings
from specwire.sources.sql.mysql.engine import ENGINE
from tests.sources.sql.postgresql.test_connections import until
from tests.support.model import call
from tests.support.needs import specwire
from tests.support.router import DATABASE, tool_results
from tests.support.tls import write_certificate

COUNT = "SELECT count(*) AS n FROM stations"
FIVE = [{"n": 5}]
PASSWORD = "p@ss/密:码"


@pytest.fixture(scope="module")
def name(cases_url):
    return urlsplit(cases_url).path[1:]


@pytest.fixture(scope="module")
def login(engine, name):
    """As RDS writes it."""
    user = urlsplit(engine.account(name, f"SELECT ON {name}.*", password=PASSWORD)).username
    place = {"host": "127.0.0.1", "port": engine.server.port, "dbname": name}
    return {"engine": "mysql", "username": user, "password": PASSWORD, **place}


@pytest.mark.parametrize(
    ("grant", "named"),
    [
        ("FILE ON *.*", "FILE"),
        ("INSERT ON stations", "INSERT"),
        ("UPDATE (note, city) ON stations", "UPDATE"),
        ("DROP ON elsewhere.*", "DROP"),
        ("ALL ON *.*", "ALL PRIVILEGES|FILE"),
    ],
)
async def test_an_account_that_can_do_more_than_read_is_refused(
    grant, named, connect, engine, name
):
    database = connect(engine.account(name, f"SELECT ON {name}.*", grant))

    [finding] = await database.findings()

    assert finding["level"] == "fail" and "GRANT SELECT, SHOW VIEW ON" in finding["message"]
    assert any(each in finding["message"] for each in named.split("|"))
    assert "more than read" in (await database.call(sql=COUNT)).error


async def test_roles_count_even_if_they_are_not_active(connect, engine, name):
    engine.server.execute(
        "CREATE ROLE reader, writes, holds_writes; GRANT SELECT ON stations TO reader;"
        "GRANT DELETE ON meters TO writes; GRANT writes TO holds_writes",
        name,
    )
    url = engine.account(name, "reader")
    user = urlsplit(url).username
    engine.server.execute(f"SET DEFAULT ROLE reader {'FOR' if engine.is_mariadb else 'TO'} {user}")
    assert await connect(url).rows(COUNT) == FIVE

    engine.server.execute(f"GRANT holds_writes TO {user}")

    assert "it has DELETE" in await connect(url).error(COUNT)


async def test_the_check_names_what_the_settings_get_wrong(connect, cases_url):
    database = connect(cases_url, tables=["stations", "Stations"], hide=["stations.typo"])

    found = [(each["level"], each["path"]) for each in await database.findings()]

    assert found == [("fail", "stations.typo"), ("fail", "Stations")]
    assert await connect(cases_url).findings() == []


def test_identity_is_refused_at_load():
    with pytest.raises(SettingsError, match="row-level security"):
        validate_settings({"databases": {"db": DATABASE | {"engine": "mysql", "identity": True}}})


async def test_the_settings_fill_in_what_the_json_of_rds_lacks(connect, login):
    bare = json.dumps({key: login[key] for key in ["username", "password"]})
    place = {"host": f"127.0.0.1:{login['port']}", "database": login["dbname"]}

    assert await connect(json.dumps(login)).rows(COUNT) == FIVE
    assert await connect(bare, **place).rows(COUNT) == FIVE
    assert "has no host" in await connect(bare).error(COUNT)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"password": "hunter2"}, "refused the user or the password"),
        ({"dbname": "hunter2"}, "no database of that name"),
        ({"socket": "/nonexistent/hunter2"}, "nothing is listening"),
        ({"port": "hunter2"}, "neither a mysql:// URL"),
        ({"sslmode": "hunter2"}, "must be disable"),
        ({"sslmode": "verify-full"}, "certificate is not trusted. Set `ca_bundle`"),
    ],
)
async def test_a_failed_login_names_its_cause_and_no_secret(change, cause, connect, login):
    error = await connect(json.dumps(login | change)).error(COUNT)

    assert cause in error and "hunter2" not in error and login["username"] not in error


async def test_the_certificate_and_its_name_are_verified(connect, engine, login, tmp_path):
    secret, own = json.dumps(login), engine.server.certificate
    other = write_certificate(tmp_path / "other.pem")

    assert await connect(secret, ca_bundle=own).rows(COUNT) == FIVE
    assert "not trusted" in await connect(secret, ca_bundle=other).error(COUNT)
    by_name = connect(json.dumps(login | {"host": "localhost"}), ca_bundle=own)
    assert "not trusted for this host name" in await by_name.error(COUNT)


async def test_a_host_that_is_not_named_as_loopback_is_verified_by_default(connect, login):
    url = f"mysql://{login['username']}:p%40ss%2F密:码@127.1:{login['port']}/{login['dbname']}"

    assert "not trusted" in await connect(url).error(COUNT)
    assert await connect(url + "?ssl-mode=REQUIRED").rows(COUNT) == FIVE


@pytest.mark.parametrize("options", ["", "?sslmode=require", "?useSSL=false"])
async def test_a_server_that_offers_no_tls_is_sent_no_login(connect, options):
    heard = asyncio.get_running_loop().create_future()

    async def greet_without_tls(reader, writer):
        greeting = b"\x0a8.0.0\0" + bytes(13) + b"\xff\xf7\x21" + bytes(28)
        writer.write(len(greeting).to_bytes(4, "little") + greeting)
        heard.set_result(await reader.read(1000))
        writer.close()

    async with await asyncio.start_server(greet_without_tls, "127.0.0.1", 0) as server:
        url = f"mysql://ann:hunter2@127.1:{server.sockets[0].getsockname()[1]}/shop{options}"

        assert "does not offer TLS" in (await connect(url).call(sql=COUNT)).error
        assert await heard == b""


async def test_a_token_takes_the_passwords_place_over_tls(connect, login):
    settings = DatabaseSettings(**DATABASE | {"engine": "mysql"})
    url = f"mysql://127.0.0.1:{login['port']}/{login['dbname']}?sslmode=disable"
    tokens = {("127.0.0.1", login["port"]): PASSWORD}

    secret = ENGINE.with_token(url, settings, login["username"], lambda *place: tokens[place])

    assert json.loads(secret)["sslmode"] == "require" and await connect(secret).rows(COUNT) == FIVE


async def test_a_rotated_password_is_fetched_again(connect, login):
    class Rotated(EnvironmentSecrets):
        async def get(self, name, *, refresh=False):
            return json.dumps(login if refresh else login | {"password": "old"})

    assert await connect(Rotated({})).rows(COUNT) == FIVE


async def test_a_restart_is_not_noticed(connect, engine, login):
    database = connect(json.dumps(login))
    await asyncio.gather(*(database.call(sql=COUNT) for _ in range(3)))

    engine.server.restart()

    assert await database.rows(COUNT) == FIVE


async def test_a_silent_server_is_given_up_and_then_found_again(connect, engine, cases_url):
    database, server = connect(cases_url), int((engine.server.folder / "pid").read_text())
    await database.rows(COUNT)

    os.kill(server, signal.SIGSTOP)
    try:
        # Each thread stops in its own time, and one that still runs could answer.
        threads = Path(f"/proc/{server}/task")
        await until(lambda: all(") T " in each.read_text() for each in threads.glob("*/stat")))
        assert "in time" in await database.error(COUNT, deadline=time.time() + 0.5)
    finally:
        os.kill(server, signal.SIGCONT)

    assert await database.rows(COUNT) == FIVE


async def test_many_calls_share_five_connections_and_hold_no_lock(connect, engine, name):
    url = engine.account(name, f"SELECT ON {name}.*")
    engine.server.execute(f"ALTER USER {urlsplit(url).username} WITH MAX_USER_CONNECTIONS 5")
    database = connect(url)

    outcomes = await asyncio.gather(*(database.call(sql=COUNT) for _ in range(20)))

    assert [each.result["rows"] for each in outcomes] == [FIVE] * 20
    engine.server.execute("SET lock_wait_timeout = 1; ALTER TABLE stations COMMENT ''", name)


def test_a_question_joins_mysql_to_postgresql(router, model, cases_url, postgres):
    postgres.create_database(
        name := f"targets_{urlsplit(cases_url).username}",
        "CREATE TABLE targets AS SELECT 1 AS station_id, 60.5 AS kg",
    )
    by_chat = DATABASE | {"sql_by": "chat", "tables": ["*"]}
    databases = {
        "sales": by_chat | {"tool": "sales", "secret": "SALES", "engine": "mysql"},
        "plans": by_chat | {"tool": "plans", "secret": "PLANS"},
    }
    join = "SELECT t2.kg - sum(t1.kg) AS short FROM t1 JOIN t2 USING (station_id) GROUP BY t2.kg"
    model.will(
        call("sales", sql="SELECT station_id, kg FROM refuel_orders"),
        call("plans", sql="SELECT * FROM targets"),
        call("query_results", sql=join),
        "It is 10.5 kg short.",
    )
    running = router(databases=databases, secrets={"SALES": cases_url, "PLANS": postgres.url(name)})

    assert running.ask("How far is station 1 from its target?").text == "It is 10.5 kg short."
    assert tool_results(model.bodies[-1])[-1]["rows"] == [{"short": 10.5}]


def test_init_knows_the_engine_by_the_url(cases_url, tmp_path):
    project, env = tmp_path / "shop", {"DATABASE_URL": cases_url}

    made = specwire("init", project, "--database", env=env)

    assert made.returncode == 0, made.stderr
    [database] = load_settings(project / "specwire.toml").databases.values()
    assert database.engine == "mysql" and "stations" in database.tables
    assert specwire("test", cwd=project, env=env).returncode == 0


@pytest.mark.parametrize(("own", "other"), [("postgresql", "pymysql"), ("mysql", "psycopg")])
def test_an_engine_imports_no_other_driver(own, other):
    modules = f"sys, specwire.sources.sql.tool, specwire.sources.sql.{own}.engine"

    subprocess.run(
        [sys.executable, "-c", f"import {modules}; assert {other!r} not in sys.modules"], check=True
    )


async def test_a_locked_table_fails_by_itself(connect, engine, cases_url, name):
    database = connect(cases_url, timeout=60)

    with engine.server.connect(name) as other:
        other.cursor().execute("LOCK TABLES meters WRITE")

        assert "Lock wait timeout" in (await database.call(sql="SELECT * FROM meters")).error
        assert await database.rows(COUNT) == FIVE
