"""`specwire review`, from a thumb down to a fix."""

import asyncio
import json
import shlex
import time
import tomllib
from contextlib import ExitStack
from uuid import uuid4

import boto3
import httpx
import pytest
from typer.testing import CliRunner

from specwire.cli.main import app
from specwire.cli.options import catalog_of
from specwire.core.errors import SpecwireError
from specwire.core.secrets import EnvironmentSecrets
from specwire.data.records import RecordedCall
from specwire.data.reviews import ReviewedTurn, ReviewStore
from specwire.demo.servers import in_background
from specwire.hosts.aws.stack_table import stack_store
from specwire.hosts.local.app import local_app
from specwire.hosts.local.state import StateFolder
from specwire.settings import load_settings
from tests.support import needs
from tests.support.model import call
from tests.support.needs import ROOT
from tests.support.router import NEW_POST, RunningRouter, assistant, blog

SETTINGS = """\
# Our settings.
[model]
base_url = "{model}/v1"   # the small one
name = "m"

[apis.blog]
openapi = "{openapi}"
base_url = "{api}"
writes = "allow"

[databases.hydrogen]
tool = "query_data"
description = "Stations."
secret = "DATABASE_URL"
tables = ["stations"]
# The end."""
ALL_STATIONS = "SELECT count(*) AS stations FROM stations"


class Project:
    def __init__(self, folder, running):
        self.config, self.cases = folder / "specwire.toml", folder / "evals/reviewed.toml"
        self.state = StateFolder(folder / ".specwire")
        self._running = running

    def serve(self):
        settings = load_settings(self.config)
        served = local_app(settings, catalog_of(settings), EnvironmentSecrets(), self.state)
        url = self._running.enter_context(in_background(served))
        http = self._running.enter_context(httpx.Client(base_url=url, timeout=30, verify=False))
        return RunningRouter(url, http, {})

    def keep(self, *calls, **fields):
        keep(self.state.store, calls=list(calls), **fields)

    def saved(self, name):
        return tomllib.loads(self.config.read_text("utf-8-sig"))["answers"][name]


@pytest.fixture
def project(tmp_path, monkeypatch, model, server, hydrogen_url):
    server.handler = blog
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", hydrogen_url)
    with ExitStack() as running:
        made = Project(tmp_path, running)
        openapi = ROOT / "openapi/jsonplaceholder.json"
        made.config.write_text(SETTINGS.format(model=model.url, api=server.url, openapi=openapi))
        yield made


