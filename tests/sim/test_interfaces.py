import pytest

from tests.sim.builders import Node

ALL, ETH0, ETH1, ETH2 = (f"interfaces/{name}" for name in ("", "eth0/", "eth1/", "eth2/"))


@pytest.fixture
def node():
    return Node(nics=4)


def links(node, name):
    return [(link["mode"], link.get("ip_address")) for link in node.named("interface_set")[name]["links"]]


def stack(node):
    """bond0 of eth0 and eth1, VLAN 100 on that, and a bridge on top."""
    vlan = node.harness.sim.call("admin", "POST", "fabrics/0/vlans/", vid=100)[1]["id"]
    bond = node.do(ALL, "create_bond", name="bond0", parents=[1, 2], bond_mode="802.3ad")
    tagged = node.do(ALL, "create_vlan", parent=bond["id"], vlan=vlan)
    return node.do(ALL, "create_bridge", name="br0", parent=tagged["id"])


def test_a_bond_takes_its_first_parents_mac_and_ends_their_links(node):
    bridge = stack(node)

    assert (bridge["parents"], bridge["mac_address"]) == (["bond0.100"], "52:54:00:00:00:01")
    assert [links(node, name) for name in ("eth0", "eth1", "bond0.100", "br0")] == [[], [], [], [("link_up", None)]]
    assert node.named("interface_set")["bond0"]["params"]["bond_miimon"] == 100
    assert "no address family" in node.refused("", "deploy")[1]


def test_an_mtu_raises_the_parents_and_lowers_the_children(node):
    stack(node)
    node.do("interfaces/br0/", method="PUT", mtu=9000)
    node.do("interfaces/bond0/", method="PUT", mtu=4000)

    mtus = {name: nic["effective_mtu"] for name, nic in node.named("interface_set").items()}
    assert mtus == {
        "eth0": 9000,
        "eth1": 9000,
        "eth2": 1500,
        "eth3": 1500,
        "bond0": 4000,
        "bond0.100": 4000,
        "br0": 4000,
    }


def test_deleting_an_interface_deletes_what_is_built_on_it_alone(node):
    stack(node)
    node.do(ETH0, method="DELETE")
    assert node.named("interface_set")["bond0"]["parents"] == ["eth1"]

    node.do("interfaces/bond0/", method="DELETE")
    assert list(node.named("interface_set")) == ["eth1", "eth2", "eth3"]
    assert node.do(ALL, "create_physical", mac_address="52-54-00-00-00-01", tags="a, b")["name"] == "eth0"
    assert node.do(ETH0, "remove_tag", tag="a")["tags"] == ["b"]


def test_an_auto_address_lasts_from_deploy_to_release_and_a_static_one_stays(node):
    node.do(ETH1, "link_subnet", mode="STATIC", subnet=1, ip_address="192.0.2.3")
    node.act("deploy")
    assert links(node, "eth0") == [("auto", "192.0.2.4")]
    assert node.refused(ETH1, "disconnect")[0] == 409
    assert node.do(ETH1, method="PUT", name="data0", vlan="")["vlan"]["vid"] == 0

    node.act("release")
    assert (links(node, "eth0"), links(node, "data0")) == ([("auto", None)], [("static", "192.0.2.3")])
    assert node.send(ETH2, "link_subnet", mode="STATIC", subnet=1, ip_address="192.0.2.4")[0] == 200


def test_links_pile_up_unless_forced_and_the_last_leaves_link_up(node):
    static = {"mode": "static", "subnet": "192.0.2.0/24", "ip_address": "192.0.2.9"}
    node.do(ETH0, "link_subnet", mode="AUTO", subnet=1)
    assert len(node.do(ETH0, "link_subnet", **static)["links"]) == 3
    assert node.refused(ETH0, "link_subnet", **static) == (404, "IP address is already in use.")

    (link,) = node.do(ETH0, "link_subnet", **static, force="true")["links"]
    assert node.refused(ETH1, "link_subnet", **static, force="true")[0] == 404
    node.do(ETH0, "unlink_subnet", id=link["id"])
    assert links(node, "eth0") == [("link_up", None)]


def test_the_gateways_address_is_given_when_asked_for_and_never_picked(node):
    (link,) = node.do(ETH1, "link_subnet", mode="STATIC", subnet=2, ip_address="198.51.100.1")["links"]
    node.do(ETH1, "unlink_subnet", id=link["id"])
    for _ in range(5):
        node.do(ETH1, "link_subnet", mode="STATIC", subnet=2)

    assert links(node, "eth1") == [("static", f"198.51.100.{host}") for host in range(2, 7)]
    assert node.refused(ETH1, "link_subnet", mode="STATIC", subnet=2)[0] == 503


