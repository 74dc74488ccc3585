import asyncio
import io
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from specwire.core.errors import SettingsError
from tests.support.answers import LIST, query, saved
from tests.support.helpdesk import ticket
from tests.support.http import json_response

ROWS = [["customer", "n"], ["客户1", "10"], ["客户2", "9"], ["客户3", "10"]]


def cells(content):
    sheet = openpyxl.load_workbook(io.BytesIO(content)).worksheets[0]
    return [list(map(str, row)) for row in sheet.values]


def test_the_command_posts_the_rows_the_chart_and_a_workbook_to_each_chat(project):
    done = project.command("monday")
    assert (done.returncode, done.stderr) == (0, "Posted to slack:C1, feishu:oc_group.\n")
    for app in project.apps:
        [table], [_], [(name, content)] = app.elements("table"), app.elements(app.chart), app.files
        assert app.rows(table) == cells(content) == ROWS
        assert {each.chat for each in app.sent} == {app.group}
        assert name.startswith("monday-")
        for words in ["ann@example.com", "Verified", "after = 1"]:
            assert words in app.text


def test_a_dry_run_writes_a_folder_and_needs_no_channel(project):
    project.secrets = {}
    done = project.command("monday", "--dry-run")
    files = {each.suffix: each.read_bytes() for each in Path(done.stdout.strip()).iterdir()}
    assert (done.returncode, project.slack.requests, project.feishu.requests) == (0, [], [])
    assert "| 客户2 | 9 |" in files[".md"].decode()
    assert "客户工单" in files[".svg"].decode()
    assert cells(files[".xlsx"]) == ROWS


def test_a_failure_is_told_to_readers_and_its_cause_only_to_the_operator(project, server):
    server.handler = lambda request: json_response({"message": "marker"}, 403)
    project.report["skip_empty"] = True
    done = project.command("monday")
    assert (done.returncode, "403" in done.stderr) == (1, True)
    for app in project.apps:
        assert ("This report failed" in app.text, "marker" in app.text) == (True, False)


@pytest.mark.parametrize(("after", "news"), [(1, "Verified"), (99, "No rows")])
def test_a_failed_answer_is_tried_again_and_its_failure_is_told_once(project, server, after, news):
    project.report |= {"arguments": {"after": after}, "skip_empty": True}
    working, server.handler = server.handler, lambda request: json_response({}, 403)
    assert [len(project.deliver(request_id="kept").problems) for _ in range(2)] == [1, 1]
    server.handler = working
    assert project.deliver(request_id="another").posted == []
    assert [len(project.deliver(request_id="kept").posted) for _ in range(2)] == [2, 0]
    for app in project.apps:
        assert (app.text.count("This report failed"), news in app.text) == (1, True)


def test_a_run_that_is_asked_for_again_or_twice_at_once_posts_once(project, server):
    async def twice():
        await asyncio.gather(project.delivery("monday 1"), project.delivery("monday 1"))

    asyncio.run(twice())
    reads = len(server.requests)
    assert (project.deliver("monday 1").posted, len(server.requests)) == ([], reads)
    assert [len(app.files) for app in project.apps] == [1, 1]
    project.deliver("monday 2")
    assert [len(app.files) for app in project.apps] == [2, 2]


@pytest.mark.parametrize("skip_empty", [True, False])
def test_an_alert_with_no_rows_is_silent_and_a_report_says_so(project, skip_empty):
    project.report |= {"arguments": {"after": 99}, "skip_empty": skip_empty}
    assert project.deliver().problems == []
    for app in project.apps:
        assert (not app.sent, "No rows" not in app.text, app.files) == (skip_empty, skip_empty, [])


@pytest.mark.parametrize(
    ("response", "warning"),
    [
        (json_response([ticket(1)], headers={"X-Total-Count": "70"}), "only a part of the data"),
        (json_response([ticket(1) | {"subject": 7}]), "unexpected form"),
    ],
)
def test_an_alert_on_data_that_is_partial_or_doubtful_is_not_silent(
    project, server, response, warning
):
    server.handler = lambda request: response
    project.report["skip_empty"] = True
    assert len(project.deliver().problems) == 1
    for app in project.apps:
        assert (warning in app.text, "after = 1" in app.text) == (True, True)
        assert "Verified" not in app.text


