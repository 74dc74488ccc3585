"""On AWS, a secret is `<stack>/<NAME>` in Secrets Manager, or the ARN that the settings give."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from specwire.core.errors import MissingSecretError, SettingsError
from specwire.core.hosting import OPTIONAL_SECRETS
from specwire.hosts.aws.clients import Clients, error_code

_log = logging.getLogger("specwire.secrets")

_GONE = {"ResourceNotFoundException", "InvalidRequestException"}  # the second: being deleted
_FORBIDDEN = {"AccessDeniedException", "DecryptionFailure"}
_START_UP_WAIT = 1  # seconds. Lambda starts again after 10


class _UnreachableError(SettingsError):
    pass


class SecretsManager:
    """Keeps each value for `max_age` seconds, so that a rotation needs no deploy."""

    def __init__(
        self,
        clients: Clients,
        stack: str,
        arns: Mapping[str, str],
        *,
        given: Mapping[str, str] | None = None,
        max_age: float = 300,
        timeout: float = 5,
    ) -> None:
        self._clients = clients
        self._stack = stack
        self._arns = arns
        self._given = given or {}
        self._max_age = max_age
        self._timeout = timeout
        self._cache: dict[str, tuple[str, float]] = {}
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @contextmanager
    def fetching_ahead(self, *names: str | None) -> Iterator[None]:
        """Fetches these while the block does start-up's other work. `get` reports a failure."""
        if not (wanted := [name for name in names if name and name not in self._given]):
            yield
            return
        self._clients.get("secretsmanager")  # two threads that import at once can deadlock
        thread = threading.Thread(target=self._fetch_ahead, args=wanted, daemon=True)
        thread.start()
        yield
        # Lambda may freeze the function when start-up ends, and the connection would then break.
        thread.join(_START_UP_WAIT)

    async def get(self, name: str, *, refresh: bool = False) -> str:
        if name in self._given:
            return self._given[name]
        # Wall time, because a monotonic clock may stand still while a function is frozen.
        fresh_after = time.time() - (0 if refresh else self._max_age)
        async with self._fetching[name]:
            value, fetched = self._cache.get(name, ("", 0))
            if fetched > fresh_after:
                return value
            try:
                value = await self._fetch_in_time(name)
            except SettingsError as error:
                if name in OPTIONAL_SECRETS and not isinstance(error, _UnreachableError):
                    self._cache[name] = ("", time.time())
                    return ""
                _log.error("cannot get a secret", extra={"reason": str(error)})
                # An outage must not stop a function that has a value; a deletion must.
                if not (value and isinstance(error, _UnreachableError)):
                    self._cache.pop(name, None)
                    raise
            self._cache[name] = (value, time.time())
            return value

    def _fetch_ahead(self, *names: str) -> None:
        with suppress(SettingsError):
            for name in names:
                self._cache.setdefault(name, (self._fetch(name), time.time()))

    async def _fetch_in_time(self, name: str) -> str:
        # With no route, boto3 waits on each of the host's addresses in turn. The call's own
        # deadline would come first, and its error would blame the API.
        try:
            return await asyncio.wait_for(asyncio.to_thread(self._fetch, name), self._timeout)
        except TimeoutError:
            raise self._failure(name, "no answer") from None

    def _fetch(self, name: str) -> str:
        from botocore.exceptions import BotoCoreError, ClientError

        arn = self._arns.get(name)
        try:
            manager = self._clients.get("secretsmanager", arn.split(":")[3] if arn else None)
            reply = manager.get_secret_value(SecretId=arn or f"{self._stack}/{name}")
        except (BotoCoreError, ClientError) as error:
            raise self._failure(name, error_code(error)) from None
        value: str = reply.get("SecretString", "").strip()
        if not value:
            raise self._missing(name)
        return value

    def _failure(self, name: str, code: str) -> SettingsError:
        if code in _GONE:
            return self._missing(name)
        if code in _FORBIDDEN:
            return SettingsError(
                f"the secret {name} cannot be read ({code}): check that it exists, and that its "
                "policy and its KMS key admit this function's role"
            )
        return _UnreachableError(
            f"the secret {name} cannot be fetched ({code}): check that this function has a route "
            "to Secrets Manager"
        )

    def _missing(self, name: str) -> MissingSecretError:
        if name in self._arns:
            remedy = "its ARN in [secrets] must name a secret that holds text"
        else:
            # A push to another region is a likely cause.
            region = self._clients.get("secretsmanager").meta.region_name
            command = f"specwire secrets push --stack {self._stack} --region {region}"
            remedy = f"set the variable {name} and run `{command}`"
        return MissingSecretError(f"the secret {name} is missing: {remedy}")
