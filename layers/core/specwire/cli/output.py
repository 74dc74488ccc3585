"""What a command prints: its result and its log."""

import logging
import sys
from typing import Any

from specwire.core import jsontext


def print_json(value: Any, *, compact: bool = False) -> None:
    # Under another encoding Python would write \xe9 for what it lacks, and that is not JSON.
    escaped = sys.stdout.encoding.lower() != "utf-8"
    layout: dict[str, Any] = {} if compact else {"indent": 2, "separators": (",", ": ")}
    print(jsontext.dumps(value, ensure_ascii=escaped, **layout))


def log_from(level: int) -> None:
    """To standard error, in the same JSON as on Lambda."""
    from specwire.telemetry.logs import LineFormatter

    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(location=None))
    # Only Specwire's own level is lowered: httpx logs URLs, which may hold an API's key.
    logging.getLogger().addHandler(handler)
    logging.getLogger("specwire").setLevel(level)
