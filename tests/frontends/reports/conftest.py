import asyncio
import json
from contextlib import aclosing
from uuid import uuid4

import pytest
import tomlkit

from specwire.core.secrets import EnvironmentSecrets
from specwire.core.store import MemoryStore
from specwire.frontends.reports.delivery import Delivery
from specwire.frontends.reports.editions import Editions
from specwire.hosts.local.tools import local_runner
from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog
from tests.support.answers import LIST, query, saved
from tests.support.channels import FakeFeishu, FakeSlack
from tests.support.helpdesk import DOCUMENT, Helpdesk
from tests.support.needs import specwire

CHART = {"table": "t2", "kind": "bar", "x": "customer", "y": ["n"], "title": "客户工单"}
COUNTS = saved(
    LIST,
    query(
        "SELECT '客户' || customer_id AS customer, count(*) AS n FROM t1 WHERE id > $after "
        "GROUP BY 1 ORDER BY 1"
    ),
    {"name": "show_chart", "arguments": CHART},
    after={"type": "integer", "default": 0},
)


class Project:
    """A helpdesk whose report `monday` goes to both channels. Change its parts before use."""

    def __init__(self, folder, server, slack, feishu):
        self.folder, self.slack, self.feishu, self.apps = folder, slack, feishu, (slack, feishu)
        self.helpdesk = Helpdesk(None, server, None)
        (folder / "helpdesk.json").write_text(json.dumps(DOCUMENT))
        self.api = {"openapi": str(folder / "helpdesk.json"), "base_url": server.url}
        self.report = {
            "answer": "counts",
            "arguments": {"after": 1},
            "to": [f"{app.name}:{app.group}" for app in self.apps],
            "user": "Ann@example.com",
        }
        self.settings = {
            "chat": {"timezone": "Asia/Shanghai"},
            "apis": {"helpdesk": self.api},
            "answers": {"counts": COUNTS},
            "channels": {app.name: app.settings for app in self.apps},
            "reports": {"monday": self.report},
        }
        self.secrets = {app.settings["secret"]: app.secret for app in self.apps}
        self.store = MemoryStore()

    def compile(self):
        settings = validate_settings(self.settings)
        return settings, compile_catalog(settings)[0]

    async def delivery(self, due="now", request_id=None):
        (settings, catalog), secrets = self.compile(), EnvironmentSecrets(self.secrets)
        async with aclosing(local_runner(settings, catalog, secrets)) as runner:
            editions = Editions(
                settings, catalog.tools, runner, "monday", request_id or str(uuid4())
            )
            delivery = Delivery(editions, secrets, self.store, due)
            await delivery.run()
            return delivery

    def deliver(self, due="now", request_id=None):
        return asyncio.run(self.delivery(due, request_id))

    def command(self, *arguments):
        (self.folder / "specwire.toml").write_text(tomlkit.dumps(self.settings), encoding="utf-8")
        return specwire("report", *arguments, cwd=self.folder, env=self.secrets)


@pytest.fixture
def project(tmp_path, server):
    with FakeSlack() as slack, FakeFeishu() as feishu:
        yield Project(tmp_path, server, slack, feishu)
