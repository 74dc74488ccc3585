"""Hidden columns and the credentials inside JSON are out of every query's reach."""

import json
from urllib.parse import urlsplit

import pytest

from specwire.core.credential_names import is_credential

_KEYS = """password PASSWORD passWord db.password user_pw userPw DBPw pw2 apiKey API-KEY X-Api-Key
client_secret accessToken nextPageToken next_token prompt_tokens has_password isSecret token_type
password_changed_at passwordHashV2 secret_b64 privateKeyPem Authorization Set-Cookie cookie_policy
pin cardPin shipping compass salt basalt otp hotpot mima 密码 登录密码 是否密码 密码提示 验证码 密钥
分页令牌 Password(hashed) 密码（加密） credentials dsn keyboard"""
KEYS = _KEYS.split()
DOCUMENT = {"note": 'say "password": "no"', "credentials": {"a": ["}", {"b": "hunter4"}]}, "n": 1}
WIDE = {f"reading_{n}": "some words here" for n in range(300)}
SCRIPT = f"""
CREATE TABLE staff (id integer PRIMARY KEY, name text, phone text, password_hash text);
INSERT INTO staff VALUES (1, 'Ann', '555', 'hunter2');
CREATE TABLE sites (id integer, settings json);
INSERT INTO sites VALUES
    (1, '{json.dumps(dict.fromkeys(KEYS, "x"), ensure_ascii=False)}'),
    (2, '{json.dumps(dict.fromkeys(KEYS, "x"), indent=1)}'),
    (3, '{json.dumps(dict.fromkeys(KEYS, -1.5), separators=",:")}'),
    (4, '{json.dumps(DOCUMENT)}'),
    (5, '{json.dumps(WIDE | {"secret": "hunter5", "token": None})}');
CREATE VIEW renamed AS SELECT name AS a, phone AS b, length(password_hash) AS c FROM staff;
CREATE VIEW layered AS SELECT a AS name, upper(b) AS x FROM renamed;
CREATE VIEW joined AS SELECT name, name AS x FROM staff UNION SELECT name, password_hash FROM staff;
CREATE VIEW nested AS WITH c (name, y) AS (SELECT name, password_hash FROM staff)
    SELECT name, z AS x FROM (SELECT name, y AS z FROM c) AS d;
CREATE VIEW odd AS SELECT x AS y FROM layered WHERE weight_string(name AS char(3)) IS NOT NULL;
CREATE VIEW opened AS
    SELECT 'Ann' AS name, json_extract(settings, '$.secret') AS x FROM sites WHERE id = 5
"""


@pytest.fixture(scope="module")
def url(engine):
    return engine.url_with(SCRIPT)


@pytest.fixture
def database(connect, url):
    return connect(url, tables=["*"], hide=["staff.phone"], max_result_bytes=99_000)


@pytest.mark.parametrize("row", [1, 2, 3])
async def test_the_server_masks_the_keys_that_the_rule_names(row, database):
    [found] = await database.rows(f"SELECT settings FROM sites WHERE id = {row}")

    hidden = {key for key, value in found["settings"].items() if value == "[hidden]"}
    assert hidden == {key for key in KEYS if is_credential(key, is_number=row == 3)}


async def test_only_a_credentials_value_is_masked(database):
    rows = await database.rows("SELECT settings FROM sites WHERE id > 3 ORDER BY id")

    assert [row["settings"] for row in rows] == [
        DOCUMENT | {"credentials": "[hidden]", "note": 'say "password": "[hidden credential]"'},
        WIDE | {"secret": "[hidden]", "token": None},
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT settings ->> '$.secret' AS s, settings -> '$.credentials.a' AS a FROM sites",
        "SELECT right(settings, 99) AS s FROM sites",
        "SELECT s.* FROM staff s JOIN staff USING (id)",
        "SELECT * FROM (TABLE staff) AS s",
    ],
)
async def test_a_query_reads_only_what_is_shown(sql, database):
    rows = await database.rows(sql)

    assert rows and "hunter" not in str(rows) and "555" not in str(rows)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM sites WHERE settings LIKE '%hunter%'",
        "SELECT id FROM staff NATURAL JOIN (SELECT 'hunter2' AS password_hash, 2 AS id) AS guess",
    ],
)
async def test_a_filter_finds_nothing_that_is_hidden(sql, database):
    assert await database.rows(sql) == []


@pytest.mark.parametrize("view", ["layered", "joined", "nested", "opened"])
async def test_what_a_view_makes_from_a_hidden_column_is_hidden(view, database):
    assert await database.rows(f"SELECT DISTINCT * FROM {view}") == [{"name": "Ann"}]


async def test_a_view_in_rare_syntax_shows_no_more(database):
    assert "555" not in str((await database.call(sql="SELECT * FROM odd")).result["rows"])


async def test_a_view_is_judged_without_a_grant_on_its_table(connect, engine, url):
    name = urlsplit(url).path[1:]
    limited = engine.account(name, "SELECT, SHOW VIEW ON renamed", "SELECT ON joined")
    database = connect(limited, tables=["*"], hide=["renamed.a", "staff.phone"])

    findings = {(each["path"], each["message"][-21:]) for each in await database.findings()}

    assert ("joined", "grant SHOW VIEW on it") in findings
    assert await database.rows("SELECT * FROM renamed") == [{"c": 7}]
    assert "grant SHOW VIEW" in await database.error("SELECT * FROM joined")


async def test_a_column_that_was_just_added_is_hidden_too(connect, engine, url):
    database = connect(url)
    await database.rows("SELECT 1")

    engine.server.execute("ALTER TABLE refuel_orders ADD api_key text", urlsplit(url).path[1:])

    assert "api_key" not in (await database.rows("SELECT * FROM refuel_orders"))[0]


async def test_a_value_too_large_to_search_is_never_shown_unmasked(connect, engine, url):
    huge = json.dumps([{"shipping_code": "x"}] * 3000 + [{"password": "hunter6"}])
    script = f"CREATE TABLE logs (entry json); INSERT INTO logs VALUES ('{huge}')"
    engine.server.execute(script, urlsplit(url).path[1:])

    outcome = await connect(url, tables=["logs"]).call(sql="SELECT right(entry, 12) AS e FROM logs")

    if engine.is_mariadb:
        assert outcome.result["rows"] == [{"e": '"[hidden]"}]'}]
    else:
        assert "List its column in `reveal`" in outcome.error
