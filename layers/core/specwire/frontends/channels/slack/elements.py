"""Blocks and charts in Slack's Block Kit."""

import json
import re
from typing import TYPE_CHECKING

from specwire.core.tools import Json
from specwire.core.truncation import both_ends
from specwire.frontends.channels.blocks import (
    Button,
    Buttons,
    Code,
    Note,
    Piece,
    Table,
    Text,
    without_pings,
)

if TYPE_CHECKING:
    from specwire.data.charts.data import Chart

_MOST_POINTS = 20
_LABEL_CHARS = 20
_TITLE_CHARS = 50
_BUTTON_CHARS = 75


def element(piece: Piece) -> Json:
    match piece:
        case Text(text):
            return {"type": "markdown", "text": escaped(text)}
        case Code(text):
            code = {"type": "rich_text_preformatted", "elements": [_literal("text", text)]}
            return {"type": "rich_text", "elements": [code]}
        case Note(text):
            return {"type": "context", "elements": [_literal("plain_text", text)]}
        case Table(header, rows, is_number):
            return {
                "type": "table",
                "rows": [[_literal("raw_text", cell) for cell in row] for row in [header, *rows]],
                "column_settings": [
                    {"align": "right" if each else "left", "is_wrapped": not each}
                    for each in is_number
                ],
            }
        case Buttons(buttons):
            return {"type": "actions", "elements": [_button(*each) for each in enumerate(buttons)]}


def escaped(text: str) -> str:
    """Slack reads `<…>` as a mention or a link, even in Markdown."""
    return without_pings(re.sub(r"<(?![\s\d=])", "&lt;", text))


def chart(drawn: "Chart") -> Json | None:
    labels = [_label(each, _LABEL_CHARS) for each in drawn.labels]
    series = {_label(name, _LABEL_CHARS): values for name, values in drawn.series.items()}
    if len(set(labels)) < len(labels) or len(series) < len(drawn.series):
        return None
    points = {
        name: [{"label": x, "value": y} for x, y in zip(labels, values, strict=True)]
        for name, values in series.items()
    }
    shape: Json = {"type": drawn.kind}
    if drawn.kind == "pie":
        shape["segments"] = [each for slices in points.values() for each in slices if each["value"]]
    elif len(labels) > _MOST_POINTS or any(None in values for values in series.values()):
        return None  # Slack has no gaps, and a zero in the place of one would be false
    else:
        shape["series"] = [{"name": name, "data": data} for name, data in points.items()]
        shape["axis_config"] = {"categories": labels}
    title = _label(drawn.title, _TITLE_CHARS)
    return {"type": "data_visualization", "title": title, "chart": shape}


def _label(text: str, most: int) -> str:
    return both_ends(without_pings(text), most)


def _literal(kind: str, text: str) -> Json:
    return {"type": kind, "text": without_pings(text) or " "}  # Slack refuses an empty text


def _button(number: int, button: Button) -> Json:
    return {
        "type": "button",
        "action_id": f"button_{number}",
        "text": {"type": "plain_text", "text": _label(button.label, _BUTTON_CHARS)},
        "value": json.dumps(button.value, ensure_ascii=False),
    }
