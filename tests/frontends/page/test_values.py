"""How values are sorted and shown, in Chromium."""

import json
from datetime import datetime

from playwright.sync_api import expect

from tests.support.http import json_response
from tests.support.model import call

# As an API sends them, and as they must be shown from the lowest to the highest.
COLUMNS = {
    "amount": (
        ["12.5", "12.25", "", "-3", "-20", "9.9"],
        ["-20", "-3", "9.9", "12.25", "12.5", ""],
    ),
    "share": (
        ["9.5%", "100%", "-2%", "9.25%", None, "0%"],
        ["-2%", "0%", "9.25%", "9.5%", "100%", ""],
    ),
    "price": (
        ["$1,200.00", "$95.50", "-$5.00", "$300.00", "$0.99", "$10,000.00"],
        ["-$5.00", "$0.99", "$95.50", "$300.00", "$1,200.00", "$10,000.00"],
    ),
    "took": (
        ["P1DT4H50M", "PT9H", "PT45M", "PT0.5S", "P10D", "-PT1H"],
        ["-1 h", "0.5 s", "45 min", "9 h", "1 d 4 h 50 min", "10 d"],
    ),
    "closed": (
        ["2026-09-01T23:00:00Z", "0001-01-01T00:00:00Z"] * 3,
        ["0001-01-01T00:00:00+00:00"] * 3 + ["2026-09-02 07:00"] * 3,
    ),
    "at": (
        ["2026-09-02T06:16:00+08:00", "2026-09-01T23:00:00Z", "2026-09-01T16:00:00-05:00"] * 2,
        [f"2026-09-02 {time}" for time in ("05:00", "06:16", "07:00") for _ in range(2)],
    ),
}


def sorted_by(chat, name, position):
    chat.button(name).click()
    return chat.page.locator(f"td:nth-child({position})").all_inner_texts()


def test_an_apis_text_is_sorted_and_shown_by_its_type(chat, router, model, server, tmp_path):
    operation = {"operationId": "listPosts", "responses": {"200": {"description": "Rows"}}}
    document = {"openapi": "3.0.0", "paths": {"/posts": {"get": operation}}}
    (path := tmp_path / "api.json").write_text(json.dumps(document))
    chat.open(router(api={"openapi": path}, chat={"show_tools": True, "timezone": "Asia/Shanghai"}))
    rows = [{name: sent[n] for name, (sent, _) in COLUMNS.items()} for n in range(6)]
    server.handler = lambda request: json_response(rows)
    model.will(call("listPosts"), "Here.")
    names = chat.ask("Which?").locator("th").all_text_contents()
    for name, (_, shown) in COLUMNS.items():
        assert sorted_by(chat, name, names.index(name) + 1) == shown


def test_values_are_easy_to_read_and_exact_on_a_hover_a_copy_and_a_download(chat, query):
    sql = """SELECT * FROM (VALUES
        (100234, 2026, 61565.58995017581::float8, timestamptz '2026-09-02 06:16+08', 12000),
        (100235, 2025, 'NaN', NULL, 7), (100236, 2024, -0.000012345678, NULL, 8)
    ) AS t(order_id, year, mean, at, orders)"""
    cells = query(sql, timezone="Asia/Shanghai").locator("tbody tr").first.locator("td")
    expect(cells).to_have_text(["100234", "2026", "61,565.59", "2026-09-02 06:16", "12,000"])
    expect(cells.nth(2)).to_have_attribute("title", "61565.58995017581")
    cells.nth(2).select_text()
    chat.page.keyboard.press("Control+C")
    assert chat.page.evaluate("navigator.clipboard.readText()") == "61565.58995017581"
    first = [100234, 2026, 61565.58995017581, datetime.fromisoformat("2026-09-02 06:16"), 12000]
    assert chat.download("Download XLSX")[1] == first
    assert sorted_by(chat, "mean", 3) == ["-0.0000123", "61,565.59", "NaN"]
    assert sorted_by(chat, "mean", 3) == ["61,565.59", "-0.0000123", "NaN"]


def test_masks_and_prices_stay_and_a_formula_is_mathematics(query):
    text = "沪A***12、沪B***34, 北京**公司、上海**公司, price*qty*rate, $5 and $10"
    sql = "VALUES ('北京**公司', '沪A***12', 5), ('上海**公司', '沪B***34', 10)"
    formula = r"\[\begin{aligned} v &= \frac{m}{t} \end{aligned}\]"
    answer = query(sql, answer=f"{text}\n\n{formula}\n\n5. a\n10. b")
    assert answer.locator("li").evaluate_all("items => items.map((li) => li.value)") == [5, 10]
    expect(answer.locator(".prose p").first).to_have_text(text)
    above, below = [each.bounding_box() for each in answer.locator("mfrac mi").all()]
    assert above["y"] + above["height"] <= below["y"]


def test_rows_that_the_router_shows_itself_are_a_table(query):
    answer = query("SELECT 1200.5 AS kg", answer="It is 98,765 kg.", show_tools=False)
    expect(answer.locator("td")).to_have_text(["1,200.5"])


def test_a_chart_and_a_long_table_are_whole_on_a_phone(chat, query):
    chat.page.set_viewport_size({"width": 390, "height": 780})
    table = "|Station|Note|\n|-|-|\n" + "|Anting|Open|\n" * 15 + "|Total|All open|"
    chart = call("show_chart", table="t1", kind="bar", x="name", y="stock_kg", title="Stock")
    answer = query("SELECT name, stock_kg FROM stations", chart, answer=table)
    assert answer.locator(".prose .grid").evaluate("grid => grid.scrollHeight <= grid.clientHeight")
    image = answer.get_by_role("img", name="Stock")
    image.evaluate("image => image.decode()")
    assert image.evaluate("image => image.getBoundingClientRect().right") <= 390
    light = image.screenshot()
    chat.page.emulate_media(color_scheme="dark")
    assert image.screenshot() != light
