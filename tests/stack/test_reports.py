"""A scheduled report: its resources, and the built functions that post it to both channels."""

import json
import shutil
from pathlib import Path

import boto3
import botocore.session
import pytest
import tomlkit
from botocore.validate import validate_parameters

from tests.stack.test_template import TRANSLATE, allowed, of_type
from tests.support.answers import query, saved
from tests.support.channels import FakeFeishu, FakeSlack
from tests.support.needs import ROOT, specwire
from tests.support.sam import SAM, Built, python_with, run

CHART = {"table": "t2", "kind": "bar", "x": "author", "y": ["n"]}
COUNTS = saved(
    {"name": "listPosts", "arguments": {"all_pages": True}},
    query("SELECT '作者' || userId AS author, count(*) AS n FROM t1 GROUP BY 1"),
    {"name": "show_chart", "arguments": CHART},
)
KINDS = ["read", "write", "api", "sql"]


@pytest.fixture(scope="module")
def apps():
    with FakeSlack() as slack, FakeFeishu() as feishu:
        yield slack, feishu


@pytest.fixture(scope="module")
def project(apps, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "template.yaml", folder)
    report = {"to": [f"{app.name}:{app.group}" for app in apps], "user": "ann@example.com"}
    settings = {
        "chat": {"timezone": "Asia/Shanghai"},
        "model": {"base_url": "http://127.0.0.1:9", "name": "m", "secret": "MODEL_KEY"},
        "apis": {"jsonplaceholder": {"openapi": str(ROOT / "openapi/jsonplaceholder.json")}},
        "answers": {"counts": COUNTS, "broken": saved({"name": "listPosts"}, query("SELECT no"))},
        "channels": {app.name: app.settings | {"secret": f"REPORTS_{app.name}"} for app in apps},
        "reports": {
            "monday": report | {"answer": "counts", "schedule": "cron(0 9 ? * MON *)"},
            "by_hand": report | {"answer": "broken"},
        },
    }
    (folder / "specwire.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    assert specwire("build", cwd=folder).returncode == 0
    return folder


@pytest.fixture(scope="module")
def translated(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("translated")
    text = run(python_with(SAM), "-c", TRANSLATE, project / "template.yaml")
    (folder / "template.yaml").write_text(text)
    return Built(folder, **{"AWS::Partition": "aws", "AWS::AccountId": "1"})


@pytest.fixture
def function(stack, project, apps, lambdas, start, moto_url, tmp_path):
    other = stack.around(project, tmp_path, "ReportsFunction")
    manager = boto3.client("secretsmanager", endpoint_url=moto_url)
    for app in apps:
        manager.create_secret(Name=f"test/REPORTS_{app.name}", SecretString=app.secret)
    return start("ReportsFunction", other, AWS_ENDPOINT_URL_LAMBDA=lambdas.url)


def test_the_schedule_is_one_that_aws_takes_and_its_roles_can_do_little(project, translated):
    linter = Path(python_with(SAM)).with_name("cfn-lint")
    run(linter, "--regions", "us-east-1", "cn-northwest-1", "--template", project / "template.yaml")
    [schedule] = of_type(translated, "AWS::Scheduler::Schedule").values()
    scheduler = botocore.session.get_session().get_service_model("scheduler")
    shape = scheduler.operation_model("CreateSchedule").input_shape
    validate_parameters(schedule | {"Name": "named-by-cloudformation"}, shape)
    assert schedule["ScheduleExpressionTimezone"] == "Asia/Shanghai"

    functions = {each: f"arn:aws:lambda:us-east-1:1:function:test_{each}_a" for each in KINDS}
    own = {"reports": schedule["Target"]["Arn"]}
    invokes = allowed(translated, "lambda:InvokeFunction", functions | own)
    assert invokes["ReportsRole"] == {"read", "api", "sql"}
    assert invokes[schedule["Target"]["RoleArn"].removesuffix(".Arn")] == {"reports"}
    names = ["MODEL_KEY", "REPORTS_slack", "REPORTS_feishu"]
    secrets = {n: f"arn:aws:secretsmanager:us-east-1:1:secret:test/{n}-AbCdEf" for n in names}
    reads = allowed(translated, "secretsmanager:GetSecretValue", secrets)
    assert reads["ReportsRole"] == set(names[1:])


def test_each_channel_gets_a_repeated_delivery_once_and_a_failure_raises_the_alarm(
    function, translated, apps, lambdas
):
    [schedule] = of_type(translated, "AWS::Scheduler::Schedule").values()
    text = schedule["Target"]["Input"]
    event = json.loads(text.replace("<aws.scheduler.scheduled-time>", "2030-01-07T01:00:00Z"))
    assert function.invoke(event).json == {"posted": ["slack:C1", "feishu:oc_group"]}, function.log
    assert function.invoke(event).json == {"posted": []}
    assert lambdas.requests[-1].json["context"]["caller"] == "ann@example.com"
    for app in apps:
        [table], [_], [(name, _)] = app.elements("table"), app.elements(app.chart), app.files
        assert (app.rows(table)[1][0][:2], name[-5:]) == ("作者", ".xlsx")

    assert function.invoke({"report": "by_hand"}).kind == "error"
    assert all("This report failed" in app.text for app in apps)
    [failed] = [each for each in function.records if each["message"] == "report failed"]
    assert (failed["report"], "query_results" in failed["reason"]) == ("by_hand", True)
    alarm = translated.properties("ReportsFailedAlarm")
    assert (alarm["MetricName"], alarm["Dimensions"][0]["Value"]) == ("Errors", "ReportsFunction")
    assert "marker" not in function.log
