"""The example questions, and what the scripted model does with each."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
ToolCall = tuple[str, Json]

DATABASE_TOOL = "query_hydrogen_business_data"

STATIONS = "现在有多少个氢能站点？"
DISPATCHES = "帮我看看最近的补氢调度"
THIS_MONTH = "本月的加氢订单情况怎么样？"
FOLLOW_UP = "那上个月的数据呢？"
LAST_MONTH = "上个月的加氢订单情况怎么样？"
STOCK = "各站点现在的库存是多少？"
CHART = "画一张各站点库存的柱状图"
CHART_THAT = "把它画成柱状图"
EXPORT = "把所有加氢订单导出成 Excel"
POST_COUNTS = "How many posts has each user written?"
BELOW_MINIMUM = "哪些站点的库存低于这张表里的安全库存？"
RESUPPLY = "哪些运营中的站点该补氢了？"  # a saved answer's own question, which no model sees
NOTICES = "佛山的站点各发了多少公告？"
AUTHOR = "Who wrote post 1?"
NEW_POST = "Post a notice as user 1: the Yanqing station is closed for repairs."
REPOST = "Repost each of user 1's posts as user 2."

SUGGESTIONS = [STATIONS, THIS_MONTH, RESUPPLY, EXPORT, POST_COUNTS, NEW_POST]
# As Excel saves it on a Chinese computer: in GBK, with a title above the header.
MINIMUMS_CSV = (
    "安全库存表,\r\n站点,安全库存\r\n嘉定安亭加氢站,500\r\n青浦华新加氢站,300\r\n郫都德源加氢站,250\r\n"
).encode("gbk")
SMALL_TALK = {
    "你是谁？": "我是氢能业务助手，可以帮你查询站点、库存、价格、订单、补氢调度和车辆氢耗。",
    "一共有多少种加氢方式": "常见的有两种：高压气态加注（35 MPa 或 70 MPa）和液氢加注。",
    "补氢速率计算公式是什么": "补氢速率 = 补氢量（千克）÷ 补氢用时（分钟）。",
}
_UNKNOWN = "I am a scripted model, and know only the demo's questions. 我只会回答演示问题。"


@dataclass(frozen=True)
class _Query:
    sql: str
    heading: str
    line: str  # filled in from each row


def _orders(month: str, period: str) -> _Query:
    sql = (
        "SELECT count(*) AS orders, sum(hydrogen_kg) AS kg, sum(amount) AS yuan\n"
        f"FROM orders\nWHERE status = '已完成'\n  AND date_trunc('month', ordered_at) = {month}"
    )
    return _Query(sql, "", period + "已完成 {orders} 笔订单，加氢 {kg} 千克，金额 {yuan} 元。")


_QUERIES = {
    STATIONS: _Query(
        "SELECT count(*) AS stations FROM stations", "", "现在共有 {stations} 个氢能站点。"
    ),
    DISPATCHES: _Query(
        "SELECT to_char(dispatched_at, 'MM-DD HH24:MI') AS sent, name, hydrogen_kg, d.status\n"
        "FROM dispatches d JOIN stations s ON s.id = d.station_id\n"
        "ORDER BY d.dispatched_at DESC LIMIT 3",
        "最近的补氢调度：",
        "- {sent} {name}，{hydrogen_kg} 千克，{status}",
    ),
    THIS_MONTH: _orders("date_trunc('month', now())", "本月"),
    LAST_MONTH: _orders("date_trunc('month', now()) - interval '1 month'", "上个月"),
    STOCK: _Query(
        "SELECT name, stock_kg FROM stations ORDER BY id", "当前库存：", "- {name}：{stock_kg} 千克"
    ),
    CHART: _Query("SELECT name, stock_kg FROM stations ORDER BY stock_kg DESC", "", ""),
    EXPORT: _Query("SELECT * FROM orders ORDER BY id", "", ""),
}


def write_sql(request: str) -> str:
    for question, query in _QUERIES.items():
        if request.rstrip().endswith(question):
            return f"```sql\n{query.sql}\n```"
    return _UNKNOWN


def next_step(questions: list[str], results: list[Any]) -> str | ToolCall:
    """An answer or a call, given the user's messages and this turn's tool results so far."""
    question = _known(questions[-1])
    if question == FOLLOW_UP and any(THIS_MONTH[:-1] in each for each in questions):
        question = LAST_MONTH
    if results and isinstance(results[-1], dict) and "error" in results[-1]:
        return f"The tool failed: {results[-1]['error']}"
    if question == CHART_THAT:
        return _chart_that(questions, results)
    if question == BELOW_MINIMUM:
        return _below_minimum(questions, results)
    if question in _STEPS:
        return _STEPS[question](results)
    if question in _QUERIES:
        if not results:
            return DATABASE_TOOL, {"question": question}
        query = _QUERIES[question]
        lines = [query.line.format_map(row) for row in results[0]["rows"]] or ["没有找到数据。"]
        return "\n".join([query.heading, *lines]).strip()
    return SMALL_TALK.get(question, _UNKNOWN)


def _author(results: list[Any]) -> str | ToolCall:
    match results:
        case []:
            return "getPost", {"id": 1}
        case [post]:
            return "getUser", {"id": post["userId"]}
    post, user = results
    return f'Post {post["id"]}, "{post["title"]}", was written by {user["name"]} ({user["email"]}).'


def _notices(results: list[Any]) -> str | ToolCall:
    if not results:
        return "notices_posted", {"city": "佛山"}
    return "\n".join(map("- {name}：{notices} 条".format_map, results[0]["rows"]))


def _new_post(results: list[Any]) -> str | ToolCall:
    if results:
        return f"The notice is post {results[-1]['id']}."
    body = "The Yanqing station is closed for repairs."
    return "createPost", {"userId": 1, "title": "Yanqing is closed", "body": body}


def _repost(results: list[Any]) -> str | ToolCall:
    match results:
        case []:
            return "listPosts", {"userId": 1}
        case [*_, {"done": count}]:
            return f"User 2 has {count} new posts."
    sql = f"SELECT title, body FROM {results[0]['table']['name']}"
    return "for_each", {"tool": "createPost", "sql": sql, "arguments": {"userId": 2}}


def _post_counts(results: list[Any]) -> str | ToolCall:
    match results:
        case []:
            return "listPosts", {"all_pages": True}
        case [read]:
            table = read["table"]["name"]
            sql = f"SELECT userId, count(*) AS posts FROM {table} GROUP BY 1 ORDER BY posts DESC"
            return "query_results", {"sql": sql}
    lines = [f"- User {row['userId']}: {row['posts']}" for row in results[1]["rows"]]
    return "\n".join([f"There are {results[0]['table']['rows']} posts:", *lines])


def _chart(results: list[Any]) -> str | ToolCall:
    match results:
        case []:
            return DATABASE_TOOL, {"question": CHART}
        case [read]:
            return _stock_chart(read["table"]["name"])
    return f"库存最多的是{results[0]['rows'][0]['name']}。"


def _chart_that(questions: list[str], results: list[Any]) -> str | ToolCall:
    """The server's message before the question lists the tables of earlier turns."""
    tables = re.findall(r"(?m)^(t\d+), from ", "".join(questions[-2:-1]))
    if not tables:
        return f"请先问：{STOCK}"
    return "这是刚才的库存数据。" if results else _stock_chart(tables[-1])


