"""The client against the simulator, on a virtual clock."""

import pytest

from maasflow.maas import connect, find_credentials
from maasflow.model import actions
from maasflow.model.errors import MaasUnavailable, MaasUnusable, RequestRejected, TransientError
from maasflow.model.observed import Claim, EventType, MaasInfo
from maasflow.model.secret import Secret
from maasflow.model.spec import Power
from maasflow.model.status import Status
from maasflow.sim import Simulator
from tests.maas.scripted import KEY, URL

MAC = "52:54:00:00:01:01"
POWER = Power("ipmi", {"power_address": "192.0.2.1", "power_user": "joe", "power_pass": Secret("hunter2")})
CREATE = actions.Create(actions.Settings("kvm01", "amd64/generic", POWER), (MAC,))


class Lab:
    def __init__(self, user="admin", **scenario):
        self.time = 0
        self.sim = Simulator(scenario, now=lambda: self.time, sleep=self.sleep)
        self.maas = self.client(self.sim.key_for(user))

    def client(self, key):
        return connect(find_credentials(URL, key), sleep=self.sleep, adapter=self.sim.adapter())

    def sleep(self, seconds):
        self.time += seconds

    def id_of(self, hostname):
        return self.sim.machine(hostname).system_id

    def settle(self, action):
        machine = self.maas.perform(action, None if isinstance(action, actions.Create) else self.id_of("kvm01"))
        self.sleep(60)
        return self.maas.read(machine.system_id if machine else self.id_of("kvm01"))


def test_a_machine_goes_from_nothing_to_deployed_and_back():
    lab = Lab(zones=["east"], pools=["kvm"], domains=["example.com"], images=["jammy", "noble", "custom/rocky9"])
    settings = actions.Settings("kvm01", "amd64/generic", POWER, "east", "kvm", "example.com", "rack 1 & 2")
    ready = lab.settle(actions.Create(settings, (MAC,), skip_bmc_config=True))
    assert (ready.status, ready.macs[0], ready.disks, ready.boot_disk) == (Status.READY, MAC, ("sda",), "sda")
    assert (ready.zone, ready.pool, ready.domain, ready.description) == ("east", "kvm", "example.com", "rack 1 & 2")
    assert lab.maas.find(macs=[MAC.upper()]) == lab.maas.find(hostnames=["kvm01", "absent"]) == [ready]
    assert lab.maas.power(ready).parameters["power_address"] == "192.0.2.1"
    assert "gpu" in lab.settle(actions.AddTag("gpu")).tags
    assert lab.settle(actions.Update(actions.Settings(zone="default"))).zone == "default"
    assert lab.settle(actions.Allocate()).status is Status.ALLOCATED
    deployed = lab.settle(actions.Deploy("custom/rocky9", user_data=Secret("#cloud-config\n")))
    assert (deployed.status, deployed.osystem, deployed.distro_series) == (Status.DEPLOYED, "custom", "rocky9")
    assert lab.maas.log(ready.system_id)[-1].kind is EventType.DEPLOYED
    assert lab.settle(actions.Release()).status is Status.READY
    assert lab.maas.log(ready.system_id)[-1].kind is EventType.RELEASE_ASKED
    for _ in range(2):
        assert lab.maas.perform(actions.Delete(), ready.system_id) is None
    assert lab.maas.read(ready.system_id) is None
    assert lab.maas.requests == len(lab.sim.log)


def test_each_failure_leaves_evidence_of_its_own_attempt_and_can_be_repaired():
    lab = Lab(hardware={"kvm01": {"commission": ["fail", "ok"], "test": ["fail", "ok"], "deploy": ["fail", "ok"]}})

    def failure(action, status):
        machine = lab.settle(action)
        evidence = lab.maas.evidence(machine)
        assert machine.status is status
        assert evidence.scripts[0].last_lines
        return [script.is_test for script in evidence.scripts], [e.after for e in evidence.events if e.after]

    assert failure(CREATE, Status.FAILED_COMMISSIONING)[0] == [False]
    tried = [Status.COMMISSIONING, Status.TESTING, Status.FAILED_TESTING]
    assert failure(actions.Commission(), Status.FAILED_TESTING) == ([True], tried)
    assert lab.settle(actions.OverrideTesting()).status is Status.READY
    tried = [Status.DEPLOYING, Status.FAILED_DEPLOYMENT]
    assert failure(actions.Deploy(), Status.FAILED_DEPLOYMENT) == ([False], tried)
    broken = lab.settle(actions.MarkBroken("maasflow: redeploy"))
    comments = [entry.text for entry in lab.maas.log(broken.system_id) if entry.kind is EventType.MARKED_BROKEN]
    assert comments == ["maasflow: redeploy"]
    assert lab.settle(actions.MarkFixed()).status is Status.READY
    assert lab.settle(actions.RunFio(disks=("sda",), choice="sda")).status is Status.READY
    assert lab.settle(actions.Deploy()).status is Status.DEPLOYED


