"""What a front end asks the assistant to answer."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import uuid4

from specwire.access.caller import Caller
from specwire.agent.history import History
from specwire.core.tools import Json
from specwire.data.uploads.upload import Uploads


@dataclass(frozen=True)
class Turn:
    """One message from a user, with the conversation before it."""

    history: History
    caller: Caller
    request_id: str = field(default_factory=lambda: str(uuid4()))
    host_deadline: float | None = None  # Unix time at which the host kills the function
    started: float = field(default_factory=time.time)
    base_url: str = ""  # at which the request arrived, for links
    plain: bool = False  # with no tools or approvals, such as a client's request for a title
    # OpenAI's `response_format`. Only the final answer takes it, and no other text is sent.
    response_format: Json | None = None
    uploads: Uploads = field(default_factory=Uploads)
    # The answer so far as the client gets it, where a front end adds to it or cuts it.
    text_sent: Callable[[], str] | None = None
    # Gets the questions, files, stored values and earlier results, before the model does.
    on_data: Callable[[str], None] | None = None
