"""The layer's smaller copy of botocore's data gives the same clients as the whole."""

import shutil
from pathlib import Path

import pytest
from botocore.config import Config
from botocore.loaders import Loader
from botocore.session import Session

from specwire.stack.botocore_data import keep_only

CALLS = {
    "lambda": ("invoke", {"FunctionName": "tool"}),
    "s3": ("get_object", {"Bucket": "files", "Key": "a"}),
    "secretsmanager": ("get_secret_value", {"SecretId": "key"}),
}
SERVICES = list(CALLS)


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    data, folder = Path(Loader.BUILTIN_DATA_PATH), tmp_path_factory.mktemp("data")
    for name in [*SERVICES, "sqs"]:
        shutil.copytree(data / name, folder / name)
    for path in data.glob("*.json*"):
        shutil.copy(path, folder)
    keep_only(SERVICES, folder)
    cut = Session()
    cut.register_component("data_loader", Loader([folder], include_default_search_paths=False))
    return cut, Session()


def test_only_the_named_services_are_left_and_without_their_manuals(sessions):
    cut, whole = sessions
    assert cut.get_available_services() == SERVICES
    assert whole.get_service_model("s3").documentation
    assert not cut.get_service_model("s3").documentation
    for partition in cut.get_data("endpoints")["partitions"]:
        assert set(partition["services"]) <= set(SERVICES)


@pytest.mark.parametrize("service", SERVICES)
@pytest.mark.parametrize(
    ("region", "fips"), [("us-east-1", False), ("cn-north-1", False), ("us-gov-west-1", True)]
)
def test_a_request_goes_to_the_same_address(sessions, service, region, fips):
    def described(session):
        config = Config(use_fips_endpoint=fips)
        client = session.create_client(
            service, region, aws_access_key_id="a", aws_secret_access_key="b", config=config
        )
        address = client.generate_presigned_url(*CALLS[service]).partition("?")[0]
        return address, session.get_available_regions(service, client.meta.partition)

    assert described(sessions[0]) == described(sessions[1])
