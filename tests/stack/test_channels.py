"""Slack and Feishu through the built functions: the router acknowledges, and another answers."""

import json
import shutil

import pytest

from tests.support.channels import FakeFeishu, FakeSlack
from tests.support.http import Server
from tests.support.lambdas import Lambdas
from tests.support.model import call
from tests.support.needs import ROOT, specwire
from tests.support.router import NEW_POST, blog
from tests.support.sam import resources_of

SETTINGS = """
model = {{ base_url = "http://127.0.0.1:9", name = "m" }}
channels.slack = {{ secret = "SLACK", base_url = "{slack}/api" }}
channels.feishu = {{ secret = "FEISHU", base_url = "{feishu}/open-apis" }}

[apis.jsonplaceholder]
openapi = "{root}/openapi/jsonplaceholder.json"
base_url = "{api}"
writes = "confirm"
"""


@pytest.fixture(scope="module")
def apps():
    with FakeSlack() as slack, FakeFeishu() as feishu:
        yield {"slack": slack, "feishu": feishu}


@pytest.fixture(scope="module")
def api():
    with Server(blog) as running:
        yield running


@pytest.fixture(scope="module")
def project(apps, api, moto_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "template.yaml", folder)
    urls = {name: app.url for name, app in apps.items()}
    (folder / "specwire.toml").write_text(SETTINGS.format(root=ROOT, api=api.url, **urls))
    specwire("build", cwd=folder).check_returncode()
    variables = {name.upper(): app.secret for name, app in apps.items()}
    variables["AWS_ENDPOINT_URL"] = moto_url
    specwire("secrets", "push", "--stack", "test", cwd=folder, env=variables).check_returncode()
    return folder


@pytest.fixture(scope="module")
def with_channels(stack, project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    return stack.around(project, folder, "ChannelsFunction", "RouterSecrets")


@pytest.fixture(scope="module")
def functions(with_channels, account, moto_url):
    with Lambdas(with_channels, {"AWS_ENDPOINT_URL": moto_url}) as running:
        yield running


@pytest.mark.parametrize("name", ["slack", "feishu"])
def test_a_question_gets_a_chart_and_a_write_is_approved_once(functions, apps, api, model, name):
    def deliver(event):
        queued = len(functions.queued)
        assert (
            functions["RouterFunction"].invoke(event.for_lambda(name)).prelude["statusCode"] == 200
        )
        [answering] = functions.queued[queued:]
        assert answering.wait(lambda sent: sent.done).json["statusCode"] == 200

    app = apps[name]
    api.requests.clear()
    chart = call("show_chart", table="t1", kind="bar", x="title", y=["userId"], title="帖子")
    model.will(call("listPosts"), chart, "如图。", call("createPost", **NEW_POST), "已发布。")
    question = app.message("画图")
    deliver(question)
    deliver(question)
    assert app.text.count("如图。") == len(app.elements(app.chart)) == 1
    deliver(app.message("发布", thread=question.message))
    approve = app.button("确认执行")
    deliver(app.press(*approve))
    deliver(app.press(*approve))
    assert [each.json for each in api.requests if each.method == "POST"] == [NEW_POST]
    assert "已发布。" in app.text
    logs = functions["RouterFunction"].log + functions["ChannelsFunction"].log
    assert "TurnTime" in logs and "marker" not in logs


def test_the_router_may_read_the_secrets_and_invoke_the_second_function(with_channels):
    policy = json.dumps(with_channels.properties("RouterSecrets"))
    assert all(each in policy for each in ["test/SLACK-", "test/FEISHU-", "function:test_channels"])


def test_a_crash_or_a_throttle_of_the_second_function_raises_an_alarm(project):
    watched = [{"Name": "FunctionName", "Value": {"Ref": "ChannelsFunction"}}]
    resources = (each.get("Properties", {}) for each in resources_of(project).values())
    alarms = [each for each in resources if each.get("Dimensions") == watched]
    assert [each["MetricName"] for each in alarms] == ["Errors", "Throttles"]
    assert all(each["AlarmActions"] == [{"Ref": "AlarmTopic"}] for each in alarms)


def test_a_project_with_no_channel_has_no_such_function(stack):
    assert "ChannelsFunction" not in stack.template["Resources"]
