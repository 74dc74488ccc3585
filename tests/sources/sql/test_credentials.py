"""Credentials are hidden with no setting, unless `reveal` lists them."""

import json

import pytest

SETTINGS = {"unit": "kg", "smtp": [{"Pass Word": "hunter3", "port": 25}], "prompt_tokens": 7}
HOOK = {"url": "ftp://ann:hunter8@files/", "env": [{"name": "DB_PASSWORD", "value": "hunter9"}]}
SCRIPT = f"""
CREATE TABLE staff (id integer, password_hash text, token integer, pw_changed date);
INSERT INTO staff VALUES (1, 'hunter2', 4, NULL);
CREATE TABLE sites (id integer, settings json);
INSERT INTO sites VALUES (1, '{json.dumps(SETTINGS)}');
CREATE TABLE jobs (config text, link text);
INSERT INTO jobs VALUES ('{{"api_key": "hunter4", "n": 1}}', 'ftp://ann:hunter5@files/');
CREATE TABLE options (id integer, option_name varchar(40), option_value text);
INSERT INTO options VALUES (1, 'smtp.Password', 'hunter6'), (2, 'password_min_length', '8'),
    (3, '支付密钥', 'hunter6'), (4, NULL, 'x'), (5, 'api_key', NULL);
CREATE TABLE flags (name text, value json);
INSERT INTO flags VALUES ('apiToken', '["hunter7"]'), ('db', '{{"pwd": "hunter7", "n": 1}}');
CREATE TABLE hooks (config json, query text);
INSERT INTO hooks VALUES ('{json.dumps(HOOK)}', 'token=hunterx'), (NULL, 'token=hunterx');
CREATE VIEW people AS
SELECT id, password_hash AS h, concat('x', password_hash) AS c, concat('n', id) AS label FROM staff
"""
TABLES = ["staff", "sites", "people"]


@pytest.fixture(scope="module")
def url(engine):
    return engine.url_with(SCRIPT)


async def test_a_star_gives_all_but_the_credentials(connect, url):
    database = connect(url, tables=TABLES, values=True)
    masked = SETTINGS | {"smtp": [{"Pass Word": "[hidden]", "port": 25}]}

    for table, row in {
        "staff": {"id": 1, "token": 4, "pw_changed": None},
        "people": {"id": 1, "label": "n1"},
        "sites": {"id": 1, "settings": masked},
    }.items():
        assert await database.rows(f"SELECT * FROM {table}", question="hunter2?") == [row]
    assert "password_hash" not in database.prompt and "'hunter" not in database.prompt


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT password_hash FROM staff",
        "SELECT id FROM staff WHERE password_hash LIKE 'h%'",
        "SELECT h FROM people",
    ],
)
async def test_a_query_cannot_name_one(sql, connect, url):
    assert (await connect(url, tables=TABLES).call(sql=sql)).error


async def test_reveal_shows_a_column_and_its_views_but_hide_wins(connect, url):
    reveal = ["staff.password_hash", "sites.settings"]
    database = connect(url, tables=TABLES, reveal=reveal)
    both = connect(url, tables=TABLES, reveal=reveal, hide=["*.password_hash"])

    assert await database.rows(
        "SELECT password_hash AS p, h, settings FROM staff, people, sites"
    ) == [{"p": "hunter2", "h": "hunter2", "settings": SETTINGS}]
    assert (await both.call(sql="SELECT password_hash FROM staff")).error


async def test_the_check_says_which_are_hidden(connect, url):
    slip, whole, inside = await connect(url, tables=TABLES, reveal=["staff.typo"]).findings()

    assert (slip["level"], slip["path"]) == ("warn", "staff.typo")
    assert whole["level"] == inside["level"] == "note"
    assert whole["message"].endswith("lists them: people.h, people.c, staff.password_hash")
    assert inside["message"].endswith("lists them: sites.settings")


async def test_a_credential_inside_text_is_hidden_unless_its_column_is_revealed(connect, url):
    row = {"config": '{"api_key": "hunter4", "n": 1}', "link": "ftp://ann:hunter5@files/"}
    hidden = await connect(url, tables=["jobs"]).call(sql="SELECT * FROM jobs")
    shown = connect(url, tables=["jobs"], reveal=["jobs.*"])

    assert "hunter" not in str([hidden.result, *hidden.table.rows()])
    assert json.loads(hidden.result["rows"][0]["config"])["n"] == 1
    assert await shown.rows("SELECT * FROM jobs") == [row]
    other = connect(url, tables=["jobs", "sites"], reveal=["sites.*"])
    assert "hunter" not in str(await other.rows("SELECT * FROM jobs"))


async def test_a_value_whose_row_names_a_credential_is_hidden(connect, url):
    database = connect(url, tables=["options", "flags"], values=["options.option_value"])
    sql = "SELECT upper(option_value) AS v FROM options ORDER BY id"

    values = [row["v"] for row in await database.rows(sql, question="Is it hunter?")]

    assert values == ["[HIDDEN]", "8", "[HIDDEN]", "X", None] and "hunter6" not in database.prompt
    assert await database.rows("SELECT * FROM options WHERE option_value LIKE 'hun%'") == []
    token, other = await database.rows("SELECT value FROM flags ORDER BY name")
    assert "[hidden]" in token["value"] and other == {"value": {"pwd": "[hidden]", "n": 1}}
    shown = connect(url, tables=["options"], reveal=["options.option_value"])
    assert (await shown.rows(sql))[0] == {"v": "HUNTER6"}


async def test_text_inside_json_and_stored_values_are_searched_too(connect, url):
    database = connect(url, tables=["hooks"], values=True)

    outcome = await database.ask("SELECT config FROM hooks")

    assert "hunter" not in str([outcome.result, *outcome.table.rows(), database.prompt])
    assert outcome.result["rows"][0]["config"]["env"][0]["name"] == "DB_PASSWORD"
