"""One Ready machine in a simulator, and the calls about its interfaces and disks."""

from tests.sim.bench import Bench


class Node:
    def __init__(self, **hardware):
        self.bench = Bench(subnets=["192.0.2.0/24", "198.51.100.0/29"], hardware={"*": hardware}, users={"guest": {}})
        self.enlist()

    def enlist(self):
        self.system_id = self.bench.create("n1")[1]["system_id"]
        self.bench.wait()

    def send(self, path, op=None, method="POST", user="admin", **fields):
        return self.bench.sim.call(user, method, f"nodes/{self.system_id}/{path}", op, **fields)

    def do(self, path, op=None, method="POST", **fields):
        status, body = self.send(path, op, method, **fields)
        assert status in (200, 204), body
        return body

    def act(self, op, **fields):
        status, body = self.bench.act("n1", op, **fields)
        assert status == 200, body
        self.bench.wait()

    @property
    def record(self):
        return self.bench.record("n1")

    def named(self, key):
        return {one["name"]: one for one in self.record[key]}

    def refused(self, path, op=None, method="POST", **fields):
        """The status and the text of a refusal, which must have changed nothing."""
        before = self.record
        if path:
            status, body = self.send(path, op, method, **fields)
        else:
            status, body = self.bench.act("n1", op, **fields)
        assert self.record == before
        return status, str(body)
