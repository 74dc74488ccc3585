"""The tools over `POST /mcp`."""

import json
import logging

import httpx
import pytest

from specwire.core.secrets import EnvironmentSecrets
from specwire.demo.servers import in_background
from specwire.hosts.local.app import local_app
from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog
from tests.frontends.mcp_support import call, content, listed, message, post
from tests.support.answers import saved
from tests.support.http import Response, json_response
from tests.support.needs import ROOT
from tests.support.router import DATABASE, NEW_POST, POST, RunningRouter, blog

KEYS = {"secrets": {"KEYS": '{"ann": "a", "bob": "b"}'}}
POSTS = [POST | {"id": number, "userId": number % 3} for number in range(1, 3001)]
ALL_POSTS = {"name": "listPosts"}


def test_annotations_say_which_tools_write(router):
    tools = listed(router(api={"writes": "confirm"}, databases={"db": DATABASE}))
    hints = {name: [k for k, v in tool["annotations"].items() if v] for name, tool in tools.items()}
    assert hints["getPost"] == ["readOnlyHint", "idempotentHint", "openWorldHint"]
    assert hints["createPost"] == ["destructiveHint", "openWorldHint"]
    assert hints["query_data"] == ["readOnlyHint", "idempotentHint"]
    assert list(tools)[-4:] == ["query_results", "show_chart", "export_result", "for_each"]


def test_only_put_and_delete_are_idempotent_writes(router, tmp_path):
    verbs, responses = ["post", "patch", "put", "delete"], {"204": {"description": "Done."}}
    item = {verb: {"operationId": verb, "responses": responses} for verb in verbs}
    document = {"openapi": "3.1.0", "info": {"title": "T", "version": "1"}, "paths": {"/x": item}}
    (tmp_path / "api.json").write_text(json.dumps(document))
    tools = listed(router(api={"openapi": tmp_path / "api.json", "writes": "allow"}))
    assert {name for name in tools if tools[name]["annotations"]["idempotentHint"]} == set(
        verbs[2:]
    )


def test_a_router_with_no_model_serves_only_mcp(server):
    server.handler = blog
    api = {"openapi": ROOT / "openapi/jsonplaceholder.json", "base_url": server.url}
    settings = validate_settings({"apis": {"blog": api}})
    app = local_app(settings, compile_catalog(settings)[0], EnvironmentSecrets({}))
    with in_background(app) as url, httpx.Client(base_url=url) as http:
        running = RunningRouter(url, http, {})
        assert content(running, "getPost", {"id": 1}) == POST
        assert running.ask("Hi").refusal == (404, "no_model")


def test_a_result_is_an_object_and_its_text_keeps_every_digit(router, server):
    running = router()
    assert content(running, "getPost", {"id": 1}) == POST
    assert content(running, "listPosts")["items"] == [POST]
    body = json.dumps(POST | {"id": 0.5}).replace("0.5", "12345678901234567.89")
    server.handler = lambda _: Response(body.encode(), headers={"Content-Type": "application/json"})
    assert "12345678901234567.89" in call(running, "getPost", {"id": 1})["content"][0]["text"]


def test_an_error_names_the_argument(router, server):
    running, two = router(api={"writes": "allow"}), [ALL_POSTS, ALL_POSTS]
    write = {"name": "createPost", "arguments": NEW_POST}
    for name, arguments, cause in [
        ("getPost", {"id": "abc"}, '"id"'),
        ("getPost", {}, '"id"'),
        ("query_results", {"calls": [ALL_POSTS]}, '"sql" is required'),
        ("query_results", {"calls": [], "sql": "x"}, '"calls" must be a list of 1 to 20'),
        ("query_results", {"calls": [5], "sql": "x"}, '"calls[0]" must be an object'),
        ("query_results", {"calls": [{"name": 5}], "sql": "x"}, '"calls[0].name"'),
        ("query_results", {"calls": [{"name": "x"}], "sql": "x"}, "calls[0]: there is no tool"),
        ("export_result", {"calls": [ALL_POSTS, write], "sql": "x"}, '"calls[1].name"'),
        ("export_result", {"calls": two}, '"sql" is needed'),
        ("export_result", {"table": "t1"}, 'unknown argument "table"'),
    ]:
        result = call(running, name, arguments)
        assert result["isError"]
        assert cause in result["structuredContent"]["error"]
    assert server.requests == []