@pytest.mark.parametrize(
    ("agent", "claim", "requests"), [("maasflow", Claim.OURS, 1), ("", Claim.NONE, 1), ("juju", Claim.OTHER, 3)]
)
def test_claims_are_told_apart(agent, claim, requests):
    lab = Lab(machines={"kvm01": {"status": "Allocated", "owner": "admin", "agent_name": agent}})
    lab.maas.read_claim(lab.id_of("kvm01"))
    before = lab.maas.requests
    machine, found = lab.maas.read_claim(lab.id_of("kvm01"))
    assert (machine.hostname, found, lab.maas.requests - before) == ("kvm01", claim, requests)


@pytest.mark.parametrize(("agent", "claim"), [("maasflow", Claim.OURS), ("juju", Claim.OTHER)])
def test_a_claim_that_has_changed_since_the_last_read_is_seen(agent, claim):
    lab = Lab(machines={"kvm01": {"status": "Allocated", "owner": "admin"}})
    assert lab.maas.read_claim(lab.id_of("kvm01"))[1] is Claim.NONE

    lab.sim.machine("kvm01").agent_name = agent

    assert lab.maas.read_claim(lab.id_of("kvm01"))[1] is claim


def test_maas_knows_every_status_by_the_name_that_we_filter_on():
    lab = Lab(machines={"kvm01": {}})
    for status in Status:
        assert len(lab.maas.find(hostnames=["kvm01"], not_status=[status])) == (status is not Status.READY)
    assert {exchange.status for exchange in lab.sim.log} == {200}


def test_the_event_log_shows_each_change_of_status_once():
    lab = Lab(machines={"kvm01": {}})
    cursor = lab.maas.newest_event()
    lab.settle(actions.Deploy())
    feed = lab.maas.events_after(cursor)
    assert [entry.after for entry in feed if entry.after] == [Status.ALLOCATED, Status.DEPLOYING, Status.DEPLOYED]
    assert lab.maas.events_after(feed[-1].id) == ()


def test_first_contact_says_who_we_are_or_why_not():
    assert Lab().maas.site() == MaasInfo("admin", is_admin=True, erases_on_release=False)
    assert Lab("joe", config={"enable_disk_erasing_on_release": True}).maas.site() == MaasInfo("joe", False, True)
    with pytest.raises(MaasUnusable, match="refused the API key"):
        Lab().client(KEY).site()
    with pytest.raises(MaasUnusable, match="clock is 2h behind"):
        Lab(api={"clock_skew": 7210}).maas.site()


@pytest.mark.parametrize("source", ["proxy", "maas"])
@pytest.mark.parametrize("fault", ["500", "502", "503", "504", "reset", "lost", "truncated", "stall"])
def test_a_fault_of_the_api_is_an_outage_and_a_create_is_sent_once(fault, source):
    lab = Lab(api={"errors_from": source, "script": [{"fault": fault}]})
    with pytest.raises(MaasUnavailable):
        lab.maas.perform(CREATE, None)
    assert len(lab.sim.log) == 1


def test_no_rack_and_no_image_and_no_power_are_three_kinds_of_error():
    lab = Lab(machines={"kvm01": {}}, hardware={"kvm01": {"deploy": "power-refused"}}, api={"no_rack": [{"end": 9}]})
    with pytest.raises(MaasUnavailable, match="no rack"):
        lab.settle(actions.Deploy())
    lab.sleep(10)
    with pytest.raises(RequestRejected, match="'plan9' is not a valid distro_series"):
        lab.settle(actions.Deploy("plan9"))
    with pytest.raises(TransientError, match="another action"):
        lab.settle(actions.Deploy())


def test_the_client_and_the_simulator_agree_over_real_http():
    sim = Simulator()
    with sim.serve() as server, connect(find_credentials(server.url, sim.api_key)) as maas:
        assert maas.site().is_admin
        created = maas.perform(CREATE, None)
        assert maas.perform(actions.Delete(), created.system_id) is None
        assert maas.find(ids=[created.system_id]) == []
