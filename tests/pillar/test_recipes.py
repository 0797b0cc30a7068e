from dataclasses import replace
from textwrap import dedent, indent

import pytest

from maasflow.model.recipe import BUILT_IN, Recipe, Step
from maasflow.model.status import Status

KNOWN = {recipe.name: recipe for recipe in BUILT_IN}
MARKS = (Step.MARK_BROKEN, Step.MARK_FIXED)


@pytest.fixture
def recipes(region):
    """Loads the text under recovery:recipes, where it starts on line 5."""
    return lambda text: region("recovery:\n  recipes:\n" + indent(dedent(text), "    "))


def by_name(checked):
    assert (checked.errors, checked.warnings) == ((), ())
    return {recipe.name: recipe for recipe in checked.fleet.recovery.recipes}


def test_a_custom_recipe_comes_before_those_built_in(recipes):
    checked = recipes("""\
        Wipe_First:
          status: failed_deployment|Allocated
          message: "luks|crypt"
          after: Redeploy
          steps: [mark_broken, Mark-Fixed, fio, deploy]
        """)

    on = frozenset({Status.FAILED_DEPLOYMENT, Status.ALLOCATED})
    own = Recipe("wipe-first", on, (*MARKS, Step.FIO), after="redeploy", message="luks|crypt")
    assert tuple(by_name(checked).values()) == (own, *BUILT_IN)


@pytest.mark.parametrize(
    ("text", "name", "changes"),
    [
        ("redeploy-after-fio: false", "redeploy-after-fio", {"enabled": False}),
        ("redeploy: off", "redeploy", {"enabled": False}),
        ("finish_release: yes", "finish-release", {"enabled": True}),
        ("abort-hung: {stuck_for: 20m}", "abort-hung", {"enabled": True, "stuck_for": 1200}),
        ("abort-hung: {stuck_for: 20m, enabled: no}", "abort-hung", {"stuck_for": 1200}),
        ("abort-hung:", "abort-hung", {}),
        ("redeploy-after-fio: {after: ''}", "redeploy-after-fio", {"after": None}),
        ("recreate: {status: New}", "recreate", {"on": {Status.NEW}}),
    ],
)
def test_a_known_recipe_is_switched_or_changed_in_its_place(recipes, text, name, changes):
    expected = KNOWN | {name: replace(KNOWN[name], **changes)}

    assert list(by_name(recipes(text)).items()) == list(expected.items())


def test_every_built_in_recipe_passes_the_rules_for_custom_ones(recipes):
    found = by_name(recipes("\n".join(f"{name}: true" for name in KNOWN)))

    assert [name for name, recipe in found.items() if recipe.enabled] == list(KNOWN)


@pytest.mark.parametrize(
    ("status", "steps", "expected"),
    [
        ("[Failed testing]", "override_failed_testing", (Step.OVERRIDE_TESTING,)),
        ("Deploying", "abort, release", (Step.ABORT, Step.RELEASE)),
        ("[Commissioning, Testing]", "[abort, commission]", (Step.ABORT, Step.COMMISSION)),
        ("Failed testing", "[delete, create]", (Step.DELETE, Step.CREATE)),
    ],
)
def test_steps_that_maas_would_accept_are_taken(recipes, status, steps, expected):
    assert by_name(recipes(f"own:\n  status: {status}\n  steps: {steps}"))["own"].steps == expected


