"""Which of the pillar's scripts go with a commissioning, which wait until it is over, and what MAAS would refuse."""

from collections.abc import Iterator, Sequence

from maasflow.decide import safety
from maasflow.decide.causes import REFUSED
from maasflow.decide.context import MachineContext
from maasflow.model.decision import Done
from maasflow.model.errors import did_you_mean
from maasflow.model.policy import Mode
from maasflow.model.result import Outcome
from maasflow.model.scripts import DEFAULT_TESTS, NOT_BY_DEFAULT, Script, ScriptChoice, ScriptLibrary
from maasflow.model.secret import Secret
from maasflow.model.status import BEFORE_READY


def _library(context: MachineContext) -> ScriptLibrary:
    return context.policy.maas.scripts or ScriptLibrary()


def _tests(context: MachineContext) -> list[Script]:
    words = context.spec.scripts.tests
    return _library(context).selected((DEFAULT_TESTS,) if words is None else words, is_test=True)


def _commissioning(context: MachineContext) -> list[Script]:
    """The scripts that the pillar selects, or else the default ones. MAAS's own always run."""
    library, words = _library(context), context.spec.scripts.commissioning
    usual = [each for each in library.scripts if not each.is_test and NOT_BY_DEFAULT not in each.tags]
    own = (each.name for each in usual if each.built_in)
    return usual if words is None else library.selected((*own, *words), is_test=False)


def _values(context: MachineContext, script: Script) -> dict[str, str | Secret]:
    """The script's parameters that the pillar gives. As in MAAS, `SCRIPT_NAME` beats `NAME`."""
    given = dict(context.spec.scripts.parameters)
    values = {name: given.get(f"{script.name}_{name}", given.get(name)) for name in script.parameters}
    return {name: value for name, value in values.items() if value is not None}


def _names_a_device(context: MachineContext, script: Script) -> bool:
    values = _values(context, script).items()
    return any(script.parameters[name] in ("storage", "interface") and value != "all" for name, value in values)


def held_back(context: MachineContext) -> list[Script]:
    """The tests that run only once the machine is Ready.

    A destructive one waits for the serial to be checked. One for a chosen disk or NIC waits until MAAS knows those:
    a create that names one is not commissioned, and a commissioning that finds the disks anew tests them all.
    """
    return [
        test for test in _tests(context) if (test.destructive and context.spec.serial) or _names_a_device(context, test)
    ]


def _choice(
    context: MachineContext, tests: tuple[str, ...] | None, commissioning: tuple[str, ...] | None, run: Sequence[Script]
) -> ScriptChoice:
    # Each parameter goes under its script's name, so that none can be taken for another field of the request.
    values = tuple((f"{each.name}_{name}", value) for each in run for name, value in _values(context, each).items())
    return ScriptChoice(tests, commissioning, values, tuple(each.name for each in run if each.destructive))


def for_commissioning(context: MachineContext, with_tests: bool = True) -> ScriptChoice:
    """The scripts that a create or a commissioning asks for."""
    wanted, later = context.spec.scripts, held_back(context)
    tests = [test for test in _tests(context) if with_tests and test not in later]
    unknown = _library(context).error and context.spec.serial  # any test may be destructive
    words = tuple(test.name for test in tests) if later or unknown else wanted.tests
    others = _commissioning(context)
    # MAAS passes a parameter only to a script that the request names, even if it runs by default.
    if words is None and any(_values(context, test) for test in tests):
        words = (DEFAULT_TESTS,)
    named = wanted.commissioning
    if given := [script.name for script in others if _values(context, script)]:
        usual = (script.name for script in others if not script.built_in)
        named = tuple(dict.fromkeys((*(usual if named is None else named), *given)))
    return _choice(context, words if with_tests else None, named, [*others, *tests])


def destructive(context: MachineContext) -> ScriptChoice:
    """The scripts that overwrite disks in a commissioning, or in the tests that follow it."""
    return _choice(
        context, None, None, [each for each in (*_commissioning(context), *_tests(context)) if each.destructive]
    )


def for_testing(context: MachineContext, tests: Sequence[Script]) -> ScriptChoice:
    """These tests alone, with their parameters."""
    return _choice(context, tuple(test.name for test in tests), None, tests)


def named_among(context: MachineContext, tests: Sequence[str]) -> list[str]:
    """Those of the tests that the pillar names, by name or by tag."""
    words, library = context.spec.scripts.tests or (), _library(context)
    named = {*words, *(test.name for test in library.selected(words, is_test=True))}
    return [test for test in tests if test in named or (words and library.error)]


def objections(context: MachineContext) -> Iterator[Done]:
    """MAAS ignores in silence a parameter that no script has and, in a create, any other mistake."""
    library, wanted = context.policy.maas.scripts, context.spec.scripts
    if library is None or context.policy.mode is Mode.RELEASE:
        return
    if library.error:
        if wanted != ScriptChoice() or context.spec.serial:
            yield _failed(f"MAAS's scripts could not be listed: {library.error}", "Run again.")
        return
    yield from _unknown_names(library, wanted.commissioning or (), is_test=False)
    yield from _unknown_names(library, wanted.tests or (), is_test=True)
    yield from _unknown_parameters(context)
    machine = context.observed.machine
    to_commission = machine is None or machine.status in BEFORE_READY
    for script in (*_commissioning(context), *_tests(context)):
        named = (wanted.tests if script.is_test else wanted.commissioning) is not None
        if (why := library.not_uploaded.get(script.name)) and (named or to_commission):
            yield _failed(
                f"its script {script.name} could not be uploaded: {why}", "Correct the script, and run again."
            )
    yield from _unusable_in_commissioning(context)


def _failed(reason: str, advice: str) -> Done:
    return Done(Outcome.FAILED, reason, advice, REFUSED)


def _unknown_names(library: ScriptLibrary, words: Sequence[str], is_test: bool) -> Iterator[Done]:
    kind, other = ("testing", "commissioning") if is_test else ("commissioning", "testing")
    known = {word for each in library.scripts if each.is_test is is_test for word in (each.name, *each.tags)}
    for word in words:
        if word not in known:
            hint = f" It belongs in {other}_scripts." if library.selected([word], not is_test) else ""
            reason = f'MAAS has no {kind} script or tag "{word}".{hint or did_you_mean(word, sorted(known))}'
            yield _failed(reason, f"Correct it, or upload it under maas:region:{kind}_scripts.")


def _unknown_parameters(context: MachineContext) -> Iterator[Done]:
    scripts = (*_commissioning(context), *_tests(context))
    known = sorted({key for each in scripts for name in each.parameters for key in (name, f"{each.name}_{name}")})
    for key, _ in context.spec.scripts.parameters:
        if key not in known:
            reason = f'none of its scripts has the parameter "{key}".{did_you_mean(key, known)}'
            yield _failed(reason, "Correct script_parameters, or name the script in testing_scripts.")


def _unusable_in_commissioning(context: MachineContext) -> Iterator[Done]:
    """Unlike a test, a commissioning script cannot wait until the machine is Ready."""
    spec, machine = context.spec, context.observed.machine
    for script in _commissioning(context):
        if _names_a_device(context, script):
            reason = f"the commissioning script {script.name} runs before MAAS knows the disk or NIC that it is given"
            yield _failed(reason, "Give it `all`, or make it a testing script.")
        if script.destructive and spec.serial and not (machine and safety.has_serial(machine, spec)):
            reason = (
                f"the commissioning script {script.name} is destructive, and would run before the serial is checked"
            )
            yield _failed(reason, "Make it a testing script, or leave it out of commissioning_scripts.")
