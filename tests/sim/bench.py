"""A simulator on a clock that a test moves, with a signed client."""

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


class Bench:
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
