"""The list of losses that a release asks to confirm."""

from collections.abc import Sequence

from maasflow.model.plan import Loss
from maasflow.model.text import counted
from maasflow.report.lines import Line, Style, grouped, one_line, table


def loss_listing(losses: Sequence[Loss]) -> list[Line]:
    """A table of the machines that would be wiped, with what each would lose; then addresses and pace."""
    rows = [("Machine", "System ID", "Status", "What is lost")]
    rows += [(loss.machine, loss.system_id, loss.status, loss.what) for loss in losses]
    heading = Line(f"This cannot be undone, on {counted(len(losses), 'machine')}:", Style.BAD)
    lines = [heading, *table([(row, Style.PLAIN) for row in rows])]
    if by_reason := grouped((loss.machine, loss.why) for loss in losses if loss.why):
        lines.append(Line("Why they are reimaged:"))
        lines += [Line(one_line(f"{', '.join(names)}: {why}"), indent=2) for why, names in by_reason.items()]
    if changing := [loss for loss in losses if loss.auto_addresses]:
        lines.append(Line("MAAS takes back these auto addresses, so they may change:", Style.WARNING))
        lines += [Line(one_line(f"{loss.machine}: {', '.join(loss.auto_addresses)}"), indent=2) for loss in changing]
    return [*lines, Line(_pace(losses), Style.WARNING)] if len(losses) > 1 else lines


def _pace(losses: Sequence[Loss]) -> str:
    total, canary = len(losses), losses[0].canary
    limit = min(losses[0].max_in_flight or total, total)
    if losses[0].one_zone and limit > 1:
        return f"They go down at most {limit} at a time, and in one zone at a time."
    if 0 < canary < limit:
        # The canaries may be machines that lose nothing, and so are not listed.
        return f"At most {canary} of them can go down first, as canary; then up to {limit} at once."
    return f"All {total} go down at once." if limit == total else f"They go down at most {limit} at a time."
