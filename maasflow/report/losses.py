"""What `release` and `deploy --reimage` show before they ask."""

from __future__ import annotations

from collections.abc import Sequence

from maasflow.model.plan import Loss
from maasflow.model.text import counted
from maasflow.report.lines import Line, Tone, table


def loss_listing(losses: Sequence[Loss]) -> list[Line]:
    """Each machine that would be wiped, with what it holds."""
    rows = [("Machine", "System ID", "Status", "What is lost")]
    rows += [(loss.machine, loss.system_id, loss.status, loss.what) for loss in losses]
    heading = Line(f"This cannot be undone, on {counted(len(losses), 'machine')}:", Tone.BAD)
    return [heading, *table([(row, Tone.PLAIN) for row in rows])]