def test_totals_charts_and_exports_use_all_the_rows(router, server):
    running = router()
    server.handler = lambda request: json_response(POSTS)
    preview = content(running, "listPosts")
    assert len(preview["items"]) < preview["table"]["rows"] == 3000
    by_user = {"calls": [ALL_POSTS], "sql": "SELECT userId, count(*) AS n FROM t1 GROUP BY 1"}
    assert [row["n"] for row in content(running, "query_results", by_user)["rows"]] == [1000] * 3
    export = content(running, "export_result", {"calls": [ALL_POSTS], "format": "csv"})
    assert (export["rows"], export["complete"]) == (3000, True)
    assert len(running.http.get(export["url"]).text.splitlines()) == 3001
    chart = content(running, "show_chart", by_user | {"kind": "bar", "x": "userId", "y": ["n"]})
    assert "<svg" in running.http.get(chart["url"]).text


def test_all_pages_are_fetched_on_request_and_a_total_of_one_page_says_so(router, server):
    def pages(request):
        if "page=2" in request.target:
            return json_response(POSTS[2:3])
        response = json_response(POSTS[:2])
        response.headers["Link"] = f'<{server.url}/posts?page=2>; rel="next"'
        return response

    running, server.handler = router(), pages

    def count(**arguments):
        calls = [ALL_POSTS | {"arguments": arguments}]
        return content(
            running, "query_results", {"calls": calls, "sql": "SELECT count(*) n FROM t1"}
        )

    assert len(content(running, "listPosts", {"all_pages": True})["items"]) == 3
    whole, part = count(all_pages=True), count()
    assert (whole["rows"], "incomplete" in whole["table"]) == ([{"n": 3}], False)
    assert (part["rows"], "incomplete" in part["table"]) == ([{"n": 2}], True)


def test_many_tools_are_searched_and_called_through_a_few(router, server):
    running = router(api={"writes": "allow"}, chat={"shortlist_above": 2, "result_tools": []})
    hints = {name: tool["annotations"]["readOnlyHint"] for name, tool in listed(running).items()}
    assert hints == {"search_tools": True, "call_tool": True, "call_write_tool": False}
    best = content(running, "search_tools", {"query": "createPost"})["tools"][0]
    assert (best["call_with"], "title" in best["inputSchema"]["properties"]) == (
        "call_write_tool",
        True,
    )
    write = {"name": best["name"], "arguments": NEW_POST}
    assert "use call_write_tool" in content(running, "call_tool", write)["error"]
    assert server.requests == []
    assert content(running, "call_write_tool", write)["id"] == 101
    assert content(running, "call_tool", {"name": "getPost", "arguments": {"id": 1}}) == POST
    assert "no tool named" in content(running, "call_tool", {"name": "nothing"})["error"]


def test_the_client_writes_sql_behind_the_guard_and_sees_only_its_own_rows(
    router, model, hydrogen_manager_url
):
    database = DATABASE | {"notes": "Stock is in kg.", "identity": True}
    secrets = {"DATABASE_URL": hydrogen_manager_url}
    secrets["KEYS"] = json.dumps({"manager-shanghai": "s", "manager-foshan": "f"})
    running = router(databases={"db": database}, secrets=secrets, access={"keys_secret": "KEYS"})
    properties = listed(running, key="s")["query_data"]["inputSchema"]["properties"]
    assert list(properties) == ["sql", "schema_for"]
    schema = content(running, "query_data", {"schema_for": "stations"}, key="s")["schema"]
    assert "CREATE TABLE stations" in schema
    assert "Stock is in kg." in schema
    cities = {"sql": "SELECT DISTINCT city FROM stations"}
    assert content(running, "query_data", cities, key="s")["rows"] == [{"city": "上海"}]
    assert content(running, "query_data", cities, key="f")["rows"] == [{"city": "佛山"}]
    for sql in ["DELETE FROM stations", "SELECT * FROM pg_roles"]:
        assert call(running, "query_data", {"sql": sql}, key="s")["isError"]
    assert model.requests == []


def test_keys_groups_and_audit_are_the_chats(router, server, caplog):
    caplog.set_level(logging.INFO, "specwire.audit")
    access = {"keys_secret": "KEYS", "keys": {"ann": {"groups": ["ops"]}}}
    running = router(api={"groups": ["ops"]}, access=access, **KEYS)
    assert post(running, "tools/list").status_code == 401
    assert listed(running, key="b") == {}
    assert call(running, "getPost", {"id": 1}, key="b")["code"] == -32602
    assert content(running, "getPost", {"id": 1}, key="a") == POST
    audited = [(each.caller, each.outcome) for each in caplog.records if hasattr(each, "outcome")]
    assert (audited, len(server.requests)) == ([("key:bob", "refused"), ("key:ann", "ok")], 1)


