"""Hypothesis strategies for a machine's `disk_layout`, with the simulated disks that hold it."""

from dataclasses import dataclass

from hypothesis import strategies as st

NAMES = tuple(f"sd{letter}" for letter in "abcdefg")
FEWEST = {0: 2, 1: 2, 5: 3, 6: 4, 10: 4}


@dataclass(frozen=True)
class Disks:
    """`layout` is the pillar's `disk_layout`, and `disks` the scenario's `disks` for the same machine."""

    layout: dict
    disks: dict


@st.composite
def hardware(draw):
    """Seven disks, whose serials are in another order than their names. The last is never in a layout."""
    serials = draw(st.permutations(range(len(NAMES))))
    return {
        name: {
            "size": draw(st.sampled_from(["240G", "500G", "960G", "4T"])),
            "serial": f"SN{serial}",
            "model": f"MODEL {name[-1].upper()}",
            "tags": ["rotary" if name == NAMES[-1] else "ssd", f"bay-{name[-1]}"],
        }
        for name, serial in zip(NAMES, serials, strict=True)
    }


@st.composite
def disk_layouts(draw, types=("custom", "flat", "lvm", "bcache", None), disks=None):
    """A layout that can be deployed on its disks. None among the types is a layout without a `type`."""
    disks = disks or draw(hardware())
    kind = draw(st.sampled_from(types))
    # A layout without a type leaves the system on the first disk.
    free = list(draw(st.permutations(NAMES[kind is None : -1])))
    tree = _Tree(draw, disks, free)
    layout = {"type": kind} if kind else {}
    if kind == "custom":
        first = tree.grow(root=True)
        if draw(st.booleans()):
            layout["bootable_device"] = first
    elif kind:
        layout |= _own_layout(draw, kind, tree)
    for _ in range(draw(st.integers(kind is None, 2))):
        if free:
            tree.grow()
    return Disks(layout | ({"disk": tree.entries} if tree.entries else {}), disks)


def _own_layout(draw, kind, tree):
    keys = {}
    if draw(st.booleans()):
        keys["bootable_device"] = tree.selector(tree.free.pop())
    else:
        tree.free.remove(NAMES[0])
    if draw(st.booleans()):
        keys["root_device"] = tree.selector(tree.free.pop())
    options = {"root_size": ["100G", 80, "50%", "100%"], "boot_size": ["1G", "2GiB"]}
    if kind == "lvm":
        options |= {"volume_group": ["system", "vg-a"], "volume_name": ["os"], "volume_size": ["20G", "50%"]}
    if kind == "bcache":
        keys["cache_device"] = tree.selector(tree.free.pop())
        options |= draw(st.sampled_from([{"cache_size": ["50G", "25%"]}, {"cache_no_part": [True]}]))
    return keys | draw(st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in options.items()}))


class _Tree:
    """The `disk` mapping, grown one stack at a time."""

    def __init__(self, draw, disks, free):
        self.draw, self.disks, self.free = draw, disks, free
        self.entries = {}
        self.count = 0

    def pick(self, *choices):
        return self.draw(st.sampled_from(choices))

    def name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def selector(self, name):
        disk = self.disks[name]
        by_bay = {"tag": disk["tags"][-1], "size": disk["size"]}
        return self.pick({"name": name}, {"serial": disk["serial"]}, {"model": disk["model"]}, by_bay)

    def filesystem(self, root):
        if root:
            return {"fs_type": self.pick("ext4", "xfs"), "mount": "/"}
        mounted = {"fs_type": "xfs", "mount": self.name("/srv/data")}
        labelled = {**mounted, "fs_type": "ext4", "mount_options": "noatime,nodev", "label": "data"}
        return self.pick(mounted, labelled, {"fs_type": "swap"}, {"fs_type": "ext4"})

    def slices(self, stem, root):
        sizes = [self.pick("10G", "8GiB", "15%") for _ in range(self.pick(0, 1, 2))] + [self.pick("100%", "20G")]
        return {
            stem(position): {"size": size, **self.filesystem(root and position == 1)}
            for position, size in enumerate(sizes, 1)
        }

    def fill(self, key, root):
        """Put file systems on a disk or RAID set: on the whole, on partitions, or on volumes."""
        how = self.pick("partitions", "whole", "lvm")
        if how == "whole":
            self.entries[key] |= self.filesystem(root)
        elif how == "partitions":
            self.entries[key]["partition_schema"] = self.slices("part{}".format, root)
        else:
            volumes = self.slices(lambda _: self.name("lv"), root)
            self.entries[self.name("vg")] = {"type": "lvm", "devices": [key], "volume": volumes}

    def disk(self):
        name = self.free.pop()
        key = name if self.pick(True, False) else self.name("disk")
        self.entries[key] = {"type": "physical"} if key == name else {"match": self.selector(name)}
        return key

    def grow(self, root=False):
        """Add a disk or a RAID set, with all that is on it. The key of its first disk."""
        level = self.pick(None, *(level for level, fewest in FEWEST.items() if fewest <= len(self.free)))
        if level is None:
            self.fill(key := self.disk(), root)
            return key
        keys = [self.disk() for _ in range(FEWEST[level])]
        raid = {"type": "raid", "level": level}
        if self.pick(True, False):
            raid["devices"] = keys
        else:
            raid["partitions"] = [f"{key}-part1" for key in keys]
            for key in keys:
                self.entries[key]["partition_schema"] = {"part1": {"size": self.pick("100%", "200G")}}
        if level and self.free and self.pick(False, True):
            raid["spare_devices"] = [self.disk()]
        self.entries[name := self.name("md")] = raid
        self.fill(name, root)
        return keys[0]
