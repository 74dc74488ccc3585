import datetime
import ssl
import time
from email.utils import formatdate
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from specwire.core.errors import SettingsError
from tests.support.apis import op
from tests.support.http import HangUp, Response, Server, free_port, json_response

READ, WRITE = {"GET /a": op()}, {"POST /a": op()}
OK = json_response({"n": 1})


def hang_up(request):
    raise HangUp


def drip(request):
    def forever():
        while True:
            time.sleep(0.02)
            yield b" "

    return Response(forever())


async def test_the_deadline_covers_a_server_that_drips(api):
    api.compile(READ, timeout=0.3).server.handler = drip
    result = await api.call()
    assert (result.error, result.uncertain) == ("GET /a -> timed out after 0.3 s", False)


async def test_the_callers_deadline_shortens_the_apis_own(api):
    api.compile(WRITE, timeout=600).server.handler = drip
    assert "time had run out" in await api.refusal(deadline=time.time() - 1)
    assert "timed out" in (await api.call(deadline=time.time() + 0.3)).error


@pytest.mark.parametrize("status", [429, 503])
async def test_a_read_is_tried_again_when_the_server_is_busy(api, status):
    result = await api.compile(READ).answers(Response(status=status), OK).call()
    assert (result.result, len(api.server.requests)) == ({"n": 1}, 2)


async def test_a_retry_waits_as_long_as_the_server_asks(api):
    ready = time.monotonic() + 1
    busy = Response(status=429, headers={"Retry-After": "1"})
    api.compile(READ).server.handler = lambda request: OK if time.monotonic() > ready else busy
    assert (await api.call()).result == {"n": 1}
    assert len(api.server.requests) <= 2


@pytest.mark.parametrize("wait", ["3600", formatdate(time.time() + 7200, usegmt=True)], ids=len)
async def test_a_wait_past_the_deadline_is_reported_and_not_waited(api, wait):
    api.compile(READ).answers(Response(status=429, headers={"Retry-After": wait}))
    assert (await api.call()).error.startswith("GET /a -> 429 (retry after ")
    assert len(api.server.requests) == 1


async def test_a_read_gives_up_after_three_broken_connections(api):
    api.compile(READ).server.handler = hang_up
    assert "the connection broke" in (await api.call()).error
    assert len(api.server.requests) == 3


async def test_a_post_that_only_reads_is_retried_and_a_get_that_writes_is_not(api):
    api.compile(WRITE, treat_as_read=["it"]).answers(Response(status=503), OK)
    assert (await api.call()).result == {"n": 1}
    api.compile(READ, treat_as_write=["it"]).answers(Response(status=503), OK)
    assert (await api.call()).error == "GET /a -> 503"


@pytest.mark.parametrize(
    ("handler", "uncertain"),
    [
        (hang_up, True),
        (drip, True),
        (lambda request: Response(status=500), True),
        (lambda request: Response(status=502), True),
        (lambda request: Response(status=504), True),
        (lambda request: Response(status=302, headers={"Location": "/b"}), True),
        (lambda request: Response(status=307, headers={"Location": "/b"}), False),
        (lambda request: Response(status=503), False),
        (lambda request: Response(status=429), False),
        (lambda request: Response(status=401), False),
    ],
)
async def test_a_write_is_sent_once_and_says_when_it_may_have_been_applied(api, handler, uncertain):
    api.environment["KEY"] = "a-long-secret"
    api.compile(WRITE, timeout=2 if handler is drip else 60, secret="KEY").server.handler = handler
    result = await api.call()
    assert result.error
    assert (result.uncertain, len(api.server.requests)) == (uncertain, 1)


async def test_a_write_that_never_connected_is_known_not_to_have_run(api):
    result = await api.compile(WRITE, base_url=f"http://127.0.0.1:{free_port()}").call()
    assert (result.error, result.uncertain) == (
        "POST /a -> could not connect to the server",
        False,
    )


async def test_a_write_answered_with_see_other_has_succeeded(api):
    api.compile(WRITE).answers(Response(status=303, headers={"Location": "/b"}))
    assert (await api.call()).result == {"status": 303}


async def test_a_redirect_is_followed_only_within_the_origin(api):
    api.environment["KEY"] = "a-long-secret"
    api.compile(READ, secret="KEY").answers(Response(status=301, headers={"Location": "/b"}), OK)
    request = await api.sent()
    assert (request.target, request.headers["Authorization"]) == ("/b", "Bearer a-long-secret")
    with Server() as other:
        api.answers(Response(status=302, headers={"Location": other.url}))
        assert "another origin" in (await api.call()).error
        assert not other.requests
    api.answers(Response(status=302, headers={"Location": "/a"}))
    assert "more than 5 redirects" in (await api.call()).error


def write_certificate(path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Private authority")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + private)


async def test_a_private_authority_is_trusted_only_through_its_bundle(api, tmp_path):
    write_certificate(bundle := tmp_path / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(bundle)
    secure = Server(lambda request: OK)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    url = secure.url.replace("http:", "https:")
    with secure:
        assert "`ca_bundle`" in (await api.compile(WRITE, base_url=url).call()).error
        bundle.write_bytes(
            "\ufeff# 内部\r\n".encode() + bundle.read_bytes().replace(b"\n", b"\r\n")
        )
        assert (await api.compile(READ, base_url=url, ca_bundle=bundle).call()).result == {"n": 1}
    assert "PRIVATE" not in str(api.compiled.plans)


def test_a_bundle_without_a_certificate_is_an_error(api):
    with pytest.raises(SettingsError, match="holds no PEM certificate"):
        api.compile(READ, ca_bundle=api.path)
