"""Turns an API's secret, or the caller's own token, into what a request presents."""

import json
import logging
import re
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import httpx

from specwire.core.errors import SettingsError, ToolError
from specwire.core.redaction import Redactor
from specwire.core.secrets import Secrets
from specwire.core.transport import new_client
from specwire.sources.openapi.plan import Plan, SecurityScheme
from specwire.sources.openapi.runtime.request import HEADER_TEXT

if TYPE_CHECKING:
    from specwire.sources.openapi.runtime.oauth import TokenCache

_PREFIXED = r"([A-Za-z][A-Za-z-]*) \S+"  # such as "token abc"
_QUOTES_A_PREFIX = (
    r"""(?i)(?:prefix|prepend|start|preced)\w*(?: \w+){0,3}:? ["'`]([a-z-]+) ?["'`]"""
)
# As in Token <your key>. The word may also be plain prose, so this is enough only for a hint.
_SHOWS_A_PREFIX = r"(?i)\b(?!the |your )([a-z-]+) [<{\[][\w -]*(?:token|key)[\w -]*[>}\]]"


class ApiSession:
    """What the operations of one API share in a process: connections and OAuth tokens."""

    def __init__(self, ca_bundle: str | None) -> None:
        self.client = new_client(ca_bundle)

    @cached_property
    def tokens(self) -> "TokenCache":
        from specwire.sources.openapi.runtime.oauth import TokenCache

        return TokenCache(self.client)


@dataclass(frozen=True, repr=False)
class Credential:
    """What is added to a request to authenticate it."""

    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)


def callers_credential(token: str, redactor: Redactor) -> Credential:
    redactor.learn(token)
    if not HEADER_TEXT.fullmatch(token):
        raise ToolError("the caller's token cannot be sent in a header")
    return Credential({"authorization": f"Bearer {token}"})


class SharedCredential:
    """The API's own secret, presented as one operation asks for it."""

    def __init__(self, plan: Plan, secrets: Secrets, base_url: str, session: ApiSession) -> None:
        self._name, self._choices = plan["secret"], plan["security"]
        self._secrets, self._base_url, self._session = secrets, base_url, session
        if any(scheme["kind"] == "query" for choice in self._choices for scheme in choice):
            # At INFO httpx logs each URL, and this one holds the key.
            logging.getLogger("httpx").setLevel(logging.WARNING)

    @property
    def exists(self) -> bool:
        return bool(self._name and self._choices)

    async def get(self, redactor: Redactor, refused: Credential | None = None) -> Credential:
        credential = Credential()
        if not (self._name and self._choices):
            return credential
        secret = await self._secrets.get(self._name, refresh=refused is not None)
        for scheme, value in self._assign(secret):
            kind = scheme["kind"]
            # Of "Bearer abc" an API may echo only "abc".
            redactor.learn(value, value.rpartition(" ")[2])
            if kind == "query":
                credential.query[scheme["name"]] = value
            elif kind == "basic":
                credential.headers["authorization"] = basic_authorization(value, redactor)
            elif kind == "client" and ":" in value:
                token = await self._token(scheme, value, redactor, refused)
                credential.headers["authorization"] = f"Bearer {token}"
            elif not HEADER_TEXT.fullmatch(value):
                raise SettingsError(f"the secret {self._name} must be one line of ASCII text")
            elif kind == "cookie":
                credential.cookies[scheme["name"]] = value
            elif kind == "header":
                credential.headers[scheme["name"].lower()] = value
            else:
                credential.headers["authorization"] = f"Bearer {value.removeprefix('Bearer ')}"
        return credential

    async def prefix_hint(self) -> str:
        """For a refused call: the prefix that the document asks for, if the secret has none."""
        told = (scheme.get("told", "") for choice in self._choices for scheme in choice)
        prefix = next(filter(None, map(_prefix_in, told)), None)
        if not (self._name and prefix):
            return ""
        secret = await self._secrets.get(self._name)
        if ":" in secret or " " in self._assign(secret)[0][1]:
            return ""
        return f'The document asks for a prefix: start the secret {self._name} with "{prefix} "'

    async def _token(
        self, scheme: SecurityScheme, pair: str, redactor: Redactor, refused: Credential | None
    ) -> str:
        from specwire.sources.openapi.runtime.oauth import TokenRequest

        if refused:
            header = refused.headers.get("authorization", "")
            self._session.tokens.forget(header.removeprefix("Bearer "))
        url = str(httpx.URL(self._base_url + "/").join(scheme["token_url"]))
        asked = TokenRequest(url, pair, tuple(scheme["scopes"]), self._name or "")
        return await self._session.tokens.get(asked, redactor)

    def _assign(self, secret: str) -> list[tuple[SecurityScheme, str]]:
        """The first choice of schemes that the secret's form suits, with the value for each."""
        if secret.startswith("{"):
            with suppress(ValueError):
                values = json.loads(secret)
                for choice in self._choices:
                    if all(isinstance(values.get(scheme.get("id")), str) for scheme in choice):
                        return [(scheme, values[scheme["id"]]) for scheme in choice]
        single = [choice[0] for choice in self._choices if len(choice) == 1]
        if not single:
            names = " and ".join(f'"{scheme["id"]}"' for scheme in self._choices[0])
            raise SettingsError(f"the secret {self._name} must be a JSON object with {names}")
        for scheme in single:
            if prefix := _missing_prefix(secret, scheme):
                return [(scheme, f"{prefix} {secret}")]
        is_pair = ":" in secret
        suited = (each for each in single if (each["kind"] in ("basic", "client")) == is_pair)
        usual = next(suited, single[0])
        return [(_asking_for_its_prefix(secret, usual, single) or usual, secret)]


def _prefix_in(description: str) -> str | None:
    found = re.search(_QUOTES_A_PREFIX, description) or re.search(_SHOWS_A_PREFIX, description)
    return found and found[1]


def _missing_prefix(secret: str, scheme: SecurityScheme) -> str | None:
    """Without it, a server may ignore the token, or another scheme would put it in the URL."""
    if scheme.get("name", "").lower() != "authorization" or " " in secret or ":" in secret:
        return None
    found = re.search(_QUOTES_A_PREFIX, scheme.get("told", ""))
    # In 'Keys start with "sk-"', it is a part of the key.
    return found[1] if found and not secret.lower().startswith(found[1].lower()) else None


def _asking_for_its_prefix(
    secret: str, usual: SecurityScheme, schemes: list[SecurityScheme]
) -> SecurityScheme | None:
    """A secret such as "token abc" is written for a header, and would fail in a URL."""
    if not (prefixed := re.fullmatch(_PREFIXED, secret)):
        return None
    prefix, kind = prefixed[1].lower(), usual["kind"]
    if ":" in secret and kind in ("basic", "client"):
        return None

    def asks(scheme: SecurityScheme) -> bool:
        if scheme["kind"] == "bearer":
            return prefix == "bearer" and kind != "header"  # another header may need it too
        return prefix in re.findall(r"[a-z][a-z-]*", scheme.get("told", "").lower())

    found = list(filter(asks, [usual, *schemes]))
    if kind not in ("header", "bearer"):
        found += [each for each in schemes if each.get("name", "").lower() == "authorization"]
    return found[0] if found else None


def basic_authorization(pair: str, redactor: Redactor) -> str:
    """A secret with no colon is a key that goes as the user's name."""
    encoded = b64encode((pair if ":" in pair else f"{pair}:").encode()).decode()
    redactor.learn(encoded, pair.partition(":")[2])
    return f"Basic {encoded}"
