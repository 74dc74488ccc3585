"""What the router and the contract checks know about a tool."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

# The router's own tool, offered when there are too many to show. No other may take its name.
SEARCH_TOOL = "search_tools"
ALL_PAGES = "all_pages"  # the argument that every read of an API takes
RETURNS = "\nReturns: "  # starts the last line of a read's description, which names its fields


@dataclass(frozen=True)
class Tool:
    """One thing that a model can call, with the rules for who may call it and how."""

    name: str
    description: str
    parameters: Json
    source: str  # the section of the settings that it comes from, such as "apis.shop"
    writes: bool = False
    confirm: bool = False  # a write that waits for the user's approval
    forward_token: bool = False
    groups: list[str] = field(default_factory=list)  # empty: everyone
    # The tools that a saved answer calls, each with its `groups`. The caller needs them all.
    inner_tools: dict[str, list[str]] = field(default_factory=dict)
    check: Json = field(default_factory=dict)  # how the contract checks find example arguments
    always_offered: bool = False  # it answers questions that share no word with its description
    # Its one argument, if that is a question in plain words. It also gets the recent messages.
    question_argument: str | None = None
    idempotent: bool = False  # a write that changes nothing more when it is repeated
    notes: str = ""  # the operator's, on its whole source, so only one of its tools has them
    # The operator's words for its data. An answer to a question that has one must rest on data.
    business_terms: list[str] = field(default_factory=list)

    def definition(self) -> Json:
        """The tool as the model sees it: one item of OpenAI's `tools` array."""
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**function, "parameters": self.parameters}}


def is_saved_answer(tool: Tool) -> bool:
    return tool.source.startswith("answers.")


def terms_in(descriptions: Iterable[str]) -> list[str]:
    """The items between their punctuation marks, such as 营收 in "Sales in yuan (销售额、营收)"."""
    items = (each.strip() for text in descriptions for each in re.split(r"[^\w '-]", text))
    return list(dict.fromkeys(each for each in items if len(each) > 1))


def source_notes(tools: Iterable[Tool]) -> str:
    """Paragraphs to add to a model's instructions, for a caller who has these tools."""
    return "".join(
        f"\n\nNotes on the {tool.source.partition('.')[2]} API:\n{tool.notes}"
        for tool in tools
        if tool.notes
    )
