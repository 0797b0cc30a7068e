"""Replays the requests recorded against a real MAAS about its region, and compares the answers."""

import json
import re
from dataclasses import replace

from tests.sim.builders import Harness
from tests.sim.test_stories import SITE, Replay

NOT_COPIED = {"delete the default zone", "delete an unknown zone", "list, commissioning", "list, fio"}
KINDS = "fabric|vlan|subnet|interface"


class RegionReplay(Replay):
    """A replay that follows the numbers of the things that the story makes."""

    def __init__(self):
        site = {"subnets": "10.0.0.0/22", "networks": [{"fabric": "fabric-1"}], "racks": {"rack1": {"vids": []}}}
        self.harness = Harness(**SITE, **site)
        self.ids, self.cursors, self.numbers = {"kef837": "rack01"}, {}, {}
        self.harness.sim.call("admin", "POST", "ipranges/", type="dynamic", start_ip="10.0.2.1", end_ip="10.0.3.254")
        self.harness.sim.site.network.boot_subnet.ranges[0].user = None
        del self.harness.sim.site.images.sources[0].selections[1:]

    def world(self, text):
        racks = self.harness.sim.site.region.racks
        if text == "the rack gets an interface on that VLAN":
            racks[0] = replace(racks[0], vids=(10,))
        else:
            self.make(
                *re.match(r"machine (\w+) \((\w+)\) was created", text).groups(), mac_addresses="52:54:00:00:00:01"
            )

    def learn(self, real, ours):
        for pair in zip(real.get("interface_set", ()), ours.get("interface_set", ()), strict=False):
            self.learn(*pair)
        if found := re.search(rf"({KINDS})s/(\d+)/$", real.get("resource_uri", "")):
            self.numbers[found.groups()] = ours["id"]

    def send(self, line):
        def renumbered(found):
            return f"{found[1]}s/{self.numbers.get(found.groups(), found[2])}"

        path = re.sub(rf"({KINDS})s/(\d+)", renumbered, line["path"])
        form = [(name, self.numbers.get((name, str(value)), value)) for name, value in line["form"]]
        reply = super().send(line | {"path": path, "form": [*form, *line.get("files", ())]})
        if reply.ok and isinstance(line["body"], dict):
            self.learn(line["body"], reply.json())
        return reply


def test_the_regions_story_gets_the_recorded_answers(shared):
    replay, wrong, compared = RegionReplay(), [], 0
    for line in map(json.loads, (shared / "maas-recordings" / "region.jsonl").read_text().splitlines()):
        if "world" in line:
            replay.world(line["world"])
        elif line["note"] not in NOT_COPIED:
            wrong += [f"{line['note']} ({line['path']}): {problem}" for problem in replay.check(line)]
            compared += 1

    assert compared > 140
    assert not wrong, "\n".join(wrong)
