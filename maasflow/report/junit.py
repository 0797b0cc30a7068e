"""A run as JUnit XML, with one test case for each machine, for the dashboards of CI systems."""

import time
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from maasflow.model.result import MachineResult, Outcome, Result
from maasflow.model.text import printable
from maasflow.report.causes import further_advice, is_hook_output
from maasflow.report.lines import ABSENT, hook_words, local_time, outcome_words
from maasflow.report.overrides import overridden
from maasflow.report.summary import SIMULATION_NOTE, verdict_words

_VERDICTS = {
    Outcome.FAILED: "failure",
    Outcome.TIMED_OUT: "failure",
    Outcome.BLOCKED: "failure",
    Outcome.INTERRUPTED: "error",
    Outcome.SKIPPED: "skipped",
    Outcome.IGNORED: "skipped",
    Outcome.RUNNING: "skipped",
    Outcome.QUEUED: "skipped",
}


def junit(result: Result, simulated: bool = False) -> str:
    """The XML document. It shows a failure or an error whenever the run has ended and was not ok."""
    suite = _element("testsuite", name="maasflow rehearsal" if simulated else "maasflow")
    suite.extend([_case(name, machine, result) for name, machine in result.machines.items()])
    suite.extend(list(_region_cases(result)))
    is_red = suite.find("*/failure") is not None or suite.find("*/error") is not None
    if result.under_way:
        suite.append(run := _element("testcase", classname="maasflow", name="the run", time="0"))
        run.append(_element("skipped", result.error or "", message=verdict_words(result)))
    elif result.error or not (result.ok or is_red):
        suite.append(run := _element("testcase", classname="maasflow", name="the run", time="0"))
        message = result.error or "Some machines were never started."
        run.append(_element("error", message, message=message, type="ended_early"))
    if notes := [*result.notes, *([SIMULATION_NOTE] if simulated else [])]:
        suite.append(_element("system-out", "\n".join(notes)))

    totals = {
        "tests": str(len(suite.findall("testcase"))),
        "failures": str(len(suite.findall("*/failure"))),
        "errors": str(len(suite.findall("*/error"))),
        "time": f"{result.seconds:.3f}",
    }
    suite.attrib |= totals | {"skipped": str(len(suite.findall("*/skipped")))}
    if result.started:
        suite.set("timestamp", time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(result.started)))
    root = Element("testsuites", totals)
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _element(tag: str, text: str = "", /, **attributes: str) -> Element:
    # XML has no way to write most control characters, and ElementTree would pass them on.
    element = Element(tag, {name: printable(value) for name, value in attributes.items()})
    element.text = printable(text) or None
    return element


def _case(name: str, machine: MachineResult, result: Result) -> Element:
    case = _element("testcase", classname="maasflow.machines", name=name, time=f"{_seconds(machine, result):.3f}")
    details = "\n".join(_details(machine))
    if verdict := _VERDICTS.get(machine.outcome):
        parts = (outcome_words(machine.outcome), machine.cause.title if machine.cause else None, machine.reason)
        kind = {} if verdict == "skipped" else {"type": machine.cause.key if machine.cause else machine.outcome.value}
        case.append(_element(verdict, details, message=": ".join(filter(None, parts)), **kind))
    else:
        case.append(_element("system-out", details))
    return case


def _region_cases(result: Result) -> Iterator[Element]:
    for target in dict.fromkeys([*(change.target for change in result.region), *dict(result.region_errors)]):
        case = _element("testcase", classname="maasflow.region", name=target, time="0")
        if why := "; ".join(why for each, why in result.region_errors if each == target):
            case.append(_element("failure", why, message=why, type="region"))
        if made := [change.summary for change in result.region if change.target == target]:
            case.append(_element("system-out", "\n".join(made)))
        yield case


def _seconds(machine: MachineResult, result: Result) -> float:
    if not machine.timeline:
        return 0
    has_settled = machine.outcome not in (Outcome.TIMED_OUT, Outcome.INTERRUPTED, Outcome.RUNNING)
    end = machine.timeline[-1].start if has_settled else result.started + result.seconds
    return max(0, end - machine.timeline[0].start)


def _details(machine: MachineResult) -> Iterator[str]:
    yield from _labelled(
        ("Status", machine.status or ABSENT),
        ("System ID", machine.system_id),
        ("Reason", machine.reason),
        ("Try", machine.cause.check if machine.cause else None),
        ("Also" if machine.cause else "Try", further_advice(machine)),
        ("Recoveries", ", ".join(machine.recoveries)),
        ("Overridden tests", ", ".join(overridden(machine))),
    )
    for failure in machine.failures:
        yield f"\n{local_time(failure.at)} {failure.status}: {failure.cause.title}"
        yield from _labelled(("MAAS said", failure.message), ("Script", failure.script))
        yield from _quoted("" if is_hook_output(machine, failure) else failure.excerpt)
        yield from (f"Event: {event}" for event in failure.events)
    for hook in machine.hooks:
        yield f"\nThe {hook.hook} hook {hook_words(hook)}"
        yield from _quoted(hook.output)


def _quoted(log: str) -> Iterator[str]:
    return (f"  | {row}" for row in printable(log).splitlines())


def _labelled(*facts: tuple[str, str | None]) -> Iterator[str]:
    return (f"{label}: {fact}" for label, fact in facts if fact)
