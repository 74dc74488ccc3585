"""The function behind one Python tool."""

import os

from specwire.core.catalog import read_plan
from specwire.hosts.aws.deployment import COMPILED, Deployment
from specwire.hosts.aws.telemetry import Telemetry
from specwire.hosts.aws.tool import Handler, tool_handler
from specwire.sources.python.process import Program
from specwire.sources.python.worker_pool import PythonRunner

# Their layer puts them beside python/ and not in it, so that only the worker imports them.
_DEPENDENCIES = COMPILED.parents[1] / "dependencies"


def python_handler() -> Handler:
    deployment = Deployment()
    telemetry = Telemetry(deployment.stack)
    tool = os.environ["SPECWIRE_TOOL"]
    plan = read_plan(COMPILED, tool)
    program = Program(COMPILED / "python" / plan["python"] / plan["file"], installed=_DEPENDENCIES)
    with deployment.secrets.fetching_ahead(plan["secret"]):
        runner = PythonRunner(program, lambda _: plan, deployment.secrets)
    return tool_handler(lambda _: runner, tool, telemetry)
