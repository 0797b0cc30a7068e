"""The summary at the end of a run. Machines with the same outcome are grouped, and the totals come last."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from maasflow.model.hooks import Hook, HookResult
from maasflow.model.result import MachineResult, Outcome, Result, Upgraded
from maasflow.model.scripts import PARTS
from maasflow.model.status import Status
from maasflow.model.text import counted, duration, printable
from maasflow.report.causes import CauseGroup, by_cause, further_advice, short_excerpt
from maasflow.report.lines import ABSENT, Line, Style, grouped, one_line, outcome_words, table
from maasflow.report.overrides import overridden
from maasflow.report.regions import region_faults, the_region

SIMULATION_NOTE = "This was a simulation. No real machine was touched."
#: For each hook that failed, how many different outputs are shown.
_MAX_OUTPUTS = 5
_UPGRADED = {
    Upgraded.INSTALLED: "upgraded",
    Upgraded.HOOKS_ONLY: "with only hooks left to run",
    Upgraded.CURRENT: "already current",
}
ERASURE_NOTE = "The disks are those in MAAS's record. Its events do not say which method it used on each."


def summary(result: Result) -> list[Line]:
    """Every recovery, every overridden test, and the reason for each machine that did not reach the goal."""
    ended = {name: machine for name, machine in result.machines.items() if not machine.under_way}
    sections = [
        list(_region(result)),
        list(_recoveries(result)),
        list(_overrides(result)),
        list(_erasures(result)),
        *(list(_cause(group)) for group in by_cause(result)),
        *_misses({name: machine for name, machine in ended.items() if not (machine.ok or machine.cause)}),
        *_failed_hooks(result),
        list(_left_drained(ended)),
        list(_under_way(result)),
        [Line(note, Style.WARNING) for note in result.notes],
        list(_verdict(result)),
    ]
    return [line for section in sections if section for line in (Line(), *section)]


def _listed(names: Iterable[str]) -> str:
    return one_line(", ".join(names))


def _region(result: Result) -> Iterator[Line]:
    if result.region:
        yield Line(f"{counted(len(result.region), 'change')} to {the_region(result)}:")
    yield from (Line(one_line(f"{change.target}: {change.summary}"), indent=2) for change in result.region)
    if result.region_errors:
        yield Line(f"Not done in {the_region(result)}:", Style.BAD)
    yield from (Line(one_line(f"{target}: {why}"), indent=2) for target, why in result.region_errors)


def _recoveries(result: Result) -> Iterator[Line]:
    pairs = [(name, _listed(machine.recoveries)) for name, machine in result.machines.items() if machine.recoveries]
    if pairs:
        yield Line(f"Recoveries, on {counted(len(pairs), 'machine')}:")
    for recipes, names in grouped(pairs).items():
        yield Line(f"{_listed(names)}: {recipes}", indent=2)


def _overrides(result: Result) -> Iterator[Line]:
    by_part: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for name, machine in result.machines.items():
        for test, part in overridden(machine).items():
            by_part[part].append((name, test))
    for part, pairs in by_part.items():
        yield Line(f"Failed tests that were overridden; such a machine may have {PARTS[part].fault}:", Style.WARNING)
        for test, names in grouped(pairs).items():
            yield Line(f"{_listed(names)}: {one_line(test)}", indent=2)


def _erasures(result: Result) -> Iterator[Line]:
    erased = {name: machine.erasure for name, machine in result.machines.items() if machine.erasure}
    if not erased:
        return
    rows = [("Machine", "Disk", "Serial", "Model", "Erasure", "Finished")]
    for name, erasure in erased.items():
        disks = [(disk.name, disk.serial or "unknown", disk.model or "") for disk in erasure.disks]
        rows += [(name, *disk, erasure.kind, erasure.logged) for disk in disks or [("none known", "", "")]]
    yield Line(f"MAAS logged a finished erasure on {counted(len(erased), 'machine')}:")
    yield from (replace(line, indent=2) for line in table([(row, Style.PLAIN) for row in rows]))
    yield from dict.fromkeys(Line(f"{each.kind}: {each.method}.", indent=2) for each in erased.values())
    yield Line(ERASURE_NOTE, indent=2)


def _cause(group: CauseGroup) -> Iterator[Line]:
    yield Line(f"{one_line(group.cause.title)}, on {counted(len(group.machines), 'machine')}:", Style.BAD)
    yield Line(f"Try: {one_line(group.cause.check)}", indent=2)
    yield from (line for lines in _misses(group.machines, indent=2) for line in lines)
    if example := group.example:
        name, failure = example
        script, log = one_line(failure.script or "The log"), printable(short_excerpt(failure))
        lead = "failed with:" if failure.excerpt_at_error else "ends with:"
        yield Line(f"{script} on {one_line(name)} " + (lead if log else "failed, with no output."), indent=2)
        yield from (Line(f"| {row}", indent=4, wraps=False) for row in log.splitlines())


def _misses(missed: Mapping[str, MachineResult], indent: int = 0) -> Iterator[list[Line]]:
    pairs = ((name, (machine.outcome, machine.status, further_advice(machine))) for name, machine in missed.items())
    for (outcome, status, advice), names in grouped(pairs).items():
        heading = f"{counted(len(names), 'machine')} {outcome_words(outcome)} ({one_line(status or ABSENT)}):"
        lines = [Line(heading, Style.PLAIN if indent else Style.BAD, indent)]
        for reason, alike in grouped((name, missed[name].reason) for name in names).items():
            lines.append(Line(_listed(alike), indent=indent + 2))
            lines += [Line(reason, indent=indent + 4)] if reason else []
        yield [*lines, Line(f"{'Also' if indent else 'Try'}: {advice}", indent=indent + 2)] if advice else lines


def _failed_hooks(result: Result) -> Iterator[list[Line]]:
    failed: dict[Hook, dict[str, HookResult]] = defaultdict(dict)
    for name, machine in result.machines.items():
        for each in machine.hooks:
            if each.error:
                failed[each.hook][name] = each
    for hook, results in failed.items():
        lines = [Line(f"The {hook} hook failed, on {counted(len(results), 'machine')}:", Style.BAD)]
        alike = list(grouped((name, (each.error, each.output)) for name, each in results.items()).items())
        for (error, output), names in alike[:_MAX_OUTPUTS]:
            lines.append(Line(f"{_listed(names)}: {one_line(error)}", indent=2))
            lines += [Line(f"| {row}", indent=4, wraps=False) for row in printable(output).splitlines()[-8:]]
        if others := [name for _, names in alike[_MAX_OUTPUTS:] for name in names]:
            lines.append(Line(f"{_listed(others)}: their output is in the HTML, JUnit and JSON reports", indent=2))
        yield lines


def _left_drained(machines: Mapping[str, MachineResult]) -> Iterator[Line]:
    if names := [name for name, machine in machines.items() if machine.left_drained]:
        yield Line(f"Left drained, or partly so: {_listed(names)}", Style.BAD)
        yield Line("An upgrade with the same hooks goes on from there, and restores each.", indent=2)


def _under_way(result: Result) -> Iterator[Line]:
    for outcome in (Outcome.RUNNING, Outcome.QUEUED):
        machines = {name: machine for name, machine in result.machines.items() if machine.outcome is outcome}
        if machines:
            yield Line(f"{counted(len(machines), 'machine')} {outcome}:")
        for words, names in grouped((name, _progress(each)) for name, each in machines.items()).items():
            yield Line(_listed(names) + (f": {words}" if words else ""), indent=2)


def _progress(machine: MachineResult) -> str:
    note = machine.reason if machine.reason != machine.outcome.value else None
    return one_line("; ".join(filter(None, (machine.status, note))))


def _verdict(result: Result) -> Iterator[Line]:
    if result.under_way:
        yield from (Line(result.error or ""), Line(verdict_words(result)))
        return
    if result.error:
        yield Line(f"Ended early: {result.error}", Style.BAD)
    if words := verdict_words(result):
        yield Line(words, Style.GOOD if result.ok else Style.BAD)


def verdict_words(result: Result) -> str:
    """How many machines reached the goal, in one sentence. Empty if the run ended before it had any."""
    if result.error and not (result.machines or result.under_way):
        return ""
    outcomes = Counter(machine.outcome for machine in result.machines.values())
    reached = outcomes.pop(Outcome.REACHED, 0)
    total = len(result.machines) - outcomes[Outcome.IGNORED]
    rest = ", ".join(f"{count} {outcome_words(outcome)}" for outcome, count in outcomes.items())
    ready = sum(
        each.outcome is Outcome.REACHED and each.status == Status.READY.value for each in result.machines.values()
    )
    if spares := ready if result.goal == Status.DEPLOYED.value else 0:
        reached, total = reached - spares, total - spares
        rest = "; ".join(filter(None, (f"{counted(spares, 'spare')} reached Ready", rest)))
    text = f"{reached} of {counted(total, 'machine')} reached {result.goal}"
    text = f"Under way: {text} so far" if result.under_way else f"{text} in {duration(result.seconds)}"
    work = Counter(machine.upgrade for machine in result.machines.values())
    if done := ", ".join(f"{work[kind]} {words}" for kind, words in _UPGRADED.items() if work[kind]):
        text += f" ({done})"
    return "; ".join(filter(None, (text, rest, region_faults(result)))) + "."
