"""The function behind one database's tools."""

import os
from functools import partial

from specwire.core.catalog import read_plan
from specwire.core.secrets import Secrets
from specwire.core.tools import Json
from specwire.hosts.aws.deployment import COMPILED, Deployment, LambdaContext
from specwire.hosts.aws.telemetry import Telemetry
from specwire.hosts.aws.tool import Handler, tool_handler
from specwire.sources.sql.source import DatabaseSource


def database_handler() -> Handler:
    deployment = Deployment()
    telemetry = Telemetry(deployment.stack)
    source = DatabaseSource(os.environ["SPECWIRE_DATABASE"], deployment.settings())
    secrets: Secrets = deployment.secrets
    # Under `sam local` there is no role, so the secret must hold a password.
    if (user_arn := source.database.iam_user) and not deployment.is_local:
        from specwire.hosts.aws.rds import IamDatabaseSecrets

        secrets = IamDatabaseSecrets(secrets, deployment.clients, source.database, user_arn)
    with deployment.secrets.fetching_ahead(source.database.secret):
        runner = source.open(partial(read_plan, COMPILED), secrets)
    serve = tool_handler(lambda _: runner, None, telemetry)

    def handler(event: object, context: LambdaContext) -> Json:
        # Only a call of its metrics has to name its tool.
        if isinstance(event, dict) and event.get("tool") not in source.fixed_names:
            event = event | {"tool": source.database.tool}
        return serve(event, context)

    return handler
