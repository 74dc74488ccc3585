"""A result is never silently wrong, and an error says what to correct."""

import json
from decimal import Decimal

import pytest

from specwire.contracts.checks import check_contracts
from specwire.core import jsontext
from specwire.core.calls import ToolResult
from tests.support.apis import INTEGER, STRING, array, obj, op
from tests.support.http import Response, json_response

JSON = {"Content-Type": "application/json"}
USER, ANA = obj(id=INTEGER, name=STRING), {"id": 1, "name": "a"}
WIDE = ANA | {"private": "marker"}
WRAPPED = obj(code=INTEGER, data=USER)


@pytest.mark.parametrize(
    ("schema", "payload", "kept"),
    [
        (USER, [WIDE, WIDE], [ANA, ANA]),
        (WRAPPED, {"code": 0, "data": [WIDE]}, {"code": 0, "data": [ANA]}),
        (array(USER), [[WIDE]], [[ANA]]),
    ],
)
async def test_a_list_where_one_object_is_declared_keeps_only_its_fields(
    api, schema, payload, kept
):
    result = (
        await api.compile({"GET /a": op(returns=schema)}).answers(json_response(payload)).call()
    )
    assert result.result == kept
    assert "marker" not in str(result.table and list(result.table.rows()))


@pytest.mark.parametrize(
    ("schema", "payload", "kept"),
    [
        (USER, {"code": 0, "data": WIDE, "debug": "marker"}, ANA),
        (USER, {"user": WIDE}, ANA),
        (
            obj(id=INTEGER, code=INTEGER),
            {"code": 0, "data": {"id": 1, "code": 7}},
            {"id": 1, "code": 7},
        ),
        (array(USER), {"success": True, "result": {"rows": [WIDE], "total": 1}}, [ANA]),
        (array(USER), {"code": 0, "data": []}, []),
        (USER, {"code": 0, "data": [WIDE]}, [ANA]),
        (WRAPPED, WIDE, {"data": ANA}),
        (WRAPPED, {"code": 0, "result": WIDE}, {"data": ANA}),
        (
            array(obj(Id=INTEGER, UnitPrice=INTEGER)),
            [{"id": 1, "unitPrice": 5}],
            [{"Id": 1, "UnitPrice": 5}],
        ),
        (obj(id=INTEGER, groupId=USER), {"id": 1, "group_id": WIDE}, {"id": 1, "groupId": ANA}),
    ],
)
async def test_an_envelope_or_another_spelling_is_recognised(api, schema, payload, kept):
    result = (
        await api.compile({"GET /a": op(returns=schema)}).answers(json_response(payload)).call()
    )
    assert (result.result, result.drifted) == (kept, True)
    assert "marker" not in str(result.to_reply())
    assert [check.status for check in await check_contracts(api.tools.values(), api)] == ["fail"]


async def test_fields_and_write_only_hold_under_an_envelope_and_another_spelling(api):
    schema = obj(id=INTEGER, userName=STRING, passWord={"writeOnly": True})
    api.answers(
        json_response({"msg": "marker", "data": {"ID": 1, "user_name": "a", "password": "b"}})
    )
    assert (await api.compile({"GET /a": op(returns=schema)}).call()).result == {
        "id": 1,
        "userName": "a",
    }
    result = await api.compile(
        {"GET /a": op(returns=schema)}, operations={"it": {"fields": ["id"]}}
    ).call()
    assert (result.result, "marker" in str(result)) == ({"id": 1}, False)
    result = await api.answers(json_response({"userName": "a"})).call()
    assert "none of the fields that the settings allow" in result.notices[0]


@pytest.mark.parametrize(
    ("schema", "payload", "named", "drifted"),
    [
        (USER, {"uid": 1, "owner": ANA}, "uid, owner", True),
        (array(USER), [{"uid": 1}], "uid", True),
        (WRAPPED, {"code": 0, "payload": {"uid": 1}}, "payload", True),
        (obj(n=INTEGER, by=USER), {"n": 1, "by": {"uid": 1}}, "uid", False),
    ],
)
async def test_trimming_that_leaves_nothing_says_so(api, schema, payload, named, drifted):
    result = (
        await api.compile({"GET /a": op(returns=schema)}).answers(json_response(payload)).call()
    )
    assert (f"left out: {named}." in result.notices[0], result.drifted) == (True, drifted)


@pytest.mark.parametrize("schema", [USER, array(USER), obj(id=INTEGER, code=INTEGER)])
async def test_an_undeclared_error_under_http_200_is_an_error(api, schema):
    api.compile({"GET /a": op(returns=schema), "PUT /a": op("put", returns=schema)})
    api.answers(json_response({"code": 401, "msg": "token expired", "data": None}))
    assert (
        await api.call()
    ).error == "GET /a -> 200, but it reports an error: code 401: token expired"
    assert (await api.call(tool="put")).uncertain


@pytest.mark.parametrize("schema", [USER, WRAPPED])
async def test_a_status_that_may_be_a_success_is_passed_on(api, schema):
    api.compile({"PUT /a": op(returns=schema)}).answers(json_response({"code": 1, "msg": "已保存"}))
    assert (await api.call()).notices[-1] == 'The server also said {"code":1,"msg":"已保存"}.'


