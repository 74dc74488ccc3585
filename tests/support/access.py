"""Stores, a movable clock and an OIDC issuer."""

import json
import threading
import time
from uuid import uuid4

import boto3
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from specwire.core.store import MemoryStore
from specwire.hosts.aws.store import DynamoStore
from specwire.hosts.local.state import StateFolder
from tests.support.http import Server, json_response


@pytest.fixture
def dynamo_store(moto_url):
    client, name = boto3.client("dynamodb", endpoint_url=moto_url), f"state-{uuid4()}"
    client.create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}],
        AttributeDefinitions=[{"AttributeName": "pk", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    # Each of DynamoDB's requests is atomic. Moto's are not, so it gets one at a time.
    one_at_a_time = threading.Lock()
    client.meta.events.register("before-call", lambda **_: one_at_a_time.acquire() and None)
    client.meta.events.register("after-call", lambda **_: one_at_a_time.release())
    store = DynamoStore(name, client)
    store.break_down = lambda: client.delete_table(TableName=name)
    store.put_item = lambda item: client.put_item(TableName=name, Item=item)
    return store


@pytest.fixture(params=["memory", "folder", "dynamodb"])
def store(request):
    if request.param == "folder":
        return StateFolder(request.getfixturevalue("tmp_path") / ".specwire").store
    return MemoryStore() if request.param == "memory" else request.getfixturevalue("dynamo_store")


@pytest.fixture
def clock(monkeypatch):
    """`clock(n)` moves the time on by n seconds."""
    real, ahead = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return ahead.append


class Issuer(Server):
    def __init__(self):
        super().__init__(self._publish)
        self.settings = {"issuer": self.url, "audience": "specwire"}
        self.rotate()

    def rotate(self):
        self.key, self.key_id = rsa.generate_private_key(65537, 2048), str(uuid4())

    def claims(self, **changes):
        usual = {"iss": self.url, "aud": "specwire", "sub": "alice", "exp": time.time() + 99999}
        return {name: value for name, value in (usual | changes).items() if value is not None}

    def token(self, **changes):
        return jwt.encode(self.claims(**changes), self.key, "RS256", {"kid": self.key_id})

    def _publish(self, request):
        if request.target == "/.well-known/openid-configuration":
            return json_response({"issuer": self.url, "jwks_uri": f"{self.url}/keys"})
        key = json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key()))
        return json_response({"keys": [key | {"kid": self.key_id, "use": "sig"}]})


@pytest.fixture
def issuer():
    with Issuer() as running:
        yield running