def test_a_long_list_is_whole_in_the_file_and_is_told_in_the_users_language_and_time(project):
    project.helpdesk.size = 80
    project.settings["answers"] = {"counts": saved(LIST, query("SELECT id FROM t1"))}
    project.settings["chat"] = {"language": "zh", "timezone": (zone := "Pacific/Kiritimati")}
    project.report["arguments"] = {}
    before = datetime.now(ZoneInfo(zone))
    project.deliver()
    hours = [f"生成于 {each:%Y-%m-%d %H}:" for each in (before, datetime.now(ZoneInfo(zone)))]
    assert any(hour in project.slack.text for hour in hours)
    assert "共 80 行" in project.slack.text
    assert len(cells(project.slack.files[0][1])) == 81


def test_a_chat_that_refuses_the_file_is_told_and_the_others_get_theirs(project):
    project.slack.refuse["files."] = [json_response({"ok": False, "error": "missing_scope"})]
    delivery = project.deliver()
    [problem] = delivery.problems
    assert ("slack:C1" in problem, delivery.posted) == (True, ["feishu:oc_group"])
    assert "could not be posted in full" in project.slack.text


def test_a_chat_that_got_nothing_gets_the_report_when_the_run_is_tried_again(project):
    project.slack.refuse["chat."] = [json_response({"ok": False, "error": "not_in_channel"})] * 2
    assert (project.deliver(request_id="kept").posted, project.slack.sent) == (
        ["feishu:oc_group"],
        [],
    )
    assert project.deliver(request_id="kept").posted == ["slack:C1"]
    assert [len(app.files) for app in project.apps] == [1, 1]


def test_a_run_that_crashed_while_it_posted_posts_when_the_host_tries_it_again(project):
    project.slack.refuse["chat."] = [json_response({"ok": True})]
    with pytest.raises(KeyError):
        project.deliver(request_id="kept")
    assert project.deliver(request_id="kept").posted == ["slack:C1", "feishu:oc_group"]
    assert project.deliver(request_id="kept").posted == []


def test_a_missing_secret_shows_on_a_quiet_day_and_leaves_the_run_to_be_tried_again(project):
    secret = project.secrets.pop("SLACK")
    project.report |= {"skip_empty": True, "arguments": {"after": 30}}
    assert "SLACK" in project.deliver().problems[0]
    project.secrets["SLACK"], project.helpdesk.size = secret, 31
    assert project.deliver().posted == ["slack:C1"]


def test_it_runs_as_its_user_with_that_users_groups(project, caplog):
    project.api["groups"] = ["support"]
    project.slack.settings["groups"] = {"support": ["ann@example.com"]}
    with pytest.raises(SettingsError, match=r"may not use .* \[channels.feishu\]"):
        project.compile()
    project.feishu.settings["groups"] = {"support": ["ann@example.com"]}
    with caplog.at_level("INFO", "specwire.audit"):
        assert project.deliver().problems == []
    [line] = [vars(each) for each in caplog.records if vars(each).get("tool") == "listTickets"]
    assert line["caller"] == "report:monday:ann@example.com"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "listTickets"}, r"no \[answers.listTickets\]"),
        ({"arguments": {"after": "soon"}}, "after"),
        ({"arguments": {"city": "York"}}, 'unknown argument "city"'),
        ({"to": ["teams:C1"]}, r"no \[channels.teams\]"),
        ({"to": ["slack:#general"]}, "the id of a chat"),
        ({"to": []}, "to"),
        ({"user": "ann"}, "email address"),
        ({"schedule": "0 9 * * 1"}, "six fields"),
        ({"schedule": "cron(0 9 * * 1)"}, "six fields"),
        ({"schedule": "cron(0 9 * * MON *)"}, r"must have \?"),
        ({"schedule": "cron(0 24 ? * MON *)"}, "as its hour"),
        ({"schedule": "cron(0 9 ? * 0 *)"}, "as its day of the week"),
        ({"schedule": 'cron(0 9 ? * MON ${a}")'}, "as its year"),
        ({"schedule": "rate(0 days)"}, "must be like"),
    ],
)
def test_a_report_that_could_not_run_is_refused_when_it_is_built(project, change, cause):
    project.report |= change
    with pytest.raises(SettingsError, match=rf"(?s)reports\.monday.*{cause}"):
        project.compile()


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("Cron(0  9 ? * mon-fri *)", "cron(0 9 ? * MON-FRI *)"),
        ("cron(0/15 8-18 L jan,jul ? 2030)", "cron(0/15 8-18 L JAN,JUL ? 2030)"),
        ("cron(30 9 ? */3 WED#1 *)", "cron(30 9 ? */3 WED#1 *)"),
        ("rate(1 Hour)", "rate(1 hour)"),
    ],
)
def test_a_schedule_is_read_in_any_letter_case(project, given, read):
    project.report["schedule"] = given
    assert project.compile()[0].reports["monday"].schedule == read
