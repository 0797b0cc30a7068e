"""`maasflow import`, with roles, serials, addresses and NICs, in the layouts of other tools."""

import stat
from pathlib import Path

import pytest
import yaml

from maasflow import BadInput, BadPillar, check, import_csv
from tests.cli.test_import import errors, written

A, B, C = (f"52:54:00:00:00:0{letter}" for letter in "abc")
IPMI = {"power_type": "ipmi", "power_address": "198.51.100.11"}
LOGIN = {"power_user": "ops", "power_password": "hunter2"}
BOOT = {"match": {"pxe": True}, "mode": "static", "ip": "192.0.2.11"}


def machines(content, **columns):
    return yaml.safe_load(import_csv(written(content), columns).text)["maas"]["region"]["machines"]


def warnings(content):
    return " ".join(each.message for each in import_csv(written(content)).checked.warnings)


LAYOUTS = {
    "tinkerbell": (
        "hostname,bmc_ip,bmc_port,bmc_username,bmc_password,mac,ip_address,netmask,gateway,nameservers,labels,disk\n"
        f"n1,198.51.100.11,6230,ops,hunter2,{A},192.0.2.11,255.255.255.0,192.0.2.1,192.0.2.2,type=cp,/dev/sda",
        {
            "tags": ["type-cp"],
            "power_parameters": IPMI | LOGIN | {"power_address": "198.51.100.11:6230"},
            "interfaces": {"boot": BOOT | {"subnet": "192.0.2.0/24", "gateway": "192.0.2.1"}},
        },
    ),
    "maas": (
        "hostname,mac_addresses,power_type,power_driver,power_address,cipher_suite_id,power_boot_type,k_g,system_id\n"
        f"n1,{A},ipmi,LAN_2_0,198.51.100.11,17,efi, k ,abc123",
        {
            "power_parameters": IPMI
            | {"power_driver": "LAN_2_0", "cipher_suite_id": "17", "power_boot_type": "efi", "k_g": " k "}
        },
    ),
    "virsh": (
        f"hostname,mac,Power Driver,power_address,power_id\nn1,{A},virsh,qemu+ssh://ops@192.0.2.5/system,vm1",
        {
            "power_parameters": {
                "power_type": "virsh",
                "power_address": "qemu+ssh://ops@192.0.2.5/system",
                "power_id": "vm1",
            }
        },
    ),
    "ironic": (
        "UUID,Name,Driver,driver_info.ipmi_address,driver_info.ipmi_port,driver_info.ipmi_username,"
        f"driver_info.ipmi_password,ports.0.address\n1be26c0b,n1,ipmi,198.51.100.11,623,ops,hunter2,{A}",
        {"power_parameters": IPMI | LOGIN},
    ),
    "tripleo": (
        f"name,pm_type,pm_addr,pm_user,pm_password,mac\nn1,pxe_ipmitool,198.51.100.11,ops,hunter2,['{A}']",
        {"power_parameters": IPMI | LOGIN},
    ),
    "metal3 with ipmi": (
        f"metadata.name,spec.bootMACAddress,spec.bmc.address\nn1,{A},ipmi://198.51.100.11",
        {"power_parameters": IPMI},
    ),
    "metal3 with redfish": (
        "name,bootMACAddress,bmc.address,username,password\n"
        f"n1,{A},idrac-virtualmedia://198.51.100.11/redfish/v1/Systems/System.Embedded.1,ops,hunter2",
        {
            "power_parameters": LOGIN
            | {"power_type": "redfish", "power_address": "https://198.51.100.11", "node_id": "System.Embedded.1"}
        },
    ),
    "xcat": (
        f'#node,mac,ip,mgt,bmc,bmcport,bmcusername,bmcpassword\n"n1","{A}!n1|{B}!*NOIP*",192.0.2.11,ipmi,'
        "198.51.100.11,0,ops,hunter2",
        {"pxe_interface_mac": [A, B], "power_parameters": IPMI | LOGIN, "interfaces": {"boot": BOOT}},
    ),
    "netbox devices": (
        "Name,Status,Role,Type,Serial number,Asset tag,IP Address,OOB IP\n"
        "n1,Active,Ceph OSD,R650,XK2P01,4711,192.0.2.11/24,198.51.100.11/24",
        {
            "pxe_interface_mac": None,
            "role": "Ceph-OSD",
            "serial": "XK2P01",
            "power_type": "ipmi",
            "power_parameters": {"power_address": "198.51.100.11"},
            "interfaces": {"boot": BOOT | {"subnet": "192.0.2.0/24"}},
        },
    ),
    "netbox interfaces": (
        f"Name,Device,Management only,Primary MAC,IP Addresses,Description\nmgmt,n1,True,{C},198.51.100.11/24,x\n"
        f"eno1,n1,False,{A},,y\neno2,n1,False,{B},203.0.113.5/24,z\nbond0,n1,False,{A},,\neno3,n1,False,,,",
        {
            "pxe_interface_mac": [A, B],
            "power_parameters": IPMI,
            "interfaces": {"eno2": {"mac": B, "mode": "static", "ip": "203.0.113.5", "subnet": "203.0.113.0/24"}},
        },
    ),
    "merged cells": (
        f"Server,S/N,NIC,MAC\nn1,XK2P01,LOM1,{A}\n,,LOM2,{B}\n,,iDRAC,{C}",
        {"pxe_interface_mac": [A, B], "serial": "XK2P01"},
    ),
    "a serial in each row": (
        f"Server,Serial,MAC\nn1,XK2P01,{A}\nn1,XK2P01,{B}",
        {"pxe_interface_mac": [A, B], "serial": "XK2P01"},
    ),
    "a column for each nic": (
        f"S/N,Host,Service Tag,NIC2 MAC,NIC1 MAC,iDRAC MAC\n1,n1,XK2P01,{B},{A},{C}",
        {"pxe_interface_mac": [A, B], "serial": "XK2P01"},
    ),
    "whole numbers with a point": (
        f"Host,MAC,BMC,BMC Port,Cipher Suite\nn1,{A},198.51.100.11,6230.0,17.0",
        {"power_parameters": IPMI | {"power_address": "198.51.100.11:6230", "cipher_suite_id": "17"}},
    ),
    "a row's number": (f"S/N,Host,MAC\n1,n1,{A}", {}),
    "an address that may be the bmc's": (f"Host,MAC,IP,Netmask,User\nn1,{A},198.51.100.11,24,ops", {}),
    "an address under the bmc's heading": (f",,iLO,\nHost,MAC,MAC,IP\nn1,{A},{C},198.51.100.11", {}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_tools_layout_gives_its_machine(layout):
    content, keys = LAYOUTS[layout]

    wanted = {key: value for key, value in {"pxe_interface_mac": A, **keys}.items() if value}
    assert machines(content) == {"n1": wanted}


@pytest.mark.parametrize("top", ["", "Rack B2\n\n", "Karte;Kiste;Ziel\n"])
def test_columns_are_chosen_by_letter_when_no_header_is_known(top):
    content = f"{top}{A};n1;hunter2\n{B};n2;hunter2"

    (error,) = errors(content)
    assert "A (a MAC), B (text), C (text)" in error.message
    assert machines(content, hostname="B", mac="A") == {"n1": {"pxe_interface_mac": A}, "n2": {"pxe_interface_mac": B}}


def test_a_list_without_names_can_be_named_by_its_serials():
    content = "Service Tag,iDRAC IP\nXK2P01,198.51.100.11"

    assert "--column hostname=HEADER" in errors(content)[0].message
    assert machines(content, hostname="Service Tag") == {"XK2P01": {"serial": "XK2P01", "power_parameters": IPMI}}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"Host,MAC\nn1,{A}\nn1,{B}", "--column nic="),
        (f"Host,NIC,MAC\nn1,eno1,{A}\n,eno1,{B}", "same machine and NIC"),
        (f"Host,NIC,MAC,Serial\nn1,eno1,{A},XK1\nn1,eno2,{B},XK2", "another value"),
        (f"Host,NIC,MAC\nn1,eno1,{A}\nn2,eno1,{A}", "Line 2 has the same"),
        (f"Host,MAC,Serial\nn1,{A},XK1\nn2,{B},xk1", "Line 2 has the same"),
        (f"Host,MAC,Serial\nn1,{A},XK1\nn2,,XK2", "a serial and a BMC address"),
        (f"Host,MAC,Serial\nn1,{A},XK1\nn2,{B},1.23E+11", "rounded number"),
        (f"Host,MAC,IP\nn1,{A},192.0.2.11\nn2,{B},192.0.2.11", "same static IP"),
        (f"Host,MAC,IP,Gateway\nn1,{A},,\nn2,{B},192.0.2.11/24,198.51.100.1", "outside"),
        (f"Host,MAC,BMC,Password\nn1,{A},192.0.2.1,x\nn2,{B},192.0.2.2,******", "masked"),
    ],
)
def test_rows_that_contradict_each_other_or_lack_something_are_one_error(content, words):
    (error,) = errors(content)

    assert (error.line, words in error.message) == (3, True)


