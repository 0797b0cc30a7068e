"""Draws the comparisons as an SVG that needs nothing from outside."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.costs import Rollout
from benchmarks.fleets import Fleet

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


def _deployed_over_time(fleet: Fleet, rollouts: Sequence[Rollout], left: float) -> Iterator[str]:
    size, minutes = len(fleet.servers), 15 * (int(max(fleet.bound, *(run.last for run in rollouts)) / 900) + 1)

    def at(seconds: float, machines: float) -> tuple[float, float]:
        return left + PANEL * seconds / 60 / minutes, BOTTOM - (BOTTOM - TOP) * machines / size

    yield _text(left, TOP - 16, f"Machines deployed, of {size:,}, on MAAS {fleet.version}", "start", "#000", 14)
    for quarter in range(5):
        _, y = at(0, size * quarter / 4)
        yield _line([(left, y), (left + PANEL, y)], GRID) + _text(left - 6, y + 4, f"{size * quarter / 4:g}", "end")
    for minute in range(0, minutes + 1, 15):
        yield _text(at(60 * minute, 0)[0], BOTTOM + 18, str(minute))
    yield _text(left + PANEL / 2, BOTTOM + 38, "minutes")
    x, _ = at(fleet.bound, 0)
    yield _line([(x, TOP), (x, BOTTOM)], GREY, 'stroke-dasharray="4"') + _text(x - 5, BOTTOM - 8, "the bound", "end")
    # maasflow goes last, to lie on top.
    for rollout, colour in reversed(list(zip(rollouts, COLOURS, strict=True))):
        moments, times = range(0, 60 * minutes + 1, 30), sorted(rollout.deployed_at.values())
        yield _line([at(t, bisect_right(times, t)) for t in moments], colour, 'stroke-width="2"')


def draw(panels: Sequence[tuple[Fleet, Sequence[Rollout]]]) -> str:
    """Machines deployed over time by the three tools, for each of two fleets."""
    legend = [
        _bar(50 + 150 * nth, 14, 12, 12, colour) + _text(68 + 150 * nth, 25, rollout.tool, "start", "#000", 13)
        for nth, (rollout, colour) in enumerate(zip(panels[0][1], COLOURS, strict=True))
    ]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">',
        _bar(0, 0, WIDTH, HEIGHT, "#fff"),
        *legend,
        _text(WIDTH - 30, 25, "Against the simulator; the baselines are our models", "end"),
        *(part for nth, panel in enumerate(panels) for part in _deployed_over_time(*panel, 50 + 470 * nth)),
        "</svg>\n",
    ]
    return "\n".join(parts)
