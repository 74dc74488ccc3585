"""Connections survive what production does to them, and leave nothing behind."""

import asyncio
import json
import logging
import subprocess
import time
from contextlib import suppress

import psycopg
import pytest

from specwire.demo.postgres import MANAGER, Postgres
from tests.sources.sql.engines import CASES_SQL
from tests.sources.sql.postgresql.test_cases import CASES, REASONS
from tests.support.http import free_port
from tests.support.needs import program

COUNT, FIVE = "SELECT count(*) FROM stations", [{"count": 5}]
ENDLESS = "SELECT count(*) FROM pressure_log a, pressure_log b, pressure_log c"
PASSWORD = "marker p@ss/'word"


class Vault:
    """Gives the value that it last fetched, as the cache in front of Secrets Manager does."""

    def __init__(self, value):
        self.value = self._cached = value

    async def get(self, name, *, refresh=False):
        self._cached = self.value if refresh else self._cached
        return self._cached


@pytest.fixture(scope="module")
def own_server():
    """One that can be restarted, and that asks the reader for a password."""
    with Postgres() as server:
        server.create_database("cases", CASES_SQL)
        rules = "local all chatbot_reader scram-sha-256\nlocal all all trust\n"
        (server.folder / "data" / "pg_hba.conf").write_text(rules)
        server.restart()
        yield server


def rds_secret(server, password=PASSWORD, **more):
    server.execute(f"ALTER ROLE chatbot_reader PASSWORD $${password}$$")
    return json.dumps({"username": "chatbot_reader", "password": password, **more})


def sessions(url):
    """The state of each of the tool's connections to this database, and the locks that it holds."""
    with psycopg.connect(url) as connection:
        return connection.execute("""
            SELECT state, (SELECT count(*) FROM pg_locks WHERE pid = a.pid) FROM pg_stat_activity a
            WHERE datname = current_database() AND application_name = 'specwire'
        """).fetchall()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110 (the server sends no event)
            await asyncio.sleep(0.02)


@pytest.fixture
def url(postgres, new_database):
    return postgres.url(new_database())


async def test_one_connection_is_reused_and_holds_nothing_between_queries(connect, url):
    database = connect(url)
    while_the_model_writes = []

    await database.rows(lambda body: while_the_model_writes.extend(sessions(url)) or COUNT)
    assert "division by zero" in await database.error("SELECT 1 / (id - id) FROM stations")
    assert "not one of the tables" in await database.error("TABLE supplier_contracts")
    assert (await database.ask("SELECT repeat('x', 900) FROM pressure_log")).result["truncated"]

    assert while_the_model_writes == sessions(url) == [("idle", 0)]
    await database.tool.aclose()
    await until(lambda: sessions(url) == [])


async def test_many_calls_at_once_share_a_few_connections(connect, url):
    database = connect(url)

    assert await asyncio.gather(*(database.rows(COUNT) for _ in range(30))) == [FIVE] * 30
    assert len(sessions(url)) <= 5


async def test_two_databases_keep_their_own_schemas(connect, cases_url, hydrogen_url):
    cases, hydrogen = connect(cases_url), connect(hydrogen_url, tables=["*"])

    assert await hydrogen.rows(COUNT) == [{"count": 10}]
    assert await cases.rows(COUNT) == FIVE
    assert "dispatches" not in cases.prompt


async def test_a_slow_query_is_stopped_on_the_server(connect, url):
    database = connect(url, timeout=0.3)

    assert "statement timeout" in await database.error(ENDLESS)
    assert sessions(url) == [("idle", 0)]


async def test_the_deadline_cuts_the_statement_timeout_short(connect, url):
    database = connect(url, timeout=600)

    assert "time" in await database.error(ENDLESS, deadline=time.time() + 0.5)
    assert "time" in await database.error(COUNT, deadline=time.time() - 1)
    await until(lambda: all(state == "idle" for state, _ in sessions(url)))
    assert await database.rows(COUNT) == FIVE


