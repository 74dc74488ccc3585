"""The scheduled function that checks every read tool, through the tool's own function.

It runs saved answers itself, as the router does, so it has the query engine's layer too.
"""

import asyncio
import logging
import time
from collections import Counter

from specwire.contracts.checks import Check, check_contracts
from specwire.core.catalog import read_tools
from specwire.core.deadlines import CONTRACT_REPORT_SECONDS
from specwire.core.tools import Json, is_saved_answer
from specwire.hosts.aws import finish_start_up
from specwire.hosts.aws.deployment import COMPILED, Deployment, LambdaContext
from specwire.hosts.aws.telemetry import Telemetry
from specwire.hosts.aws.tool import Handler

_log = logging.getLogger("specwire.contracts")

# A new account may run only ten functions at a time, and the chat needs most of them.
_MAX_INVOKES = 3
_METRICS = {
    "ok": "ContractsPassed",
    "warn": "ContractsWarned",
    "fail": "ContractsFailed",
    "skip": "ContractsSkipped",
}


def contracts_handler() -> Handler:
    deployment = Deployment()
    telemetry = Telemetry(deployment.stack)
    tools = read_tools(COMPILED)
    runner = deployment.runner(tools, _MAX_INVOKES)
    if any(map(is_saved_answer, tools.values())):
        from specwire.tools.answers.operator import OperatorRunner

        runner = OperatorRunner(deployment.settings(), tools, runner)
    loop = asyncio.new_event_loop()

    def handler(event: object, context: LambdaContext) -> Json:
        request_id = context.aws_request_id
        telemetry.begin(request_id)
        deadline = (
            time.time() + context.get_remaining_time_in_millis() / 1000 - CONTRACT_REPORT_SECONDS
        )
        checks = loop.run_until_complete(
            check_contracts(tools.values(), runner, deadline=deadline, request_id=request_id)
        )
        for check in checks:
            _report(check)
        counts = Counter[str](check.status for check in checks)
        telemetry.measure({name: counts[status] for status, name in _METRICS.items()})
        return {"ok": not counts["fail"], "checks": [check.to_json() for check in checks]}

    finish_start_up()
    return handler


def _report(check: Check) -> None:
    if check.status == "skip":
        _log.info("contract skipped", extra={"tool": check.tool, "finding": check.line()})
        return
    for finding in check.findings:
        fields = {"tool": check.tool, "path": finding.path, "finding": finding.message}
        if finding.level == "fail":
            # The alarm's notice and the dashboard search for these words.
            _log.error("contract failed", extra=fields)
        elif finding.level == "warn":
            _log.warning("contract warning", extra=fields)
