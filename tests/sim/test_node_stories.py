"""Replays the requests recorded against a real MAAS about one machine's interfaces and storage."""

import json
import re

import pytest

from tests.sim.builders import Harness
from tests.sim.test_stories import SITE, Replay, differences

HARDWARE = {
    "network": {"nics": 4, "unplaced_nics": True},
    "storage": {"nics": 2, "unplaced_nics": True, "disks": {f"sd{letter}": "500G" for letter in "abcdef"}},
}
# The kind of object that a number means, by the word before it in a path or by its field.
KINDS = {
    **dict.fromkeys(("interfaces", "parent", "parents"), "interfaces"),
    **dict.fromkeys(("blockdevices", "block_devices"), "blockdevices"),
    **dict.fromkeys(("partition", "partitions"), "partition"),
    "vlan": "vlans",
    "subnet": "subnets",
    "id": "links",
    "volume-group": "volume-group",
}


class NodeReplay(Replay):
    """Our ids run differently, so it learns which of ours stands for each recorded one."""

    def __init__(self, story):
        self.harness = Harness(**SITE, subnets=["10.0.0.0/22"], hardware={"*": HARDWARE[story]})
        self.ids, self.numbers = {}, {}
        dynamic = {"type": "dynamic", "start_ip": "10.0.2.1", "end_ip": "10.0.3.254"}
        assert self.harness.sim.call("admin", "POST", "ipranges/", **dynamic)[0] == 200

    def number(self, word, value):
        return str(self.numbers.get((KINDS.get(word), str(value)), value))

    def learn(self, real, ours, key=""):
        if isinstance(real, dict) and isinstance(ours, dict):
            if "id" in real and "id" in ours:
                kind = re.search(r"([\w-]+)/\w+/?$", ours["resource_uri"])[1] if "resource_uri" in ours else key
                self.numbers[kind, str(real["id"])] = ours["id"]
            for name in real.keys() & ours.keys():
                self.learn(real[name], ours[name], name)
        elif isinstance(real, list) and isinstance(ours, list):
            for pair in zip(real, ours, strict=False):
                self.learn(*pair, key)

    def check(self, line):
        path = re.sub(r"([\w-]+)/(\d+)\b", lambda found: f"{found[1]}/{self.number(*found.groups())}", line["path"])
        form = [(name, self.number(name, value)) for name, value in line["form"]]
        reply = self.send(line | {"path": path, "form": form})
        if reply.status_code != line["status"]:
            return [f"{reply.status_code} {reply.text:.200} is not {line['status']}"]
        ours = reply.json() if "json" in reply.headers["Content-Type"] else reply.text
        real = json.loads(self.ours(json.dumps(line["body"])))
        if not reply.ok:
            return list(differences(self.renumbered(real), ours))
        self.learn(real, ours)
        found = list(differences(*self.shortened(real, ours))) if isinstance(real, list) else differences(real, ours)
        return [*found, *differences(self.vlans(real, self.number), self.vlans(ours, lambda _, id_: str(id_)))]

    def renumbered(self, refusal):
        """A recorded refusal with our ids in its text."""
        if isinstance(refusal, dict):
            for field in refusal.keys() & {"id", "subnet", "block_devices"}:
                pattern, said = r"(?<=['= ])\d+(?=['. ])", refusal[field]
                refusal[field] = [re.sub(pattern, lambda n, f=field: self.number(f, n[0]), text) for text in said]
        return refusal

    @staticmethod
    def vlans(body, number):
        """The VLAN of each interface, which the general comparison leaves out."""
        vlans = [one["vlan"] for one in (body if isinstance(body, list) else [body]) if "parents" in one]
        return [vlan and number("vlan", vlan["id"] if isinstance(vlan, dict) else vlan) for vlan in vlans]

    @staticmethod
    def shortened(real, ours):
        """A list in the short form that some recordings have."""
        if "resource_uri" not in real[0]:
            for one in real:
                one["partitions"] = [partition[1:] for partition in one.get("partitions", [])]
            for one in ours:
                one["partitions"] = [[part["size"], part["used_for"]] for part in one.get("partitions", [])]
                one["links"] = [{"ip_address": None} | link for link in one.get("links", [])]
        return real, ours


@pytest.mark.parametrize("story", HARDWARE)
def test_every_exchange_of_a_story_gets_the_recorded_answer(shared, story):
    replay, wrong = NodeReplay(story), []
    lines = [json.loads(text) for text in (shared / "maas-recordings" / f"{story}.jsonl").read_text().splitlines()]
    for line in lines:
        if "world" in line:
            replay.world(line["world"])
        else:
            wrong += [f"{line['note']}: {problem}" for problem in replay.check(line)]

    assert len(lines) > 70
    assert not wrong, "\n".join(wrong)
