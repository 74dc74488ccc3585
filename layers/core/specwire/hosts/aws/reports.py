"""The function that EventBridge Scheduler asks for a report."""

import asyncio
import logging

from specwire.core.catalog import read_tools
from specwire.core.errors import SettingsError, SpecwireError
from specwire.core.tools import Json
from specwire.frontends.reports.delivery import Delivery
from specwire.frontends.reports.editions import Editions
from specwire.hosts.aws import finish_start_up
from specwire.hosts.aws.deployment import COMPILED, Deployment, LambdaContext
from specwire.hosts.aws.telemetry import Telemetry
from specwire.hosts.aws.tool import Handler

_log = logging.getLogger("specwire.reports")

_PROBLEM_CHARS = 400


def reports_handler() -> Handler:
    deployment = Deployment()
    telemetry = Telemetry(deployment.stack)
    settings, tools = deployment.settings(), read_tools(COMPILED)
    runner, store = deployment.runner(tools), deployment.store()
    loop = asyncio.new_event_loop()

    def handler(event: object, context: LambdaContext) -> Json:
        request_id = context.aws_request_id
        telemetry.begin(request_id)
        given = event if isinstance(event, dict) else {}
        if (name := str(given.get("report"))) not in settings.reports:
            raise SettingsError(f'"report" must be one of: {", ".join(settings.reports)}')
        editions = Editions(settings, tools, runner, name, request_id)
        # An operator's own event has no time. Lambda keeps the request's id when it tries again.
        delivery = Delivery(editions, deployment.secrets, store, str(given.get("due", request_id)))
        loop.run_until_complete(delivery.run())
        for problem in delivery.problems:
            _log.error("report failed", extra={"report": name, "reason": problem[:_PROBLEM_CHARS]})
        if delivery.problems:
            # The alarm watches Lambda's own count of errors, which has crashes and timeouts too.
            raise SpecwireError(f"the report {name} failed, or is partial")
        return {"posted": delivery.posted}

    finish_start_up()
    return handler
