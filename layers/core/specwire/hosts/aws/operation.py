"""The function behind one OpenAPI operation, or behind all of one API's."""

import os
import re

from specwire.core.catalog import read_plan
from specwire.core.errors import ToolError
from specwire.core.tools import Json
from specwire.core.transport import load_authorities_ahead
from specwire.hosts.aws.deployment import COMPILED, Deployment
from specwire.hosts.aws.telemetry import Telemetry
from specwire.hosts.aws.tool import Handler, tool_handler
from specwire.sources.openapi.runtime.api_runner import ApiRunner


def operation_handler() -> Handler:
    deployment = Deployment()
    telemetry = Telemetry(deployment.stack)
    tool = os.environ.get("SPECWIRE_TOOL")
    api = read_plan(COMPILED, tool)["api"] if tool else os.environ["SPECWIRE_API"]

    def plan_of(name: str) -> Json:
        try:
            # The name may come from an event, and becomes a file's name.
            plan = read_plan(COMPILED, name) if re.fullmatch(r"[\w-]{1,64}", name) else None
        except FileNotFoundError:
            plan = None
        if plan is None or plan.get("api") != api:
            raise ToolError(f'this function has no tool "{name}"')
        return plan

    runner = ApiRunner(plan_of, deployment.secrets, deployment.base_urls.get(api))
    if tool:
        plan = plan_of(tool)
        load_authorities_ahead(plan["ca_bundle"])
        with deployment.secrets.fetching_ahead(plan["secret"]):
            runner.load(tool)
    return tool_handler(runner.load, tool, telemetry)