def test_the_budgets_are_shared_with_the_chat(router):
    running = router(access={"keys_secret": "KEYS", "tokens_per_day": 15}, **KEYS)
    running.ask("Hi", key="a")
    refused = post(running, "tools/call", name="getPost", arguments={"id": 1}, key="a")
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
    assert "15 tokens a day" in refused.json()["error"]["message"]
    assert content(running, "getPost", {"id": 1}, key="b") == POST


def test_another_site_is_refused_even_with_a_key(router):
    site = "https://inspector.example.com"
    running = router(access={"keys_secret": "KEYS"}, chat={"cors_origins": [site]}, **KEYS)
    statuses = [
        post(running, "tools/list", key="a", headers={"Origin": origin}).status_code
        for origin in (site, running.url, "https://other.example.com", "null")
    ]
    assert statuses == [200, 200, 403, 403]


def test_a_client_finds_where_to_sign_in(router, issuer):
    running, path = (
        router(access={"oidc": issuer.settings}),
        "/.well-known/oauth-protected-resource",
    )
    challenge = post(running, "tools/list").headers["WWW-Authenticate"]
    assert challenge == f'Bearer resource_metadata="{running.url}{path}/mcp"'
    for each in (path, f"{path}/mcp"):
        metadata = running.http.get(each).json()
        assert metadata["resource"] == f"{running.url}/mcp"
        assert metadata["authorization_servers"] == [issuer.url]
    assert "getPost" in listed(running, key=issuer.token())
    assert post(running, "tools/list", key=issuer.token(aud="other")).status_code == 401
    assert router().http.get(path).status_code == 404


def test_a_malformed_message_gets_its_own_error(router):
    http, ping = router().http, {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    for body, status, code in [
        (b"{", 400, -32700),
        (b"\xff", 400, -32700),
        (b"[" * 100_000, 400, -32700),
        (b'{"jsonrpc": "2.0", "id": NaN}', 400, -32700),
        (b" " * 1_000_001, 413, 413),
        ([ping], 400, -32600),
        (ping | {"id": None}, 400, -32600),
        (ping | {"method": []}, 400, -32600),
        (ping | {"params": []}, 400, -32602),
        (ping | {"method": "prompts/list"}, 200, -32601),
        (ping | {"method": "tools/list", "params": {"cursor": "x"}}, 200, -32602),
        (ping | {"method": "tools/call", "params": {"name": "x", "arguments": 5}}, 200, -32602),
        (message("tools/list")[0], 400, -32020),
    ]:
        response = http.post("/mcp", content=body if isinstance(body, bytes) else json.dumps(body))
        assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert [http.request(verb, "/mcp").status_code for verb in ("GET", "DELETE")] == [405, 405]


def test_odd_arguments_fail_the_call_and_not_the_server(router, server):
    running = router(api={"writes": "confirm"})
    body, headers = message("tools/call", name="createPost", arguments=NEW_POST | {"title": "@"})
    for odd in ["[" * 900 + "]" * 900, "[" * 300 + "]" * 300, "1e999999", r'["\ud800"]']:
        sent = json.dumps(body).replace('"@"', odd)
        response = running.http.post("/mcp", content=sent, headers=headers)
        assert response.status_code == 400 or response.json()["result"]["isError"]
    assert server.requests == []


@pytest.mark.parametrize(("asked", "given"), [("2025-06-18",) * 2, ("2030-01-01", "2025-11-25")])
def test_a_handshake_agrees_on_a_version(router, asked, given):
    opening = {"jsonrpc": "2.0", "id": 0, "method": "initialize"}
    response = router().http.post("/mcp", json=opening | {"params": {"protocolVersion": asked}})
    assert (response.json()["id"], response.json()["result"]["protocolVersion"]) == (0, given)


def test_the_metadata_names_the_scopes_that_a_token_needs(router, issuer):
    running = router(access={"oidc": issuer.settings | {"scope": "chat data"}})
    metadata = running.http.get("/.well-known/oauth-protected-resource").json()
    assert metadata["scopes_supported"] == ["chat", "data"]


def test_a_saved_answers_file_has_an_address(router):
    export = {"name": "export_result", "arguments": {"table": "t1", "format": "csv"}}
    running = router(answers={"posts": saved(ALL_POSTS, export)})
    [file] = (told := content(running, "posts"))["files"]
    assert "notices" not in told  # in a chat, one tells the model to write no link
    assert POST["title"] in running.http.get(file["url"]).text
