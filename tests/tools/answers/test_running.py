import json
from datetime import date, timedelta

import pytest

from specwire.tools.answers.dates import read_date
from tests.frontends import mcp_support as mcp
from tests.support.answers import BY_CUSTOMER, LIST, query, saved
from tests.support.http import json_response
from tests.support.model import call
from tests.support.needs import specwire
from tests.support.router import DATABASE, tool_results

DAY = {"type": "string", "format": "date"}


def from_database(sql):
    return {"name": "query_data", "arguments": {"sql": sql}}


@pytest.fixture
def with_database(router, hydrogen_url):
    def start(answer, **database):
        sections = {"databases": {"db": DATABASE | database}, "answers": {"it": answer}}
        return router(secrets={"DATABASE_URL": hydrogen_url}, **sections)

    return start


def test_it_is_a_tool_whose_result_is_that_of_its_last_call(helpdesk, audited):
    running = helpdesk.start(answers={"tickets": BY_CUSTOMER})
    assert mcp.listed(running)["tickets"]["inputSchema"]["properties"] == BY_CUSTOMER["parameters"]
    for given, customer in [({}, 2), ({"customer": None}, 2), ({"customer": "3"}, 3)]:
        rows = mcp.content(running, "tickets", given)["rows"]
        assert rows == [{"customer_id": customer, "n": 10}]
    assert audited("tickets") == audited("listTickets") == {"ok": 3}


def test_its_tables_are_numbered_afresh_whatever_tools_the_model_has(helpdesk):
    running = helpdesk.start(answers={"tickets": BY_CUSTOMER})
    calls = [LIST, {"name": "tickets"}]
    sql = "SELECT n, (SELECT count(*) FROM t1) AS every FROM t2"
    rows = mcp.content(running, "query_results", {"calls": calls, "sql": sql})["rows"]
    assert rows == [{"n": 10, "every": 30}]
    limited = helpdesk.start(answers={"tickets": BY_CUSTOMER}, chat={"result_tools": []})
    assert mcp.content(limited, "tickets")["rows"][0]["n"] == 10


def test_a_tie_that_an_earlier_call_cut_is_in_its_result(helpdesk):
    top = query("SELECT customer_id FROM t1 GROUP BY 1 ORDER BY count(*) DESC LIMIT 1")
    running = helpdesk.start(answers={"top": saved(LIST, top, query("FROM t2"))})
    assert mcp.content(running, "top")["tied_rows_left_out"] == 2


def test_it_can_call_a_tool_for_each_row_and_be_called_for_each_row(helpdesk):
    look_up = {"tool": "getTicket", "sql": "SELECT id FROM t1 WHERE id <= $upto"}
    calls = [
        LIST,
        {"name": "for_each", "arguments": look_up},
        query("SELECT sum(refund) s FROM t2"),
    ]
    running = helpdesk.start(answers={"refunds": saved(*calls, upto={"type": "integer"})})
    each = {"calls": [LIST], "tool": "refunds", "sql": "SELECT id AS upto FROM t1 WHERE id < 3"}
    assert [row["s"] for row in mcp.content(running, "for_each", each)["rows"]] == [1.5, 4]


@pytest.mark.parametrize("city", ["上海' OR 'a' = 'a", "$city", "\\'; --"])
def test_a_value_is_never_read_as_sql(with_database, city):
    count = "(SELECT count(*) FROM stations WHERE city = $city)"
    calls = from_database(f"SELECT {count} n"), query("SELECT n, $city AS city FROM t1")
    running = with_database(saved(*calls, city={"type": "string"}))
    assert mcp.content(running, "it", {"city": city})["rows"] == [{"n": 0, "city": city}]


@pytest.mark.parametrize(("city", "is_verified"), [("上海市", False), ("上海", True), (None, True)])
@pytest.mark.parametrize("values", [True, False, ["stations.name"]])
def test_a_zero_for_a_value_that_is_not_stored_is_not_verified(
    with_database, model, city, is_verified, values
):
    count = from_database("SELECT count(*) AS n FROM stations WHERE city = $city AND id < 0")
    answer = saved(count, city={"type": "string", "default": "York"})
    model.will(call("it", city=city), "None.")
    assert ("Verified" in with_database(answer, values=values).ask("How many?").text) == is_verified
    notices = str(tool_results(model.bodies[-1])[0]["notices"])
    assert is_verified or ("'上海'" in notices) == (values is True)


def test_dates_and_lists_reach_the_database_and_the_query_with_their_types(with_database):
    calls = [
        from_database("SELECT id FROM stations WHERE id IN ($ids) AND opened_on < $day"),
        query("SELECT count(*) AS n, $day + 1 AS next FROM t1 WHERE id IN ($ids)"),
    ]
    ids = {"type": "array", "items": {"type": "integer"}}
    running = with_database(saved(*calls, ids=ids, day=DAY | {"default": date(2999, 1, 1)}))
    assert mcp.content(running, "it", {"ids": [1, "2"]})["rows"] == [{"n": 2, "next": "2999-01-02"}]


