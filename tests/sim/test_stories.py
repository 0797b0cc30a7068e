"""Replays the requests recorded against a real MAAS, and compares the answers."""

import json
import re
import time
from urllib.parse import parse_qsl

import pytest

from tests.sim.builders import SECONDS, Harness, signed

SITE = {
    "images": ["focal", "jammy"],
    "config": {"default_distro_series": "focal", "commissioning_distro_series": "focal"},
    "users": {"other": {"admin": True}},
}
# What the hardware did in each story.
HARDWARE = {
    "annotations": {"n1": {"deploy": ["fail", "ok"]}, "node2": {"commission": "fail"}},
    "basics": {},
    "claim_and_repair": {"n1": {"deploy": ["fail", "ok"]}},
    "create": {"r2": {"commission": "power-refused"}},
    "deploy_options": {"n3": {"deploy": "power-refused"}},
    "diagnosis": {"failc": {"commission": "fail"}, "faild": {"deploy": ["fail", "ok"]}},
    "event_feed": {"n1": {"test": "fail", "deploy": ["fail", "no-pxe", "ok"]}},
    "filters": {"failc1": {"commission": "fail"}, "faild1": {"deploy": "fail"}, "failt1": {"test": "fail"}},
    "power_refused": {
        "n1": {"deploy": "fail", "release": [503, "ok"], "commission": ["ok", 503]},
        "n2": {"release": 503},
        "n3": {"deploy": "bmc-unreachable"},
        "n4": {"commission": "fail"},
    },
    "recover_allocated": {},
    "recover_failed_commissioning": {"n1": {"commission": ["fail", "no-pxe", "ok"]}},
    "recover_failed_deployment": {"n1": {"deploy": ["fail", "ok"]}, "n2": {"deploy": "hang"}},
    "recover_failed_testing": {"n1": {"test": "fail"}},
    "recover_new": {},
}
COVERED = re.compile(r"(version|machines|events|maas|zones|resourcepools|domains|tags|boot-resources|nope)/?(\?|$)")
COVERED_BELOW = re.compile(r"(machines|zones|resourcepool|domains|tags)/\w+/|nodes/\w+/results/|users/\?op=whoami")
# Exchanges that differ on purpose (see docs/simulator.rst), or that need what is not simulated.
NOT_COPIED = {
    "two MACs joined by a comma",
    "no power type",
    "simple_status=failed",
    "key with a space and a slash",
    "mac_address=52:54:00:00:00:02&mac_address=52:55:01:00:00:02",
}
# Values that the simulator makes up, or that depend on when a record was made. Only their keys are compared.
OWN_VALUES = re.compile(
    r"id|.*_id|.*_uri|uuid|created|updated|start.*|end.*|.*runtime|last_ping|count|serial|id_path|exit_status"
    r"|output|stderr|ip_addresses|.*_ip|cidr|vendor|product|firmware_version|primary_rack|subnet|vlan|mac_address"
    r"|discovered|maas_auto_.*"
)
SIGNING = {
    "bad consumer key": lambda key: signed("x" + key),
    "bad token key": lambda key: signed(re.sub(":.*:", f":{'x' * 18}:", key)),
    "bad token secret": lambda key: signed(key + "x"),
    "nonce, first use": lambda key: signed(key, nonce="fixednonce"),
    "nonce replayed": lambda key: signed(key, nonce="fixednonce"),
    "second nonce, first use ends in 404": lambda key: signed(key, nonce="fixednonce2"),
    "second nonce replayed after the 404": lambda key: signed(key, nonce="fixednonce2"),
    "timestamp 10 minutes behind": lambda key: signed(key, timestamp=str(int(time.time()) - 600)),
    "timestamp 10 minutes ahead": lambda key: signed(key, timestamp=str(int(time.time()) + 600)),
    "timestamp 4 minutes behind": lambda key: signed(key, timestamp=str(int(time.time()) - 240)),
}


def plain(text):
    """Text without the parts that were invented for the recording, or that name a moment or a secret."""
    text = re.sub(r"(?<=node failed: ).*|(?<=base string: ).*|Unable to change power .*?: |\b\d{10}\b", "", text)
    return re.sub(r"(?<=valid settings are).*", "", text)


