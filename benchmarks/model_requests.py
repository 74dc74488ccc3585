"""How often the example's router asks the model, whose script takes the shortest way there is."""

import json
from collections.abc import Iterator

import httpx

from benchmarks.figures import Fact
from benchmarks.rig import Rig
from specwire.demo.systems import example_systems
from tests.support.model import FakeModel, call
from tests.support.router import Answer, assistant, tool_results, user

SAVED = "How many notices has each Shanghai station posted?"
METRIC = "What is the revenue of each city?"


def model_requests(rig: Rig) -> Iterator[Fact]:
    def chart_of_the_last_table(body):
        table = tool_results(body)[-1]["table"]["name"]
        return call("show_chart", table=table, kind="bar", x="city", y=["revenue"], title="Revenue")

    def counted(work: str, target: int, awaited: str, *messages: dict) -> tuple[Fact, Answer]:
        before = len(model.requests)
        body = {"messages": messages}
        answer = Answer(httpx.post(f"{example.router_url}/chat", json=body, timeout=60))
        assert not answer.failure and awaited in json.dumps(answer.chunks), answer.text
        count = len(model.requests) - before
        finding = f"{count}. The target is {target}"
        return Fact(f"Model requests: {work}", finding, count <= target), answer

    with FakeModel("") as model, example_systems(model.settings, {}) as example:
        yield counted("a saved question", 0, '"type": "verified"', user(SAVED))[0]
        model.will(call("hydrogen_metrics", metrics=["revenue"], by=["city"]), "Here it is.")
        fact, answer = counted("a metric", 2, '"type": "verified"', user(METRIC))
        yield fact
        model.will(chart_of_the_last_table, "Here is the chart.")
        earlier = [user(METRIC), assistant(answer.content)]
        yield counted('"chart that"', 2, "![", *earlier, user("Chart that"))[0]