def test_today_is_that_of_the_users_time_zone(helpdesk):
    answers = {"day": saved(LIST, query("SELECT $day AS day"), day=DAY | {"default": "today"})}
    west, east = (
        mcp.content(helpdesk.start(answers=answers, chat={"timezone": zone}), "day")["rows"][0]
        for zone in ("Etc/GMT+12", "Etc/GMT-12")
    )
    assert date.fromisoformat(east["day"]) - date.fromisoformat(west["day"]) == timedelta(1)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("start_of_last_month", "2024-02-01"),
        (" End of last month", "2024-02-29"),
        ("start_of_this_week", "2024-03-25"),
        ("end_of_last_quarter", "2023-12-31"),
        ("yesterday", "2024-03-30"),
        ("31 days ago", "2024-02-29"),
        ("in_1_day", "2024-04-01"),
        ("2023/1/9", "2023-01-09"),
        ("2023年1月9日", "2023-01-09"),
        ("2023-02-29", None),
        ("1/9/2023", None),
        ("last_month", None),
    ],
)
def test_a_date_can_be_relative(text, day):
    assert read_date(text, date(2024, 3, 31)) == (day and date.fromisoformat(day))


def test_a_wrong_argument_is_refused_before_anything_is_read(helpdesk, server):
    parameters = {"day": DAY, "n": {"type": "integer", "maximum": 9, "default": 1}}
    running = helpdesk.start(answers={"it": saved(LIST, query("SELECT $day, $n"), **parameters)})
    for given, cause in [
        ({}, '"day" is required'),
        ({"day": "soon"}, '"day" must be a date: YYYY-MM-DD'),
        ({"day": "today", "n": 1.5}, '"n": 1.5 is not of type "integer"'),
        ({"day": "today", "n": 10}, "maximum of 9"),
        ({"day": "today", "city": "York"}, 'unknown argument "city"; it takes day, n'),
    ]:
        assert cause in mcp.content(running, "it", given)["error"]
    assert not server.requests


def test_the_caller_needs_every_tool_in_it(router, hydrogen_url):
    groups = {"one": ["desk"], "other": ["finance"], "both": ["desk", "audit"]}
    keys = {name: name for name in groups}
    running = router(
        api={"groups": ["desk"]},
        databases={"db": DATABASE | {"groups": ["finance", "audit"]}},
        answers={"it": saved({"name": "listPosts"}, from_database("SELECT 1 AS n"))},
        access={"keys_secret": "KEYS", "keys": {name: {"groups": groups[name]} for name in keys}},
        secrets={"DATABASE_URL": hydrogen_url, "KEYS": json.dumps(keys)},
    )
    assert [key for key in keys if "it" in mcp.listed(running, key=key)] == ["both"]
    assert mcp.content(running, "it", key="both")["rows"] == [{"n": 1}]
    assert "rows" not in str(mcp.call(running, "it", key="other"))


def test_a_call_that_fails_is_the_error_even_if_the_last_one_works(helpdesk):
    helpdesk.faults[7] = lambda: json_response({}, 404)
    running = helpdesk.start(
        answers={"it": saved({"name": "getTicket", "arguments": {"id": 7}}, LIST)}
    )
    error = mcp.content(running, "it")["error"]
    assert error.startswith("GET /tickets/7 -> 404")
    assert error.endswith("(in call 1 of it)")


@pytest.fixture
def command(tmp_path, hydrogen_manager_url):
    (tmp_path / "specwire.toml").write_text("""
        [databases.db]
        tool = "query_data"
        description = "Stations."
        secret = "DATABASE_URL"
        tables = ["stations"]
        groups = ["managers"]
        identity = true

        [answers.cities]
        description = "The cities."
        parameters.other_than = { type = "string", examples = ["York"] }
        calls = [
          { name = "query_data", arguments = { sql = "SELECT city FROM stations" } },
          { name = "query_results", arguments.sql = "SELECT DISTINCT * FROM t1 WHERE city <> $other_than" },
        ]

        [answers.renamed]
        description = "The towns."
        parameters.id = { type = "integer" }
        calls = [{ name = "query_data", arguments.sql = "SELECT town FROM stations WHERE id = $id" }]
    """)  # noqa: E501
    return lambda *words: specwire(*words, cwd=tmp_path, env={"DATABASE_URL": hydrogen_manager_url})


def test_the_call_command_runs_it_as_the_named_user(command):
    done = command("call", "cities", '{"other_than": "York"}', "--user", "manager-foshan")
    assert json.loads(done.stdout) == {"rows": [{"city": "佛山"}]}, done.stderr


def test_the_test_command_runs_each_and_names_the_one_that_broke(command):
    done = command("test")
    good, broken, *_ = done.stdout.splitlines()
    assert (done.returncode, good) == (1, "ok cities")
    assert broken.startswith('fail renamed: query_data: column "town" does not exist')