async def test_a_cancelled_call_stops_its_query(connect, url, model):
    database = connect(url, timeout=600)
    call = asyncio.create_task(database.ask(ENDLESS))
    await until(lambda: model.requests and any(state == "active" for state, _ in sessions(url)))

    call.cancel()
    with suppress(asyncio.CancelledError):
        await call

    await until(lambda: all(state == "idle" for state, _ in sessions(url)))
    assert await database.rows(COUNT) == FIVE


async def test_a_locked_table_is_not_waited_for(connect, url, model):
    database = connect(url, timeout=1)
    with psycopg.connect(url) as migration:
        migration.execute("LOCK stations")

        assert "lock timeout" in await database.error(COUNT)
        assert len(model.requests) <= 1
        assert await database.rows("SELECT count(*) FROM meters") == [{"count": 3}]


async def test_a_restart_between_calls_goes_unnoticed(connect, own_server):
    database = connect(own_server.url("cases"))
    await asyncio.gather(*(database.rows(COUNT) for _ in range(3)))

    own_server.restart()

    assert await database.rows(COUNT) == FIVE


async def test_a_rotated_password_is_fetched_again(connect, own_server):
    vault = Vault(rds_secret(own_server, "old", host=str(own_server.folder), dbname="cases"))
    database = connect(vault)
    assert await database.rows(COUNT) == FIVE

    vault.value = rds_secret(own_server, host=str(own_server.folder), dbname="cases", port=5432)
    own_server.restart()

    assert await database.rows(COUNT) == FIVE


async def test_settings_supply_what_the_secret_lacks(connect, own_server):
    secrets = [
        rds_secret(own_server, engine="postgres"),
        "postgres://chatbot_reader:marker%20p%40ss%2F'word@",
        r"user=chatbot_reader password='marker p@ss/\'word'",
    ]
    for secret in secrets:
        database = connect(secret, host=f"{own_server.folder}:5432", database="cases")
        assert await database.rows(COUNT) == FIVE


@pytest.mark.parametrize(
    ("secret", "cause"),
    [
        ("postgresql://chatbot_reader:marker@/cases?host={folder}", "the password"),
        ("postgresql://marker:marker@/cases?host={folder}", "the user"),
        ("postgresql://postgres:marker@/marker?host={folder}", "no database"),
        ("postgresql://marker:marker@127.0.0.1:{port}/marker", "nothing is listening"),
        ("postgresql://u:marker%zz@127.0.0.1:{port}/d", "neither a PostgreSQL URL"),
        ("host={folder} port=marker", "check the secret"),
        ("host={folder} connect_timeout=marker", "the secret"),
        ("marker", "neither a PostgreSQL URL"),
        ('{{"password": "marker"', "neither a PostgreSQL URL"),
        ('{{"password": "marker"}}', "has no host"),
    ],
)
async def test_an_error_names_the_cause_and_not_the_secret(
    secret, cause, connect, own_server, caplog
):
    caplog.set_level(logging.DEBUG, "specwire")

    error = await connect(secret.format(folder=own_server.folder, port=free_port())).error(COUNT)

    assert cause in error
    assert "marker" not in error + caplog.text


class Relay:
    """Stands for a network that forgets a connection while a function is frozen."""

    def __init__(self, socket_path):
        self._socket_path = socket_path
        self._writers = []
        self._forgotten = set()
        self.connections = 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception):
        for each in [self._server, *self._writers]:
            each.close()

    def forget(self):
        self._forgotten.update(self._writers)

    async def _join(self, reader, writer):
        self.connections += 1
        far_reader, far_writer = await asyncio.open_unix_connection(self._socket_path)
        self._writers += [writer, far_writer]
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                if writer not in self._forgotten:
                    writer.write(data)
                    await writer.drain()
        writer.close()


async def test_a_connection_that_went_silent_is_replaced(connect, own_server):
    async with Relay(own_server.folder / ".s.PGSQL.5432") as relay:
        database = connect(f"postgresql://postgres@127.0.0.1:{relay.port}/cases")
        assert await database.rows(COUNT) == FIVE

        relay.forget()

        assert await database.rows(COUNT) == FIVE


