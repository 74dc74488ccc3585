"""`all_pages` never loops, skips or counts twice, and says when rows are missing."""

import asyncio
import json
import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from specwire.core.calls import ToolRequest
from tests.support.apis import INTEGER, obj, op, param
from tests.support.http import Response, Server, json_response
from tests.support.paged import OPERATIONS, ROWS, PagedServer, ids, numbers, rows

ALL = {"all_pages": True}


def assert_whole(result, count):
    assert (result.error, result.table.incomplete) == (None, None)
    assert ids(result) == list(range(1, count + 1))
    assert result.paging == {"total": count, "has_more": False}


@pytest.mark.parametrize("style", OPERATIONS)
@pytest.mark.parametrize("count", [0, 3, 20, 95])
async def test_every_style_is_read_to_its_end(api, style, count):
    assert_whole(await PagedServer(style, rows(count)).compiled(api).call(ALL), count)
    assert len(api.server.requests) <= count // 10 + 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=80)
@given(
    server=st.builds(
        PagedServer,
        style=st.sampled_from(["page", "offset"]),
        rows=st.integers(0, 45).map(rows),
        first_page=st.integers(0, 1),
        cap=st.sampled_from([7, 10, 20, 100]),
        counts=st.booleans(),
        clamps=st.booleans(),
        skips_by_asked_size=st.booleans(),
    ),
    arguments=st.fixed_dictionaries(
        {}, optional={"limit": st.sampled_from([5, 15, 50]), "page": st.integers(0, 1)}
    ),
)
def test_a_numbered_list_is_whole_whatever_the_servers_habits(api, server, arguments):
    if server.style == "offset":
        arguments.pop("page", None)
    result = asyncio.run(server.compiled(api).call(arguments | ALL))
    assert ids(result) == [row["id"] for row in server.rows]
    # Only a clamping server with no total cannot be told from one that repeats itself.
    assert not result.table.incomplete or (server.clamps and not server.counts)


async def test_a_long_list_has_a_small_preview_and_all_its_rows_in_the_table(api):
    result = (
        await PagedServer("body", rows(5000), cap=100).compiled(api).call({"all_pages": "true"})
    )
    assert_whole(result, 5000)
    assert result.result["truncated"]["total"] == 5000
    assert len(json.dumps(result.result, ensure_ascii=False).encode()) < 5000


async def test_pages_are_fetched_several_at_a_time(api):
    together = threading.Barrier(4)

    def wait_for_the_others():
        together.wait(30)

    faults = {start: [lambda: (together.wait(30) and None) or None] for start in (20, 40, 60, 80)}
    assert_whole(await PagedServer("offset", rows(100), faults=faults).compiled(api).call(ALL), 100)
    assert not together.broken


async def test_a_rate_limit_is_waited_out(api):
    faults = {40: [Response(status=429)] * 3}
    assert_whole(await PagedServer("page", rows(95), faults=faults).compiled(api).call(ALL), 95)


@pytest.mark.parametrize(
    ("style", "fault", "reason"),
    [
        ("page", Response(status=500), "a later page failed (500)"),
        ("cursor", Response(status=404), "a later page failed (404)"),
        ("page", Response(status=429, headers={"Retry-After": "600"}), "429 (retry after 600 s)"),
        ("body", json_response({"code": 1001, "data": None}), "its response holds no list"),
        ("offset", Response(b"<p>Log in", headers={"Content-Type": "text/html"}), "holds no list"),
    ],
)
async def test_a_failed_page_keeps_what_came_and_says_how_to_go_on(api, style, fault, reason):
    PagedServer(style, rows(95), counts=False, faults={40: [fault]}).compiled(api)
    result = await api.call(ALL)
    assert (ids(result), result.paging.get("total")) == (list(range(1, 41)), None)
    assert reason in result.table.incomplete and reason in result.notices[0]
    rest = await api.call(result.paging["next_arguments"] | ALL)
    assert ids(rest) == list(range(41, 96))
    assert "leaves out the pages before" in rest.table.incomplete


async def test_the_deadline_keeps_what_came(api):
    released = threading.Event()
    PagedServer("cursor", rows(95), faults={20: [lambda: released.wait(30) and None]}).compiled(api)
    result = await api.call(ALL, deadline=time.time() + 2)
    released.set()
    assert (result.table.size, result.table.incomplete) == (20, "the time for the call ran out")


async def test_a_failed_first_page_is_an_error(api):
    PagedServer("page", rows(95), faults={0: [Response(status=403)]}).compiled(api)
    assert (await api.call(ALL)).error == "GET /a -> 403"


async def test_a_page_size_that_is_refused_is_left_to_the_server(api):
    PagedServer("offset", rows(25), faults={0: [Response(status=422)]}).compiled(api)
    assert_whole(await api.call(ALL), 25)


@pytest.mark.parametrize("style", ["page", "offset", "cursor", "last_id", "url"])
@pytest.mark.parametrize("counts", [True, False])
async def test_a_server_that_ignores_the_position_is_not_asked_for_ever(api, style, counts):
    server = PagedServer(style, rows(95), counts=counts)
    result = await server.compiled(api).answers(server.page(0, 20)).call(ALL)
    assert (ids(result), result.paging.get("total", 95)) == (list(range(1, 21)), 95)
    assert "repeated a page" in result.table.incomplete
    assert len(api.server.requests) < 12