def test_what_will_not_work_as_it_is_gets_a_warning():
    assert "nothing will switch" in warnings(f"Host,MAC\nn1,{A}")
    assert "login" in warnings(f"Host,MAC,BMC\nn1,{A},198.51.100.11")
    assert warnings(f"Host,MAC,BMC,Role,User\nn1,{A},198.51.100.11,ceph,ops") == ""


def test_a_tag_with_a_space_is_respelt_where_the_column_has_commas():
    content = f'Host,MAC,Tags\nn1,{A},"Cold Storage,Prod"\nn2,{B},Cold Storage'

    assert [each["tags"] for each in machines(content).values()] == [["Cold-Storage", "Prod"], ["Cold-Storage"]]
    assert "respelt" in warnings(content)
    assert machines(f"Host,MAC,Tags\nn1,{A},a b")["n1"]["tags"] == ["a", "b"]


def test_an_import_with_roles_and_split_secrets_is_clean_beside_a_file_of_roles(maasflow):
    bond = {"type": "bond", "parents": {"match": {"speed": "25G"}, "count": 2}}
    roles = {
        "ceph": {
            "power_parameters": {"power_user": "ops"},
            "interfaces": {"boot": {"match": {"pxe": True}}, "b": bond},
        },
        "kvm": {"power_parameters": {"power_type": "redfish", "power_user": "ops"}, "interfaces": {"bond0": bond}},
    }
    rows = f"n1,ceph,{A},198.51.100.11,hunter2,192.0.2.11,\nn2,kvm,{B},198.51.100.12,hunter2,,192.0.2.12"
    Path("pillar").mkdir()
    Path("pillar/roles.sls").write_text(yaml.safe_dump({"maas": {"region": {"roles": roles}}}))

    sheet = written(f"Host,Role,MAC,BMC IP,Password,IP,bond0 IP\n{rows}")
    ended = maasflow("import", sheet, "--secrets-to", "pillar/secrets.sls")
    Path("pillar/rack.sls").write_text(ended.out)

    checked = check()
    assert (ended.code, checked.errors, checked.warnings) == (0, (), ())
    assert "hunter2" not in ended.out + ended.err
    assert stat.S_IMODE(Path("pillar/secrets.sls").stat().st_mode) == 0o600
    assert [
        (spec.power.type, spec.power.parameters["power_pass"].text, spec.static_ips)
        for spec in checked.fleet.machines.values()
    ] == [("ipmi", "hunter2", ("192.0.2.11",)), ("redfish", "hunter2", ("192.0.2.12",))]


SHEET = f"Host,MAC,BMC,User,Password\nn1,{A},198.51.100.11,ops,hunter2"


def test_a_file_of_secrets_is_written_again_only_if_nothing_is_lost():
    path = Path("secrets.sls")
    path.touch(0o644)
    for _ in range(2):
        assert "hunter2" not in import_csv(written(SHEET), secrets_to=path).text

    with pytest.raises(BadInput, match="is there already"):
        import_csv(written(SHEET.replace("hunter2", "another")), secrets_to=path)
    assert ("hunter2" in path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)


@pytest.mark.parametrize("name", ["-", ".", "rack.csv", "nowhere/secrets.sls"])
def test_a_file_of_secrets_that_cannot_be_written_gives_no_pillar(maasflow, name):
    ended = maasflow("import", written(SHEET), "--secrets-to", name)

    assert (ended.code, ended.out, Path("rack.csv").read_text()) == (2, "", SHEET)
    assert "--secrets-to" in ended.err


def test_a_sheet_with_an_error_writes_no_secrets():
    with pytest.raises(BadPillar):
        import_csv(written(SHEET + "\nn2"), secrets_to="secrets.sls")

    assert not Path("secrets.sls").exists()
