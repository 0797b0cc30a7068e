"""Draws the comparisons as an SVG that needs nothing from outside."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.rollout import Comparison

WIDTH, HEIGHT, TOP, BOTTOM, PANEL = 900, 360, 70, 310, 350
COLOURS = ("#0072b2", "#d55e00", "#009e73")
GREY, GRID = "#555", "#ddd"


def _text(x: float, y: float, words: str, anchor: str = "middle", colour: str = GREY, size: int = 12) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}" font-size="{size}">{escape(words)}</text>'


def _line(points: Sequence[tuple[float, float]], colour: str, style: str = "") -> str:
    path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {style}/>'


def _bar(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def _deployed_over_time(run: Comparison, left: float) -> Iterator[str]:
    minutes = 15 * (int(max(run.fleet.ideal, *(rollout.last for rollout in run.rollouts)) / 900) + 1)

    def at(seconds: float, machines: float) -> tuple[float, float]:
        return left + PANEL * seconds / 60 / minutes, BOTTOM - (BOTTOM - TOP) * machines / run.size

    yield _text(left, TOP - 16, f"Machines deployed, of {run.size:,}", "start", "#000", 14)
    for quarter in range(5):
        _, y = at(0, run.size * quarter / 4)
        yield _line([(left, y), (left + PANEL, y)], GRID) + _text(left - 6, y + 4, f"{run.size * quarter / 4:g}", "end")
    for minute in range(0, minutes + 1, 15):
        yield _text(at(60 * minute, 0)[0], BOTTOM + 18, str(minute))
    yield _text(left + PANEL / 2, BOTTOM + 38, "minutes")
    x, _ = at(run.fleet.ideal, 0)
    yield _line([(x, TOP), (x, BOTTOM)], GREY, 'stroke-dasharray="4"') + _text(x - 5, BOTTOM - 8, "the ideal", "end")
    # maasflow goes last, to lie on top.
    for rollout, colour in reversed(list(zip(run.rollouts, COLOURS, strict=True))):
        moments = range(0, 60 * minutes + 1, 30)
        yield _line([at(t, bisect_right(rollout.deployed_at, t)) for t in moments], colour, 'stroke-width="2"')


def _reads(runs: Sequence[Comparison], left: float) -> Iterator[str]:
    decades = math.ceil(math.log10(max(rollout.costs.reads.seconds for run in runs for rollout in run.rollouts)))
    decade, group = (BOTTOM - TOP) / decades, PANEL / len(runs)
    yield _text(left, TOP - 16, "MAAS's seconds spent on reads (log scale)", "start", "#000", 14)
    for power in range(decades + 1):
        y = BOTTOM - decade * power
        yield _line([(left, y), (left + PANEL, y)], GRID) + _text(left - 6, y + 4, f"{10**power:,}", "end")
    for place, run in enumerate(runs):
        yield _text(left + group * (place + 0.5), BOTTOM + 18, f"{run.size:,}")
        for nth, (rollout, colour) in enumerate(zip(run.rollouts, COLOURS, strict=True)):
            height = decade * math.log10(max(rollout.costs.reads.seconds, 1))
            yield _bar(left + group * (place + (nth + 0.5) / 4), BOTTOM - height, group / 4 - 2, height, colour)
    yield _text(left + PANEL / 2, BOTTOM + 38, "machines")


def draw(runs: Sequence[Comparison]) -> str:
    """Machines deployed over time in the smallest fleet, and the cost of reads in each fleet."""
    legend = [
        _bar(50 + 150 * nth, 14, 12, 12, colour) + _text(68 + 150 * nth, 25, rollout.tool, "start", "#000", 13)
        for nth, (rollout, colour) in enumerate(zip(runs[0].rollouts, COLOURS, strict=True))
    ]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">',
        _bar(0, 0, WIDTH, HEIGHT, "#fff"),
        *legend,
        _text(WIDTH - 30, 25, "Against the simulator; the baselines are our models", "end"),
        *_deployed_over_time(runs[0], 50),
        *_reads(runs, 520),
        "</svg>\n",
    ]
    return "\n".join(parts)
