"""Blocks and charts in Feishu's cards, of the schema 2.0."""

import json
import re
from typing import TYPE_CHECKING

from specwire.core.tools import Json
from specwire.core.truncation import both_ends
from specwire.frontends.channels.blocks import (
    JOINER,
    Button,
    Buttons,
    Code,
    Note,
    Piece,
    Table,
    Text,
    without_pings,
)
from specwire.frontends.channels.channel import size_of

if TYPE_CHECKING:
    from specwire.data.charts.data import Chart

ELEMENT_BYTES = 27_000  # a request holds 30 KB

_BUTTON_CHARS = 100
_ROWS_A_PAGE = 10


def card(elements: list[Json], summary: str) -> str:
    config = {"update_multi": True, "summary": {"content": without_pings(summary)}}
    whole = {"schema": "2.0", "config": config, "body": {"elements": elements}}
    return json.dumps(whole, ensure_ascii=False, separators=(",", ":"))


def element(piece: Piece) -> Json:
    match piece:
        case Text(text):
            # A tag can ping, and Feishu refuses a card with an image that it does not hold.
            text = re.sub(r"<(?![\s\d=])", "&#60;", text).replace("![", f"!{JOINER}[")
            return {"tag": "markdown", "content": text}
        case Code(text):
            return {"tag": "div", "text": _plain(text)}
        case Note(text):
            return {"tag": "div", "text": _plain(text) | {"text_size": "notation"}}
        case Table():
            return _table(piece)
        case Buttons(buttons):
            columns = [
                {"tag": "column", "width": "auto", "elements": [_button(each)]} for each in buttons
            ]
            return {"tag": "column_set", "flex_mode": "flow", "columns": columns}


def chart(drawn: "Chart") -> Json | None:
    """Feishu draws it with VChart, in the reader's own fonts."""
    values = [
        {"x": without_pings(label), "y": value, "s": without_pings(name)}
        for name, series in drawn.series.items()
        for label, value in zip(drawn.labels, series, strict=True)
    ]
    fields: Json = {"xField": "x", "yField": "y", "seriesField": "s"}
    if drawn.kind == "pie":
        fields = {"categoryField": "x", "valueField": "y", "label": {"visible": True}}
    elif drawn.kind == "line":
        fields["invalidType"] = "break"
    elif len(drawn.series) > 1:
        fields["xField"] = ["x", "s"]  # side by side, as stacked bars would suggest a sum
    spec = {
        "type": drawn.kind,
        "title": {"text": without_pings(drawn.title)},
        "data": {"values": values},
        "legends": {"visible": True, "orient": "bottom"},
    }
    whole = {"tag": "chart", "chart_spec": spec | fields}
    return whole if size_of(whole) <= ELEMENT_BYTES else None


def _table(table: Table) -> Json:
    # Every column is text, since Feishu would round a number.
    columns = [
        {
            "name": f"c{number}",
            "display_name": without_pings(name),
            "data_type": "text",
            "horizontal_align": "right" if table.is_number[number] else "left",
        }
        for number, name in enumerate(table.header)
    ]
    rows = [{f"c{n}": without_pings(cell) for n, cell in enumerate(row)} for row in table.rows]
    return {"tag": "table", "page_size": _ROWS_A_PAGE, "columns": columns, "rows": rows}


def _button(button: Button) -> Json:
    return {
        "tag": "button",
        "type": "default",
        "text": _plain(both_ends(button.label, _BUTTON_CHARS)),
        "behaviors": [{"type": "callback", "value": button.value}],
    }


def _plain(text: str) -> Json:
    return {"tag": "plain_text", "content": without_pings(text)}
