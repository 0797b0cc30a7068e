import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from maasflow.model.events import Changed, Looked, Recovering, Started
from maasflow.model.result import Outcome
from maasflow.report.live import LiveView, RunProgress, Screen, frame

FOREIGN = "[/red] [bold]:smile: \x1b[2J"


def shown(changes, screen=None, now=0):
    progress = RunProgress(Started(0, "Deployed", tuple({change.machine for change in changes}), 2))
    for event in [*changes, Looked(now, 1)]:
        progress.note(event)
    return frame(progress, screen or Screen()).plain.split("\n")


def deploying(count, **more):
    return [Changed(0, f"kvm{number:03}", "Deploying", deadline=7200, **more) for number in range(count)]


def test_machines_that_need_attention_come_first_with_attempt_and_time_left_on_the_runs_clock():
    troubled = Changed(0, "y", "Broken", troubled=True, attempt=1, deadline=1800)
    lost = Changed(0, "z", "Failed testing", "spent", outcome=Outcome.FAILED)

    rows = shown([*deploying(498), Recovering(0, "y", "redeploy", 1, 2, "Allocated"), troubled, lost], now=600)

    assert rows[5].split() == ["z", "Failed", "testing", "failed:", "spent"]
    assert rows[6].split() == ["y", "Broken", "1/2", "20m", "redeploy"]
    assert rows[7].split() == ["kvm000", "Deploying", "1h50m"]
    assert rows[-1] == f"and {500 - len(rows[5:-1])} more"


def test_the_counts_follow_a_machine_that_a_person_repairs_and_leave_out_ignored_ones():
    rows = shown(
        [
            *deploying(2),
            Changed(0, "db01", "Ready", outcome=Outcome.IGNORED),
            Changed(0, "kvm000", "Failed deployment", outcome=Outcome.FAILED),
            Changed(0, "kvm000", "Deployed", outcome=Outcome.REACHED),
        ]
    )

    assert "1/2 Deployed" in rows[1]
    assert "stopped" not in rows[1]
    assert rows[2] == "1 Deploying   1 Deployed"


@pytest.mark.parametrize("count", [0, 5, 500])
@pytest.mark.parametrize("screen", [Screen(80, 24), Screen(40, 10), Screen(200, 60)])
def test_the_frame_fits_the_terminal(count, screen):
    rows = shown(deploying(count, note="電源 " * 90), screen)

    assert len(rows) < screen.height
    assert max(map(cell_len, rows)) <= screen.width


def test_a_terminal_without_unicode_gets_ascii_of_the_same_width():
    rows = shown(deploying(3, note="é" * 90), Screen(unicode=False))

    assert all(row.isascii() and len(row) <= 80 for row in rows)


def test_markup_and_escapes_stay_text_in_the_frame_and_above_it_and_the_cursor_comes_back():
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, width=120, height=24, _environ={"TERM": "xterm"})

    with LiveView(console) as view:
        view(Started(0, "Ready", ("a",), 1))
        view(Changed(0, "a", "New", f"note {FOREIGN}"))
        view(Recovering(0, "a", "recreate", 1, 1, "New", f"why {FOREIGN}"))

    drawn = screen.getvalue()
    assert "note [/red] [bold]:smile: \\x1b[2J" in drawn
    assert "why [/red] [bold]:smile: \\x1b[2J" in drawn
    assert "\x1b[2J" not in drawn
    assert drawn.rindex("\x1b[?25h") > drawn.rindex("\x1b[?25l")
