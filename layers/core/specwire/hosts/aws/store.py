"""Approvals, budgets and the turns for review, in one DynamoDB table."""

import asyncio
import time
from typing import TYPE_CHECKING, Any

from specwire.core.errors import StoreError
from specwire.hosts.aws.clients import error_code

if TYPE_CHECKING:
    from types_boto3_dynamodb import DynamoDBClient


class DynamoStore:
    """The store of a deployed stack. Items are {pk, expires} with a `payload` or a `tally`."""

    def __init__(self, table_name: str, client: "DynamoDBClient") -> None:
        self._table = table_name
        self._client = client

    async def get(self, key: str) -> str | None:
        item = (await self._call("get_item", Key=_key(key), ConsistentRead=True)).get("Item")
        # DynamoDB may take days to remove an item that has expired.
        if not item or int(item["expires"]["N"]) <= time.time():
            return None
        return str(item["tally"]["N"] if "tally" in item else item["payload"]["S"])

    async def put(self, key: str, value: str, expires: int) -> None:
        await self._call("put_item", Item=_item(key, value, expires))

    async def delete(self, key: str) -> None:
        await self._call("delete_item", Key=_key(key))

    async def replace(self, key: str, old: str | None, new: str, expires: int) -> bool:
        values = {":now": {"N": str(time.time())}}
        if old is None:
            condition = "attribute_not_exists(pk) OR expires <= :now"
        else:
            condition, values[":old"] = "payload = :old AND expires > :now", {"S": old}
        response = await self._call(
            "put_item",
            Item=_item(key, new, expires),
            ConditionExpression=condition,
            ExpressionAttributeValues=values,
        )
        return response is not None

    async def add(self, key: str, amount: int, expires: int) -> int:
        response = await self._call(
            "update_item",
            Key=_key(key),
            UpdateExpression="ADD tally :amount SET expires = :at",
            ExpressionAttributeValues={":amount": {"N": str(amount)}, ":at": {"N": str(expires)}},
            ReturnValues="ALL_NEW",
        )
        return int(response["Attributes"]["tally"]["N"])

    async def values(self, prefix: str) -> list[str]:
        """Of every key that starts so. It scans the table, which the router's role may not do."""
        request: dict[str, Any] = {
            "FilterExpression": "begins_with(pk, :prefix) AND expires > :now",
            "ExpressionAttributeValues": {
                ":prefix": {"S": prefix},
                ":now": {"N": str(time.time())},
            },
            "ConsistentRead": True,
        }
        values = []
        while True:
            page = await self._call("scan", **request)
            values += [str(item["payload"]["S"]) for item in page["Items"]]
            if "LastEvaluatedKey" not in page:
                return values
            request["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    async def _call(self, operation: str, **request: Any) -> Any:
        """The response, or None where the request's condition did not hold."""
        return await asyncio.to_thread(self._call_blocking, operation, request)

    def _call_blocking(self, operation: str, request: dict[str, Any]) -> Any:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return getattr(self._client, operation)(TableName=self._table, **request)
        except (BotoCoreError, ClientError) as error:
            cause = error_code(error)
        if cause == "ConditionalCheckFailedException":
            return None
        raise StoreError(f"the table {self._table} cannot be used: {cause}")


def _key(key: str) -> dict[str, Any]:
    return {"pk": {"S": key}}


def _item(key: str, value: str, expires: int) -> dict[str, Any]:
    return {**_key(key), "payload": {"S": value}, "expires": {"N": str(expires)}}