def test_the_default_gateway_is_the_chosen_link_until_that_goes(node):
    (link,) = node.do(ETH1, "link_subnet", mode="AUTO", subnet=2, default_gateway=True)["links"]
    assert node.record["default_gateways"]["ipv4"] == {"gateway_ip": "198.51.100.1", "link_id": link["id"]}
    node.do(ETH0, "set_default_gateway")
    assert node.record["default_gateways"]["ipv4"]["gateway_ip"] == "192.0.2.1"

    node.do(ETH0, "disconnect")
    assert node.record["default_gateways"]["ipv4"] == {"gateway_ip": "198.51.100.1", "link_id": None}


def test_a_bridge_made_while_allocated_borrows_its_parents_links_until_release(node):
    node.act("allocate")
    node.do(ALL, "create_bridge", name="br0", parent=1)
    assert (links(node, "eth0"), links(node, "br0")) == ([], [("auto", None)])

    node.act("release")
    assert links(node, "eth0") == [("auto", None)]
    assert "br0" not in node.named("interface_set")


@pytest.mark.parametrize(
    ("path", "op", "fields", "status", "said"),
    [
        (ALL, "create_bond", {"name": "bond1", "parents": [2, 3]}, 400, "already in-use: eth1"),
        (ALL, "create_bond", {"name": "br0", "parents": [3, 4]}, 400, "Name already exists"),
        (ALL, "create_bond", {"name": "b", "parents": [3], "bond_miimon": "x"}, 400, "whole number"),
        (ALL, "create_bond", {"parents": [3]}, 400, "required"),
        (ALL, "create_bridge", {"name": "b", "parent": 1}, 400, "already in a bond or a bridge"),
        (ALL, "create_vlan", {"parent": 5, "vlan": 5002}, 400, "already has an interface named 'bond0.100'"),
        (ALL, "create_vlan", {"parent": 3, "vlan": 5001}, 400, "only belong to a tagged VLAN"),
        (ALL, "create_vlan", {"parent": 3, "vlan": 100}, 400, "Select a valid choice"),
        (ALL, "create_physical", {"mac_address": "52:54:00:00:00:01"}, 400, "in use by eth0 (physical) on n1"),
        (ETH0, "link_subnet", {"mode": "DHCP"}, 400, "is in a bond(bond0)"),
        ("interfaces/br0/", "link_subnet", {"mode": "AUTO", "subnet": 1}, 400, "None found with id=1"),
        (ETH2, "link_subnet", {"mode": "STATIC", "subnet": 2, "ip_address": "192.0.2.9"}, 400, "not in the given"),
        (ETH2, "link_subnet", {"mode": "DHCP", "default_gateway": 1}, 400, "Cannot use in mode 'dhcp'"),
        (ETH2, "link_subnet", {"mode": "DHCP", "user": "guest"}, 403, ""),
        (ETH2, "set_default_gateway", {}, 400, "no usable gateways"),
        (ETH2, None, {"method": "PUT", "name": "new", "mtu": 100}, 400, "greater than or equal to 552"),
        ("interfaces/eth9/", "disconnect", {}, 404, "No Interface"),
    ],
)
def test_a_refused_change_says_why_and_changes_nothing(node, path, op, fields, status, said):
    stack(node)

    got, text = node.refused(path, op, **fields)

    assert got == status
    assert said in text


def test_a_device_takes_only_static_links(node):
    call = node.harness.sim.call
    device = call("admin", "POST", "devices/", hostname="pdu", mac_addresses="52:54:00:00:09:09")[1]
    path = f"nodes/{device['system_id']}/{ETH0}"

    assert call("admin", "POST", path, "link_subnet", mode="AUTO", subnet=1)[0] == 400
    assert call("guest", "POST", path, "link_subnet", mode="STATIC", subnet=1)[0] == 403
    assert call("admin", "POST", path, "link_subnet", mode="STATIC", subnet=1, ip_address="192.0.2.77")[0] == 200
    assert node.harness.get("devices/")[0]["ip_addresses"] == ["192.0.2.77"]


def test_commissioning_can_rename_a_nic_and_leave_one_on_a_fabric_of_its_own():
    node = Node(nics=2, unplaced_nics=True, renames=[{}, {"eth0": "eno1"}])
    assert "same VLAN" in node.refused(ALL, "create_bond", name="bond0", parents=[1, 2])[1]

    node.act("commission")

    assert [(nic["id"], nic["name"]) for nic in node.record["interface_set"]] == [(1, "eno1"), (2, "eth1")]


@pytest.mark.parametrize("mode", ["auto", "static"])
def test_a_new_link_ends_dhcp(node, mode):
    node.do(ETH1, "link_subnet", mode="DHCP")
    node.do(ETH1, "link_subnet", mode=mode, subnet=1)

    assert [held for held, _ in links(node, "eth1")] == [mode]
