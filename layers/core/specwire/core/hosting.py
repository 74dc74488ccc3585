"""What a source needs from AWS to run its tools."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from specwire.settings import ModelSettings

# No setting names these, and the router may read them. One that is absent reads as "".
OPTIONAL_SECRETS = ("OTEL_EXPORTER_OTLP_HEADERS",)


@dataclass(frozen=True)
class Grant:
    """An IAM permission. An ARN may use `${AWS::Partition}` and the template's other values."""

    action: str
    arns: tuple[str, ...]
    conditions: tuple[tuple[str, str], ...] = ()  # each key, with the value that it must equal


@dataclass(frozen=True)
class Hosting:
    """What all the functions of one source share: their code, role, log group and size."""

    name: str  # the source's name in the settings
    label: str  # the last word of its resources' logical ids, such as "Api"
    log_group: str
    code: str
    secrets: tuple[str, ...]
    seconds: float  # the longest that a call may take
    megabytes: int | None = None  # None: as the template's Globals say
    models: tuple["ModelSettings", ...] = ()  # those that it asks; Bedrock's need a grant
    dependencies: tuple[str, ...] = ()  # Python requirements, for a layer of its own
    grants: tuple[Grant, ...] = ()  # what else its role may do


@dataclass(frozen=True)
class FunctionSpec:
    """The function that serves a tool."""

    hosting: Hosting
    prefix: str  # of its name. Roles grant by it: read, write, api or sql
    variable: str  # tells the shared code what to run. Its value is the tool's or the source's name
    tool: str | None = None  # None: it serves all the source's tools
