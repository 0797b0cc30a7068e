"""A machine with bonds and VLANs whose board, and so every MAC, was replaced."""

from tests.harness import Lab, definition, mac


def wired(number, **more):
    interfaces = {
        "a": {"mac": mac(number)},
        "b": {"mac": "02" + mac(number)[2:]},
        "bond0": {"type": "bond", "parents": ["a", "b"], "mode": "dhcp"},
        **more,
    }
    return definition(1, pxe_interface_mac=mac(number), interfaces=interfaces)


TAGGED = {"v": {"type": "vlan", "parent": "bond0", "vid": 7}, "br0": {"type": "bridge", "parent": "v", "links": []}}


def reimaged(machine):
    lab = Lab({"kvm01": wired(1, **TAGGED)}, hardware={"*": {"nics": 2}}, networks=[{"vid": 7}])
    assert lab.deploy().ok
    pillar = {"maas": {"region": {"machines": {"kvm01": machine}}}}
    return lab, lab.deploy(pillar=pillar, machines="kvm01", reimage=True).machines["kvm01"]


def test_reimage_builds_the_same_network_on_the_new_nics():
    lab, machine = reimaged(wired(2, **TAGGED))

    assert (machine.ok, lab.sim.machine("kvm01").macs[0]) == (True, mac(2))


def test_its_record_stays_while_it_has_an_interface_that_the_pillar_lacks():
    lab, machine = reimaged(wired(2))

    assert machine.reason.endswith("only MAAS knows of its bond0.7, br0")
    assert "delete" not in lab.writes()