def test_a_machines_recipes_come_before_the_sites_and_change_no_other_machine(region):
    checked = region("""\
        recovery:
          recipes:
            site: {status: Allocated, steps: release}
            recreate: false
        machines:
          kvm01:
            recovery:
              recipes:
                site: false
                recreate: true
                mine: {status: Allocated, steps: release, after: redeploy}
          kvm02:
            recovery: {fio: none}
        """)

    def first(name):
        return [(recipe.name, recipe.enabled) for recipe in checked.fleet.machines[name].recovery.recipes[:3]]

    assert checked.errors == ()
    assert first("kvm01") == [("mine", True), ("site", False), ("recreate", True)]
    assert first("kvm02") == [("site", True), ("recreate", False), ("recommission", True)]


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        ("redeplyo: false", "redeplyo", 'Did you mean "redeploy"?'),
        ("redeploy: perhaps", "redeploy", "true, false, or a mapping"),
        ("own: [release]", "own", "true, false, or a mapping"),
        ("redeploy: {stuck: 5}", "redeploy:stuck", 'Did you mean "stuck_for"?'),
        ("redeploy: {stuck_for: soon}", "redeploy:stuck_for", "not a time"),
        ("{redeploy: on, Redeploy: off}", "Redeploy", "same name"),
        ("my recipe: {status: New, steps: commission}", "my recipe", "letters, digits or dashes"),
        ("own: {status: New}", "own", '"steps: '),
        ("own: {steps: commission}", "own", '"status: '),
        ("own: {status: Deployed, steps: release}", "own:status", "that is Deployed"),
        ("own: {status: Faild testing, steps: release}", "own:status", 'Did you mean "Failed testing"?'),
        ("own: {status: New, steps: comission}", "own:steps", 'Did you mean "commission"?'),
        ("own: {status: New, steps: [{fio: all}]}", "own:steps", "one value"),
        ("own: {status: Allocated, steps: deploy}", "own:steps", "other than deploy"),
        ("own: {status: Allocated, steps: [deploy, release]}", "own:steps", "Only the last"),
        ("own: {status: Failed deployment, steps: fio}", "own:steps", "Step 1, fio, would be refused"),
        ("own: {status: Allocated|New, steps: [mark_broken, mark_fixed]}", "own:steps", "from New"),
        ("own: {status: Commissioning, steps: [abort, release]}", "own:steps", "then New or Ready"),
        ("own: {status: Allocated, steps: mark_broken}", "own:steps", "leave the machine Broken"),
        ("own: {status: New, steps: delete}", "own:steps", "leave the machine deleted"),
        ("own: {status: New, steps: [delete, fio, create]}", "own:steps", "directly follow"),
        ("own: {status: New, steps: create}", "own:steps", "directly follow"),
        ("own: {status: New, steps: [" + "fio, " * 21 + "]}", "own:steps", "limit"),
        ("redeploy: {status: New}", "redeploy", "would be refused"),
        ("redeploy: {message: 'a('}", "redeploy:message", "not a regular expression"),
        ("redeploy: {message: '[[:digit:]]'}", "redeploy:message", "not a regular expression"),
        ("redeploy: {message: 'a{99999999999}'}", "redeploy:message", "not a regular expression"),
        ("redeploy: {message: " + "a" * 1001 + "}", "redeploy:message", "limit"),
        ("redeploy: {after: recreat}", "redeploy:after", 'Did you mean "recreate"?'),
        ("redeploy: {after: redeploy}", "redeploy:after", "waits for itself"),
        ("redeploy: {after: redeploy-after-fio}", "redeploy:after", "redeploy after redeploy-after-fio after redeploy"),
    ],
    ids=lambda value: value[:50],
)
def test_a_wrong_recipe_gets_one_located_error(recipes, text, key, words):
    [error] = recipes(text).errors

    assert (error.file, error.line, error.key) == ("1.sls", 5, f"maas:region:recovery:recipes:{key}")
    assert words in error.message


def test_too_many_recipes_are_refused(recipes):
    [error] = recipes("\n".join(f"r{number}: {{status: New, steps: fio}}" for number in range(101))).errors

    assert "more than 100 recipes" in error.message


def test_a_wrong_recipe_of_the_site_is_not_blamed_on_the_machines_that_name_it(region):
    checked = region("""\
        recovery: {recipes: {own: {status: New, steps: delete}}}
        machines: {kvm01: {recovery: {recipes: {own: false, redeploy: {after: own}}}}}
        """)

    assert [error.line for error in checked.errors] == [3]


def test_waiting_for_a_recipe_that_is_off_gets_a_warning(recipes):
    [warning] = recipes("own: {status: Allocated, steps: release, after: abort-hung}").warnings

    assert "abort-hung is off" in warning.message
