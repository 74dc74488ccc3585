"""`uv run python -m benchmarks [NAME…] [--beside COMMIT] [--publish]`."""

import argparse
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    channels,
    cold,
    compiling,
    data_growth,
    first_word,
    for_each,
    growth,
    join_prompt,
    load,
    mcp_server,
    model_requests,
    monthly_totals,
    paging,
    regressions,
    report,
    tables,
    warm,
)
from benchmarks.rig import CORPUS, Rig
from tests.support.needs import ROOT

MEASUREMENTS = {
    each.__name__: each
    for each in (
        *(warm.first_token, warm.turn_cpu, warm.operation_call),
        *(cold.router_start, cold.operation_start, cold.other_starts, cold.large_api_start),
        *(model_requests.model_requests, join_prompt.join_prompt),
        *(compiling.compiling, load.many_streams, load.many_turns, growth.growth),
        *(tables.paged_count, tables.large_table, monthly_totals.query_memory),
        *(paging.many_pages, for_each.many_lookups),
        *(channels.acknowledgement, mcp_server.mcp_server, data_growth.data_growth),
    )
}
# Beside another commit. They are never published, since the docs describe only today's code.
COMPARISONS = {
    each.__name__: each
    for each in (
        *(regressions.router_cpu, regressions.start_cpu, regressions.large_response),
        *(first_word.first_word, monthly_totals.monthly_totals),
    )
}
PARTS = MEASUREMENTS | COMPARISONS
NEED_CORPUS = {"large_api_start", "compiling"}


def commit_id(name: str) -> str:
    """A clone lacks this repository's branches and reflog, so a name is resolved here."""
    command = ["git", "rev-parse", "--quiet", "--verify", "--short", f"{name}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if found.returncode:
        raise argparse.ArgumentTypeError(f"this clone has no commit {name}")
    return found.stdout.strip()


parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASUREMENTS))
parser.add_argument(
    "--beside", metavar="COMMIT", type=commit_id, help=f"compare with it: {', '.join(COMPARISONS)}"
)
parser.add_argument(
    "--publish", action="store_true", help="write the rows to benchmarks/figures.md"
)
given = parser.parse_args()
names = list(dict.fromkeys(given.names or (COMPARISONS if given.beside else MEASUREMENTS)))
for name in names:
    if name not in PARTS:
        parser.error(f"there is no measurement {name}")
    if name in COMPARISONS and not given.beside:
        parser.error(f"{name} needs --beside COMMIT")
if given.publish and MEASUREMENTS.keys().isdisjoint(names):
    parser.error("rows beside a commit are not published")
if not CORPUS.is_dir() and (skipped := NEED_CORPUS.intersection(names)):
    print(f"Skipping {', '.join(skipped)}: {CORPUS} is absent.", file=sys.stderr)
    names = [name for name in names if name not in skipped]

rows, published = [], []
with ExitStack() as running:
    rig = Rig(Path(running.enter_context(TemporaryDirectory())), running, given.beside)
    for name in names:
        started = time.monotonic()
        for row in map(report.row, PARTS[name](rig)):
            print(row, file=sys.stderr)
            rows.append(row)
            published += [row] if name in MEASUREMENTS else []
        print(f"{name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)

print(report.tables(rows))
if given.publish:
    is_partial = not MEASUREMENTS.keys() <= set(names)
    page, chart = ROOT / "benchmarks/figures.md", ROOT / "docs/performance.svg"
    report.publish(page, chart, published, keeps_others=is_partial)