def differences(real, ours, place="body"):
    """Where our reply departs from the recorded one, which may have been cut down."""
    if isinstance(real, dict) and isinstance(ours, dict):
        for key, value in real.items():
            if key not in ours and not key.startswith("maas_auto_"):
                yield f"{place}.{key} is missing"
            elif not OWN_VALUES.fullmatch(key):
                yield from differences(value, ours[key], f"{place}.{key}")
        if "resource_uri" in real and ours.keys() - real.keys():
            yield f"{place} has more: {ours.keys() - real.keys()}"
    elif isinstance(real, list) and isinstance(ours, list) and len(real) == len(ours):
        for index, pair in enumerate(zip(real, ours, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif (plain(real) != plain(ours)) if isinstance(real, str) and isinstance(ours, str) else real != ours:
        yield f"{place}: {ours!r:.300} is not {real!r:.300}"


class Replay:
    def __init__(self, story):
        disks = {"*": {"nics": 2, "disks": {"sda": "500G", "sdb": "500G"}}}
        self.harness = Harness(**SITE, hardware=disks | HARDWARE[story])
        self.ids = {}
        self.cursors = {"0": 0}

    def make(self, hostname, system_id, **fields):
        self.ids[system_id] = self.harness.create(hostname, 100 + len(self.ids), **fields)[1]["system_id"]
        self.harness.wait()

    def world(self, text):
        harness = self.harness
        if found := re.match(r"machine (\w+) \((\w+)\) was created", text):
            self.make(*found.groups())
        elif text.startswith(("six machines", "failc ")):
            for hostname, system_id in re.findall(r"\b(fail\w+|new1|ready1|alloc1) (\w{6})\b", text):
                new = {"commission": False, "mac_addresses": "52:54:00:aa:bb:01"} if hostname == "new1" else {}
                self.make(hostname, system_id, **new)
                if hostname.startswith(("alloc", "faild")):
                    harness.act(hostname, *["allocate"] if "alloc" in hostname else ["deploy"], **self.agent(hostname))
                    harness.wait()
        elif found := re.match(r"(\w+) has an AUTO link on (\S+), which has no free", text):
            harness.sim.call("admin", "POST", "subnets/", cidr=found[2])
            nic = f"nodes/{harness.sim.machine(found[1]).system_id}/interfaces/eth0/"
            harness.sim.call("admin", "POST", nic, "link_subnet", mode="AUTO", subnet=found[2], force=True)
            while harness.sim.call("admin", "POST", nic, "link_subnet", mode="STATIC", subnet=found[2])[0] == 200:
                pass
        elif "rack controller" in text:
            harness.sim.set_api(no_rack=[{}] if "disconnects" in text else [])
        elif text.endswith("tests start"):
            harness.wait(SECONDS["commission"])
        elif text.startswith("erasing passes"):
            harness.wait(SECONDS["erase"])
        elif not re.search("user data|has not booted|PowerAction|accepts|works again|images present", text):
            harness.wait(7200)

    @staticmethod
    def agent(hostname):
        return {"agent_name": "maasflow"} if hostname == "alloc1" else {}

    def ours(self, text):
        return re.sub(r"\b\w{6}\b", lambda found: self.ids.get(found[0], found[0]), text)

    def send(self, line):
        user = line.get("as", "admin")
        auth = SIGNING.get(line["note"], signed)(self.harness.sim.key_for(user))
        form = [(name, self.ours(str(value))) for name, value in line["form"]]
        body = {
            "json": {"json": dict(form)},
            "urlencoded": {"data": form},
            None: {"files": [(name, (None, value)) for name, value in form]},
        }[line.get("encoding")]
        path = re.sub(r"(?<=after=)\d+", lambda found: str(self.cursors.get(found[0], found[0])), line["path"])
        anonymous = (lambda request: request) if user == "anonymous" else None
        return self.harness.http.request(
            line["method"], "http://127.0.0.1" + self.ours(path), auth=anonymous or auth, **body
        )

    def check(self, line):
        reply = self.send(line)
        real = line["body"]
        if reply.status_code != line["status"]:
            return [f"{reply.status_code} {reply.text:.200} is not {line['status']}"]
        ours = reply.json() if "json" in reply.headers["Content-Type"] else reply.text
        if isinstance(real, dict) and "hostname" in real and reply.ok:
            self.ids[real["system_id"]] = ours["system_id"]
            if line["note"] == "no hostname":
                return []
        real = json.loads(self.ours(json.dumps(real)))
        if "Retry-After" in reply.headers and reply.status_code == 409:
            return list(differences(line["headers"]["retry-after"], reply.headers["Retry-After"]))
        if reply.ok and "/events/" in line["path"]:
            return self.check_events(line, real, ours)
        return list(differences(real, self.cut_down(line, real, ours) if reply.ok else ours))

    @staticmethod
    def cut_down(line, real, ours):
        """Our reply in the short form that the recording has of it."""
        if "/results/current-testing" in line["path"] and isinstance(real, list):
            pairs = [[one["name"], one["parameters"]["storage"]["value"]["name"]] for one in ours["results"]]
            return pairs if isinstance(real[0], list) else [name for name, _ in pairs]
        if "/machines/?" in line["path"] and real and isinstance(real, list) and isinstance(real[0], str):
            return [machine["hostname"] for machine in ours]
        return ours

    def check_events(self, line, real, ours):
        # Passing scripts leave events that most recordings omit, so our ids run differently.
        def story(events):
            rows = [event if isinstance(event, list) else [event["type"], event["description"]] for event in events]
            return [row for row in rows if row[0] != "Script result"]

        if isinstance(real, list):
            return list(differences(story(real), story(ours["events"])[: len(story(real))]))
        if real["events"] and "level=DEBUG" in line["path"]:
            self.cursors[str(real["events"][0]["id"])] = ours["events"][0]["id"]
        if "before=" in line["path"]:
            return list(differences(len(real["events"]), len(ours["events"])))
        wanted, got = ([e for e in page["events"] if e["type"] != "Script result"] for page in (real, ours))
        links = [
            [sorted(dict(parse_qsl(page[key] or ""))) for key in ("next_uri", "prev_uri")] for page in (real, ours)
        ]
        return [*differences(wanted, got), *differences(*links)]


@pytest.mark.parametrize("story", HARDWARE)
def test_a_recorded_story_gets_the_recorded_answers(shared, story):
    replay, wrong, compared = Replay(story), [], 0
    for text in (shared / "maas-recordings" / f"{story}.jsonl").read_text().splitlines():
        line = json.loads(text)
        path = line.get("path", "").removeprefix("/MAAS/api/2.0/")
        if "world" in line:
            replay.world(line["world"])
        elif (COVERED.match(path) or COVERED_BELOW.match(path)) and line["note"] not in NOT_COPIED:
            wrong += [f"{line['note']} ({path}): {problem}" for problem in replay.check(line)]
            compared += 1

    assert compared > 5
    assert not wrong, "\n".join(wrong)
