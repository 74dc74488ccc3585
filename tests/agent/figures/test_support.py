"""Which figures the data gives, however people write them."""

import json
import random

import pytest

from benchmarks import figure_check
from specwire.agent.figures.reading import figures_in

TOTALS = {"rows": [{"revenue": 854539.27, "share": 0.6418, "change": -3.24}]}
STATIONS = {
    "rows": [
        {"id": 41, "name": "Leeds North", "city": "Leeds", "stock": 1120.5, "capacity": 1500},
        {"id": 42, "name": "Leeds South", "city": "Leeds", "stock": 1685, "capacity": 2000},
        {"id": 47, "name": "York Gate", "city": "York", "stock": 182.4, "capacity": 1000},
        {"id": 48, "name": "南海站", "city": "佛山", "stock": 640.75, "capacity": 800},
        {"id": 49, "name": "Depot 66", "city": "Bath", "stock": 455.2, "capacity": 900},
    ]
}
MONTHS = [{"month": "2026-10-01", "amount": 48200}, {"month": "2026-11-01", "amount": 53750}]
PAGE = {
    "items": [{"id": n, "title": f"Ticket {n}", "hours": 100 + n} for n in range(1, 51)],
    "paging": {"total": 730, "has_more": True},
}


def not_found(result, answer, question="How is it going?", earlier=""):
    return figure_check.not_found([json.dumps(result)], answer, question, earlier)


@pytest.mark.parametrize(
    "text",
    [
        "On 2026-03-05 at 09:30, and on 5 March 2026, March 5, 2026 and 3/5/2026.",
        "2026年3月5日 14:20，第 3 季度，11月1日至15日，3号站。",
        "1. First\n2) Second\n3、第三",
        "Order #1234, H2, Q3, A-17, 沪A12345F, 007, v1.2.3, 138-0013-8000 and the 21st.",
        "See https://example.com/a/17 or write to desk4@example.com.",
        "In the last 30 days, per 100 km; 前 3 个月，最近 7 天，百公里氢耗，多少千克。",
        "One of the two stations has a one-off fee. 一个站点，十分重要，这两个，四川，三月。",
    ],
)
def test_these_are_no_figures(text):
    assert figures_in(text) == []


@pytest.mark.parametrize(
    ("result", "right", "wrong"),
    [
        (TOTALS, "Revenue was 854,539.", "954,539"),
        (TOTALS, "Revenue was ¥854,539.27.", "¥854,539.72"),
        (TOTALS, "It was about 855,000.", "845,000"),
        (TOTALS, "It was 855,000.", "856,000"),
        (TOTALS, "It was over 850,000.", "860,000"),
        (TOTALS, "It was nearly 860,000.", "850,000"),
        (TOTALS, "It was $0.85 million.", "$0.95 million"),
        (TOTALS, "It was 855K.", "1M"),
        (TOTALS, "营收为 85.45 万元。", "85.54 万"),
        (TOTALS, "营收85万多元。", "86万"),
        (TOTALS, "营收８５４５３９元。", "854538"),
        (TOTALS, "占 64%。", "65%"),
        (TOTALS, "It fell by 3.2%.", "3.4%"),
        (TOTALS, "The share is **64%**.", "-64%"),
        (STATIONS, "There are 5 stations.", "6"),
        (STATIONS, "There are five stations.", "seven"),
        (STATIONS, "共有五个站点。", "十二"),
        (STATIONS, "They hold 4,083.85 kg in all.", "4,183.85"),
        (STATIONS, "They hold about 4.1 tonnes.", "4.3"),
        (STATIONS, "The average is 816.8 kg.", "861.8"),
        (STATIONS, "Leeds has 2 stations.", "3"),
        (STATIONS, "Leeds holds 2,805.5 kg.", "2,905.5"),
        (STATIONS, "York Gate is 18% full.", "28%"),
        (STATIONS, "Leeds South has 41.3% of the stock.", "43.1%"),
        (STATIONS, "There are 2 stations with more than 1,000 kg.", "7"),
        (STATIONS, "Station 47 holds 182.4 kg.", "128.4"),
        (STATIONS, "The last is Depot 66, with 455 kg.", "66"),
        (STATIONS, "- York Gate: 182.4 kg", "640.75"),
        (STATIONS, "| # | Name | kg |\n|---|---|---|\n| 1 | 南海站 | 640.75 |", "1,685"),
        (MONTHS, "It went from 48,200 to 53,750, up 5,550.", "5,650"),
        (MONTHS, "It rose 11.5%.", "12.5%"),
        (MONTHS, "十月 48,200 元。十一月 53,750 元。增长了 12%。", "14%"),
        (MONTHS, "53,750 is 1.12 times 48,200.", "1.22"),
        (MONTHS, "In 2025 there was none, and the sum for 2026 is 101,950.", "101,850"),
        (PAGE, "There are 730 tickets.", "50"),
        (PAGE, "Ticket 37 took 137 hours.", "37"),
        ({"wait": "04:50:00"}, "It took 4 hours and 50 minutes, or 4.8 hours.", "5.8"),
        ({"amount": 1999}, "It costs $19.99.", "$18.99"),
        ({"rows": []}, "There are 0 orders.", "4"),
        ({"total": "12345678901234567.89"}, "It is 12345678901234567.89.", "12345678901234567.88"),
    ],
)
def test_a_right_figure_passes_and_a_changed_one_does_not(result, right, wrong):
    assert not_found(result, right) == []
    quantities = figures_in(right)
    figure = quantities[0 if "than" in right or "times" in right else -1]
    if "times" in right:
        figure = quantities[1]
    changed = right[: figure.start] + wrong + right[figure.end :]
    assert not_found(result, changed) == [wrong]


def test_a_follow_up_may_calculate_from_the_earlier_answer():
    earlier = "Leeds has 9 stations, and York has 4."
    assert not_found({}, "That is 5 more.", earlier=earlier) == []
    assert not_found({}, "That is 6 more.", earlier=earlier) == ["6"]


def test_the_answers_that_it_was_tuned_on_meet_the_targets():
    [path] = [each for each in figure_check.SETS if each.stem == "tuned_on"]
    judged = figure_check.measure(path)
    for kind, target in [("right", 0.99), ("changed", 0.95)]:
        assert sum(ok for ok, _, _ in judged[kind]) >= target * len(judged[kind]) > 300


def test_a_wrong_figure_seldom_passes_beside_many_rows():
    draw = random.Random(1)
    rows = [
        {"id": n, "quantity": draw.randint(1, 60), "amount": round(draw.uniform(10, 900), 2)}
        for n in range(1, 201)
    ]
    result = {"rows": rows, "truncated": {"shown": 200, "total": 50_000}}
    claims = [f"There are {draw.randint(2, 199)} late orders." for _ in range(50)]
    claims += [f"The average is {draw.randint(100, 900)} yuan." for _ in range(50)]
    claims += [f"That is {draw.randint(100, 999) / 10}% of them." for _ in range(50)]
    assert len([claim for claim in claims if not not_found(result, claim)]) <= 7


def test_an_id_is_known_by_its_word_right_after_a_chinese_one():
    assert not_found(STATIONS, "站点ID：47") == []
    assert not_found(STATIONS, "站点ID：46") == ["46"]
