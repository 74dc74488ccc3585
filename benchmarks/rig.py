"""The builds, environments and servers that the measurements share."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import boto3

from specwire.settings import validate_settings
from specwire.stack.compiler import compile_catalog
from tests.support.http import free_port
from tests.support.lambdas import launch_of, wait_until_listening
from tests.support.moto import moto_server
from tests.support.needs import ROOT, SHARED, specwire
from tests.support.sam import Built, python_with, sam_build

SIDES = Path(__file__).parent / "sides"
CORPUS = SHARED / "openapi/corpus"
BLOG = ROOT / "openapi/jsonplaceholder.json"
KEY = "benchmark-key"
SECRETS = {"KEYS": json.dumps({"client": KEY}), "MODEL": "model-key", "TOKEN": "api-token"}
POD = "readCoreV1NamespacedPod"

Process = subprocess.Popen[str]


def check_out(commit: str, folder: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)


def order(**given: object) -> dict[str, Any]:
    """A chat request that tells the model how to behave."""
    content = json.dumps({"word": "氢能", "tokens": 200, **given})
    return {"messages": [{"role": "user", "content": content}], "stream": True}


class Rig:
    """`beside` is the commit that the comparisons measure as their other side."""

    def __init__(self, folder: Path, running: ExitStack, beside: str | None = None) -> None:
        self.folder, self.beside = folder, beside
        self._projects: dict[str, Built] = {}
        port = free_port()
        self.upstream = f"http://127.0.0.1:{port}"
        self.environment = {
            "UPSTREAM": self.upstream,
            "AWS_ENDPOINT_URL": running.enter_context(moto_server()),
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "SAM_CLI_TELEMETRY": "0",
            "FASTMCP_TELEMETRY_MODE": "off",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
            "FASTMCP_LOG_LEVEL": "CRITICAL",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
        }
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(self.environment)
        manager = boto3.client("secretsmanager")
        for name, value in SECRETS.items():
            manager.create_secret(Name=f"test/{name}", SecretString=value)
        running.enter_context(self.process([self.python, SIDES / "upstream.py", port]))
        wait_until_listening(port)

    @cached_property
    def python(self) -> str:
        """Python 3.13 with only uvicorn. Specwire's side gets all else from its layer."""
        return python_with(next(pin for pin in self._pins if "uvicorn" in pin), version="3.13")

    @cached_property
    def peers_python(self) -> str:
        return python_with(*self._pins, version="3.13")

    @property
    def _pins(self) -> list[str]:
        lines = (SIDES.parent / "requirements.txt").read_text().splitlines()
        return [line for line in lines if not line.startswith("#")]

    @cached_property
    def both_codes(self) -> list[dict[str, str]]:
        """Variables that make the `specwire` command run today's code, and the other commit's."""
        check_out(self.beside, self.folder / "beside")
        packages = [folder / "layers/core" for folder in (ROOT, self.folder / "beside")]
        subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)
        return [{"PYTHONPATH": str(each)} for each in packages]

    def blog(self, routing: str = "streamed", *, beside: bool = False) -> Built:
        """getPost has a secret, and getUser has none."""
        apis = self._api("blog", BLOG, ["getPost", "listPosts"], 'secret = "TOKEN"')
        apis += self._api("open", BLOG, ["getUser"])
        return self._project(routing, f'routing = "{routing}"', apis, beside)

    def database(self, *, beside: bool = False) -> Built:
        keys = 'tool = "query"\ndescription = "Stations."\nsecret = "DATABASE"\ntables = ["*"]'
        return self._project("database", "", f"[databases.main]\n{keys}", beside)

    def channels(self) -> Built:
        sections = "".join(
            f'[channels.{name}]\nsecret = "{name.upper()}"\nbase_url = "{self.upstream}"\n'
            for name in ("slack", "feishu")
        )
        return self._project("channels", "", self._api("blog", BLOG, ["getPost"]) + sections)

    def kubernetes(self, operations: int) -> Built:
        path = CORPUS / "kubernetes.json"
        settings = validate_settings({"apis": {"k8s": {"openapi": path, "writes": "allow"}}})
        names = list(dict.fromkeys([POD, *compile_catalog(settings)[0].tools]))[:operations]
        api = self._api("k8s", path, names, 'secret = "TOKEN"\nwrites = "allow"')
        return self._project(f"kubernetes-{operations}", "", api)

    def _api(self, name: str, path: Path, include: list[str], more: str = "") -> str:
        where = f'openapi = "{path}"\nbase_url = "{self.upstream}"'
        return f"[apis.{name}]\n{where}\ninclude = {json.dumps(include)}\n{more}\n"

    def _project(self, name: str, model: str, apis: str, beside: bool = False) -> Built:
        name, code = (f"{name}-beside", self.both_codes[1]) if beside else (name, {})
        if name not in self._projects:
            folder = self.folder / name
            model = (
                f'[model]\nbase_url = "{self.upstream}"\nname = "m"\nsecret = "MODEL"\n{model}\n'
            )
            specwire("init", folder, "--openapi", BLOG, env=code).check_returncode()
            (folder / "specwire.toml").write_text(f'{model}[access]\nkeys_secret = "KEYS"\n{apis}')
            specwire("build", cwd=folder, env=code).check_returncode()
            self._projects[name] = sam_build(folder, folder / ".aws-sam")
        return self._projects[name]

    def layer_environment(self, built: Built, function: str = "RouterFunction") -> dict[str, str]:
        """For a script that runs a built function's code. The router's tools run in process."""
        _, task, environment = launch_of(built, function, self.environment)
        layers = (
            built.properties(name)["ContentUri"] for name in built.function(function)["Layers"]
        )
        folders = [task, *(built.folder / layer / "python" for layer in layers)]
        path = os.pathsep.join(map(str, folders))
        return {**environment, "PYTHONPATH": path, "AWS_SAM_LOCAL": "true"}

    @contextmanager
    def process(
        self, command: list[object], environment: dict[str, str] | None = None, **options: Any
    ) -> Iterator[Process]:
        variables = environment or self.environment
        with subprocess.Popen(
            list(map(str, command)), env=variables, text=True, **options
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def serving(
        self, *options: object, folder: Path | None = None, **variables: str
    ) -> Iterator[tuple[int, str]]:
        """The process id and URL of `specwire serve`."""
        port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [Path(sys.executable).with_name("specwire"), "serve", "--port", port, *options]
        environment = os.environ | variables
        with self.process(command, environment, cwd=folder or self.folder, **quiet) as process:
            wait_until_listening(port)
            yield process.pid, f"http://127.0.0.1:{port}"
            process.terminate()  # so that it ends its query engine too
            process.wait()

    @contextmanager
    def behind_uvicorn(
        self, python: str, module: str, environment: dict[str, str] | None = None
    ) -> Iterator[tuple[int, str]]:
        """The server's process id and URL. What it logs goes to a file."""
        port = free_port()
        options = f"--port {port} --lifespan off --http h11 --loop asyncio --ws none"
        options += " --no-access-log --log-level warning --timeout-keep-alive 600"
        command = [python, "-m", "uvicorn", f"{module}:app", "--app-dir", SIDES, *options.split()]
        with (
            (self.folder / f"{module}-{port}.log").open("w") as log,
            self.process(command, environment, stdout=log) as process,
        ):
            wait_until_listening(port)
            yield process.pid, f"http://127.0.0.1:{port}/chat"


def function_of(built: Built, tool: str) -> str:
    return next(
        logical_id
        for logical_id in built.functions().values()
        if built.function(logical_id)["Variables"].get("SPECWIRE_TOOL") == tool
    )