def _below_minimum(questions: list[str], results: list[Any]) -> str | ToolCall:
    """The server's message before the question describes the attached files."""
    files = re.findall(r'"table": ?{"name": ?"(t\d+)"', "".join(questions[-2:-1]))
    if not files:
        return "请附上一张有“站点”和“安全库存”两列的表格。"
    match results:
        case []:
            return DATABASE_TOOL, {"question": STOCK}
        case [read]:
            joined = f"{read['table']['name']} JOIN {files[-1]} ON name = 站点"
            low = "stock_kg < 安全库存"
            sql = f"SELECT name, stock_kg, 安全库存 FROM {joined} WHERE {low} ORDER BY 2"
            return "query_results", {"sql": sql}
    line = "- {name}：{stock_kg} 千克，安全库存 {安全库存} 千克"
    return "\n".join(["低于安全库存的站点：", *map(line.format_map, results[1]["rows"])])


def _stock_chart(table: str) -> ToolCall:
    axes = {"x": "name", "y": ["stock_kg"], "title": "各站点库存（千克）"}
    return "show_chart", {"table": table, "kind": "bar", **axes}


def _export(results: list[Any]) -> str | ToolCall:
    match results:
        case []:
            return DATABASE_TOOL, {"question": EXPORT}
        case [read]:
            return "export_result", {"table": read["table"]["name"], "format": "xlsx"}
    return f"已导出 {results[1]['rows']} 笔订单。"


_STEPS: dict[str, Callable[[list[Any]], str | ToolCall]] = {
    POST_COUNTS: _post_counts,
    CHART: _chart,
    EXPORT: _export,
    NOTICES: _notices,
    AUTHOR: _author,
    NEW_POST: _new_post,
    REPOST: _repost,
}


def _known(typed: str) -> str:
    """The example question that was meant, whatever its letter case and closing mark."""

    def bare(text: str) -> str:
        return text.strip("?？。. \n").lower()

    known = [*_QUERIES, *_STEPS, *SMALL_TALK, FOLLOW_UP, CHART_THAT, BELOW_MINIMUM]
    return next((question for question in known if bare(question) == bare(typed)), typed)
