import pytest

from maasflow.model.spec import Rollout, Share
from maasflow.pillar import load


def ordered(after):
    return load([{"maas": {"region": {"machines": {name: {"after": names} for name, names in after.items()}}}}])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", Rollout()),
        ("{max_in_flight: 10, canary: '2', max_failures: 3}", Rollout(10, 2, Share(3))),
        ("{max_failures: 12.5 %}", Rollout(max_failures=Share(12.5, percent=True))),
    ],
)
def test_the_rollout_section_sets_the_limits(region, text, expected):
    checked = region(f"rollout: {text}")

    assert (checked.errors, checked.fleet.rollout) == ((), expected)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("max_inflight", "2", 'Did you mean "max_in_flight"?'),
        ("canary", "-1", "not a count"),
        ("max_in_flight", "10%", "not a count"),
        ("max_failures", "101%", "neither a count nor a percentage"),
        ("max_failures", "[1]", "one value"),
    ],
)
def test_a_wrong_limit_gets_one_located_error(region, key, value, words):
    [error] = region(f"rollout:\n  {key}: {value}").errors

    assert (error.line, error.key) == (4, f"maas:region:rollout:{key}")
    assert words in error.message


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("db01", ("db01",)),
        ("ctl01", ("Ctl01.example.com",)),
        ("DB01.maas, ctl02", ("db01", "ctl02")),
        (["CTL*", "ctl02"], ("Ctl01.example.com", "ctl02")),
        ("*.example.com", ("Ctl01.example.com",)),
        ("*01", ("db01", "Ctl01.example.com")),
        ([], ()),
    ],
)
def test_after_is_resolved_to_the_keys_of_other_machines(after, expected):
    checked = ordered({"kvm01": after, "db01": None, "Ctl01.example.com": None, "ctl02": "db01"})

    assert (checked.errors, checked.fleet.machines["kvm01"].after) == ((), expected)


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ("db1", 'matches "db1". Did you mean "db01"?'),
        ("web*", 'matches "web*".'),
        ("KVM01", "cannot wait for itself"),
        ("kvm*", "matches only this machine"),
        ("db*", "kvm01 after db01 after ctl01 after kvm01."),
    ],
)
def test_an_order_that_cannot_be_kept_gets_one_located_error(region, after, words):
    text = f"machines:\n  kvm01:\n    after: {after}\n  db01: {{after: ctl01}}\n  ctl01: {{after: kvm01}}"
    [error] = region(text).errors

    assert (error.line, error.key) == (5, "maas:region:machines:kvm01:after")
    assert words in error.message


def test_two_machines_that_share_a_glob_covering_both_wait_for_each_other():
    [error] = ordered({"a1": "a*", "a2": "a*"}).errors

    assert "a1 after a2 after a1" in error.message


@pytest.mark.parametrize("ending", ["", "*"])
def test_a_chain_of_thousands_is_resolved(ending):
    checked = ordered({f"m{number:04}": f"m{number + 1:04}{ending}" for number in range(4999)} | {"m4999": None})

    assert (checked.errors, checked.fleet.machines["m0000"].after) == ((), ("m0001",))


def test_a_cycle_of_thousands_gets_one_short_error():
    [error] = ordered({f"m{number}": f"m{(number + 1) % 5000}" for number in range(5000)}).errors

    assert "m6 after ... after m4999 after m0." in error.message


def test_thousands_that_share_a_glob_covering_all_get_one_error():
    [error] = ordered({f"m{number}": "m*" for number in range(3000)}).errors

    assert "m0 after m1 after m0." in error.message


def test_separate_cycles_get_an_error_each():
    errors = ordered({"a1": "a2", "a2": "a1", "b1": "b2", "b2": "b1"}).errors

    assert [error.key for error in errors] == ["maas:region:machines:a1:after", "maas:region:machines:b1:after"]


def test_machines_that_wait_for_the_same_group_share_one_list():
    machines = ordered({"a1": None, "a2": None, "b1": "a*", "b2": "a*"}).fleet.machines

    assert machines["b1"].after == ("a1", "a2")
    assert machines["b1"].after is machines["b2"].after


def test_a_password_that_runs_on_into_after_is_not_shown(machine):
    [error] = machine("after: db01\n  power_pass:s3cret words").errors

    assert "runs on" in error.message
    assert "s3cret" not in str(error)
