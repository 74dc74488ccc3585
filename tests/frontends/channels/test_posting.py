"""Messages are inert, fit the application's limits, and lose nothing."""

import json
import re
from contextlib import aclosing
from html import escape
from urllib.parse import unquote_plus

import pytest
import yaml
from markdown_it import MarkdownIt

from specwire.core.secrets import EnvironmentSecrets
from specwire.core.tables import ResultTable
from specwire.data.charts.data import read_chart
from specwire.frontends.channels.blocks import Button, Buttons, Note, from_markdown
from specwire.frontends.channels.channel import ChannelError, Place
from specwire.frontends.channels.posting import post
from specwire.frontends.channels.registry import open_channel
from specwire.frontends.channels.slack.adapter import SCOPES
from specwire.settings import ChatSettings, validate_settings
from tests.support.channels import leaves
from tests.support.http import json_response
from tests.support.needs import ROOT, specwire

PINGS = "<!channel> <@U1> <#C1> <at id=all></at> @here @everyone"


@pytest.fixture
async def send(app):
    settings = validate_settings({"channels": {app.name: app.settings}})
    secrets = EnvironmentSecrets({app.settings["secret"]: app.secret})
    async with aclosing(open_channel(app.name, settings, secrets)) as channel:
        yield lambda *blocks: post(channel, Place(app.group), blocks, "en")


def chart(kind, *rows, **arguments):
    table = ResultTable.of_rows(["x", "y"], [list(row) for row in rows])
    return read_chart(table, {"kind": kind, "x": "x", "y": ["y"], **arguments}, ChatSettings())


async def test_no_text_pings_anybody(send, app):
    markdown = f"{PINGS}\n\n    {PINGS}\n\n| {PINGS} |\n|---|\n| {PINGS} |"
    drawn = chart("bar", ("<!here>", 1), title="<at id=all>")
    await send(*from_markdown(markdown), Note(PINGS), Buttons([Button(PINGS, {})]), drawn)
    sent = json.dumps([each.elements for each in app.sent], ensure_ascii=False)
    assert sent.count("channel>") == 6
    assert not re.search(r"<[!@#]|<at", sent)
    assert app.name == "feishu" or not re.search("@here|@everyone", sent)


async def test_a_comparison_and_an_address_stay_as_they_are(send, app):
    await send(*from_markdown("p <5 and q <= 2, says ann@example.com"))
    assert app.text == "p <5 and q <= 2, says ann@example.com"


@pytest.mark.parametrize("word", ["1,234.5 ", "氢气加注量。", '"\\', "# Heading\n"])
async def test_a_long_text_is_split_between_its_words(send, app, word):
    await send(*from_markdown(word * 8_000))
    assert len(app.sent) > 1 and "#" not in app.text
    assert app.text.count(word.strip("# \n")) == 8_000


