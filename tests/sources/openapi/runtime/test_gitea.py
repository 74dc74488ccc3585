"""Drives a real Gitea by the document that it serves."""

import json

import pytest

from specwire.contracts.checks import check_contracts
from tests.support.apis import Api
from tests.support.gitea import running_gitea
from tests.support.needs import specwire

REPOSITORY = {"owner": "acme", "repo": "stations"}
ISSUES = 110


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as running:
        for number in range(ISSUES):
            running.post("/repos/acme/stations/issues", title=f"加氢站 {number}")
        yield running


@pytest.fixture
def forge(gitea, tmp_path):
    def compiled(**settings):
        api = Api(tmp_path, gitea)
        api.environment["TOKEN"] = gitea.token
        described = gitea.http.get(f"{gitea.url}/swagger.v1.json").json()
        return api.compile(
            described, base_url=f"{gitea.url}/api/v1", secret="TOKEN", timeout=60, **settings
        )

    return compiled


async def test_a_page_has_the_true_total_and_all_pages_has_every_issue(forge):
    api = forge(include=["issueListIssues"])
    page = await api.call(REPOSITORY)
    following = REPOSITORY | {"page": 2}
    assert page.paging == {"total": ISSUES, "has_more": True, "next_arguments": following}
    assert (page.table.size, page.result["truncated"]["total"]) == (30, ISSUES)
    # Gitea caps a page at 50, whatever is asked for.
    for size in ({}, {"limit": 1000}, {"limit": 7}):
        table = (await api.call(REPOSITORY | size | {"all_pages": True})).table
        number = [column.name for column in table.columns].index("number")
        assert sorted(row[number] for row in table.rows()) == list(range(1, ISSUES + 1))
        assert table.incomplete is None


async def test_no_paged_read_is_called_incomplete_without_cause(forge):
    api = forge(writes="off", examples=REPOSITORY)
    read = {}
    for name, tool in api.tools.items():
        if "all_pages" in tool.parameters["properties"] and "missing" not in tool.check:
            result = await api.call(tool.check["arguments"] | {"all_pages": True}, tool=name)
            read |= {name: result.table.incomplete} if result.table else {}
    assert len(read) > 40
    assert {name: reason for name, reason in read.items() if reason} == {}


async def test_with_two_examples_only_true_faults_fail_the_checks(forge):
    api = forge(writes="off", examples=REPOSITORY)
    checks = {check.tool: check for check in await check_contracts(api.tools.values(), api)}
    assert {name for name, check in checks.items() if check.status == "fail"} <= {
        "getUserSettings",  # it is an object, and Gitea's own document says a list
        *("repoListGitHooks", "userGetTokens"),  # a token may not call these
        *("getNodeInfo", "getSigningKey", "getSigningKeySSH"),  # these features are turned off
        *("repoSigningKey", "repoSigningKeySSH"),
    }
    assert {checks[name].status for name in ("orgGet", "repoGet", "issueGetIssue")} <= {
        "ok",
        "warn",
    }
    assert "add: example = {" in checks["repoGetLatestRelease"].skipped


def test_each_person_acts_as_themselves(gitea, forge, tmp_path):
    gitea.post(
        "/admin/users",
        username="ana",
        email="ana@example.com",
        password="not-a-secret",
        must_change_password=False,
    )
    (tmp_path / "specwire.toml").write_text(
        f'[apis.gitea]\nopenapi = "{forge(include=["userGetCurrent"]).path.name}"\n'
        f'base_url = "{gitea.url}/api/v1"\nsecret = "TOKEN"\ncaller_header = "Sudo"\n'
        'include = ["userGetCurrent"]'
    )
    options = {"cwd": tmp_path, "env": {"TOKEN": f"token {gitea.token}"}}
    as_ana = specwire("call", "userGetCurrent", "--user", "ana", **options)
    assert json.loads(as_ana.stdout)["login"] == "ana"
    assert "has no caller" in specwire("call", "userGetCurrent", **options).stderr
