"""A run's results as JSON and as text, and what changed since an earlier run."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from specwire.agent.figures.turn_check import MARKED
from specwire.agent.inert import MARK
from specwire.core import jsontext
from specwire.core.errors import SettingsError
from specwire.core.tools import Json
from specwire.evals.figures import figures_not_found
from specwire.evals.scoring import CHECKS, Score

# Whether each case was right, by its messages and its user.
Verdicts = dict[tuple[str | None, ...], bool]

_ALWAYS_SHOWN = ("routing", "sql")


def report_of(scores: Sequence[Score], earlier: Verdicts | None) -> Json:
    cases = list(map(_case_report, scores))
    report: Json = {"score": _tally([case["ok"] for case in cases])}
    for check in CHECKS:
        report[check] = _tally([not s.misses[check] for s in scores if check in s.misses])
    whole: list[bool] = []
    for case in cases:
        whole.append((not case["follows"] or whole.pop()) and case["ok"])
    report["conversations"] = _tally(whole)
    report["figures"] = {
        kind: sum(bool(case["figures"][kind]) for case in cases) for kind in ("marked", "unmarked")
    }
    report["tokens"] = sum(case["tokens"] for case in cases)
    report["seconds"] = round(sum(case["seconds"] for case in cases), 3)
    report["median_seconds"] = median(case["seconds"] for case in cases)
    if earlier is not None:
        shared = [case for case in cases if _key(case) in earlier]
        changed = [case for case in shared if case["ok"] != earlier[_key(case)]]
        report["comparison"] = {
            "before": _tally([earlier[_key(case)] for case in shared]),
            "now": _tally([case["ok"] for case in shared]),
            "fixed": [case["question"] for case in changed if case["ok"]],
            "broken": [case["question"] for case in changed if not case["ok"]],
        }
    return report | {"cases": cases}


def read_verdicts(path: Path) -> Verdicts:
    try:
        return {_key(case): bool(case["ok"]) for case in json.loads(path.read_bytes())["cases"]}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError):
        raise SettingsError(f"{path}: this is not the output of `specwire eval --json`") from None


def lines_of(report: Json) -> Iterator[str]:
    for case in report["cases"]:
        if case["miss"]:
            yield f"miss {case['question']}\n     {case['miss']}"
    share = report["score"]["right"] / report["score"]["of"]
    yield f"score   {_fraction(report['score'])} ({share:.2f})"
    for check in CHECKS:
        if check in _ALWAYS_SHOWN or report[check]["of"]:
            yield f"{check:<7} {_fraction(report[check])}"
    if report["conversations"]["of"] < report["score"]["of"]:
        yield f"whole   {_fraction(report['conversations'])} conversations are right in every turn"
    yield (
        f"figures {report['figures']['marked']} answers have one marked as not from the data, "
        f"and {report['figures']['unmarked']} have one that is neither found nor marked"
    )
    yield f"tokens  {report['tokens']}"
    yield f"time    {report['seconds']:.1f} s, {report['median_seconds']:.2f} s for the median case"
    if comparison := report.get("comparison"):
        before, now = _fraction(comparison["before"]), _fraction(comparison["now"])
        yield f"before  {before}, and now {now}, on the cases that both runs have"
        for change in ("fixed", "broken"):
            yield from (f"{change:<7} {question}" for question in comparison[change])


def _case_report(score: Score) -> Json:
    case, transcript = score.case, score.transcript
    return {
        "question": case.question,
        "history": list(case.history),
        "follows": case.follows,
        "user": case.user,
        "tags": list(case.tags),
        "ok": not score.miss,
        "miss": score.miss,
        "checks": {check: not miss for check, miss in score.misses.items()},
        "calls": list(map(vars, transcript.calls)),
        "answer": transcript.text,
        "figures": _figures(score),
        "tokens": transcript.tokens,
        "seconds": round(transcript.seconds, 3),
    }


def _figures(score: Score) -> Json:
    """Checked again here, since the router that answered may be an older one."""
    case, transcript = score.case, score.transcript
    words = transcript.text.partition(MARK)[0]
    results = [jsontext.dumps(call.output) for call in transcript.calls]
    results += [jsontext.dumps(call.arguments) for call in transcript.calls]
    results += [jsontext.dumps({"paging": call.paging}) for call in transcript.calls if call.paging]
    earlier, today = "\n".join(case.history), f"{datetime.now(UTC):%F}"
    unmarked = figures_not_found(results, MARKED.sub("", words), case.question, earlier, today)
    return {"marked": MARKED.findall(words), "unmarked": unmarked if results or case.tools else []}


def _key(case: Json) -> tuple[str | None, ...]:
    """The model's own earlier answers differ from run to run."""
    history = case["history"][:: 2 if case.get("follows") else 1]
    return case["user"], *history, case["question"]


def _tally(verdicts: list[bool]) -> Json:
    return {"right": sum(verdicts), "of": len(verdicts)}


def _fraction(tally: Json) -> str:
    return f"{tally['right']}/{tally['of']}"
