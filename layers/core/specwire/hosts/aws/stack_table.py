"""Opens a deployed stack's table, from the operator's machine."""

import boto3
from botocore.exceptions import BotoCoreError, ClientError, NoRegionError

from specwire.core.errors import SettingsError, SpecwireError
from specwire.hosts.aws.store import DynamoStore


def stack_store(stack: str, region: str | None, profile: str | None) -> DynamoStore:
    try:
        session = boto3.Session(region_name=region or None, profile_name=profile)
        found = session.client("cloudformation").describe_stack_resource(
            StackName=stack, LogicalResourceId="StateTable"
        )
        client = session.client("dynamodb")
    except NoRegionError:
        raise SettingsError("no AWS region is set: pass the stack's with --region") from None
    except (BotoCoreError, ClientError, ValueError) as error:  # the last: a bad endpoint
        raise SpecwireError(f'the table of the stack "{stack}" cannot be found: {error}') from None
    return DynamoStore(found["StackResourceDetail"]["PhysicalResourceId"], client)