def specwire(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def keep(store, **fields):
    usual = {"id": "abc", "asked_at": time.time(), "caller": "ann", "question": "How many?"}
    turn = ReviewedTurn(**usual | {"answer": "Some.", "recorded": True} | fields)
    asyncio.run(ReviewStore(store).put("ann", turn))


def made(name, table="", inputs=(), rows=1, error="", **arguments):
    sql = arguments.get("sql", "") if table else ""
    return RecordedCall(
        name, arguments, "", table, sql, list(inputs), rows if table else None, error
    )


def thumb_down(running, answer, **fields):
    turn_id = answer.response.headers["x-request-id"]
    running.http.post("/feedback", json={"request_id": turn_id, "rating": "down", **fields})
    return turn_id


def test_the_manuals_walk_from_a_thumb_down_to_a_fix(project, model):
    question, before = "How many stations are open?", project.config.read_text()
    running = project.serve()
    model.will(call("query_data", question=question), ALL_STATIONS, "All are open.")
    turn_id = thumb_down(running, running.ask(question), comment="Some are closed.")

    listing = specwire("review")
    for text in (turn_id, question, ALL_STATIONS, "All are open.", "Some are closed."):
        assert text in listing
    manual = (ROOT / "docs/definitions.md").read_text().replace("\\\n", "").splitlines()
    [command] = [line for line in manual if line.startswith("specwire review 3f2a9c")]
    fix = shlex.split(command.replace("3f2a9c", turn_id[:6]))[1:]
    specwire(*fix)

    assert project.config.read_text().startswith(before + "\n")
    assert project.saved(fix[3])["calls"] == [{"name": "query_data", "arguments": {"sql": fix[-1]}}]
    [row] = json.loads(specwire("call", "query_data", json.dumps({"sql": fix[-1]})))["rows"]
    asked = len(model.bodies)
    assert f"| {row['stations']} |" in project.serve().ask(question).text
    scored = needs.specwire("eval", project.cases, "--min-score", "1", "--config", project.config)
    assert scored.returncode == 0, scored.stdout + scored.stderr
    assert len(model.bodies) == asked


def test_tables_of_earlier_turns_are_traced_back_to_their_calls(project, model):
    running, sql = project.serve(), "SELECT t2.title AS t3, 't2' AS label FROM t2"
    model.will(call("query_data", question="Count"), ALL_STATIONS, call("listPosts"), "Here.")
    first = running.ask("Stations and posts?")
    model.will(call("query_results", sql=sql), call("export_result", table="t3"), "Done.")
    second = running.ask("Stations and posts?", assistant(first.content), "Export their titles")
    turn_id = thumb_down(running, second)
    with pytest.raises(SpecwireError, match=r"earlier turns.*--question"):
        specwire("review", turn_id, "--save", "titles")
    assert "Night shifts" in specwire(
        "review", turn_id, "--save", "titles", "--question", "Titles?"
    )
    assert [(each["name"], each["arguments"]) for each in project.saved("titles")["calls"]] == [
        ("listPosts", {}),
        ("query_results", {"sql": "SELECT t1.title AS t3, 't2' AS label FROM t1"}),
        ("export_result", {"table": "t2"}),
    ]


def test_a_question_is_saved_as_its_sql_in_a_file_from_windows(project):
    before = b"\xef\xbb\xbf" + project.config.read_bytes().replace(b"\n", b"\r\n")
    project.config.write_bytes(before)
    sql = "SELECT count(*) AS \"站\"\nFROM stations WHERE name <> '\\$x'"
    asked = RecordedCall("query_data", {"question": "Count"}, "", "t2", sql, rows=1)
    project.keep(made("query_data", error="no such column", question="Cuont"), asked)
    project.keep(asked, id="def", question='有几个"站"？')
    specwire("review", "abc", "--save", "one")
    specwire("review", "def", "--save", "two")
    after = project.config.read_bytes()
    assert (after.startswith(before), after.count(b"\n")) == (True, after.count(b"\r\n"))
    assert project.saved("one")["calls"] == [{"name": "query_data", "arguments": {"sql": sql}}]
    cases = tomllib.loads(project.cases.read_text())["case"]
    assert [(each["question"], each["sql"]) for each in cases] == [
        ("How many?", sql),
        ('有几个"站"？', sql),
    ]


COUNT, POSTS = made("query_data", "t1", sql=ALL_STATIONS), made("listPosts", "t2")
JOIN = made("query_results", "t3", ["t1", "t2"], sql="SELECT * FROM t1, t2")
ONE = "SELECT 1 AS stations"
YEAR = time.gmtime().tm_year


@pytest.mark.parametrize(
    ("calls", "sql", "saved"),
    [
        ([], ONE, [ONE]),
        ([made("query_data", error="timed out", question="Count")], ONE, [ONE]),
        ([COUNT, POSTS, JOIN], ONE, [ONE, None, JOIN.sql]),
        ([COUNT, POSTS], JOIN.sql, [ALL_STATIONS, None, JOIN.sql]),
        ([COUNT, POSTS, JOIN], "select id from T2", [None, "select id from t1"]),
    ],
)
def test_sql_corrects_the_query_that_it_stands_for(project, calls, sql, saved):
    project.keep(*calls)
    specwire("review", "abc", "--save", "fixed", "--sql", sql)
    assert [each["arguments"].get("sql") for each in project.saved("fixed")["calls"]] == saved


@pytest.mark.parametrize(
    ("calls", "options", "cause"),
    [
        ([COUNT], ["--sql", "SELECT nothing FROM stations"], "nothing was saved"),
        ([COUNT], ["--sql", "DELETE FROM stations"], "nothing was saved"),
        ([COUNT], ["--save", "listPosts"], "another tool is named"),
        ([COUNT], ["--save", "a b"], "answers"),
        ([], [], "made no call"),
        ([made("createPost", **NEW_POST)], [], "changes data"),
        ([COUNT, POSTS], [], "separate result of query_data"),
        ([COUNT, made("listPosts", error="GET /posts -> 500")], [], "listPosts failed"),
        ([POSTS, JOIN], [], "no call is known for the table t1"),
        ([made("query_data", "t1", sql="SELECT '2026-11-01'")], [], "go out of date"),
        ([made("query_data", "t1", sql=f"SELECT '{YEAR}-11'")], [], "go out of date"),
        ([made("query_data", "t1", sql=f"SELECT {YEAR - 1} AS year")], [], "go out of date"),
        ([made("listPosts", "t1", day=f"{YEAR}1130")], [], "go out of date"),
        ([made("listPosts", "t1", since=int(time.time()) * 1000)], [], "go out of date"),
        ([made("listPosts", "t1", day="2026-11-01")], ["--sql", "FROM t1"], "go out of date"),
        ([made("listPosts", "t1", day="2026-11-01")], ["--question", "Today?"], "go out of date"),
        ([made("query_data", "t1", sql="SELECT 'Ann' AS mine")], [], "who asked"),
    ],
)
def test_a_turn_that_cannot_be_saved_changes_nothing(project, server, calls, options, cause):
    project.keep(*calls, user="ann")
    before = project.config.read_bytes()
    with pytest.raises(SpecwireError, match=cause):
        specwire("review", "abc", "--save", "fixed", *options)
    assert (project.config.read_bytes(), project.cases.exists()) == (before, False)
    assert server.requests == []


@pytest.mark.parametrize("question", [f"Ann's in {YEAR - 1}?", f"ann在{YEAR - 1}年有多少？"])
def test_dates_and_a_user_that_the_question_names_are_saved(project, question):
    sql = f"SELECT '{YEAR - 1}-01-01' AS a, '{YEAR}-01-01' AS b, 'ann' AS planned, 1.{YEAR} AS n"
    project.keep(made("query_data", "t1", sql=sql), user="ann", question=question)
    specwire("review", "abc", "--save", "hers")
    assert project.saved("hers")["questions"] == [question]


def test_the_worst_come_first_and_then_what_is_asked_most(project):
    project.keep(id="up", rating="up", question="Fine?")
    project.keep(made("listPosts", "t1", rows=0), id="empty")
    project.keep(id="figure", unsupported_figures=["12"], question="how  many")
    project.keep(id="failed", failure="timeout")
    project.keep(id="down", rating="down", comment="\x1b[2JWrong\nagain", question="Bad?")
    project.keep(id="fine")
    listed = json.loads(specwire("review", "--json"))
    assert [each["id"] for each in listed["turns"]] == ["down", "failed", "figure", "empty", "up"]
    assert listed["frequent"] == [{"question": "How many?", "count": 4, "id": "fine"}]
    assert "  Comment    [2JWrong\n            again\n" in specwire("review")
    with pytest.raises(SpecwireError, match="give more of the id"):
        specwire("review", "f")


def test_a_deployed_stack_is_read_to_its_last_page(moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    name, template = f"stack-{uuid4().hex}", (ROOT / "template.yaml").read_text()
    table = template[template.index("  StateTable:\n") :].partition("\n\n")[0]
    boto3.client("cloudformation").create_stack(StackName=name, TemplateBody=f"Resources:\n{table}")
    store = stack_store(name, None, None)
    for number in range(4):  # a page has 1 MB
        keep(store, id=f"turn-{number}", rating="down", answer="x" * 380_000)
    keep(store, id="expired", rating="down", asked_at=time.time() - 91 * 86_400)
    asyncio.run(store.put("other", "no turn", int(time.time()) + 60))
    listed = json.loads(specwire("review", "--json", "--stack", name))
    assert [each["id"] for each in listed["turns"]] == ["turn-3", "turn-2", "turn-1", "turn-0"]
    with pytest.raises(SpecwireError, match='stack "absent" cannot be found'):
        specwire("review", "--stack", "absent")
