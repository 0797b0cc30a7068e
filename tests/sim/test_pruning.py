"""Old events can be deleted, as some sites do in MAAS's database."""

from maasflow.sim import Simulator


def test_pruning_leaves_the_newest_events_and_those_of_other_machines():
    sim = Simulator({"machines": {name: {"held_data": True} for name in ("kvm01", "kvm02")}})

    def titles(hostname):
        _, page = sim.call("admin", "GET", "events/", "query", level="DEBUG", hostname=hostname)
        return [event["type"] for event in page["events"]]

    whole = titles("kvm02")
    sim.prune_events("kvm01", keep=1)
    assert (titles("kvm01"), titles("kvm02")) == (["Deployed"], whole)

    sim.prune_events()
    assert titles("kvm01") == titles("kvm02") == []
