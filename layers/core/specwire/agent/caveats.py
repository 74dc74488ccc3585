"""Decides when the router must warn that an answer stands on no data, or on part of it.

A model may be told so, and still answer with a confident figure.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from specwire.agent.gaps import FILE_TOOLS, Gap
from specwire.agent.phrases import phrase
from specwire.core.calls import ToolResult
from specwire.core.sql_tool import CUT_TIE
from specwire.core.tools import Json
from specwire.settings import ChatSettings
from specwire.tools.context import Step

_MOST_CAUSES = 5
_CAUSE_CHARS = 200
# A cause may quote an API, and a tool's name may be a model's own invention.
_NOT_PLAIN = re.compile(r"[][<>`*\\$!\s]+|://")


def caveat(
    settings: ChatSettings, reads: Sequence[Step], gaps: Iterable[Gap], *, has_written: bool
) -> Json | None:
    """The notice to add, if any. It names the cause of each gap.

    After a write, the answer has at least that write's result to stand on.
    """
    found, language = Counter(gaps), settings.language
    worked = [step for step in reads if step.result.error is None]
    data = [step.result for step in worked if step.call.name not in FILE_TOOLS]
    if not found:
        is_empty = data and all(map(_is_empty, data)) and not has_written
        return _notice("no_data", [phrase(language, "no_data")]) if is_empty else None
    causes: dict[tuple[str, str], str] = {}
    for gap, count in found.items():
        facts = _plain(", ".join(filter(None, [gap.tool * settings.show_tools, gap.status])))
        details = facts and (f"（{facts}）" if language == "zh" else f" ({facts})")
        values = {"details": details, "count": count, "cause": _cause(gap, language)}
        text = phrase(language, f"gap_{gap.kind}", **values)
        causes.setdefault((gap.kind, gap.tool), text)
    sentences = list(dict.fromkeys(causes.values()))[:_MOST_CAUSES]
    if {gap.kind for gap in found} == {"no_file"}:
        return _notice("no_file", sentences)
    if not (worked or has_written):
        return _notice("data_failed", [phrase(language, "data_failed")])
    return _notice("partial", [phrase(language, "partial"), *sentences])


def tied_rows_left_out(steps: Sequence[Step]) -> int:
    """A later result with the same columns replaces one, since it may be there to show the tie."""
    ties: dict[frozenset[str], int] = {}
    for step in steps:
        result, table = step.result.result, step.result.table
        if table is not None and isinstance(result, dict):
            columns = frozenset(each.name for each in table.columns)
            ties = {earlier: count for earlier, count in ties.items() if not earlier <= columns}
            if isinstance(count := result.get(CUT_TIE), int):
                ties[columns] = count
    return max(ties.values(), default=0)


def _notice(key: str, sentences: list[str]) -> Json:
    return {"type": "notice", "key": key, "text": " ".join(sentences).replace("。 ", "。")}


def _cause(gap: Gap, language: str) -> str:
    if not gap.is_one_page:
        return _plain(gap.cause)
    return phrase(language, "one_page" if gap.total is None else "one_page_of", total=gap.total)


def _plain(text: str) -> str:
    return _NOT_PLAIN.sub(" ", text[:_CAUSE_CHARS]).strip()


def _is_empty(result: ToolResult) -> bool:
    if result.table is not None:
        return not (result.table.size or result.table.incomplete or result.paging.get("total"))
    return result.result in (None, [], {}, "")
