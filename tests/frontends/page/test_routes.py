"""The page's routes, with no browser."""

import json
import logging
import re
from base64 import b64encode

import pytest

from tests.sources.sql.engines import PostgresServer
from tests.support.http import json_response
from tests.support.model import call
from tests.support.router import DATABASE, NEW_POST, POST, assistant, user

KEYS = {"access": {"keys_secret": "KEYS"}, "secrets": {"KEYS": '{"ann": "a", "bo": "b"}'}}
ANN, BO = ({"Authorization": f"Bearer {key}"} for key in "ab")
RATING = {"request_id": "r-1", "rating": "down"}


def turn(running, question, headers=None, earlier=()):
    messages = [*earlier, user(question)]
    response = running.http.post("/page/turn", json={"messages": messages}, headers=headers)
    return [json.loads(line[6:]) for line in response.text.split("\n") if line[:6] == "data: "]


def nodes_of(events):
    nodes = []
    for event in events:
        if event["type"] == "text":
            nodes[event["keep"] :] = event["nodes"]
    return nodes


def policy(running):
    header = running.http.get("/").headers["Content-Security-Policy"]
    return re.sub(r"'sha256-\S+'", "HASH", header)


def test_the_first_load_is_one_small_response_that_holds_nothing_private(router):
    running = router(chat={"suggestions": ["Private question"]}, **KEYS)
    response = running.http.get("/")
    assert response.num_bytes_downloaded < 100_000
    assert response.headers["Content-Encoding"] == "gzip"
    assert running.http.get("/", headers={"Accept-Encoding": "identity"}).text == response.text
    assert "Private question" not in response.text
    assert policy(running) == (
        "default-src 'none'; script-src HASH; style-src HASH; img-src data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )


def test_the_policy_gains_only_the_origins_that_sign_in_needs(router, issuer):
    assert "connect-src 'self';" in policy(router(access={"oidc": issuer.settings}))
    signs_in = {"oidc": issuer.settings | {"client_id": "page"}}
    assert f"connect-src 'self' {issuer.url};" in policy(router(access=signs_in))
    issuer.handler = lambda request: json_response(
        {"token_endpoint": "http://localhost:9/token", "revocation_endpoint": "http://x; img-src *"}
    )
    assert f"'self' {issuer.url} http://localhost:9; base" in policy(router(access=signs_in))
    issuer.handler = lambda request: json_response({}, 500)
    assert f"connect-src 'self' {issuer.url};" in policy(router(access=signs_in))


def test_every_route_but_the_document_needs_the_key(router):
    running = router(**KEYS)
    assert running.http.get("/page/session").status_code == 401
    for path in ["turn", "proposals", "withdraw", "sign-out", "export", "../feedback"]:
        assert running.http.post(f"/page/{path}", json=RATING).status_code == 401


def test_without_show_tools_no_call_sql_or_row_is_sent(router, model, hydrogen_url):
    running = router(databases={"main": DATABASE}, secrets={"DATABASE_URL": hydrogen_url})
    sql = "SELECT name FROM stations"
    model.will(call("query_data", question="marker"), sql, "Many.")
    assert turn(running, "Which?")[1:] == [
        {"type": "call", "writes": False},
        {"type": "result"},
        {"type": "text", "text": "Many.", "keep": 0, "nodes": [["p"], "Many.", None]},
        {"type": "end"},
    ]


def test_a_mask_is_known_from_the_question_and_from_an_earlier_turn(router, model, server):
    running = router()
    server.handler = lambda request: json_response([POST | {"title": "北京**公司"}])
    model.will(call("listPosts"), "有。", answer := "是北京**公司，不是上海**公司或北京**公园。")
    turn(running, "有吗？")
    events = turn(running, "是上海**公司吗？", earlier=[user("有吗？"), assistant("有。")])
    assert nodes_of(events) == [["p"], answer, None]


def test_a_mask_is_known_from_an_attached_file(router, model):
    data = b64encode("name,city\n北京**公司,a\n上海**公司,b\n".encode()).decode()
    file = {"type": "file", "file": {"filename": "a.csv", "file_data": data}}
    model.will(answer := "是北京**公司和上海**公司。")
    events = turn(router(), [{"type": "text", "text": "有哪些？"}, file])
    assert nodes_of(events) == [["p"], answer, None]


def test_a_mask_is_known_from_the_stored_values_of_a_schema(router, model, request):
    url = PostgresServer(request).url_with(
        "CREATE TABLE firms (name text); INSERT INTO firms VALUES ('北京**公司'), ('上海**公司')"
    )
    database = DATABASE | {"tables": ["firms"], "values": ["firms.name"], "sql_by": "chat"}
    model.will(answer := "是北京**公司和上海**公司。")
    events = turn(router(databases={"db": database}, secrets={"DATABASE_URL": url}), "有哪些？")
    assert nodes_of(events) == [["p"], answer, None]


@pytest.mark.parametrize("writes", ["confirm", "allow"])
def test_a_write_says_whether_it_ran_or_was_only_checked(router, model, writes):
    model.will(call("createPost", **NEW_POST), "Done.")
    _, started, ended, *_ = turn(router(api={"writes": writes}, chat={"show_tools": True}), "Post")
    assert (started["writes"], ended["preview"]) == (writes == "allow", writes == "confirm")


def test_a_proposal_is_withdrawn_only_by_its_own_caller(router, model):
    running = router(api={"writes": "confirm"}, **KEYS)
    model.will(call("createPost", **NEW_POST))
    codes = [turn(running, "Post it", ANN)[-2]["part"]["code"]]
    for caller, record in [(BO, None), *[(ANN, {"state": "withdrawn", "seconds": 0})] * 2]:
        response = running.http.post("/page/withdraw", json={"codes": codes}, headers=caller)
        assert response.json() == {codes[0]: record}


def test_each_user_has_a_lasting_key_of_their_own(router, clock):
    running = router(**KEYS)
    first, other = [running.http.get("/page/session", headers=h).json()["key"] for h in (ANN, BO)]
    clock(20 * 365 * 86_400)
    assert running.http.get("/page/session", headers=ANN).json()["key"] == first != other


def test_a_download_of_uneven_rows_is_refused(router):
    table = {"columns": [{"name": "a", "type": "text"}], "rows": [["1", "2"]]}
    response = router().http.post("/page/export", json=table)
    assert "one cell for each column" in response.json()["error"]["message"]


def test_feedback_is_logged_and_a_rating_is_counted_once(router, caplog):
    counted = []

    def count(app):
        async def counting(scope, receive, send):
            async def note(message):
                if message["type"] == "http.response.start":
                    counted.append(scope.get("state", {}).get("rating"))
                await send(message)

            await app(scope, receive, note)

        return counting

    running = router(wrap=count, **KEYS)
    caplog.set_level(logging.INFO, "specwire.feedback")
    for body in [RATING, RATING | {"follow_up": True, "comment": "少了\n一个站"}]:
        assert running.http.post("/feedback", json=body, headers=ANN).status_code == 200
    first, second = [each for each in caplog.records if each.name == "specwire.feedback"]
    assert (first.request_id, first.rating, first.caller) == ("r-1", "down", "key:ann")
    assert second.comment == "少了\n一个站"
    assert counted == ["down", None]


@pytest.mark.parametrize(
    "change",
    [{"rating": "fine"}, {"request_id": "a\nb"}, {"comment": "x" * 2001}, {"level": "ERROR"}],
)
def test_bad_feedback_is_refused_by_its_field(router, change):
    response = router().http.post("/feedback", json=RATING | change)
    assert response.status_code == 400
    assert response.json()["error"]["message"].startswith(next(iter(change)))


def test_feedback_is_limited_by_the_minute(router):
    running = router(**KEYS)
    # Twice the limit, in case a minute ends among them.
    sent = [running.http.post("/feedback", json=RATING, headers=ANN) for _ in range(41)]
    assert {each.status_code for each in sent} == {200, 429}
    assert running.http.post("/feedback", json=RATING, headers=BO).status_code == 200
