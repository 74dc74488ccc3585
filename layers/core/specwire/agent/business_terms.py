"""Knows a question about the data by the operator's own words, before any tool is called."""

from collections.abc import Iterable
from functools import lru_cache

from specwire.core.tools import Tool
from specwire.search.terms import terms


def tool_for(question: str, tools: Iterable[Tool]) -> str | None:
    """The first with a term whose words are all there. General knowledge often shares one."""
    known = [(tool.name, term) for tool in tools for term in tool.business_terms]
    asked = set(terms(question)) if known else set()
    return next((name for name, term in known if set() < _words_of(term) <= asked), None)


@lru_cache(maxsize=4096)
def _words_of(term: str) -> frozenset[str]:
    return frozenset(terms(term))
