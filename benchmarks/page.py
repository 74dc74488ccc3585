"""How smooth the chat page stays in Chromium. Run it with `uv run python -m benchmarks.page`.

It reports the CPU time of the page's longest task, which is as long as typing or scrolling can be
held up. CPU time changes little with the machine's load.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterator

import httpx
from playwright.sync_api import Browser, sync_playwright

from specwire.core.secrets import EnvironmentSecrets
from specwire.demo.servers import in_background
from specwire.hosts.local.app import local_app
from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog
from tests.support.browser import OFFLINE, ChatPage
from tests.support.http import Server, json_response
from tests.support.model import FakeModel, call, chunk, stream
from tests.support.needs import ROOT

RUNS = 3
SECTION = (
    "## Stock at the stations\n\n"
    + "The **Anting** station holds `stock_kg` for about four more days. " * 7
    + "\n\n- Check the [price list](https://example.com) before noon\n- Order two more trailers\n\n"
    + "| Station | kg |\n|---|---|\n| Anting | 1120.5 |\n| Lingang | 1685 |\n\n"
)
POSTS = [
    {"userId": n % 7, "id": n, "title": f"加氢记录 {n * 7919 % 1000}", "body": f"Note {n}. " * 4}
    for n in range(1000)
]


def streamed(sections: int) -> Callable[[object], object]:
    def chunks() -> Iterator[bytes]:
        for word in (SECTION * sections).split(" "):
            time.sleep(0.002)
            yield chunk({"content": f"{word} "})
        yield chunk({}, "stop") + b"data: [DONE]\n\n"

    return lambda body: stream(chunks())


def task_times(browser: Browser, url: str, act: Callable[[ChatPage], object]) -> list[float]:
    """The milliseconds of CPU time that each task took on the page's main thread."""
    with browser.new_context() as context:
        chat = ChatPage(context.new_page())
        chat.page.goto(url)
        chat.page.emulate_media(reduced_motion="reduce")
        chat.ask("Warm up")
        browser.start_tracing(page=chat.page, categories=["toplevel"])
        act(chat)
        events = json.loads(browser.stop_tracing())["traceEvents"]
    main = {(e["pid"], e["tid"]) for e in events if e["args"].get("name") == "CrRendererMain"}
    return [e["tdur"] / 1000 for e in events if "tdur" in e and (e["pid"], e["tid"]) in main]


def ask(chat: ChatPage) -> None:
    chat.send("Go")
    # Playwright's `expect` reads the whole answer each time that it looks, on the page's thread.
    is_over = "() => !document.querySelector('[aria-busy=true]')"
    chat.page.wait_for_function(is_over, timeout=300_000)


def use_table(chat: ChatPage) -> None:
    ask(chat)
    grid = chat.page.locator(".grid")
    grid.locator("th:nth-child(3) button").click()
    chat.page.wait_for_function(
        "grid => (grid.scrollTop = 1e6) && grid.querySelectorAll('tr').length > 1000",
        arg=grid.element_handle(),
    )


def main() -> None:
    with Server(lambda request: json_response(POSTS)) as api, FakeModel() as model:
        blog = {"openapi": ROOT / "openapi/jsonplaceholder.json", "base_url": api.url}
        given = {"apis": {"blog": blog}, "model": model.settings, "chat": {"show_tools": True}}
        settings, secrets = validate_settings(given), EnvironmentSecrets({})
        catalog, _ = compile_catalog(settings)
        app = local_app(settings, catalog, secrets)
        sections = -(-5000 // len([word for word in SECTION.split() if word.strip("#|-")]))
        cases = {
            "A 50-word answer": (["word " * 50], ask),
            "A 5,000-word answer": ([streamed(sections)], ask),
            "1,000 rows, sorted and scrolled": ([call("listPosts"), "Here."], use_table),
        }
        with in_background(app) as url, sync_playwright() as playwright:
            print(f"First load: {httpx.get(url).num_bytes_downloaded / 1000:.0f} KB compressed")
            program = shutil.which("chromium")
            browser = playwright.chromium.launch(executable_path=program, args=OFFLINE)
            for name, (replies, act) in cases.items():
                longest = []
                for _ in range(RUNS):
                    model.will("Hello.", *replies)
                    longest.append(max(task_times(browser, url, act)))
                print(f"{name}: longest task {min(longest):.0f} to {max(longest):.0f} ms")


if __name__ == "__main__":
    main()
