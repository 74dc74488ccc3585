"""Gathers the masked values that a model's answer may quote, such as 北京**公司."""

from specwire.agent.assistant import Assistant
from specwire.agent.conversation import Conversation
from specwire.agent.events import Event
from specwire.agent.turn import Turn
from specwire.core import jsontext
from specwire.frontends.literals import masks_in
from specwire.models.messages import TextDelta
from specwire.tools.context import ToolFinished


class Masks:
    """For one turn: from its questions, its results, and the results of the turns before it."""

    def __init__(self, assistant: Assistant, turn: Turn) -> None:
        self.found = masks_in("\n".join(turn.history.questions))
        self._allowed = {tool.name for tool in assistant.tools.list(turn.caller)}
        self._earlier = Conversation(turn.history, turn.caller, assistant.tools.turns)
        self._has_recalled = False

    async def note(self, event: Event) -> None:
        """Call it before the event is shown. Only an answer with an asterisk reads the store."""
        if isinstance(event, ToolFinished):
            self.found |= masks_in(jsontext.dumps(event.result.result))
        elif type(event) is TextDelta and "*" in event.text and not self._has_recalled:
            self._has_recalled = True
            await self._earlier.recall(self._allowed)
            for record in self._earlier.records.values():
                self.found |= masks_in("\n".join(call.shown for call in record.calls))
