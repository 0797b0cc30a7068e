"""Lists the kept runs, and the machines that failed or needed recovery across them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from maasflow.model.result import KeptRun, MachineResult, Outcome, Result
from maasflow.model.text import counted, duration
from maasflow.report.json_output import FORMAT, Document
from maasflow.report.lines import Line, Style, local_time, one_line, outcome_words, table


def run_listing(runs: Sequence[KeptRun]) -> list[Line]:
    """A table with a row for each run."""
    rows = [(("Run", "Started", "Took", "Command", "Result", "Machines"), Style.PLAIN)]
    for run in runs:
        result = run.result
        outcomes = Counter(machine.outcome for machine in result.machines.values())
        tally = ", ".join(f"{count} {outcome_words(outcome)}" for outcome, count in outcomes.most_common())
        if result.under_way:
            took, verdict, style = "", "under way", Style.PLAIN
        else:
            took, style = duration(result.seconds), Style.GOOD if result.ok else Style.BAD
            verdict = "ok" if result.ok else "ended early" if result.error else "failed"
        rows.append(((str(run.number), local_time(result.started), took, run.command, verdict, tally), style))
    return table(rows)


@dataclass
class _Record:
    """One machine's totals."""

    runs: int = 0
    troubled_runs: int = 0
    last_trouble: float = 0.0
    outcome: Outcome = Outcome.REACHED
    recipes: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    titles: dict[str, str] = field(default_factory=dict)
    overridden_tests: Counter[str] = field(default_factory=Counter)

    def add(self, machine: MachineResult, started: float) -> None:
        causes = [failure.cause for failure in machine.failures]
        failed = machine.outcome in (Outcome.FAILED, Outcome.TIMED_OUT)
        # Wrong hardware, for one, stops a machine although none of its tries has failed.
        if failed and machine.cause and machine.cause.key not in {cause.key for cause in causes}:
            causes.append(machine.cause)
        self.runs += 1
        self.outcome = machine.outcome
        self.recipes.update(machine.recoveries)
        self.causes.update(cause.key for cause in causes)
        self.titles |= {cause.key: cause.title for cause in causes}
        self.overridden_tests.update(machine.overridden_tests)
        if failed or causes or machine.recoveries or machine.overridden_tests:
            self.troubled_runs += 1
            self.last_trouble = started


def _troubled(runs: Sequence[Result]) -> dict[str, _Record]:
    records: dict[str, _Record] = {}
    for run in runs:
        for name, machine in run.machines.items():
            if machine.outcome not in (Outcome.IGNORED, Outcome.SKIPPED):
                records.setdefault(name, _Record()).add(machine, run.started)
    ranked = sorted(records.items(), key=lambda each: (-each[1].troubled_runs, -each[1].recipes.total(), each[0]))
    return {name: record for name, record in ranked if record.troubled_runs}


def history_listing(runs: Sequence[Result]) -> list[Line]:
    """Each machine that failed or needed recovery in one or more runs, given oldest first. The worst is on top."""
    records = _troubled(runs)
    period = f"{counted(len(runs), 'run')} since {local_time(runs[0].started)}"
    if not records:
        return [Line(f"No machine failed or needed recovery in {period}.", Style.GOOD)]
    again = sum(record.troubled_runs > 1 for record in records.values())
    verdict = f"{counted(len(records), 'machine')} failed or needed recovery in {period}; {again} in more than one."
    return [*(line for name, record in records.items() for line in _entry(name, record)), Line(verdict)]


def _entry(name: str, record: _Record) -> Iterator[Line]:
    yield Line(
        f"{one_line(name)}: trouble in {record.troubled_runs} of {counted(record.runs, 'run')}, "
        f"last on {local_time(record.last_trouble)}; latest outcome: {outcome_words(record.outcome)}",
        Style.WARNING if record.troubled_runs > 1 else Style.PLAIN,
    )
    for label, tally in (
        ("Recipes", record.recipes.most_common()),
        ("Causes", [(record.titles[key], count) for key, count in record.causes.most_common()]),
        ("Overridden tests", record.overridden_tests.most_common()),
    ):
        if tally:
            yield Line(f"{label}: " + "; ".join(f"{one_line(what)} ({count})" for what, count in tally), indent=2)
    yield Line()


def history_document(runs: Sequence[Result]) -> Document:
    """The same history, as a JSON document."""
    return {
        "format": FORMAT,
        "ok": True,
        "runs": len(runs),
        "since": runs[0].started,
        "machines": {
            name: {
                "runs": record.runs,
                "troubled_runs": record.troubled_runs,
                "last_trouble": record.last_trouble,
                "outcome": record.outcome.value,
                "recipes": dict(record.recipes.most_common()),
                "causes": dict(record.causes.most_common()),
                "overridden_tests": dict(record.overridden_tests.most_common()),
            }
            for name, record in _troubled(runs).items()
        },
    }
