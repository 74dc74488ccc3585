"""Puts Specwire and the compiled project into a layer. The layer's Makefile runs this."""

import json
import sys
from pathlib import Path

from specwire.core.catalog import write_catalog
from specwire.core.errors import SpecwireError
from specwire.settings import load_settings
from specwire.settings.file import read_certificates
from specwire.stack.build import require_fresh
from specwire.stack.compiler import compile_catalog
from specwire.stack.functions import functions_by_tool
from specwire.stack.python import copy_code
from specwire.stack.resources import generated_keys
from specwire.stack.sources import copy_package


def write_layer(project: Path, site: Path) -> None:
    """Writes what hosts/aws/deployment.py reads."""
    settings = load_settings(project / "specwire.toml")
    catalog, _ = compile_catalog(settings)
    require_fresh(project, settings, catalog)
    copy_package(site / "specwire", without=["sources/openapi/compiler", "stack"])

    compiled = site / "specwire_compiled"
    write_catalog(catalog, compiled)
    functions = functions_by_tool(catalog)
    # The plans already hold what these keys say, and they grow with the API.
    per_operation = {"apis": {"__all__": {"operations", "include", "exclude"}}}
    deployed = settings.model_dump(mode="json", exclude=per_operation)
    for name, database in settings.databases.items():
        if database.ca_bundle:
            copy = deployed["databases"][name]["ca_bundle"] = f"{name}.pem"
            (compiled / copy).write_text(
                read_certificates(f"databases.{name}", database.ca_bundle), encoding="ascii"
            )
    for name, source in settings.python.items():
        copy_code(name, source.file, project, compiled / "python" / name)
        # For `sam local`, whose router runs the tools itself and has no uv.
        deployed["python"][name] |= {
            "file": f"python/{name}/{source.file.name}",
            "dependencies": [],
        }
    files = {
        "functions.json": {tool: function.name for tool, function in functions.items()},
        "deployment.json": {"settings": deployed, "generated_keys": generated_keys(settings)},
    }
    for name, value in files.items():
        (compiled / name).write_text(json.dumps(value), encoding="ascii")


if __name__ == "__main__":
    try:
        write_layer(Path(), Path(sys.argv[1]))
    except SpecwireError as error:
        sys.exit(str(error))
