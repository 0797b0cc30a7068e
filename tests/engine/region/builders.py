"""A simulated MAAS whose region is converged directly, on a virtual clock."""

import pytest

from maasflow.engine.region import converge, differences, read_all
from maasflow.maas import connect, find_credentials
from maasflow.model.events import Notice, Sent
from maasflow.pillar import load
from maasflow.pillar.export.region import region_of
from tests.harness import Lab


class Stop(Exception):
    """The run is killed."""


def spec_of(sections):
    checked = load([{"maas": {"region": sections}}])
    assert checked.errors == (), checked.errors
    return checked.fleet.region


class RegionLab(Lab):
    def __init__(self, user="admin", **scenario):
        super().__init__(0, **scenario)
        credentials = find_credentials(self.connection["url"], self.sim.key_for(user))
        self.maas = connect(credentials, sleep=self.clock.sleep, now=self.clock.now, adapter=self.sim.adapter())

    def plan(self, sections):
        return differences(self.maas, spec_of(sections))

    def converge(self, sections, timeout=3600):
        return converge(self.maas, spec_of(sections), self.clock, self.events.append, timeout)

    def reach(self, sections):
        """Converge, which must leave no error and no difference. Gives the changes as text."""
        result, left = self.converge(sections), self.plan(sections)
        assert (result.errors, left.changes, left.errors) == ((), (), ())
        return [f"{change.target}: {change.summary}" for change in result.changes]

    def stop_after_one_write(self, spec):
        def tell(event):
            if isinstance(event, Sent):
                raise Stop

        with pytest.raises(Stop):
            converge(self.maas, spec, self.clock, tell, 3600)

    def export(self, secrets=True):
        return region_of(read_all(self.maas), secrets)

    def get(self, path, op=None, **fields):
        return self.ask("GET", path, op, **fields)

    def ask(self, method, path, op=None, **fields):
        status, body = self.sim.call("admin", method, path, op, **fields)
        assert status < 300, body
        return body

    def state(self):
        """The region, with the counts that would show a duplicate."""
        return self.export(), [len(self.get(path)) for path in ("dhcp-snippets/", "account/prefs/sshkeys/")]

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]
