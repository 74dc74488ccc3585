"""generate, call and test, on the example document."""

import json

import pytest

from tests.support.http import json_response
from tests.support.needs import ROOT, specwire

EXAMPLE = ("--openapi", ROOT / "openapi" / "jsonplaceholder.json")
POST = {"userId": 1, "id": 1, "title": "补氢", "body": "Done."}
USER = {"id": 1, "name": "Desk", "email": "desk@example.com", "website": "example.com"}


@pytest.fixture
def run(server):
    payloads = {"/posts/1": POST, "/posts": [POST], "/users/1": USER | {"address": {"city": "X"}}}
    server.payloads = payloads
    server.handler = lambda request: (
        json_response(payloads[request.target])
        if request.target in payloads
        else json_response({}, 404)
    )
    return lambda *arguments, **more: specwire(
        *arguments, *EXAMPLE, "--base-url", server.url, **more
    )


def test_generate_prints_reads_and_reports_the_write(run):
    done = run("generate", env={"TOKEN": "marker-secret"})
    names = [tool["function"]["name"] for tool in json.loads(done.stdout)]
    assert (done.returncode, names) == (0, ["getPost", "listPosts", "getUser"])
    assert "left out createPost (POST /posts)" in done.stderr
    assert not any(word in done.stdout for word in ("/posts", "GET", "marker", "TOKEN", "http"))


def test_generate_lists_the_database_tool_too():
    names = [tool["function"]["name"] for tool in json.loads(specwire("generate").stdout)]
    assert names == [
        "resupply_list",
        "idle_vehicles",
        "notices_posted",
        "getPost",
        "listPosts",
        "createPost",
        "getUser",
        "hydrogen_metrics",
        "query_hydrogen_business_data",
        "hydrogen_in_tank",
    ]


def test_call_prints_the_bare_trimmed_result(run, server):
    done = run("call", "getUser", '{"id": "1"}', env={"TOKEN": "marker-secret"})
    assert (done.returncode, json.loads(done.stdout), done.stderr) == (0, USER, "")
    assert server.requests[0].headers["Authorization"] == "Bearer marker-secret"


def test_typing_a_write_is_the_yes(run, server):
    post = {"userId": 1, "title": "a", "body": "b"}
    assert run("call", "createPost", json.dumps(post), "--writes", "confirm").returncode == 0
    assert [request.json for request in server.requests] == [post]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("getPost", '{"id": 9999}'), 1, "GET /posts/9999 -> 404\n"),
        (("getPost", '{"id": "abc"}'), 1, 'getPost: "id" must be an integer, got "abc"\n'),
        (("getPost", "{id: 1}"), 2, "the arguments are not valid JSON"),
        (("getpost",), 2, 'Did you mean "getPost"?'),
        (("createPost",), 2, "set `writes`"),
    ],
)
def test_a_failed_call_says_why_on_standard_error(run, arguments, status, message):
    done = run("call", *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_test_prints_a_line_for_each_read(run, server):
    done = run("test", "--writes", "allow")
    assert (done.returncode, done.stdout) == (0, "ok getPost\nok listPosts\nok getUser\n")
    assert {request.method for request in server.requests} == {"GET"}


def test_test_names_the_field_that_drifted(run, server):
    server.payloads["/posts/1"] = POST | {"title": 7}
    done = run("test", "--json")
    finding = {"level": "fail", "path": "$.title", "message": "declared a string, got an integer"}
    assert done.returncode == 1
    assert json.loads(done.stdout)[0] == {
        "tool": "getPost",
        "status": "fail",
        "findings": [finding],
    }


def test_call_asks_a_database_as_the_named_user(hydrogen_manager_url, model, tmp_path):
    (tmp_path / "specwire.toml").write_text(
        f'[model]\nbase_url = "{model.url}/v1"\nname = "fake"\n'
        '[databases.h]\ntool = "ask"\ndescription = "Stations."\nsecret = "DATABASE_URL"\n'
        'tables = ["stations"]\nidentity = true\n'
    )
    model.will("SELECT DISTINCT city FROM stations")
    arguments = ("call", "ask", '{"question": "Where are my stations?"}')
    place = {"cwd": tmp_path, "env": {"DATABASE_URL": hydrogen_manager_url}}
    done = specwire(*arguments, "--user", "manager-foshan", **place)
    assert json.loads(done.stdout)["rows"] == [{"city": "佛山"}]
    assert specwire(*arguments, **place).returncode == 1


def test_the_result_is_json_under_any_encoding(run, server):
    server.payloads["/posts/1"] = post = POST | {"body": "café ⛽🚛"}
    done = run("call", "getPost", '{"id": 1}', env={"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout) == post
