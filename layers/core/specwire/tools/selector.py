"""The tools that one caller is offered in one turn."""

from collections.abc import Mapping, Sequence

from specwire.core.calls import ToolResult
from specwire.core.errors import ToolError
from specwire.core.tools import SEARCH_TOOL, Json, Tool
from specwire.tools.context import BuiltinTool
from specwire.tools.service import ToolService
from specwire.tools.session import ToolSession

MAX_OFFERED = 128  # what providers take in one request
FOUND_EACH_SEARCH = 10
EARLIER_QUESTIONS = 3
SHORTLISTS_KEPT = 4  # an offer that has grown past so many starts again
QUESTIONS_KEPT = 16  # and so does one that has grown for so many questions

_CONTENTS_CHARS = 3_000
_LISTED_CHARS = 14_000
_SUMMARY_CHARS = 60
_DESCRIPTION = (
    "Only some of the tools are listed. When none of them fits, search for more, or look through a "
    "topic: those found can be called next. Do this before saying that something cannot be done."
)
_QUERY = (
    "Keywords for the action and the thing, in the language that the tools are described in; "
    "or the names of tools."
)
_HOW_TO_GET = "To call one of `others`, first give its name as `query`."

Topics = Mapping[str, Sequence[str]]  # the names of each one's tools


class ToolSelector:
    """Offers all of a caller's tools, or where they are many, a shortlist and a way to search."""

    def __init__(
        self, service: ToolService, session: ToolSession, own: Sequence[Tool] = ()
    ) -> None:
        """`own` are tools that are always offered, and that the session does not run."""
        settings = service.settings.chat
        self._own = own
        self._service = service
        self._session = session
        self._caller = session.context.caller
        self._allowed = session.allowed
        self._offered = dict(self._allowed)
        self._size = settings.shortlist
        self._is_searchable = len(self._allowed) > settings.shortlist_above
        self.search_tool: Tool | None = None
        if self._is_searchable:
            self._topics = service.topics(self._caller)
            self.search_tool = _search_tool(self._topics)
            session.add(BuiltinTool(self.search_tool, self._search))

    def shortlist_for(self, questions: Sequence[str]) -> None:
        """`questions` are the user's messages, oldest first.

        A provider's cache matches on the start of a prompt, where the tools are. So each question
        adds to the offer of the one before it, which is worked out again, as no state is kept.
        """
        if not self._is_searchable:
            return
        most = min(SHORTLISTS_KEPT * self._size, MAX_OFFERED - 2 * FOUND_EACH_SEARCH)
        always = [name for name, tool in self._allowed.items() if tool.always_offered]
        offer: list[str] = []
        for number in range(
            (len(questions) - 1) // QUESTIONS_KEPT * QUESTIONS_KEPT, len(questions)
        ):
            earlier = questions[max(0, number - EARLIER_QUESTIONS) : number]
            found = self._service.list(self._caller, questions[number], earlier)
            ranked = [*always[: self._size // 2], *(tool.name for tool in found)]
            added = [name for name in self._first(ranked) if name not in offer]
            if offer and len(offer) + len(added) <= most:
                offer += added
            else:
                # In the catalog's order, so that one choice hits the cache in any conversation.
                chosen = set(self._first([*ranked, *self._allowed]))
                offer = [name for name in self._allowed if name in chosen]
        self._offered = {name: self._allowed[name] for name in offer}

    def offered(self) -> list[Tool]:
        builtins = {tool.name: tool for tool in self._session.builtins()}
        search = [builtins.pop(SEARCH_TOOL)] if SEARCH_TOOL in builtins else []
        tools = list(self._offered.values())
        if self._is_searchable:  # the oldest make room
            tools = tools[-(MAX_OFFERED - len(search) - len(self._own) - len(builtins)) :]
        # The other built-ins come and go within a turn, so they stand last.
        return [*search, *tools, *self._own, *builtins.values()]

    def _first(self, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))[: self._size]

    async def _search(self, arguments: Json) -> ToolResult:
        query, topic = arguments.get("query") or "", arguments.get("topic") or ""
        if not (isinstance(query, str) and isinstance(topic, str)):
            raise ToolError('"query" and "topic" must be strings')
        matches = [tool.name for tool in self._service.list(self._caller, query)]
        within = _topics_like(topic, self._topics)
        if len(within) > 1:
            return ToolResult({"tools": [], "topics": _contents(within)})
        names = next(iter(within.values()), ())
        if names:
            matches = list(dict.fromkeys([*(name for name in matches if name in names), *names]))
        found, others = matches[:FOUND_EACH_SEARCH], matches[FOUND_EACH_SEARCH:]
        if not found:
            return ToolResult({"tools": [], "topics": _contents(self._topics)})
        still_offered = {tool.name for tool in self.offered()}
        for name in found:
            if name not in still_offered:
                self._offered.pop(name, None)
                self._offered[name] = self._allowed[name]
        if names and others:
            return ToolResult(
                {"tools": found, "others": self._listed(others)}, notices=[_HOW_TO_GET]
            )
        return ToolResult({"tools": found})

    def _listed(self, names: list[str]) -> list[str]:
        """Each with the start of its description, where there is room."""
        room = min(_SUMMARY_CHARS, (_LISTED_CHARS - sum(map(len, names))) // len(names))
        if room < _SUMMARY_CHARS // 4:
            return names
        return [f"{name}: {self._allowed[name].description[:room]}" for name in names]


def _search_tool(topics: Topics) -> Tool:
    contents = _contents(topics)
    if len(contents) > _CONTENTS_CHARS:
        apis = dict.fromkeys(topic.partition("/")[0] for topic in topics)
        contents = f"an API's name, to see its topics: {', '.join(apis)}"
    # Not in the tool's own description, which some providers limit to 1,024 characters.
    topic = f"Lists a topic's tools, whatever their words. Write api/topic, from: {contents}"
    properties = {
        "query": {"type": "string", "description": _QUERY},
        "topic": {"type": "string", "description": topic},
    }
    parameters = {"type": "object", "properties": properties, "additionalProperties": False}
    return Tool(SEARCH_TOOL, _DESCRIPTION, parameters, source="")


def _contents(topics: Topics) -> str:
    """Such as "gitea: admin, issue; shop: orders"."""
    by_api: dict[str, list[str]] = {}
    for topic in topics:
        api, _, tag = topic.partition("/")
        by_api.setdefault(api, []).append(tag)
    return "; ".join(f"{api}: {', '.join(tags)}".rstrip(": ") for api, tags in by_api.items())


def _topics_like(given: str, topics: Topics) -> Topics:
    """Those that have this name, this API or this tag."""
    wanted = given.strip().lower().replace(": ", "/")
    exact = {topic: names for topic, names in topics.items() if topic.lower() == wanted}
    return exact or {
        topic: names
        for topic, names in topics.items()
        if wanted and wanted in topic.lower().split("/", 1)
    }
