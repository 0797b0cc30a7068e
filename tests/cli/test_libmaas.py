"""python-libmaas, a client that shares no code with ours, against the simulator and beside maasflow."""

import asyncio
from pathlib import Path

import pytest
from maas.client import connect, login
from maas.client.bones import CallError
from maas.client.enum import NodeStatus
from maas.client.utils.maas_async import asynchronous as blocking
from maas.client.utils.profiles import ProfileStore
from maas.client.viscera import Origin

import maasflow as api
from maasflow.api import VirtualClock
from maasflow.maas import find_credentials
from maasflow.sim import Simulator
from tests.maas.test_credentials import LAB
from tests.maas.test_credentials import log_in as official_login
from tests.manual import example

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # python-libmaas's own


@pytest.fixture(autouse=True)
def _event_loop():
    # Outside a coroutine python-libmaas blocks on the thread's loop, which another test may have closed.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    yield
    loop.close()
    asyncio.set_event_loop(None)


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def sim(clock):
    scenario = {"users": {"admin": {"password": "hunter2"}}, "machines": {"kvm01": {"mac": "52:54:00:00:00:01"}}}
    return Simulator(scenario, now=clock.now)


@pytest.fixture
def url(sim):
    with sim.serve() as server:
        yield server.url


def profiles():
    return ProfileStore.open(Path(".maas.db"), Path(".maascli.db"))


def test_it_logs_in_and_takes_a_machine_through_its_whole_life(url, sim, clock):
    client = login(url, username="admin", password="hunter2")
    assert (client.users.whoami().username, client.users.whoami().is_admin) == ("admin", True)
    assert [machine.hostname for machine in client.machines.list()] == ["kvm01"]

    def settled():
        clock.sleep(3600)
        machine.refresh()
        return machine.status

    power = {"power_address": "192.0.2.12", "power_user": "root", "power_pass": "secret"}
    machine = client.machines.create("amd64", ["52:54:00:00:00:02"], "ipmi", power, hostname="kvm02")
    assert settled() == NodeStatus.READY
    assert machine.get_power_parameters()["power_address"] == "192.0.2.12"
    assert machine.commission(testing_scripts=["fio"]).status == NodeStatus.COMMISSIONING
    assert settled() == NodeStatus.READY
    with pytest.raises(CallError, match="403"):
        machine.mark_broken()  # MAAS lets only the owner, and it has none
    client.machines.allocate(hostname="kvm02")
    machine.mark_broken(comment="a fan")
    assert settled() == NodeStatus.BROKEN
    machine.mark_fixed()
    assert settled() == NodeStatus.READY
    assert client.machines.allocate(hostname="kvm02").owner.username == "admin"
    assert machine.deploy(distro_series="jammy", user_data=b"#!/bin/sh").status == NodeStatus.DEPLOYING
    assert (settled(), machine.distro_series) == (NodeStatus.DEPLOYED, "jammy")
    assert machine.boot_interface.mac_address == "52:54:00:00:00:02"
    assert [disk.name for disk in machine.block_devices] == ["sda"]
    machine.release()
    assert (settled(), machine.owner) == (NodeStatus.READY, None)
    machine.delete()
    assert sim.machine("kvm02") is None


def test_a_key_that_it_makes_works_until_it_is_deleted(url, sim):
    account = connect(url, apikey=sim.api_key).account
    credentials = account.create_credentials()
    second = connect(url, apikey=":".join(credentials))
    assert second.users.whoami().username == "admin"

    account.delete_credentials(credentials)

    with pytest.raises(CallError, match="401"):
        second.users.whoami()


def test_it_uses_our_login_and_keeps_its_own(url, sim):
    with profiles() as store:
        store.default = blocking(Origin.connect)(url, apikey=sim.key_for("ops"))[0].replace(name="theirs")

    api.login(url=url, username="admin", password="hunter2", profile="ours")

    with profiles() as store:
        assert (sorted(store), store.default.name) == (["ours", "theirs"], "ours")
        assert Origin.fromProfile(store.default).Users.whoami().username == "admin"


def test_it_can_use_a_store_that_we_made(url):
    made = api.login(url=url, username="admin", password="hunter2")

    with profiles() as store:
        assert [machine.hostname for machine in Origin.fromProfile(store.load(made.profile)).Machines.read()] == [
            "kvm01"
        ]


def test_its_profiles_work_with_our_commands(url, sim, maasflow, pillar):
    with profiles() as store:
        store.save(blocking(Origin.login)(url, username="admin", password="hunter2")[0])

    assert maasflow("status", "--profile", "admin", "--json").json["machines"]["kvm01"]["status"] == "Ready"


def test_its_stale_copy_of_an_official_profile_does_not_win(url, sim):
    with profiles() as store:
        store.save(blocking(Origin.connect)(url, apikey=sim.api_key)[0].replace(name="lab"))
    official_login(Path(), "lab", LAB)

    assert find_credentials(profile="lab").urls == (LAB,)


def test_the_manuals_script_hands_over_its_client_whatever_the_environment_says(url, sim, pillar, monkeypatch):
    monkeypatch.setenv("MAAS_API_KEY", "a:b:c")
    names = {"url": url, "key": sim.key_for("ops")}

    exec(example("libmaas-client"), names)

    assert sorted(names["machines"]) == ["kvm01", "kvm02"]
    assert sim.log[-1].user == "ops"


def test_an_origin_deploys_with_our_transport(url, sim, pillar, clock):
    _, origin = blocking(Origin.login)(url, username="admin", password="hunter2")

    result = api.deploy(pillar="pillar", client=origin, clock=clock)

    assert [machine.outcome for machine in result.machines.values()] == [api.Outcome.REACHED] * 2
    assert {machine.status for machine in origin.Machines.read()} == {NodeStatus.DEPLOYED}


def test_an_unusable_client_is_refused(url, sim, pillar):
    for options, cause in [
        ({"client": connect(url)}, "anonymous"),
        ({"client": sim.api_key}, "not this str"),
        ({"client": connect(url, apikey=sim.api_key), "url": LAB}, "leave out url"),
    ]:
        with pytest.raises(api.BadInput, match=cause):
            api.status(pillar="pillar", **options)