async def test_a_cut_query_ends_with_no_cancel_request(connect, own_server):
    async with Relay(own_server.folder / ".s.PGSQL.5432") as relay:
        database = connect(f"postgresql://postgres@127.0.0.1:{relay.port}/cases", timeout=600)
        noise = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 3000) n)"

        outcome = await database.ask(f"SELECT {noise} FROM pressure_log a, pressure_log b")

        assert "too large" in outcome.table.incomplete
        assert relay.connections == 1  # a cancel request travels on a connection of its own
        await until(lambda: all(state == "idle" for state, _ in sessions(own_server.url("cases"))))
        assert await database.rows(COUNT) == FIVE


@pytest.fixture(scope="module")
def pooled(postgres):
    """`pooled(url)` goes through PgBouncer, where all of a role's clients share one session."""
    port, folder = free_port(), postgres.folder
    users, settings = folder / "users", folder / "pgbouncer.ini"
    users.write_text(f'"chatbot_reader" ""\n"{MANAGER}" ""\n"postgres" ""\n"marker" ""\n')
    settings.write_text(
        f"[databases]\n* = host={folder}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = {users}\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    for file in [users, settings]:
        file.chmod(0o644)

    def pooled(url):
        return psycopg.conninfo.make_conninfo(url, host="127.0.0.1", port=port)

    def is_up():
        with suppress(psycopg.OperationalError), psycopg.connect(pooled(postgres.url())):
            return True

    with subprocess.Popen([program("pgbouncer"), "-q", settings], **postgres.account) as process:
        try:
            while process.poll() is None and not is_up():
                time.sleep(0.02)
            yield pooled
        finally:
            process.kill()


async def test_every_case_passes_through_pgbouncer(connect, cases_url, pooled):
    database = connect(pooled(cases_url), max_result_bytes=2000)

    for case in CASES:
        outcome = await database.ask(case["model_reply"])
        result = outcome.result or {}
        assert bool(outcome.error) == ("refused" in case["expect"]), case["name"]
        if outcome.error:
            assert REASONS[case["name"]] in outcome.error
        assert ("truncated" in result) == ("truncated" in case["expect"]), case["name"]
        assert result.get("rows") == case["expect"].get("rows", result.get("rows")), case["name"]


async def test_a_login_that_fails_behind_a_pooler_is_reported_as_one(connect, postgres, pooled):
    postgres.create_database("pooled_login", "CREATE ROLE marker LOGIN")
    url = pooled(postgres.url("pooled_login", "marker"))
    # Once it has logged in to the server, PgBouncer admits clients without asking it again.
    psycopg.connect(url).close()
    postgres.execute("""
        ALTER ROLE marker NOLOGIN; COMMIT;
        SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'marker'
    """)
    database = connect(url)

    for _ in range(20):  # it keeps a client waiting until its own login has failed once
        error = await database.error(COUNT, deadline=time.time() + 0.3)
        if "in time" not in error:
            break

    assert error == "ask: cannot connect to the database: it refused the user or the password"


async def test_callers_share_a_pooled_session_and_leave_nothing_on_it(
    connect, hydrogen_manager_url, pooled
):
    url = pooled(hydrogen_manager_url)
    database = connect(url, timezone="Asia/Shanghai", tables=["*"], identity=True)
    state = """
        SELECT pg_backend_pid(), nullif(current_setting('specwire.user', true), ''),
               (SELECT count(*) FROM pg_prepared_statements),
               ARRAY(SELECT name || setting FROM pg_settings
                     WHERE name <> 'application_name' ORDER BY name)
    """
    sql = "SELECT count(*), 1 AS version FROM stations"

    with psycopg.connect(url, autocommit=True) as neighbour:
        before = neighbour.execute(state).fetchone()
        callers = ["manager-shanghai", "manager-foshan"] * 10
        answers = await asyncio.gather(*(database.rows(sql, caller=each) for each in callers))

        assert [rows[0]["count"] for rows in answers] == [3, 2] * 10
        assert neighbour.execute(state).fetchone() == before
