"""An answer's first word beside another commit. The model takes 300 ms, then 20 ms a word."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import httpx

from benchmarks.figures import Ratio, by_turns
from benchmarks.monthly_totals import MODEL_SECONDS
from benchmarks.rig import BLOG, Rig
from tests.support.http import Server
from tests.support.model import FakeModel, call, chunk, stream
from tests.support.router import blog

WORD_SECONDS = 0.02
SETTINGS = '[model]\nbase_url = "{}/v1"\nname = "m"\n[apis.blog]\nopenapi = "{}"\nbase_url = "{}"\n'
ANSWERS = {
    "small talk": ([], "Hello, I can look up the posts of the blog for you.", 1.0),
    "a data answer": ([call("listPosts")], "The blog has 1 post, and user 7 wrote it.", 1.1),
    "one that starts with a figure": ([call("listPosts")], "1 post is all that it has.", 1.1),
}


def words_of(text):
    for word in re.findall(r"\S+ ?", text):
        yield chunk({"content": word})
        time.sleep(WORD_SECONDS)
    yield chunk({}, "stop") + b"data: [DONE]\n\n"


def first_word_ms(model: FakeModel, url: str, calls: list, answer: str) -> float:
    replies = [*calls, stream(words_of(answer))]
    model.will(*(lambda _, reply=reply: time.sleep(MODEL_SECONDS) or reply for reply in replies))
    question = {"messages": [{"role": "user", "content": "How many posts?"}], "stream": True}
    with httpx.Client(timeout=60) as http:
        start, arrivals = time.perf_counter(), []
        with http.stream("POST", f"{url}/v1/chat/completions", json=question) as response:
            for line in response.iter_lines():
                choices = json.loads(line[6:])["choices"] if line.startswith("data: {") else []
                if choices and choices[0]["delta"].get("content"):
                    arrivals.append(time.perf_counter())
    return (arrivals[0] - start) * 1000


def first_word(rig: Rig) -> Iterator[Ratio]:
    with Server(blog) as api, FakeModel("") as model, ExitStack() as running:
        (folder := rig.folder / "first-word").mkdir()
        (folder / "specwire.toml").write_text(SETTINGS.format(model.url, BLOG, api.url))
        routers = [running.enter_context(rig.serving(folder=folder, **c)) for c in rig.both_codes]
        for work, (calls, answer, target) in ANSWERS.items():
            sides = [partial(first_word_ms, model, url, calls, answer) for _, url in routers]
            yield Ratio(f"The first word of {work}", rig.beside, *by_turns(7, *sides), target)