async def test_a_long_and_wide_table_is_split_with_its_header_and_its_first_column(send, app):
    rows = [[f"站{row}", *(f"{row}.{n}" for n in range(24))] for row in range(120)]
    header = ["站点", *(f"c{n}" for n in range(24))]
    await send(*from_markdown("\n".join("|".join(each) for each in [header, ["---"] * 25, *rows])))
    shown = {}
    for names, *cells in map(app.rows, app.elements("table")):
        for row in cells:
            shown.setdefault(row[0], {}).update(zip(names, row, strict=True))
    assert list(shown.values()) == [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("kind", ["bar", "line", "pie"])
async def test_each_kind_of_chart_is_drawn_by_the_application(send, app, kind):
    await send(chart(kind, ("北京" * 20 + "一", 3), ("北京" * 20 + "二", 1.5), title="题" * 100))
    assert list(leaves(*app.elements(app.chart), "value", "y")) == [3, 1.5]


async def test_a_chart_that_would_lose_points_is_a_file_and_a_gap_is_never_a_zero(send, app):
    await send(chart("line", *((n, n) for n in range(2_000))))
    [(name, content)] = app.files
    assert (name, content[:4], app.elements(app.chart)) == ("chart.svg", b"<svg", [])
    await send(chart("bar", ("a", 1), ("b", None)))
    drawn = list(leaves(app.elements(app.chart), "value", "y"))
    assert (drawn, len(app.files)) == (([], 2) if app.name == "slack" else ([1, None], 1))


async def test_a_request_that_was_too_fast_is_sent_again_but_not_for_ever(send, app):
    app.refuse["essage"] = [app.too_fast()] * 2
    await send(Note("Once"))
    app.refuse["essage"] = [app.too_fast()] * 9
    with pytest.raises(ChannelError, match="too many"):
        await send(Note("Never"))
    assert app.text == "Once"


async def test_a_request_that_met_an_outage_is_sent_again_but_not_for_ever(send, app):
    in_the_body = json_response({"ok": False, "error": "internal_error"})
    app.refuse["essage"] = [in_the_body if app.name == "slack" else json_response({}, 502)]
    await send(Note("Once"))
    app.refuse["essage"] = [json_response({}, 503)] * 4
    with pytest.raises(ChannelError, match="503"):
        await send(Note("Never"))
    assert (app.text, len(app.refuse["essage"])) == ("Once", 1)


@pytest.mark.parametrize(
    "value",
    [
        *("138****5678、139****1234", "沪A***12 和 沪B***34", "沪A**12、沪B**34", "张*三、李*四"),
        *("2*3*4", "1**2 and 3**4", "(a-b)*c*(d-e)"),
    ],
)
async def test_asterisks_inside_a_value_are_no_emphasis(send, app, value):
    await send(*from_markdown(f"**Cars**: {value} `a*b`\n\n| x |\n|---|\n| **{value}** |"))
    [text], [table] = app.elements("markdown"), app.elements("table")
    html = MarkdownIt().renderInline(text.get("text") or text["content"])
    assert html == f"<strong>Cars</strong>: {value} <code>a*b</code>"
    assert app.rows(table)[1] == [value]
    assert f"Cars: {value}" in unquote_plus(app.requests[-1].body.decode())


@pytest.mark.parametrize(
    "text", [">100 kg: 5", "12. Leak\n15. Noise", "1. A\n1. B\n3. C", "5~~10 and 20~~30"]
)
async def test_a_mark_that_belongs_to_a_figure_stays(send, app, text):
    await send(*from_markdown(text))
    [shown] = app.elements("markdown")
    html = MarkdownIt("js-default").render(shown.get("text") or shown["content"])
    assert html == f"<p>{escape(text)}</p>\n"


async def test_a_list_a_quotation_and_code_in_a_list_stay_as_they_are(send, app):
    text = "1. *a*\n2. b\n   ```\n   count(*)\n   ```\n\n* c > 5\n\n> So"
    await send(*from_markdown(text))
    assert app.text == text


async def test_a_table_with_a_cell_too_many_is_shown_as_written(send, app):
    await send(*from_markdown(table := "| Subject | n |\n|---|---|\n| Pump | 2 | 17 |"))
    assert (app.elements("table"), table in app.text) == ([], True)


def test_specwire_test_tries_the_credentials_and_shows_none(app, server, tmp_path):
    section = "\n".join(f'{key} = "{value}"' for key, value in app.settings.items())
    api = f'openapi = "{ROOT}/openapi/jsonplaceholder.json"\nbase_url = "{server.url}"'
    text = f'[channels.{app.name}]\n{section}\n[apis.blog]\n{api}\ninclude = ["createPost"]'
    text += '\nwrites = "confirm"'
    (tmp_path / "specwire.toml").write_text(text)
    good, bad = (
        specwire("test", cwd=tmp_path, env={app.settings["secret"]: secret})
        for secret in [app.secret, app.secret.replace("marker", "marker2")]
    )
    assert good.returncode == 0 and f"ok channels.{app.name}: signed in as specwire" in good.stdout
    assert bad.returncode == 1 and f"fail channels.{app.name}: {app.name} refused" in bad.stdout
    assert "marker" not in bad.stdout + bad.stderr


def test_the_manuals_manifest_has_the_scopes_that_are_checked():
    manifest = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/channels.md").read_text(), re.DOTALL)
    assert yaml.safe_load(manifest[1])["oauth_config"]["scopes"]["bot"] == list(SCOPES)
