"""The built libraries around a project that uses RDS's features and sign-in."""

import shutil

import pytest

from specwire.core.errors import SettingsError
from specwire.stack.layer import write_layer
from tests.support.lambdas import asking
from tests.support.needs import ROOT, specwire

USER = "arn:aws:rds-db:us-east-1:123456789012:dbuser:db-ABC/trusted"
SETTINGS = f"""
model = {{ base_url = "http://127.0.0.1:9", name = "m" }}
access.oidc = {{ issuer = "http://127.0.0.1:9", audience = "production" }}

[databases.hydrogen]
tool = "ask"
description = "d"
secret = "RDS_URL"
tables = ["t"]
ca_bundle = "rds.pem"
iam_user = "{USER}"
"""


@pytest.fixture(scope="module")
def project(tls_postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(ROOT / "template.yaml", folder)
    (folder / "specwire.toml").write_text(SETTINGS)
    saved = b"\xef\xbb\xbf" + tls_postgres.certificate.read_bytes().replace(b"\n", b"\r\n")
    (folder / "rds.pem").write_bytes(saved)
    assert specwire("build", cwd=folder).returncode == 0
    return folder


@pytest.fixture(scope="module")
def other(stack, project, tmp_path_factory):
    return stack.around(project, tmp_path_factory.mktemp("other"))


def test_the_database_function_logs_in_with_its_role_and_verifies_the_server(
    other, project, start, model, tls_postgres, moto_url
):
    address = f"postgresql://{tls_postgres.address}/postgres"
    variables = {"RDS_URL": address, "AWS_ENDPOINT_URL": moto_url}
    assert (
        specwire("secrets", "push", "--stack", "test", cwd=project, env=variables).returncode == 0
    )
    model.will("SELECT n FROM t")
    reply = start("HydrogenDatabase", other).invoke({"arguments": {"question": "n?"}}).json
    assert reply.get("result", {}).get("rows") == [{"n": 7}], reply
    assert USER in (project / "template.yaml").read_text().partition("rds-db:connect")[2]
    assert (
        "KEY" not in (other.folder / "CoreLayer/python/specwire_compiled/hydrogen.pem").read_text()
    )


def test_a_stack_takes_only_tokens_of_its_own_issuer_and_audience(other, start, issuer, model):
    model.will("Hello.")
    router = start("RouterFunction", other.having(OidcIssuer=issuer.url, OidcAudience="staging"))
    for audience, status in [("staging", 200), ("production", 401)]:
        response = router.invoke(asking("Hi", issuer.token(aud=audience)))
        assert response.prelude.get("statusCode") == status, router.records


def test_a_bundle_without_a_certificate_stops_the_build(project, tmp_path):
    broken = shutil.copytree(project, tmp_path / "broken")
    (broken / "rds.pem").write_text("<html>")
    with pytest.raises(SettingsError, match="no PEM certificate"):
        write_layer(broken, tmp_path / "site")
