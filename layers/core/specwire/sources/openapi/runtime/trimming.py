"""Keeps of a response only what the document declares and the settings ask for."""

from collections.abc import Iterable
from typing import Any

from specwire.core import jsontext
from specwire.core.tools import Json
from specwire.core.truncation import within_budget
from specwire.sources.openapi.runtime.envelopes import Placement, other_placement, status_of
from specwire.sources.openapi.shapes import Shape, folded
from specwire.sources.openapi.vocabulary import WRAPPERS, is_about_the_response

FieldTree = dict[str, "FieldTree"]  # an empty one takes the whole value
_CONTAINERS = frozenset({dict, list})
_NAMES_SHOWN = 12
_STATUS_BYTES = 400


class Trimmed:
    """A response's declared part, and the ways in which it was not as declared."""

    def __init__(self, placement: Placement | None) -> None:
        self.value: Any = None
        self.placement = placement
        self.respelled: dict[str, str] = {}  # the declared name, by the one that was sent
        self.lost: dict[str, None] = {}  # the fields of the objects that kept nothing
        self.is_all_lost = False
        self.has_only_a_status = False  # and a part of that is not declared

    @property
    def differences(self) -> list[str]:
        """As clauses. They name fields, and quote no data."""
        found = []
        if self.placement:
            at, declared = self.placement.found_at, self.placement.declared_at
            found.append(f"the content came {_place(at)}, and is declared {_place(declared)}")
        if self.respelled:
            pairs = [f"{declared} as {sent}" for sent, declared in self.respelled.items()]
            found.append(f"some fields came in another spelling: {_listed(pairs)}")
        if self.is_all_lost:
            found.append(f"no declared content came, but only {_listed(list(self.lost))}")
        return found

    def notices(self, body: Any, *, shows_status: bool, is_in_doubt: bool) -> list[str]:
        """What the model could misread. A corrected spelling is not among that."""
        found = []
        if self.lost:
            what = "The result" if self.is_all_lost else "An object in the result"
            found.append(
                f"{what} is empty only because the OpenAPI document does not declare the fields "
                f"that came, so they were left out: {_listed(list(self.lost))}. "
                "Do not report that there is no data."
            )
        is_odd = self.placement or self.is_all_lost or self.has_only_a_status
        if is_in_doubt and isinstance(self.value, dict):
            is_odd = is_odd or not status_of(body).keys() <= self.value.keys()
        if self.placement and self.placement.found_at:
            found.append(f"The result came {_place(self.placement.found_at)}, in an envelope.")
        if shows_status and is_odd and (status := status_of(body)):
            told = within_budget(status, _STATUS_BYTES, "")
            found.append(f"The server also said {jsontext.dumps(told)}.")
        return found


def trim(body: Any, shape: Shape) -> Trimmed:
    """Shares with `body` whatever it keeps whole, and does not change it."""
    trimmed = Trimmed(other_placement(body, shape))
    value = trimmed.placement.as_declared() if trimmed.placement else body
    trimmed.value = kept = _declared_only(value, shape, trimmed)
    if isinstance(value, dict) and len(kept) < len(value) and all(map(is_about_the_response, kept)):
        dropped = [name for name in value if name not in kept and name not in trimmed.respelled]
        content = [n for n in dropped if type(value[n]) in _CONTAINERS and value[n]]
        if lost := [n for n in content if not is_about_the_response(n)] if kept else dropped:
            trimmed.lost |= dict.fromkeys(lost)
            trimmed.is_all_lost = True
    elif isinstance(kept, list) and trimmed.lost and not any(kept):
        trimmed.is_all_lost = True
    if isinstance(value, dict) and len(kept) < len(value):
        is_bare = all(each is None or is_about_the_response(name) for name, each in kept.items())
        trimmed.has_only_a_status = is_bare and not status_of(value).keys() <= kept.keys()
    return trimmed


def _declared_only(value: Any, shape: Shape, trimmed: Trimmed) -> Any:
    if type(value) not in _CONTAINERS or shape.is_blank:
        return value
    if isinstance(value, list):
        # A document may show one record where a list of them comes.
        items = shape if shape.items.is_blank and "array" not in shape.types else shape.items
        return value if items.is_blank else [_declared_only(i, items, trimmed) for i in value]
    if value.keys() <= shape.allowed and _CONTAINERS.isdisjoint(map(type, value.values())):
        return value
    fields, others = shape.fields, shape.other_fields
    kept = {
        name: _declared_only(member, inner, trimmed) if type(member) in _CONTAINERS else member
        for name, member in value.items()
        if (inner := fields.get(name, others))
    }
    if len(kept) < len(value) and len(kept) < len(fields):
        _keep_other_spellings(value, kept, shape, trimmed)
    if not kept and len(trimmed.lost) <= _NAMES_SHOWN:
        trimmed.lost |= {name: None for name in value if not shape.declared_name(name)}
    return kept


def _keep_other_spellings(value: Json, kept: Json, shape: Shape, trimmed: Trimmed) -> None:
    for name in value:
        declared = (
            None if name in kept else shape.declared_name(name) or _list_for(name, value, shape)
        )
        if declared and declared not in kept and (inner := shape.fields[declared]):
            kept[declared] = _declared_only(value[name], inner, trimmed)
            trimmed.respelled[name] = declared


def _list_for(name: str, value: Json, shape: Shape) -> str | None:
    """The declared list that did not come, for one under another usual name, such as "rows"."""
    if folded(name) not in WRAPPERS or not isinstance(value[name], list):
        return None
    came = set(map(shape.declared_name, value))
    absent = [
        declared
        for declared, inner in shape.fields.items()
        if declared not in came and folded(declared) in WRAPPERS and inner and inner.is_only_a_list
    ]
    return absent[0] if len(absent) == 1 else None


def _place(path: tuple[str, ...]) -> str:
    return f'inside "{".".join(path)[:100]}"' if path else "at the top"


def _listed(names: list[str]) -> str:
    shown = ", ".join(name[:60] for name in names[:_NAMES_SHOWN])
    return shown + (", …" if names[_NAMES_SHOWN:] else "")


def field_tree(paths: Iterable[str]) -> FieldTree:
    below: dict[str, list[str]] = {}
    for path in paths:
        name, _, rest = path.partition(".")
        below.setdefault(name, []).append(rest)
    return {name: field_tree(rests) if all(rests) else {} for name, rests in below.items()}


def selected_only(value: Any, wanted: FieldTree) -> Any:
    """A path passes through lists, so "lines.sku" is the sku of every line."""
    if wanted and isinstance(value, list):
        return [selected_only(item, wanted) for item in value]
    if wanted and isinstance(value, dict):
        return {
            name: selected_only(each, wanted[name])
            for name, each in value.items()
            if name in wanted
        }
    return value


def is_hollow(value: Any) -> bool:
    """Whether a value is only objects with nothing in them. An empty list says something."""
    if isinstance(value, list):
        return bool(value) and all(map(is_hollow, value))
    return isinstance(value, dict) and all(map(is_hollow, value.values()))
