"""An operation's plan: plain JSON data with all that its function needs, and no more."""

from typing import Any, Literal, TypedDict

from specwire.core.tools import Json

Schema = Json | bool  # JSON Schema 2020-12, whose every $ref is "#/$defs/NAME"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


class ParameterSpec(TypedDict):
    """Where one argument goes, and how it is written there."""

    argument: str
    name: str
    location: str  # path, query, querystring, header, cookie or body
    style: str  # one of OpenAPI's, "tabDelimited", "json", or "" for a body's default
    explode: bool
    allow_reserved: bool


class BodySpec(TypedDict):
    """How the arguments make the request's body."""

    media_type: str
    argument: str | None  # the one argument that is the whole body, if it is not made of fields
    send_empty: bool
    rules: Json  # the schema's rules about several properties at once
    takes_others: bool  # an argument that is not listed is a property of the body


class SecurityScheme(TypedDict, total=False):
    """One way to present a credential."""

    kind: Literal["bearer", "basic", "client", "header", "query", "cookie"]
    id: str  # its name in the document
    name: str  # of the header, query parameter or cookie
    told: str  # the start of a header's description, which may ask for a prefix
    token_url: str
    scopes: list[str]


class ResponseSpec(TypedDict):
    """What the document declares for one status."""

    media_types: list[str]
    schema: Schema | None
    headers: list[str]


class ValueNames(TypedDict):
    """What the codes in one field of a response stand for."""

    path: list[str]  # it passes through lists
    names: list[list[Any]]  # pairs of a value and its name


class CredentialSpec(TypedDict):
    """What the document and the settings add to the rule on credentials' names."""

    declared: list[str]  # names of fields; "" is a response that is bare text
    revealed: list[str]  # dotted paths
    cursor: str  # the field that leads to the next page


class SuccessRule(TypedDict):
    """The field that tells success from failure, where both come under HTTP 200."""

    field: str
    value: Any
    declared: bool  # if so, a response without the field is a failure too


class PagingSpec(TypedDict, total=False):
    """How a read is paged. What it leaves out is looked for in each response."""

    style: Literal["page", "offset", "cursor", "last_id", "url"]
    # Each of these is an argument's name, followed by the properties that lead into it.
    position: list[str]  # takes the page number, the offset, the cursor or the last id
    backward: list[str]  # takes the last id instead, where the newest record comes first
    size: list[str]
    limit: list[str]  # may limit the whole list, and not only one page
    as_text: list[str]  # which of those take a string
    required: list[str]  # and which must be given
    query_name: str  # of the position, in a URL
    first: int  # the number of the first page, or the offset of the first record
    default_size: int
    smallest_size: int
    largest_size: int
    declares_next: bool  # if so, a response with no cursor is the last
    # Dotted paths in the response. All but `items` and `id` may name a header instead.
    items: str
    id: str  # in a record
    total: str
    next: str
    has_more: str


class Plan(TypedDict):
    """All that is needed to run one operation."""

    name: str
    api: str
    openapi: str  # the document's file name
    tags: list[str]
    search_text: str
    method: str
    base_url: str | None
    path: str
    writes: bool
    timeout: float
    ca_bundle: str | None  # PEM text

    arguments: Json  # their schema, with $defs
    aliases: dict[str, str]  # the argument for each name that providers refuse
    fields: list[ParameterSpec]
    body: BodySpec | None
    other_paths: dict[str, list[str]]  # by path parameter, values that name another operation
    headers: dict[str, str]

    secret: str | None
    security: list[list[SecurityScheme]]  # any one of the lists, with all of its schemes
    forward_token: bool
    caller_header: str | None

    responses: dict[str, ResponseSpec]  # by status: "200", "2XX" or "default"
    response_defs: dict[str, Schema]
    value_names: list[ValueNames]
    success: SuccessRule | None
    selected_fields: list[str]  # dotted paths; empty keeps all that is declared
    credentials: CredentialSpec
    max_result_bytes: int
    paging: PagingSpec | None  # None for a write, or where the settings turn it off
    takes_all_pages: bool
    narrow_with: list[str]  # the paging and filter arguments
    supplies_ids: bool  # its check reports a first item, for the checks that need an id


def missing_base_url_message(plan: Plan) -> str:
    return (
        f"specwire.toml: [apis.{plan['api']}] has no base_url, "
        f"and {plan['openapi']} lists no absolute server URL"
    )


def base_media_type(media_type: str) -> str:
    """The media type without its parameters."""
    return media_type.partition(";")[0].strip().lower()


def is_json(media_type: str) -> bool:
    return base_media_type(media_type).endswith(("/json", "+json"))
