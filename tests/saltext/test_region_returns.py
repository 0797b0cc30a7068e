"""The runner's arguments, and what it makes of odd returns. No master is needed."""

import pytest

from maasflow.model.plan import Change
from maasflow.model.result import Result
from maasflow.report.regions import merged_result
from maasflow.report.salt_comment import comment
from maasflow.saltext.dispatch import Reply
from maasflow.saltext.master import SaltMaster
from maasflow.saltext.regions import deploy_regions, region_result


@pytest.mark.parametrize(
    ("returned", "error"),
    [
        ("'maas.deploy' is not available.", "is not available. Install maasflow there"),
        ("The minion function caused an exception: Traceback\n  File x\nMemoryError\n", "says: MemoryError"),
        ({"result": False, "retcode": 1, "comment": "No key."}, "No key."),
        ({"details": {"machines": 3}}, "the same version"),
        (True, "the same version"),
        (None, "the same version"),
    ],
)
def test_a_return_that_is_no_result_fails_its_region(returned, error):
    assert error in region_result(Reply("east", "1", returned)).error


@pytest.mark.parametrize(
    ("target", "arguments", "message"),
    [
        ((None, "glob"), {}, "Name the minions"),
        (("*", "grains"), {}, 'Did you mean "grain"?'),
        ((["a", "b"], "glob"), {}, "add tgt_type=list"),
        (("*", "glob"), {"tset": True}, 'Did you mean "test"?'),
        (("*", "glob"), {"test": "maybe"}, "test: write true or false"),
        (("*", "glob"), {"api_key": "a:b:hunter2"}, "api_key belongs to one region"),
        (("*", "glob"), {"silence": "long"}, 'silence: "long" is not a time'),
        (("*", "glob"), {"silence": 0}, "a second or more"),
        (("*", "glob"), {"html": "."}, 'html ".": that is a folder'),
        (("*", "glob"), {"html": True}, "not a file's name"),
        (("*", "glob"), {"html": "a", "junit": "./a"}, "uses that file for something else"),
        (("*", "glob"), {"junit": "absent/a.xml"}, "there is no folder"),
    ],
)
def test_a_bad_argument_is_refused_before_the_master_is_asked(target, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    returned = deploy_regions(lambda work: SaltMaster({}, *target, work), (), arguments)

    assert (returned["result"], returned["retcode"]) == (False, 2)
    assert message in returned["comment"]
    assert "hunter2" not in str(returned)


def test_notes_changes_and_errors_keep_the_name_of_their_region():
    east = Result(requests=3, notes=("breaker",), region=(Change("zone a", "create", False, "create"),))
    west = Result(requests=4, error="MAAS is gone", region_errors=(("zone a", "refused"),))

    merged = merged_result({"west": west, "east": east}, started=0, seconds=1)

    assert (merged.ok, merged.requests, merged.notes) == (False, 7, ("east: breaker",))
    assert [change.target for change in merged.region] == ["east/zone a"]
    assert merged.region_errors == (("west", "MAAS is gone"), ("west/zone a", "refused"))
    assert comment(merged).endswith("\n1 region did not finish; 1 error in the regions.")


def test_regions_that_fail_whole_are_counted_as_regions():
    merged = merged_result({"west": Result(error="MAAS is gone"), "east": Result(error="silent")}, 0, 1)

    assert comment(merged).splitlines() == [
        "Not done in the regions:",
        "  east: silent",
        "  west: MAAS is gone",
        "",
        "2 regions did not finish.",
    ]
