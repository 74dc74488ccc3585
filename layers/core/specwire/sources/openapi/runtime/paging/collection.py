"""Gathers the records of many pages, each record once."""

import re
from typing import Any, Literal

from specwire.sources.openapi.runtime.paging.records import Keys, id_path, member_at

_KEY_NAME = re.compile(r"(Id|ID|No|Number|Key|Code)$|(^|_)(id|no|number|key|code|sku)$")
_ENOUGH_TO_TELL = 10

# A page that has nothing new is either a whole page again, or another cut of known records.
Novelty = Literal["new", "repeat", "overlap"]


class Collection:
    """Pages overlap when a list changes while it is read, and some servers repeat a whole page."""

    def __init__(self) -> None:
        self.records: list[Any] = []
        self.was_reordered = False
        self._id_path: Keys | None = None
        self._by_id: dict[str, list[Any]] = {}
        self._pages: set[int] = set()

    @property
    def has_distinct_ids(self) -> bool:
        return len(self._by_id) == len(self.records)

    def add(self, records: list[Any], *, at_the_start: bool = False, is_counted: bool) -> Novelty:
        """`is_counted` says that a total is known."""
        if not records:
            return "new"
        if not self.records:
            self._id_path = id_path(records[0]) or self._other_key(records)
        ids = [member_at(each, self._id_path) if self._id_path else None for each in records]
        has_ids = None not in ids
        # Records with no id can truly be equal, such as a page of one same amount.
        is_uniform = not has_ids and is_counted and records.count(records[0]) == len(records)
        is_keyed = has_ids and self._are_distinct(ids)
        fingerprint = hash(frozenset(map(repr, ids)) if is_keyed else repr(records))
        if fingerprint in self._pages and not is_uniform:
            return "repeat"
        self._pages.add(fingerprint)
        new = self._unseen(records, ids) if has_ids else records
        # A record that is added pushes the last ones onto the next page. Any other that comes
        # again has changed places, and so another has moved to a page that was read before.
        if new and not at_the_start and (known := len(records) - len(new)):
            self.was_reordered |= records[:known] != self.records[-known:]
        place = 0 if at_the_start else len(self.records)
        self.records[place:place] = new
        return "new" if new else "overlap"

    def drop_older_versions(self, total: int) -> None:
        """A record that changed between two pages came twice, if that explains the surplus."""
        if len(self._by_id) == total < len(self.records):
            self.records = [versions[-1] for versions in self._by_id.values()]

    def _unseen(self, records: list[Any], ids: list[Any]) -> list[Any]:
        # A field called "id" need not be a key, so only an equal record is the same one.
        pairs = [(repr(key), record) for key, record in zip(ids, records, strict=True)]
        new = [(key, record) for key, record in pairs if record not in self._by_id.get(key, ())]
        for key, record in new:
            versions = self._by_id.setdefault(key, [])
            versions[:] = [*versions[-3:], record]
        return [record for _, record in new]

    def _other_key(self, records: list[Any]) -> Keys | None:
        """A field such as orderNo, if no two records of a page of some length share it."""
        if len(records) < _ENOUGH_TO_TELL or not isinstance(records[0], dict):
            return None
        paths = [(name,) for name in records[0] if _KEY_NAME.search(name)]
        return next(
            (p for p in paths if self._are_distinct([member_at(r, p) for r in records])), None
        )

    @staticmethod
    def _are_distinct(ids: list[Any]) -> bool:
        return len(set(map(repr, ids))) == len(ids)
