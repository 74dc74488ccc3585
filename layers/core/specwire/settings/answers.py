"""The settings of a saved answer."""

from datetime import date, time
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from specwire.settings.section import Section
from specwire.settings.values import ToolName


def as_json(value: Any) -> Any:
    """TOML has dates and times of its own. A deployed stack reads its settings as JSON."""
    if isinstance(value, dict):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    return value.isoformat() if isinstance(value, date | time) else value


JsonTable = Annotated[dict[str, Any], AfterValidator(as_json)]


class SavedCall(Section):
    """One of a saved answer's `calls`."""

    name: ToolName
    arguments: JsonTable = {}


class AnswerSettings(Section):
    """An `[answers.NAME]` section."""

    description: str = Field(min_length=1)
    questions: tuple[str, ...] = ()
    parameters: dict[str, JsonTable] = {}
    calls: tuple[SavedCall, ...] = Field(min_length=1, max_length=50)