JAVA = "java.lang.IllegalArgumentException: Bad date\n\tat com.shop.Orders.list(Orders.java:42)"


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (
            {
                "title": "Validation failed",
                "traceId": "t",
                "errors": {"from": ["Must be before to."]},
            },
            "Validation failed; from: Must be before to.",
        ),
        (
            {"since": ["Wrong format."], "title": ["Required."]},
            "since: Wrong format.; title: Required.",
        ),
        ({"errors": {"stackName": ["Taken."]}}, "stackName: Taken."),
        ({"since": "Wrong format."}, "since: Wrong format."),
        ({"message": "Bad", "details": [{"field": "n", "issue": "Odd"}]}, "Bad; n: Odd"),
        ({"message": "Bad", "details": "n is odd", "sql": "SELECT"}, "Bad; n is odd"),
        ({"message": "Bad", "details": {"name": "Too long"}}, "Bad; name: Too long"),
        (
            {"error": {"message": "Bad", "details": [{"target": "n", "message": "Odd"}]}},
            "Bad; n: Odd",
        ),
        ({"error": {"message": "Odd", "param": "n", "type": "invalid"}}, "n: Odd"),
        ({"errors": [{"source": {"pointer": "/n"}, "detail": "Odd"}]}, "/n: Odd"),
        (
            {
                "error": "Bad",
                "path": "/a",
                "errors": [{"field": "n", "defaultMessage": "不能为空"}],
            },
            "Bad; n: 不能为空",
        ),
        (
            {"detail": [{"loc": ["query", n], "msg": "Odd"} for n in "ab"]},
            "query.a: Odd; query.b: Odd",
        ),
        ({"message": ["a is odd", "b is odd"], "error": "Bad"}, "Bad; a is odd; b is odd"),
        ({"lines": [{}, {"sku": ["Unknown."]}]}, "lines[1].sku: Unknown."),
        ({"message": "Bad", "details": JAVA}, "Bad; java.lang.IllegalArgumentException: Bad date"),
        ({"message": "Bad", "details": JAVA.split("\n")[1:], "stackTrace": ["a.B"]}, "Bad"),
        ({"message": "Bad", "detail": 'Traceback (most recent call last):\n File "a.py"'}, "Bad"),
    ],
)
async def test_a_refusal_keeps_each_field_and_its_reason(api, body, told):
    api.compile({"GET /a": op()}).answers(json_response(body, 422))
    assert (await api.call()).error == f"GET /a -> 422: {told}"


async def test_reasons_are_bounded_and_only_for_a_call_that_can_be_corrected(api):
    body = {"message": "Bad", "errors": {f"f{n}": ["x" * 500] for n in range(5000)}}
    api.compile({"GET /a": op()})
    assert len((await api.answers(json_response(body, 400)).call()).error) < 1100
    assert (await api.answers(json_response(body, 403)).call()).error == "GET /a -> 403: Bad"
    api.answers(Response(b"page must be positive\n", 400, {"Content-Type": "text/plain"}))
    assert (await api.call()).error == "GET /a -> 400: page must be positive"


async def test_declared_headers_are_passed_on_but_no_credential(api):
    shown = {"X-Rate-Limit": "9", "X-Next-Page-Token": "p2", "X-Author": "ana"}
    hidden = dict.fromkeys(["Set-Cookie", "X-Auth-Token", "Authorization", "X-Api-Key"], "marker")
    declared = {"201": {"headers": {name: {} for name in [*shown, *hidden, "X-Echo", "ETag"]}}}
    others = {"X-Other": "1", "X-Echo": "my-secret", "Location": "/a/7?access_token=marker&v=2"}
    api.environment["KEY"] = "my-secret"
    api.compile({"POST /a": op(responses=declared)}, secret="KEY")
    result = await api.answers(Response(status=201, headers=shown | hidden | others)).call()
    location = "/a/7?access_token=[redacted]&v=2"
    assert result.headers == shown | {"X-Echo": "[redacted]", "Location": location}


async def test_every_digit_of_a_response_reaches_the_router(api):
    api.compile({"GET /a": op(returns=obj(sum={"type": "number"}))})
    result = await api.answers(Response(b'{"sum": 12345678901234567.89}', headers=JSON)).call()
    invoked = ToolResult.from_reply(json.loads(json.dumps(result.to_reply())))
    assert (invoked.result, invoked.drifted) == ({"sum": Decimal("12345678901234567.89")}, False)


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gbk", "朱镕基"),
        ('"X-GBK"', "gb18030", "𠮷"),
        ("iso-8859-1", "cp1252", "5 €"),
        ("UTF-16", "utf-16", "氢"),
        ("cp936", "gbk", "朱镕基"),
        ("utf8mb4", "utf-8", "氢"),
        ("utf8", "utf-8-sig", "氢"),
    ],
)
async def test_a_charset_label_means_what_it_does_on_the_web(api, label, codec, text):
    headers = {"Content-Type": f"application/json; charset={label}"}
    api.compile({"GET /a": op()}).answers(
        Response(jsontext.dumps({"a": text}).encode(codec), 200, headers)
    )
    assert (await api.call()).result == {"a": text}


@pytest.mark.parametrize("headers", [JSON, {}])
async def test_bytes_that_do_not_decode_are_an_error_that_names_the_cause(api, headers):
    api.compile({"GET /a": op()}).answers(Response('{"a":"朱镕基"}'.encode("gbk"), 200, headers))
    assert "is not valid UTF-8 text (at byte 6)" in (await api.call()).error