async def test_a_list_that_changes_is_not_counted_twice_or_called_whole(api):
    server = PagedServer("offset", rows(50), counts=False)
    server.faults[20] = [lambda: server.rows.insert(0, {"id": 0})]
    assert ids(await server.compiled(api).call(ALL)) == list(range(1, 51))
    server = PagedServer("offset", rows(30))
    server.faults[20] = [lambda: server.rows.remove(server.rows[0])]
    assert "removed" in (await server.compiled(api).call(ALL)).table.incomplete


@pytest.mark.parametrize("style", ["page", "offset"])
async def test_a_list_with_no_total_whose_order_changes_is_not_called_whole(api, style):
    server = PagedServer(style, rows(50), counts=False)

    def swap():
        server.rows[5], server.rows[25] = server.rows[25], server.rows[5]

    server.faults[20] = [swap]
    result = await server.compiled(api).call(ALL)
    assert 26 not in ids(result)
    assert "order changed" in result.table.incomplete


@pytest.mark.parametrize(
    "make", [lambda n: {"by": {}}, lambda n: {"id": n // 15, "by": {"name": str(n)}}]
)
async def test_equal_records_and_ids_that_are_no_key_are_all_kept(api, make):
    result = await PagedServer("offset", list(map(make, range(95)))).compiled(api).call(ALL)
    assert (result.table.size, result.table.incomplete) == (95, None)


async def test_a_total_that_counts_only_its_page_is_not_believed(api):
    server = PagedServer("page", rows(95))

    def miscounted(request):
        response = server(request)
        response.headers["X-Total-Count"] = str(len(json.loads(response.body)))
        return response

    server.compiled(api).server.handler = miscounted
    assert_whole(await api.call(ALL), 95)


async def test_the_row_limit_stops_it(api):
    server = PagedServer("offset", [{"id": n} for n in range(70_000)], cap=10_000)
    result = await server.compiled(api, timeout=120).call({"limit": 10_000} | ALL)
    assert (result.table.size, result.paging["total"]) == (50_000, 70_000)
    assert result.table.incomplete == "a table holds at most 50,000 rows"


async def test_a_next_url_is_followed_only_within_the_origin(api):
    api.environment["KEY"] = "a-long-secret"
    PagedServer("link", rows(25)).compiled(api, secret="KEY", caller_header="Sudo")
    assert_whole(await api.call(ALL, caller="ana"), 25)
    sent = {(each.headers["Authorization"], each.headers["Sudo"]) for each in api.server.requests}
    assert sent == {("Bearer a-long-secret", "ana")}
    with Server() as other:
        for url in (other.url, other.url.removeprefix("http:")):
            api.answers(json_response(rows(3), headers={"Link": f"<{url}/a>; rel=next"}))
            result = await api.call(ALL, caller="ana")
            assert (result.table.size, other.requests) == (3, [])
            assert "another origin" in result.table.incomplete


async def test_a_search_never_posts_to_a_path_that_the_server_chose(api):
    api.compile({"POST /find": op(body=obj(q=INTEGER))}, treat_as_read=["it"])
    api.answers(
        json_response({"events": rows(2)[:1], "next_page": "/more?at=1"}),
        json_response({"events": rows(2)[1:]}),
    )
    assert_whole(await api.call({"q": 1} | ALL), 2)
    assert [(r.method, r.target) for r in api.server.requests] == [
        ("POST", "/find"),
        ("GET", "/more?at=1"),
    ]


async def test_a_list_with_its_newest_first_is_read_backwards(api):
    api.compile({"GET /a": op("it", *numbers("before", "after", "limit"), returns=ROWS)})
    api.answers(json_response(rows(4)[:1:-1]), json_response(rows(2)[::-1]), json_response([]))
    assert ids(await api.call({"limit": 2} | ALL)) == [4, 3, 2, 1]
    assert api.server.requests[1].target == "/a?before=3&limit=2"


async def test_required_paging_arguments_may_be_left_out(api):
    required = [param(name, required=True) for name in ("page", "limit")]
    api.compile({"GET /a": op("it", *required, returns=ROWS)}).server.handler = PagedServer(
        "page", rows(45), first_page=0
    )
    assert_whole(await api.run(ToolRequest("it", {"arguments": ALL})), 45)
    assert "must be a boolean" in await api.refusal({"all_pages": "yes"})


async def test_a_record_whose_key_has_another_name_is_not_counted_twice(api):
    server = PagedServer("offset", [{"orderNo": f"A{n}"} for n in range(50)], counts=False)
    server.faults[20] = [lambda: server.rows.insert(0, {"orderNo": "new"})]
    api.compile({"GET /a": op("it", *numbers("offset", "limit"))}).server.handler = server
    assert list((await api.call(ALL)).table.rows()) == [(f"A{n}",) for n in range(50)]


async def test_a_page_count_ends_the_reading(api):
    pages = [json_response({"data": rows(20)[n : n + 10], "total_pages": 2}) for n in (0, 0, 10)]
    api.compile({"GET /a": op("it", *numbers("page", "per_page"))}).answers(*pages)
    assert_whole(await api.call(ALL), 20)
    assert len(api.server.requests) == 3
