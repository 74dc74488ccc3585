import asyncio
import threading
import uuid

import boto3
import pytest

from specwire.core.errors import MissingSecretError, SettingsError
from specwire.hosts.aws.clients import Clients
from specwire.hosts.aws.secrets import SecretsManager
from tests.support.http import json_response
from tests.support.needs import specwire


@pytest.fixture
def stack():
    return f"s{uuid.uuid4().hex[:8]}"


@pytest.fixture
def manager(moto_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    return boto3.client("secretsmanager")


@pytest.fixture
def fake(server, monkeypatch):
    """A Secrets Manager whose failures a test chooses."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    server.handler = lambda request: json_response({"SecretString": "first"})
    return server


def failure(code, status=400):
    return lambda request: json_response({"__type": code, "Message": "no"}, status)


async def test_a_secret_is_kept_until_a_refresh_is_asked_for(manager, stack):
    manager.create_secret(Name=f"{stack}/TOKEN", SecretString="old\n")
    secrets = SecretsManager(Clients(), stack, {})
    assert await secrets.get("TOKEN") == "old"
    manager.put_secret_value(SecretId=f"{stack}/TOKEN", SecretString="new")
    assert await secrets.get("TOKEN") == "old"
    assert await secrets.get("TOKEN", refresh=True) == "new"


async def test_an_absent_optional_secret_is_asked_for_once_and_logs_no_error(fake, stack, caplog):
    fake.handler = failure("ResourceNotFoundException")
    secrets = SecretsManager(Clients(), stack, {})
    assert [await secrets.get("OTEL_EXPORTER_OTLP_HEADERS") for _ in range(2)] == ["", ""]
    assert (len(fake.requests), "cannot get" in caplog.text) == (1, False)


async def test_a_deleted_secret_stops_working_once_it_is_old(manager, stack):
    manager.create_secret(Name=f"{stack}/TOKEN", SecretString="old")
    secrets = SecretsManager(Clients(), stack, {}, max_age=0)
    await secrets.get("TOKEN")
    manager.delete_secret(SecretId=f"{stack}/TOKEN")
    with pytest.raises(MissingSecretError):
        await secrets.get("TOKEN")


async def test_a_mapped_arn_is_read_in_its_own_region(manager, stack):
    elsewhere = boto3.client("secretsmanager", region_name="eu-west-1")
    arn = elsewhere.create_secret(Name=f"shared/{stack}", SecretString="theirs")["ARN"]
    assert await SecretsManager(Clients(), stack, {"TOKEN": arn}).get("TOKEN") == "theirs"


async def test_a_missing_secret_is_named_with_its_remedy_and_found_once_pushed(manager, stack):
    secrets = SecretsManager(Clients(), stack, {})
    remedy = f"specwire secrets push --stack {stack} --region us-east-1"
    with pytest.raises(MissingSecretError, match=f"TOKEN .*{remedy}"):
        await secrets.get("TOKEN")
    manager.create_secret(Name=f"{stack}/TOKEN", SecretString="here")
    assert await secrets.get("TOKEN") == "here"


async def test_calls_at_one_time_share_one_fetch(fake):
    secrets = SecretsManager(Clients(), "test", {})
    assert await asyncio.gather(*(secrets.get("TOKEN") for _ in range(10))) == ["first"] * 10
    assert len(fake.requests) == 1


async def test_secrets_are_fetched_while_start_up_goes_on_and_not_again(fake):
    asked, secrets = threading.Event(), SecretsManager(Clients(), "test", {}, given={"OWN": "x"})
    fake.handler = lambda request: asked.set() or json_response({"SecretString": "first"})
    with secrets.fetching_ahead("TOKEN", None, "OWN"):
        assert asked.wait(10)
    assert await secrets.get("TOKEN") == "first"
    assert [each.json["SecretId"] for each in fake.requests] == ["test/TOKEN"]


async def test_a_secret_that_start_up_could_not_fetch_fails_only_the_call(fake):
    secrets, fake.handler = SecretsManager(Clients(), "test", {}), failure("AccessDeniedException")
    with secrets.fetching_ahead("TOKEN"):
        pass
    with pytest.raises(SettingsError, match="TOKEN cannot be read"):
        await secrets.get("TOKEN")


async def test_start_up_does_not_wait_for_a_secret_that_hangs(fake):
    released, secrets = threading.Event(), SecretsManager(Clients(), "test", {})
    fake.handler = lambda request: json_response({"SecretString": str(released.wait(30))})
    with secrets.fetching_ahead("TOKEN"):
        pass
    assert len(fake.requests) <= 1  # botocore has not given up and tried again
    released.set()
    assert await secrets.get("TOKEN") == "True"


async def test_an_outage_keeps_the_last_value_but_a_refusal_does_not(fake):
    secrets = SecretsManager(Clients(), "test", {}, max_age=0)
    await secrets.get("TOKEN")
    fake.handler = failure("InternalServiceError", 500)
    assert await secrets.get("TOKEN") == "first"
    with pytest.raises(SettingsError, match=r"OTHER cannot be fetched.*route"):
        await secrets.get("OTHER")
    fake.handler = failure("AccessDeniedException")
    with pytest.raises(SettingsError, match="TOKEN cannot be read"):
        await secrets.get("TOKEN")


async def test_silence_is_an_outage_too(fake):
    clients = Clients()
    clients.get("secretsmanager")
    secrets = SecretsManager(clients, "test", {}, max_age=0, timeout=1)
    await secrets.get("TOKEN")
    released = threading.Event()
    fake.handler = lambda request: released.wait(30) and json_response({"SecretString": "late"})
    kept, other = await asyncio.gather(
        secrets.get("TOKEN"), secrets.get("OTHER"), return_exceptions=True
    )
    released.set()
    assert kept == "first"
    assert "(no answer): check that this function has a route" in str(other)


SETTINGS = """
model = { base_url = "http://127.0.0.1:9", name = "m", secret = "MODEL_KEY" }
apis.shop = { openapi = "shop.json", secret = "SHOP_TOKEN" }
apis.crm = { openapi = "crm.json", secret = "CRM_TOKEN" }
databases.db = { tool = "ask", description = "d", secret = "DB_URL", tables = ["t"] }
access.keys_secret = "KEYS"
secrets.CRM_TOKEN = "arn:aws:secretsmanager:us-east-1:123456789012:secret:crm-AbCdEf"
"""


def test_push_copies_what_is_set_and_lists_what_is_missing(manager, stack, tmp_path):
    (tmp_path / "specwire.toml").write_text(SETTINGS)

    def push(**variables):
        return specwire("secrets", "push", "--stack", stack, cwd=tmp_path, env=variables)

    first = push(MODEL_KEY="marker-1", SHOP_TOKEN="marker-2", CRM_TOKEN="marker-3", KEYS=" ")
    assert first.returncode == 1
    assert first.stderr.endswith("push again: DB_URL, KEYS\n")
    second = push(SHOP_TOKEN="marker-4", DB_URL="marker-5", KEYS="marker-6")
    assert second.returncode == 0
    states = [line.split()[0] for line in second.stdout.splitlines()]
    assert states == ["kept", "updated", "skipped", "created", "created"]
    assert "marker" not in first.stdout + first.stderr + second.stdout + second.stderr
    listed = manager.list_secrets(Filters=[{"Key": "name", "Values": [stack]}])["SecretList"]
    assert {
        each["Name"]: manager.get_secret_value(SecretId=each["ARN"])["SecretString"]
        for each in listed
    } == {
        f"{stack}/MODEL_KEY": "marker-1",
        f"{stack}/SHOP_TOKEN": "marker-4",
        f"{stack}/DB_URL": "marker-5",
        f"{stack}/KEYS": "marker-6",
    }


@pytest.mark.parametrize("length", [24, 25])
def test_push_warns_of_a_long_stack_name(fake, tmp_path, length):
    (tmp_path / "specwire.toml").write_text(SETTINGS)
    done = specwire("secrets", "push", "--stack", "s" * length, cwd=tmp_path)
    assert (done.returncode, "24 characters" in done.stderr) == (0, length > 24)


@pytest.mark.parametrize(
    ("variables", "words"),
    [({}, "--region"), ({"AWS_DEFAULT_REGION": "us-east-1", "AWS_ENDPOINT_URL": "x"}, "endpoint")],
)
def test_push_words_a_wrong_aws_setup(fake, tmp_path, monkeypatch, variables, words):
    (tmp_path / "specwire.toml").write_text(SETTINGS)
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "absent"))
    done = specwire("secrets", "push", "--stack", "s", "--region", "", cwd=tmp_path, env=variables)
    [line] = done.stderr.splitlines()
    assert done.returncode != 0
    assert words in line


def test_push_words_a_refusal(fake, tmp_path):
    (tmp_path / "specwire.toml").write_text(SETTINGS)
    fake.handler = failure("AccessDeniedException")
    done = specwire("secrets", "push", "--stack", "test", cwd=tmp_path)
    assert done.returncode == 1
    assert "AccessDeniedException" in done.stderr
    assert "Traceback" not in done.stderr
