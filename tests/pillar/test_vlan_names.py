"""The name of a VLAN interface, which MAAS chooses."""

import pytest

from maasflow.pillar import load
from tests.harness import definition, mac


@pytest.mark.parametrize(("name", "warned"), [("stor0", ["name"]), ("eth0.100", [])])
def test_a_name_that_a_vlan_interface_would_not_get_is_a_warning(name, warned):
    interfaces = {"a": {"mac": mac(1)}, "b": {"type": "vlan", "parent": "a", "vid": 100, "name": name}}

    checked = load([{"maas": {"region": {"machines": {"kvm01": definition(1, interfaces=interfaces)}}}}])

    assert checked.errors == ()
    assert [warning.key.rpartition(":")[2] for warning in checked.warnings] == warned
