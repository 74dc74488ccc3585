import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import httpx
import psycopg
import pytest

from tests.support.http import json_response
from tests.support.needs import specwire
from tests.support.router import Answer, user


def test_the_demo_asks_every_example_from_any_folder(tmp_path):
    done = specwire("demo", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "scripted" in done.stdout.splitlines()[0]
    turns = dict(re.findall(r"^(\S*> .*)\n((?:(?!\S*> ).*\n)*)", done.stdout, re.MULTILINE))
    assert "FROM stations" in turns["> 现在有多少个氢能站点？"]
    assert "共有 10 个" in turns["> 现在有多少个氢能站点？"]
    assert "FROM dispatches" in turns["> 帮我看看最近的补氢调度"]
    assert "上个月已完成" in turns["> 那上个月的数据呢？"]
    for question in ["你是谁？", "一共有多少种加氢方式", "补氢速率计算公式是什么"]:
        assert "(no tool)" in turns[f"> {question}"]
    assert re.findall(r"→ (\w+)", turns["> Who wrote post 1?"]) == ["getPost", "getUser"]
    assert (
        "已核实，依据已保存的定义：resupply_list (percent = 40)"
        in turns["> 哪些运营中的站点该补氢了？"]
    )
    assert '定义：notices_posted (city = "佛山")' in turns["> 佛山的站点各发了多少公告？"]
    counts = turns["> How many posts has each user written?"]
    assert "There are 300 posts:\n- User 4: 170\n- User 5: 115" in counts
    assert re.search(
        r"!\[各站点库存（千克）\]\(http\S+\.svg\)", turns["> 画一张各站点库存的柱状图"]
    )
    assert re.search(r"已导出 \d{3,} 笔(.|\n)*\.xlsx\)", turns["> 把所有加氢订单导出成 Excel"])
    follow_up = turns["> 把它画成柱状图"]
    assert (re.findall(r"→ (\w+)", follow_up), ".svg)" in follow_up) == (["show_chart"], True)
    joined = turns["> 哪些站点的库存低于这张表里的安全库存？"]
    assert "已读取 安全库存.csv，共 3 行。" in joined
    assert re.findall(r"- (\w+)：", joined) == ["郫都德源加氢站", "青浦华新加氢站"]
    assert "Done: createPost" in done.stdout
    assert re.search(r"createPost: (\d+) done\.(?s:.*)User 2 has \1 new posts", done.stdout)
    stock = [turns[f"manager-{city}> 各站点现在的库存是多少？"] for city in ("shanghai", "foshan")]
    assert [answer.count("加氢站：") for answer in stock] == [3, 2]


def test_the_demo_uses_a_given_model_and_keeps_deepseeks_key_from_it(model):
    model.will("Hello.", json_response({}, 402))
    done = specwire("demo", "--model-url", model.url, env={"DEEPSEEK_API_KEY": "for-deepseek"})
    assert "scripted" not in done.stdout
    assert (done.returncode, "balance" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
    assert {request.headers["Authorization"] for request in model.requests} == {None}
    assert "thinking" not in model.bodies[0]


@contextmanager
def serving_demo(**streams):
    command = [Path(sys.executable).with_name("specwire"), "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", **streams) as process:
        try:
            lines = iter(process.stdout)
            database = next(line for line in lines if "DATABASE_URL=" in line).split("'")[1]
            yield process, database, next(lines).split()[3]
        finally:
            process.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_scripted_model_counts_a_new_station_and_the_demo_cleans_up(stop):
    with serving_demo(stderr=subprocess.PIPE) as (process, database, url):
        with psycopg.connect(database, user="postgres") as connection:
            connection.execute("INSERT INTO stations (name, city) VALUES ('新站', '上海')")
        asked = httpx.post(f"{url}/chat", json={"messages": [user("现在有多少个氢能站点?")]})
        assert Answer(asked).text == "现在共有 11 个氢能站点。"
        rating = {"request_id": "r-1", "rating": "down", "comment": "A station is missing"}
        httpx.post(f"{url}/feedback", json=rating)
        process.send_signal(stop)
        assert rating["comment"] in process.communicate(timeout=30)[1]
        assert process.returncode == 0
    assert not Path(unquote(re.search(r"host=([^&]+)", database)[1])).exists()
