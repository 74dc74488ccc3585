"""The example's cases can be got right, and a query that is nearly right gets them wrong."""

import json
import re
from importlib.resources import files

import psycopg
import pytest
from psycopg.rows import dict_row

from specwire.agent.prompts import is_from_the_server
from specwire.demo.postgres import READER
from specwire.evals.cases import load_cases
from specwire.evals.rows import same_answer
from specwire.settings import load_settings
from specwire.stack.compiler import compile_catalog
from tests.support.model import Say
from tests.support.needs import ROOT, specwire
from tests.support.router import NEW_POST, blog, tool_results

FILES = sorted((ROOT / "evals").glob("*.toml"))
NOW = "timestamptz '2027-03-20 18:00+08'"
SLIPS = [
    (r"(?<!- )stock_kg(?! <)", "capacity_kg"),
    (r"(?<=BY )capacity_kg|(?<=\()capacity_kg|capacity_kg(?= FROM)", "stock_kg"),
    (r"0\.2 \* capacity_kg", "200"),
    (r"sum\(amount\)", "sum(hydrogen_kg)"),
    (r"sum\(hydrogen_kg\)(?= FROM orders)", "sum(amount)"),
    (r"(o\.)?status (=|<>) '\w+'", "true"),
    (r"pay_type = \d|state = '\w'|(kind|energy|supplier) = '\w+'|city = '\w+'", "true"),
    ("'重卡'|'物流车'", "'公交车'"),
    (" - interval '1 month'", ""),
    (" DESC", ""),
    ("opened_on", "id"),
]
# On that day, so few orders fall under these that none is refunded.
WITHOUT_REFUNDS = [
    "昨天完成了多少笔加氢订单？",
    "Which city sold the most hydrogen last week, and how many kg?",
]


def cases_of(path):
    settings = load_settings(ROOT / "specwire.toml")
    return load_cases(path, compile_catalog(settings)[0].tools, settings)


def at_a_fixed_time(sql):
    return sql.replace("now()", NOW).replace("current_date", f"({NOW})::date")


def test_a_slip_in_a_reference_query_changes_its_rows(postgres):
    script = (files("specwire.demo") / "hydrogen.sql").read_text("utf-8")
    postgres.create_database("slips", at_a_fixed_time(script))
    url = postgres.url("slips", READER)
    with psycopg.connect(url, row_factory=dict_row, options="-c TimeZone=Asia/Shanghai") as direct:

        def rows(sql):
            return direct.execute(at_a_fixed_time(sql).encode()).fetchall()

        slips = [
            (case, re.sub(*slip, case.sql))
            for path in FILES
            for case in cases_of(path)
            for slip in SLIPS
            if re.search(slip[0], case.sql or "")
        ]
        unnoticed = [
            case.question
            for case, wrong in slips
            if same_answer(rows(case.sql), rows(wrong), ordered=case.ordered)
        ]

    assert unnoticed == WITHOUT_REFUNDS and len(slips) > 70


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_case_can_be_got_right(path, model, server, hydrogen_url):
    cases = {case.question: case for case in cases_of(path)}
    usual = {"createPost": NEW_POST, "listPosts": {}}

    def reply(body):
        said = [each["content"] for each in body["messages"] if each["role"] == "user"]
        asked = [text for text in said if not is_from_the_server(text)][-1]
        case = next(case for question, case in cases.items() if asked.endswith(question))
        if "tools" not in body:
            return case.sql or "SELECT 1"
        turn = body["messages"][[each["content"] for each in body["messages"]].index(asked) :]
        if results := tool_results({"messages": turn}):
            words = [each[0] if isinstance(each, tuple) else each for each in case.answer]
            return json.dumps([words, results[-1]], ensure_ascii=False)
        return Say("So.", [(n, case.arguments.get(n, usual.get(n, {"id": 1}))) for n in case.tools])

    server.handler = blog
    model.will(reply)
    options = ["--model-url", model.url, "--base-url", server.url, "--min-score", "1"]

    done = specwire("eval", path, *options, env={"DATABASE_URL": hydrogen_url})

    assert done.returncode == 0, done.stdout + done.stderr
