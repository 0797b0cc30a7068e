"""plan --fail-on, check --strict and --no-region."""

from pathlib import Path

import pytest

import maasflow as package
from tests.harness import Lab, held
from tests.sls.calls import call


@pytest.mark.parametrize(
    ("kinds", "code"),
    [("change", 1), ("failed, Blocked", 1), ("failed,drift", 0), ("drfit", 2), ("", 2), (",", 2)],
)
def test_a_plan_fails_on_the_kinds_that_are_named(maasflow, pillar, kinds, code):
    Path("scenario.yaml").write_text('machines: {kvm01: {mac: "52:54:00:00:00:01", status: Allocated, owner: dbteam}}')

    assert maasflow("plan", "--simulate", "--fail-on", kinds).code == code


def test_salt_fails_a_plan_on_drift():
    lab = Lab(machines={"kvm01": held(1, "Deployed", distro_series="noble")})

    assert call(lab, "plan", fail_on=["drift"])["retcode"] == 1
    assert "retcode" not in call(lab, "plan", fail_on="change,failed")
    assert "is not a kind" in call(lab, "plan", fail_on="all")["comment"]


def test_strict_makes_errors_of_warnings(maasflow, pillar):
    assert maasflow("check", "--strict").code == 0
    pillar.write_text(pillar.read_text() + "        colour_of_the_front: blue\n")

    lenient, strict = maasflow("check", "--json"), maasflow("check", "--json", "--strict")

    assert (lenient.code, strict.code, strict.json["ok"]) == (0, 2, False)
    assert (strict.json["errors"], strict.json["warnings"]) == (lenient.json["warnings"], [])


@pytest.mark.parametrize("run", [package.deploy, package.upgrade])
def test_no_region_leaves_the_region_alone(run):
    lab = Lab(1, {"tags": ["gpu"]}, machines={"kvm01": held(1, "Ready")})

    def planned(**options):
        return {change.target for change in package.plan(pillar=lab.pillar, **lab.connection, **options).changes}

    assert planned(no_region=True) == {"kvm01"}
    result = lab.run(run, no_region=True)
    assert (result.ok, result.region, planned()) == (True, (), {"tag gpu"})
