"""Files that operators wrote give the machines that they describe."""

import json
import subprocess
import sys

DEFAULTS = {"ready": 1200, "deployed": 7200, "attempts": 0}


def comparable(machines):
    """After the PXE MAC, the order of MACs is free."""
    return {name: one | {"macs": one["macs"][:1] + sorted(one["macs"][1:])} for name, one in machines.items()}


def test_every_real_pillar_gives_its_expected_machines_and_timeouts(shared):
    cases = sorted((shared / "pillars").glob("*/expected.json"))
    assert cases
    for case in cases:
        files = [*case.parent.glob("params.yml"), *case.parent.glob("input.*")]
        command = [sys.executable, "-m", "maasflow", "check", "--json", *(f"--pillar={file}" for file in files)]
        found = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        expected = json.loads(case.read_text())
        assert comparable(found["machines"]) == comparable(expected["machines"]), case.parent.name
        assert found["timeout"] == (expected["timeout"] or DEFAULTS), case.parent.name
