"""What a function knows of its stack: the files that `sam build` compiled, and its environment."""

import json
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from specwire.core.calls import ToolRunner
from specwire.core.catalog import read_plan
from specwire.core.errors import SettingsError
from specwire.core.tools import Json, Tool
from specwire.hosts.aws.clients import MAX_INVOKES, Clients
from specwire.hosts.aws.secrets import SecretsManager

if TYPE_CHECKING:
    from specwire.core.store import Store
    from specwire.settings import Settings

COMPILED = Path(__file__).parents[3] / "specwire_compiled"


class LambdaContext(Protocol):
    """The part of Lambda's context object that the handlers use."""

    @property
    def aws_request_id(self) -> str: ...

    def get_remaining_time_in_millis(self) -> int: ...


class Deployment:
    """Its methods import what they use, so that an operation's function loads no pydantic."""

    def __init__(self) -> None:
        compiled = json.loads((COMPILED / "deployment.json").read_bytes())
        self._settings: Json = compiled["settings"]
        self._generated_keys: str | None = compiled["generated_keys"]
        self.stack = os.environ["SPECWIRE_STACK"]
        self.is_local = os.environ.get("AWS_SAM_LOCAL") == "true"
        self.base_urls = self._base_urls()
        given = _local_secrets() if self.is_local else {}
        self.clients = Clients()
        arns = self._settings["secrets"]
        self.secrets = SecretsManager(self.clients, self.stack, arns, given=given)

    def store(self) -> "Store":
        from specwire.core.store import MemoryStore
        from specwire.hosts.aws.store import DynamoStore

        if self.is_local:
            return MemoryStore()
        return DynamoStore(os.environ["SPECWIRE_TABLE"], self.clients.get("dynamodb"))

    def settings(self) -> "Settings":
        from specwire.settings import validate_settings

        given = dict(self._settings)
        if model := _overrides(base_url="SPECWIRE_MODEL_URL", name="SPECWIRE_MODEL_NAME"):
            if not given["model"]:
                raise SettingsError("ModelUrl and ModelName need [model] in the settings")
            given["model"] = given["model"] | model
        if oidc := _overrides(issuer="SPECWIRE_OIDC_ISSUER", audience="SPECWIRE_OIDC_AUDIENCE"):
            if not given["access"]["oidc"]:
                raise SettingsError(
                    "OidcIssuer and OidcAudience need [access.oidc] in the settings"
                )
            given["access"] = given["access"] | {"oidc": given["access"]["oidc"] | oidc}
        # No stack has generated a key for `sam local`, which is as open as `specwire serve`.
        if self._generated_keys and not self.is_local:
            given["access"] = given["access"] | {"keys_secret": self._generated_keys}
        return validate_settings(given, folder=COMPILED)

    def runner(self, tools: dict[str, Tool], max_invokes: int = MAX_INVOKES) -> ToolRunner:
        if self.is_local:
            from specwire.hosts.local.tools import LocalRunner
            from specwire.sources.registry import sources_of

            sources = sources_of(self.settings(), self.base_urls)
            return LocalRunner(sources, tools, partial(read_plan, COMPILED), self.secrets)

        from specwire.hosts.aws.invoker import LambdaRunner

        names = json.loads((COMPILED / "functions.json").read_bytes())
        functions = {tool: f"{self.stack}_{name}" for tool, name in names.items()}
        return LambdaRunner(self.clients, tools, functions, max_invokes)

    def _base_urls(self) -> dict[str, str]:
        urls = {}
        for pair in filter(None, os.environ.get("SPECWIRE_BASE_URLS", "").split(",")):
            name, _, url = pair.partition("=")
            # Ignoring a misspelt name would point a staging stack at production.
            if name not in self._settings["apis"]:
                known = ", ".join(self._settings["apis"])
                raise SettingsError(f'BaseUrls names "{name}", but the APIs are: {known}')
            urls[name] = url.rstrip("/")
        return urls


def _overrides(**variables: str) -> dict[str, str]:
    """The settings keys whose variables a parameter of the stack has set."""
    return {key: os.environ[name] for key, name in variables.items() if os.environ.get(name)}


def _local_secrets() -> dict[str, str]:
    try:
        given = json.loads(os.environ.get("SPECWIRE_LOCAL_SECRETS") or "{}")
    except ValueError:
        given = None
    if not isinstance(given, dict) or not all(isinstance(value, str) for value in given.values()):
        raise SettingsError('SPECWIRE_LOCAL_SECRETS must look like {"NAME": "value"}')
    return given
