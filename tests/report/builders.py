"""Made-up results to report."""

import random

from maasflow.model.failure import Cause, Failure
from maasflow.model.result import MachineResult, Outcome, Result, Span

STARTED = 1_772_000_000
MIRROR = Cause("mirror", "Mirror or proxy", "Check that the machines can reach the package mirror and MAAS's proxy.")
BMC = Cause("bmc-unreachable", "BMC unreachable", "Check the BMC's address and cable, and the route from the rack.")
DISK = Cause("storage", "Storage", "The disks' health, and whether an earlier install left them encrypted.")
LOG = "Running apt-get update\nErr:1 http://mirror.example.com noble InRelease\n  Connection timed out\nExit code: 100"
EVENTS = ("Powering on", "Performing PXE boot", "Installing OS", "Marking node failed")
#: A log line that tries every language that a report is written in.
FOREIGN = (
    "</pre></script><script>document.title='run'</script><img src=x onerror=alert(1)>\"' onclick=x ]]> &amp; "
    "{{ 7*7 }} [/red] [bold]:smile: \x1b[2J\x1b]0;title\x07 \x9b31m \r \x00 \u202e \ud800 \uffff end"
)
SPELT_OUT = FOREIGN[: FOREIGN.index("\x1b")] + r"\x1b[2J\x1b]0;title\x07 \x9b31m \r \x00 \u202e \ud800 \uffff end"


def machine(story, delay=0.0, pace=1.0):
    """A machine that is `clean`, `recovered`, `overridden`, `mirror`, `bmc` or `blocked`."""

    def at(minute):
        return STARTED + delay + 60 * minute * pace

    def spans(*steps):
        return tuple(Span(at(minute), *rest) for minute, *rest in steps)

    def failure(minute, status, cause, script="/tmp/install.log", log=LOG):
        return Failure(at(minute), status, cause, "Installation failed.", script, log, EVENTS)

    tested = ((0, "Commissioning"), (5, "Testing"))
    first = (*tested, (7, "Ready"), (8, "Deploying"))
    second = (*first, (16, "Failed deployment", "redeploy"), (17, "Ready"), (18, "Deploying"))
    arrived = (Outcome.REACHED, "Deployed", "4y3h7n")
    if story == "clean":
        return MachineResult(*arrived, timeline=spans(*first, (18, "Deployed")))
    if story == "recovered":
        failures = (failure(16, "Failed deployment", MIRROR),)
        return MachineResult(*arrived, ["redeploy"], failures=failures, timeline=spans(*second, (28, "Deployed")))
    if story == "overridden":
        return MachineResult(
            *arrived,
            ["override-testing"],
            overridden_tests=["smartctl-validate"],
            failures=(failure(7, "Failed testing", DISK, "smartctl-validate", "SMART: FAILED"),),
            timeline=spans(*tested, (7, "Failed testing", "override-testing"), (8, "Deploying"), (19, "Deployed")),
        )
    if story == "mirror":
        return MachineResult(
            *(Outcome.FAILED, "Failed deployment", "8bwq3e", ["redeploy"], "1 of 1 attempts spent", "Deploy again."),
            cause=MIRROR,
            failures=(failure(16, "Failed deployment", MIRROR), failure(26, "Failed deployment", MIRROR)),
            timeline=spans(*second, (26, "Failed deployment")),
        )
    if story == "bmc":
        return MachineResult(
            *(Outcome.TIMED_OUT, "New", "c7mk2p", ["recreate"], "still New after 20m", BMC.check),
            cause=BMC,
            failures=(failure(2, "New", BMC, None, ""),),
            timeline=spans((0, "Commissioning"), (1, "New"), (2, None, "recreate"), (3, "Commissioning"), (4, "New")),
        )
    return MachineResult(Outcome.BLOCKED, "Allocated", "x9", reason="owned by dbteam", timeline=spans((0, "Allocated")))


def make_result(*stories, started=STARTED):
    """A result for kvm1, kvm2…, each of the kind that `machine` takes."""
    machines = {f"kvm{n}": machine(story, started - STARTED) for n, story in enumerate(stories, 1)}
    return Result("Deployed", machines, 1920, 57, started=started)


def big_result(count):
    """Mostly clean machines, in waves."""
    chance = random.Random(1)
    stories = chance.choices(
        ["clean", "recovered", "overridden", "mirror", "bmc", "blocked"], [880, 80, 10, 20, 8, 2], k=count
    )
    machines = {
        f"rack{n // 40 + 1}-kvm{n % 40 + 1}": machine(story, n // 500 * 600, chance.uniform(0.8, 1.3))
        for n, story in enumerate(stories)
    }
    return Result("Deployed", machines, 7800, 41_000, started=STARTED)


def foreign_result():
    """A run in which every text is FOREIGN."""
    text, cause = FOREIGN, Cause(FOREIGN, FOREIGN, FOREIGN)
    failures = (Failure(STARTED, text, cause, text, text, text, (text,)),)
    timeline = (Span(STARTED, text, text),)
    lost = MachineResult(Outcome.FAILED, text, text, [text], text, text, [text], cause, failures, timeline)
    return Result(text, {text: lost}, 60, 1, text, (text,), STARTED)
