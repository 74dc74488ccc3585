"""Gathers the masked values that a model's answer may quote, such as 北京**公司."""

from specwire.agent.events import Event
from specwire.core import jsontext
from specwire.frontends.literals import masks_in
from specwire.tools.context import ToolFinished


class Masks:
    """For one turn: from the data in its prompt, and from its results."""

    def __init__(self) -> None:
        self.found: set[str] = set()

    def read(self, data: str) -> None:
        if "*" in data:
            self.found |= masks_in(data)

    def note(self, event: Event) -> None:
        """Call it before the event is shown."""
        if isinstance(event, ToolFinished):
            self.read(jsontext.dumps(event.result.result))
