"""A simulator on a clock that a test moves, with a signed client, and a Ready machine in one."""

from __future__ import annotations

import requests
from oauthlib.oauth1 import Client

from maasflow.sim import Simulator

API = "http://127.0.0.1/MAAS/api/2.0/"
SECONDS = {"commission": 300, "test": 100, "deploy": 600, "release": 20, "erase": 900}


def signed(key, **options):
    consumer, token, secret = key.split(":")
    signer = Client(consumer, "", token, secret, signature_method="PLAINTEXT", **options)

    def sign(request):
        request.headers.update(signer.sign(request.url)[1])
        return request

    return sign


def client(key):
    session = requests.Session()
    session.trust_env = False
    session.auth = signed(key)
    return session


class Harness:
    def __init__(self, **scenario):
        self.now = 0.0
        self.sim = Simulator({"seconds": SECONDS, **scenario}, now=lambda: self.now, sleep=self.wait)
        self.http = client(self.sim.api_key)
        self.http.mount("http://", self.sim.adapter())

    def wait(self, seconds=1200):
        self.now += seconds

    def create(self, hostname, number=1, **fields):
        usual = {
            "hostname": hostname,
            "architecture": "amd64/generic",
            "mac_addresses": f"52:54:00:00:00:{number:02x}",
            "power_type": "ipmi",
            "power_parameters_power_address": f"192.0.2.{number}",
            "power_parameters_power_user": "bmcuser",
            "power_parameters_power_pass": "bmcpass",
        }
        return self.sim.call("admin", "POST", "machines/", **usual | fields)

    def act(self, hostname, /, op=None, method="POST", user="admin", **fields):
        system_id = self.sim.machine(hostname).system_id
        if op == "allocate":
            return self.sim.call(user, method, "machines/", op, system_id=system_id, **fields)
        return self.sim.call(user, method, f"machines/{system_id}/", op, **fields)

    def get(self, path, op=None, **fields):
        return self.sim.call("admin", "GET", path, op, **fields)[1]

    def record(self, hostname):
        return self.act(hostname, method="GET")[1]

    def status(self, hostname):
        return self.sim.machine(hostname).status_name

    def events(self, **fields):
        return self.get("events/", "query", level="DEBUG", limit=1000, **fields)["events"]


class Node:
    def __init__(self, **hardware):
        self.harness = Harness(
            subnets=["192.0.2.0/24", "198.51.100.0/29"], hardware={"*": hardware}, users={"guest": {}}
        )
        self.enlist()

    def enlist(self):
        self.system_id = self.harness.create("n1")[1]["system_id"]
        self.harness.wait()

    def send(self, path, op=None, method="POST", user="admin", **fields):
        return self.harness.sim.call(user, method, f"nodes/{self.system_id}/{path}", op, **fields)

    def do(self, path, op=None, method="POST", **fields):
        status, body = self.send(path, op, method, **fields)
        assert status in (200, 204), body
        return body

    def act(self, op, **fields):
        status, body = self.harness.act("n1", op, **fields)
        assert status == 200, body
        self.harness.wait()

    @property
    def record(self):
        return self.harness.record("n1")

    def named(self, key):
        return {one["name"]: one for one in self.record[key]}

    def refused(self, path, op=None, method="POST", **fields):
        """The status and the text of a refusal, which must have changed nothing."""
        before = self.record
        if path:
            status, body = self.send(path, op, method, **fields)
        else:
            status, body = self.harness.act("n1", op, **fields)
        assert self.record == before
        return status, str(body)
