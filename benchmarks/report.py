"""The figures as Markdown tables, and as a chart."""

import os
import platform
import re
from html import escape
from itertools import filterfalse
from pathlib import Path
from statistics import median

from benchmarks.figures import Fact, Ratio

_VERDICTS = {True: "Met", False: "**Missed**", None: ""}
_RATIOS_HEAD = """\
| Work | Beside | Specwire | It | Ratio (middle half) | Target | |
|---|---|--:|--:|--:|--:|---|"""
_FACTS_HEAD = "| | | |\n|---|---|---|"
_FIGURES = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end -->)", re.DOTALL)
_ROW, _LEFT, _LONGEST_BAR = 40, 20, 630


def tables(rows: list[str]) -> str:
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    cores, kind = len(os.sched_getaffinity(0)), cpu.strip(": \t") or platform.machine()
    lines = [
        f"Measured on Linux, on {cores} cores of {kind}.",
        "",
        _RATIOS_HEAD,
        *filter(_is_ratio, rows),
        "",
        _FACTS_HEAD,
        *filterfalse(_is_ratio, rows),
    ]
    return "\n".join(lines) + "\n"


def publish(page: Path, chart: Path, rows: list[str], *, keeps_others: bool) -> None:
    """Writes the rows into the page, each in the place of the one for the same work."""
    text = page.read_text()
    old = _FIGURES.search(text)[0].replace(_RATIOS_HEAD, "").replace(_FACTS_HEAD, "")
    kept = [line for line in old.splitlines() if keeps_others and line.startswith("|")]
    rows = list({_subject(each): each for each in [*kept, *rows]}.values())
    page.write_text(_FIGURES.sub(lambda _: tables(rows), text))
    chart.write_text(_chart(list(filter(_is_ratio, rows))))


def row(figure: Ratio | Fact) -> str:
    if isinstance(figure, Fact):
        return f"| {figure.subject} | {figure.finding} | {_VERDICTS[figure.met]} |"
    ours, theirs = (_ms(median(side)) for side in (figure.ours, figure.theirs))
    ratio = "{:.3f} ({:.3f}–{:.3f})".format(figure.value, *figure.spread)
    verdict = _VERDICTS[figure.value <= figure.target]
    cells = [figure.work, figure.beside, ours, theirs, ratio, str(figure.target), verdict]
    return f"| {' | '.join(cells)} |"


def _ms(value: float) -> str:
    return f"{value:.3g} ms" if value < 100 else f"{value:,.0f} ms"


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.split("|")[1:-1]]


def _is_ratio(row: str) -> bool:
    return len(_cells(row)) > 3


def _subject(row: str) -> tuple[str, ...]:
    return tuple(_cells(row)[: 2 if _is_ratio(row) else 1])


def _chart(ratios: list[str]) -> str:
    numbers = (float(cell.split()[0]) for ratio in ratios for cell in _cells(ratio)[4:6])
    unit = int(_LONGEST_BAR / max([1, *numbers]))
    height, one = _ROW * len(ratios) + 50, _LEFT + unit
    marks = [f'<path d="M{one} 34V{height - 6}" stroke="#999" stroke-dasharray="2 3"/>']
    for number, ratio in enumerate(ratios):
        work, beside, _, _, measured, limit, verdict = _cells(ratio)
        value = float(measured.split()[0])
        top, end, target = 50 + _ROW * number, unit * value, _LEFT + unit * float(limit)
        colour = "#0b7572" if verdict == _VERDICTS[True] else "#b3261e"
        marks += [
            f'<text x="{_LEFT}" y="{top}" stroke="#fff" stroke-width="4" paint-order="stroke">'
            f"{escape(work)}, beside {beside}</text>",
            f'<rect x="{_LEFT}" y="{top + 6}" width="{end:.0f}" height="13" fill="{colour}"/>',
            f'<path d="M{target:.0f} {top + 4}v17" stroke="#000" stroke-width="2"/>',
            f'<text x="{max(_LEFT + end, target) + 8:.0f}" y="{top + 17}" font-weight="bold">'
            f"{value:.2f}×</text>",
        ]
    title = "Specwire's time over the other's: shorter is better. Dots mark 1, a tick the target."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" width="720" '
            'font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            f'<text x="{_LEFT}" y="22" fill="#555">{title}</text>',
            *marks,
            "</svg>\n",
        ]
    )
