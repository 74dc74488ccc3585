"""Cuts a layer's copy of botocore's data to what the functions use. The Makefile runs this.

botocore describes some 400 services. In every cold start it lists their folders, and parses all
their endpoints and the manual of each service that it calls.
"""

import gzip
import json
import shutil
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any


def keep_only(services: Collection[str], data: Path) -> None:
    for folder in [each for each in data.iterdir() if each.is_dir()]:
        if folder.name not in services:
            shutil.rmtree(folder)
    prefixes = set()
    for path in data.glob("*/*/service-2.json.gz"):
        model = json.loads(gzip.decompress(path.read_bytes()), object_hook=_without_manual)
        path.write_bytes(gzip.compress(_compact(model), mtime=0))
        prefixes.add(model["metadata"]["endpointPrefix"])
    endpoints = json.loads((path := data / "endpoints.json").read_bytes())
    for partition in endpoints["partitions"]:
        partition["services"] = {k: v for k, v in partition["services"].items() if k in prefixes}
    path.write_bytes(_compact(endpoints))


def _without_manual(members: dict[str, Any]) -> dict[str, Any]:
    # Emptied and not removed, since botocore expects the key in some places.
    has_text = isinstance(members.get("documentation"), str)
    return members | {"documentation": ""} if has_text else members


def _compact(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


if __name__ == "__main__":
    keep_only(sys.argv[2:], Path(sys.argv[1]))
