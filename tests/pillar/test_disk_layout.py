import pytest

from maasflow.model.storage import REST, DiskSelector, Filesystem, Layout, Member, RaidSpec, Size, StorageSpec

ROOT = "sda: {partition_schema: {part1: {size: 9G, type: ext4, mount: /}, part2: {size: 100%}}}"


@pytest.fixture
def spec(machine):
    def run(text):
        checked = machine(f"disk_layout: {{{text}}}")
        assert checked.errors == ()
        return checked.fleet.machines["kvm01"]

    return run


@pytest.mark.parametrize(
    ("typed", "size"),
    [("20", Size(20 * 2**30)), ("20G", Size(20 * 10**9)), ("1.5 TiB", Size(3 * 2**39)), ("50%", Size(50, True))],
)
def test_sizes_follow_the_formula(spec, typed, size):
    assert spec(f"type: LVM, root_size: {typed}").storage == StorageSpec(Layout.LVM, root_size=size)


def test_a_partition_size_without_a_unit_is_gib_with_a_warning(machine):
    checked = machine("pxe_interface_mac: 525400000001\ndisk_layout: {disk: {sdb: {partition_schema: {p: {size: 9}}}}}")

    assert checked.fleet.machines["kvm01"].storage.devices[0].partitions[0].size == Size(9 * 2**30)
    assert "no unit" in checked.warnings[0].message


def test_members_come_first_and_a_disk_chosen_by_match_is_not_listed_by_its_key(spec):
    machine = spec(
        "type: flat, bootable_device: sda, disk: {"
        "vg: {type: lvm, devices: md0, volume: {r: {size: 100%, fs_type: xfs, mount: /, mount_options: [ro, sync]},"
        " s: {size: 8G, type: swap}}},"
        "md0: {type: raid, level: raid-1, partitions: sda-part10, devices: sdb, spare_devices: sdc},"
        "sda: {match: {serial: 007}, partition_schema: {part10: {size: 100%}, part2: {size: 1G}}}}"
    )

    *_, raid, group = machine.storage.devices
    assert machine.storage.layout is Layout.CUSTOM
    assert machine.storage.bootable_device == DiskSelector(serial="007", key="sda")
    assert raid == RaidSpec("md0", 1, (Member("sdb"), Member("sda", 2)), (Member("sdc"),))
    assert [(volume.size, volume.filesystem) for volume in group.volumes] == [
        (Size(8 * 10**9), Filesystem("swap", "none")),
        (REST, Filesystem("xfs", "/", "ro,sync")),
    ]


def test_a_tree_with_no_root_is_built_beside_the_layout(spec):
    storage = spec("type: flat, root_device: {tag: ssd}, disk: {sdb: {fs_type: xfs, mount: /srv/}}").storage

    assert (storage.layout, storage.root_device) == (Layout.FLAT, DiskSelector(tags=("ssd",)))
    assert storage.devices[0].filesystem == Filesystem("xfs", "/srv")


@pytest.mark.parametrize(
    ("text", "key", "words"),
    [
        ("type: flat, root_devise: sdb", ":root_devise", '"root_device"'),
        ("type: flat, root_device: {serail: a}", ":root_device:serail", '"serial"'),
        ("type: flat, root_device: {serial: ''}", ":root_device", "any disk"),
        ("type: flat, root_size: 20X", ":root_size", "not a size"),
        ("root_device: sdb", ":root_device", "no effect"),
        ("type: custom", "", "no root"),
        ("type: lvm, root_device: sda, disk: {sda: {fs_type: xfs}}", ":disk:sda", "used twice"),
        ("bootable_device: v, disk: {v: {type: lvm, devices: sda}}", ":bootable_device", "no physical disk"),
    ],
)
def test_a_setting_that_could_erase_the_wrong_disk_is_an_error(machine, text, key, words):
    [error] = machine(f"disk_layout: {{{text}}}").errors

    assert error.key == f"maas:region:machines:kvm01:disk_layout{key}"
    assert words in error.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("m: {type: raid, level: 6, devices: [sdb, sdc, sdd]}", "at least 4"),
        ("m: {type: raid, level: 0, devices: [sdb, sdc], spare_devices: sdd}", "no spares"),
        ("m: {type: raid, devices: [sdb, sdc]}", "needs a level"),
        ("m: {type: raid, level: 1, devices: [sdb, sdb]}", "used twice"),
        ("m: {type: raid, level: 1, devices: [sdb, m]}", "built on itself"),
        ("v: {type: lvm, partitions: sda-part3}", "not defined"),
        ("v: {type: lvm, devices: md9}", "not defined"),
        ("v: {type: lvm, partitions: sda-part1}", "has a file system"),
        ("v: {type: lvm, devices: sda}", "has partitions"),
        ("v: {devices: sdb}", "raid or lvm"),
        ("v: {match: {name: sda}}", "used twice"),
        ("sdb: {fs_type: xfs, mount: /}", "mounted there"),
        ("sdb: {mount: /srv}", "no file system"),
        ("sdb: {fs_type: xfs, mount: srv}", "not a mount point"),
        ("sdb: {partition_schema: {part1: {size: 1G, mout: /a}}}", '"mount"'),
        ("sdb: {partition_schema: {part1: }}", "needs a size"),
        ("sdb: {partition_schema: {part1: {size: 100%}, part2: {size: 1G}}}", "only the last"),
        ("sdb: {partition_schema: {part1: {size: 60%}, part2: {size: 50%}}}", "110%"),
    ],
)
def test_a_tree_that_maas_would_refuse_is_one_located_error(machine, text, words):
    [error] = machine(f"disk_layout:\n  disk:\n    {ROOT}\n    {text}").errors

    assert error.line == 8
    assert words in error.message
