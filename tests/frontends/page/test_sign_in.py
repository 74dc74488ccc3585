"""Sign-in at a real OpenID provider, npm's oidc-provider, in Chromium."""

import subprocess
from urllib.parse import parse_qs

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.http import free_port
from tests.support.needs import program

CONTINUE = "Continue with your company account"


@pytest.fixture
def start(router, node_folder):
    """Starts the router and the provider, each of which must know the other's address."""
    started = []

    def both(audience):
        issuer = f"http://127.0.0.1:{(port := free_port())}"
        oidc = {"issuer": issuer, "audience": audience, "client_id": "page"}
        running = router(access={"oidc": oidc})
        command = [program("node"), "provider.js", str(port), f"{running.url}/"]
        started.append(subprocess.Popen(command, cwd=node_folder, stdout=subprocess.PIPE))
        assert b"listening\n" in started[-1].stdout
        running.issuer, running.provider = issuer, started[-1]
        return running

    yield both
    for process in started:
        process.kill()
        process.communicate()


def sign_in(chat, name):
    chat.button(CONTINUE).click()
    chat.page.locator("[name=login]").fill(name)
    chat.page.locator("[name=password]").fill("any")
    chat.button("Sign-in").click()
    chat.button("Continue").click()
    expect(chat.page.locator(".account .name")).to_have_text(name)


def grants(chat):
    sent = [each for each in chat.requests if each.url.endswith("/token")]
    return [parse_qs(each.post_data)["grant_type"][0] for each in sent]


@pytest.mark.parametrize("audience", ["specwire", "page"], ids=["access token", "ID token"])
def test_a_user_signs_in_stays_signed_in_and_signs_out(chat, start, audience):
    chat.page.clock.install()
    chat.open(running := start(audience))
    sign_in(chat, "张伟")
    assert chat.page.url == f"{running.url}/"
    chat.ask("First")
    chat.reload()
    for _ in range(2):  # the provider changes the refresh token each time
        chat.page.clock.fast_forward("59:00")
        expect(chat.ask("Later")).to_contain_text("Hello.")
    assert grants(chat) == ["authorization_code", "refresh_token", "refresh_token"]

    refresh = chat.page.evaluate("JSON.parse(sessionStorage.tokens).refresh")
    chat.button("Sign out").click()
    expect(chat.button("Yes, sign me out")).to_be_visible()
    reuse = {"grant_type": "refresh_token", "refresh_token": refresh, "client_id": "page"}
    assert httpx.post(f"{running.issuer}/token", data=reuse).json()["error"] == "invalid_grant"
    chat.button("Yes, sign me out").click()
    sign_in(chat, "bo")
    expect(chat.page.locator(".chats .title")).to_have_count(0)


def test_a_sign_in_that_fails_says_why(chat, start):
    alert = chat.page.get_by_role("alert")
    chat.open(running := start("another audience"))
    chat.button(CONTINUE).click()
    chat.page.get_by_role("link", name="Cancel").click()
    expect(alert).to_contain_text("The sign-in was not completed")
    chat.page.goto(f"{running.url}/?code=stolen&state=unknown")
    expect(alert).to_contain_text("The sign-in was not completed")
    assert grants(chat) == []

    chat.button(CONTINUE).click()
    chat.page.locator("[name=login]").fill("ann")
    chat.page.locator("[name=password]").fill("any")
    chat.button("Sign-in").click()
    chat.button("Continue").click()
    expect(alert).to_contain_text("was not accepted")
    expect(alert).to_contain_text("issued for another audience")
    running.provider.kill()
    running.provider.wait()
    chat.button(CONTINUE).click()
    expect(alert).to_have_text("The sign-in service cannot be reached.")
