"""Makes one operation into its tool and its plan."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from specwire.core.tools import ALL_PAGES, Json, Tool, terms_in
from specwire.settings.apis import ApiSettings
from specwire.settings.file import read_certificates
from specwire.sources.openapi.compiler import swagger
from specwire.sources.openapi.compiler.aliases import use_plain_names
from specwire.sources.openapi.compiler.arguments import (
    HTTP_TOKEN,
    Arguments,
    declared_parameters,
    parameter_arguments,
)
from specwire.sources.openapi.compiler.bodies import BodyReader
from specwire.sources.openapi.compiler.credential_fields import CredentialFinder
from specwire.sources.openapi.compiler.descriptions import (
    Description,
    Wording,
    returned_fields,
    search_text,
)
from specwire.sources.openapi.compiler.document import Document, UnusableOperationError
from specwire.sources.openapi.compiler.endpoints import (
    Endpoint,
    SiblingPaths,
    is_absolute,
    server_url,
)
from specwire.sources.openapi.compiler.examples import example_arguments
from specwire.sources.openapi.compiler.paging import ALL_PAGES_SCHEMA, PagingReader
from specwire.sources.openapi.compiler.paging_inputs import paging_inputs
from specwire.sources.openapi.compiler.reading import Warn
from specwire.sources.openapi.compiler.responses import (
    DeclaredResponses,
    narrowing_arguments,
    read_responses,
)
from specwire.sources.openapi.compiler.schemas import Schemas
from specwire.sources.openapi.compiler.security import Security
from specwire.sources.openapi.compiler.selection import OperationSelector, no_match_error
from specwire.sources.openapi.compiler.simplifier import MAX_TOOL_BYTES, model_parameters
from specwire.sources.openapi.plan import Plan, SuccessRule


class Planner:
    """Holds what the operations of one API share."""

    def __init__(
        self,
        api: str,
        settings: ApiSettings,
        document: Document,
        endpoints: list[Endpoint],
        selection: OperationSelector,
        warn: Warn,
    ) -> None:
        self._api, self._settings, self._document = api, settings, document
        self._selection, self._warn = selection, warn
        self._requests = Schemas(document, for_responses=False)
        self._responses = Schemas(document, for_responses=True)
        self._bodies = BodyReader(document, self._requests)
        self._security = Security(document, settings, warn)
        self._credentials, self._wording = CredentialFinder(), Wording(endpoints)
        self._paths = SiblingPaths(endpoints)
        bundle = settings.ca_bundle
        self._ca_bundle = read_certificates(f"apis.{api}", bundle) if bundle else None

    def make(self, endpoint: Endpoint, name: str, warn: Warn) -> tuple[Tool, Plan, list[str]]:
        """With the declared fields that are hidden. `warn` is for this operation alone."""
        operation = self._as_openapi_3(endpoint, warn)
        arguments = parameter_arguments(self._document, self._requests, operation["parameters"])
        self._bodies.add_to(arguments, endpoint.method, operation, warn)
        use_plain_names(arguments)
        responses = read_responses(self._document, self._responses, operation, warn)

        own, section = self._selection.settings_of(endpoint), f"apis.{self._api}.operations.{name}"
        responses.require_fields(own.fields, f"[{section}] fields")
        for key in own.example or ():
            if key not in arguments.properties | arguments.aliases and not arguments.others:
                raise no_match_error(f"[{section}] example", key, arguments.properties, "argument")

        plan = self._plan(endpoint, name, arguments, responses)
        plan["takes_all_pages"] = not plan["writes"] and ALL_PAGES not in arguments.properties
        if own.paging and not plan["writes"]:
            reader = PagingReader(paging_inputs(arguments, self._requests), responses)
            plan["paging"] = paging = reader.read(
                own.paging, section, self._document, operation, warn
            )
            if "style" in paging and plan["takes_all_pages"]:
                arguments.built_in[ALL_PAGES] = ALL_PAGES_SCHEMA
        for fault in self._requests.faults(plan["arguments"].get("$defs", ())):
            warn(f"{fault}, so that part of its arguments takes any value")
        if plan["paging"] == {} and not plan["narrow_with"] and responses.is_list():
            warn("it returns a list, and has no paging or filter argument to shorten a long one")
        sent = self._requests.shape([arguments.schema()])
        hidden = self._credentials.add_to(plan, sent, responses.shape)
        returns = "" if plan["writes"] else self._returns(endpoint, plan, responses)
        words = self._wording.of(endpoint, own.description or "", returns, responses.is_list())
        return self._tool(endpoint, plan, arguments, words, warn), plan, hidden

    def _returns(self, endpoint: Endpoint, plan: Plan, responses: DeclaredResponses) -> str:
        def in_its_list() -> Collection[str]:
            with suppress(UnusableOperationError, ValueError):
                if listing := self._wording.list_of(endpoint):
                    operation = self._as_openapi_3(listing, _ignore)
                    listed = read_responses(self._document, self._responses, operation, _ignore)
                    return listed.record().allowed
            return ()

        return returned_fields(responses.record(), plan["selected_fields"], in_its_list)

    def _as_openapi_3(self, endpoint: Endpoint, warn: Warn) -> Json:
        if not isinstance(endpoint.declared, dict) or not HTTP_TOKEN.fullmatch(endpoint.method):
            raise UnusableOperationError(
                "an operation must be an object, under the name of an HTTP method"
            )
        operation = self._document.follow(endpoint.declared, "an operation")
        declared = declared_parameters(self._document, replace(endpoint, declared=operation), warn)
        parameters = [each for each in declared if not self._security.supplies(each)]
        is_half_converted = "requestBody" not in operation and any(
            map(swagger.is_in_the_body, parameters)
        )
        if self._document.is_swagger or is_half_converted:
            return swagger.upgrade(self._document, operation, parameters, warn)
        return operation | {"parameters": parameters}

    def _plan(
        self, endpoint: Endpoint, name: str, arguments: Arguments, responses: DeclaredResponses
    ) -> Plan:
        settings, writes = self._settings, self._selection.is_write(endpoint)
        fixed = {header.lower(): value.strip() for header, value in settings.headers.items()}
        return {
            "name": name,
            "api": self._api,
            "openapi": settings.openapi.name,
            "tags": endpoint.tags,
            "search_text": search_text(self._document, endpoint),
            "method": endpoint.method,
            "base_url": self._base_url(endpoint),
            "path": endpoint.path,
            "writes": writes,
            "timeout": settings.timeout,
            "ca_bundle": self._ca_bundle,
            "arguments": self._requests.bundler.standalone(arguments.schema()),
            "aliases": arguments.aliases,
            "fields": arguments.fields,
            "body": arguments.body,
            "other_paths": self._paths.of(endpoint),
            "headers": {"accept": responses.accept()} | fixed,
            "secret": settings.secret,
            "security": self._security.choices(endpoint.declared),
            "forward_token": settings.forward_token,
            "caller_header": settings.caller_header,
            "responses": responses.by_status,
            "response_defs": responses.defs,
            "value_names": responses.value_names,
            "success": self._success(responses),
            "selected_fields": list(self._selection.settings_of(endpoint).fields),
            "credentials": {
                "declared": [],
                "revealed": self._selection.revealed_in(endpoint),
                "cursor": "",
            },
            "max_result_bytes": settings.max_result_bytes,
            "paging": None,
            "takes_all_pages": False,
            "narrow_with": [] if writes else narrowing_arguments(arguments),
            "supplies_ids": False,
        }

    def _tool(
        self, endpoint: Endpoint, plan: Plan, arguments: Arguments, words: Description, warn: Warn
    ) -> Tool:
        own, writes = self._selection.settings_of(endpoint), plan["writes"]
        tool = Tool(
            name=plan["name"],
            description=words.shortest(plan["name"]),
            parameters={},
            source=f"apis.{self._api}",
            writes=writes,
            confirm=writes and self._settings.writes == "confirm",
            idempotent=writes and endpoint.method in ("PUT", "DELETE"),
            forward_token=self._settings.forward_token,
            groups=list(self._settings.groups),
            # A document's own words are too many and too general.
            business_terms=[] if writes else terms_in([own.description or ""]),
        )
        if not writes:
            responses = self._document.follow(endpoint.declared.get("responses"), '"responses"')
            examples = own.example or {}, self._settings.examples
            check = example_arguments(
                plan, arguments, self._requests, *examples, declares_404="404" in responses
            )
            tool = replace(tool, check=check)
        parameters = model_parameters(arguments, self._requests, _spare_bytes(tool), warn)
        tool = replace(tool, parameters=parameters)
        return replace(tool, description=words.longest(plan["name"], _spare_bytes(tool)))

    def _base_url(self, endpoint: Endpoint) -> str | None:
        declared, given = "", self._settings.base_url
        try:
            declared = server_url(self._document, endpoint)
        except (UnusableOperationError, ValueError) as error:
            self._warn(f"the servers are ignored: {error}")
        if is_absolute(declared):
            return given or declared
        prefix = f' Its paths are under "{declared}".' if declared.startswith("/") else ""
        if given is None:
            self._warn(f"no absolute server URL is listed, so a call needs `base_url`.{prefix}")
        elif prefix and not urlsplit(given).path:
            self._warn(f"`base_url` replaces the whole server URL, and has no path.{prefix}")
        return given

    def _success(self, responses: DeclaredResponses) -> SuccessRule | None:
        if (rule := self._settings.success) is None:
            return None
        is_declared = responses.declares(rule.field)
        return {"field": rule.field, "value": rule.value, "declared": is_declared}


def _ignore(warning: str) -> None:
    """For an operation that gets its own warnings when it is made."""


def _spare_bytes(tool: Tool) -> int:
    return MAX_TOOL_BYTES - len(json.dumps(tool.definition()))
