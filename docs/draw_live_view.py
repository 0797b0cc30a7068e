"""Draws live-view.svg from a simulation of the example rack: `python docs/draw_live_view.py [FILE]`."""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from maasflow import api
from maasflow.cli.simulate import simulation
from maasflow.cli.terminal import Terminal
from maasflow.model.events import Looked, Recovering, Started
from maasflow.report.live import RunProgress, Screen, frame, recovery_line

ROOT = Path(__file__).resolve().parent.parent
SCREEN = Screen(width=80, height=24)

# rich's own template loads a font from the web.
TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
text {{ font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; font-size: {char_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}{matrix}</g>
</svg>
"""


def liveliest_moment() -> Text:
    """The screen at the moment of the run that shows the most kinds of thing at once."""
    checked = api.check(ROOT / "pillar")
    events = []
    with simulation(Terminal(), checked.fleet, str(ROOT / "scenario.yaml"), {}) as connection:
        api.deploy(pillar=checked, on_event=events.append, **connection)
    progress = RunProgress(next(event for event in events if isinstance(event, Started)))
    above, moments = [], []
    for event in events:
        progress.note(event)
        if isinstance(event, Recovering):
            line = recovery_line(event, SCREEN)
            above.append(Text(line.text, line.style.value))
        if isinstance(event, Looked):
            interest = (bool(progress.reached), len(+progress.statuses))
            moments.append((interest, Text("\n").join([*above, frame(progress, SCREEN, "Simulation")])))
    return max(moments, key=lambda moment: moment[0])[1]


if __name__ == "__main__":
    console = Console(file=io.StringIO(), record=True, width=SCREEN.width)
    console.print(liveliest_moment())
    picture = console.export_svg(title="maasflow deploy --simulate", code_format=TEMPLATE, unique_id="live")
    Path(sys.argv[1] if sys.argv[1:] else ROOT / "docs" / "live-view.svg").write_text(picture, encoding="utf-8")
