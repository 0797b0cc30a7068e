"""Typed calls against versions and states of MAAS that the simulator does not play."""

import base64

import pytest

from maasflow.model import actions
from maasflow.model.errors import MaasUnavailable, RequestRejected
from maasflow.model.observed import EventType, Machine
from maasflow.model.secret import MASK, Secret
from maasflow.model.status import Status
from tests.maas.scripted import URL, Script, event, form, query, record, reply


def event_log(events):
    def answer(request):
        asked = {name: int(values[0]) for name, values in query(request).items() if values[0].isdigit()}
        page = [one for one in events if asked.get("after", 0) < one["id"] < asked.get("before", 10**9)]
        return {"events": (page[: asked["limit"]] if "after" in asked else page[-asked["limit"] :])[::-1]}

    return answer


def test_an_empty_selector_asks_nothing_and_two_are_an_error():
    script = Script([record()])
    assert script.maas.find() == script.maas.find(ids=[""], not_status=[Status.READY]) == script.sent == []
    with pytest.raises(ValueError, match="one at a time"):
        script.maas.find(ids=["abc123"], hostnames=["kvm01"])


@pytest.mark.parametrize("width", [6, 60])
def test_many_machines_are_asked_for_in_short_urls_and_small_replies(width):
    ids = [f"{number:0{width}}" for number in range(700)]
    script = Script(lambda request: [record(one) for one in query(request)["id"]])
    assert [machine.system_id for machine in script.maas.find(ids=ids)] == ids
    assert all(len(request.url) < 4000 and len(query(request)["id"]) <= 200 for request in script.sent)


def test_a_filter_that_maas_ignores_is_applied_here():
    nic = [{"mac_address": "52:54:00:AA:00:01"}]
    maas = Script([record("a", interface_set=nic), record("b", "Deploying"), record("c")]).maas
    for selector in ({"macs": ["52:54:00:aA:00:01"]}, {"hostnames": ["host-a"]}, {"ids": ["a", "b"]}):
        assert [machine.system_id for machine in maas.find(**selector, not_status=[Status.DEPLOYING])] == ["a"]


def test_a_maas_without_not_status_is_asked_for_it_only_once():
    script = Script(reply({"not_status": ["No such constraint."]}, 400), [record("a"), record("b", "Deploying")])
    for _ in range(2):
        assert len(script.maas.find(ids=["a", "b"], not_status=[Status.DEPLOYING])) == 1
    assert ["not_status" in query(request) for request in script.sent] == [True, False, False]


@pytest.mark.parametrize("answer", [[record()], reply({"agent_name": ["No such constraint."]}, 400)])
def test_a_maas_that_cannot_filter_by_agent_gives_no_claim(answer):
    with pytest.raises(RequestRejected, match="claims cannot be told apart"):
        Script(answer).maas.read_claim("abc123")


def test_a_deleted_machine_does_not_prove_that_the_agent_filter_works():
    maas = Script([], [], [], reply("Not Found", 404), [record()]).maas
    assert maas.read_claim("gone")[0] is None
    with pytest.raises(RequestRejected, match="ignores"):
        maas.read_claim("abc123")


def test_a_record_may_have_a_new_status_and_lack_any_field():
    nulls = dict.fromkeys(["zone", "pool", "interface_set", "boot_interface", "boot_disk", "tag_names", "raids"])
    maas = Script(record(status="Hibernating", **nulls), {"system_id": "abc123", "status": 13}).maas
    machine = maas.read("abc123")
    assert (machine.status, machine.status_name, machine.zone, machine.macs) == (Status.UNKNOWN, "Hibernating", "", ())
    assert maas.read("abc123").status is Status.FAILED_RELEASING


def test_a_vm_host_is_seen():
    machine = Script(record(pod={"id": 1})).maas.read("abc123")
    assert machine.in_vm_host


def test_a_log_is_paged_back_to_the_last_deployment():
    events = [event(number, "Deployed" if number in (5, 1200) else "Script") for number in range(1, 3501)]
    script = Script(event_log(events))
    log = script.maas.log("abc123")
    assert [entry.id for entry in log] == list(range(3500, 1199, -1))
    assert (log[-1].kind, len(script.sent)) == (EventType.DEPLOYED, 3)


@pytest.mark.parametrize(
    ("answer", "error"),
    [({"count": 0}, MaasUnavailable), ({"events": [event(number) for number in range(1000)]}, RequestRejected)],
)
def test_a_log_that_cannot_be_read_in_full_is_an_error(answer, error):
    with pytest.raises(error):
        Script(answer).maas.log("abc123")


@pytest.mark.parametrize(("total", "requests"), [(0, 1), (999, 1), (2500, 3)])
def test_the_event_log_comes_whole_and_oldest_first(total, requests):
    script = Script(event_log([event(number + 1) for number in range(total)]))
    assert [entry.id for entry in script.maas.events_after(0)] == list(range(1, total + 1))
    assert len(script.sent) == requests
    assert script.maas.newest_event() == total


def test_a_failed_release_shows_the_output_of_its_newest_wipe_disks():
    events = [
        event(1, "Node changed status", "From 'Deployed' to 'Releasing'"),
        event(2, "Script", "wipe-disks failed"),
    ]
    sets = [{"id": 7, "type_name": "Release"}, {"id": 9, "type_name": "Release"}, {"id": 11, "type_name": "Testing"}]
    output = base64.b64encode(b"sda: frozen").decode()
    newest = {"results": [{"id": 1, "name": "wipe-disks", "status_name": "Failed", "output": output}]}
    script = Script(record(status="Releasing failed"), event_log(events), sets, newest)

    (failed,) = script.maas.evidence(script.maas.read("abc123")).scripts

    assert (failed.name, failed.last_lines) == ("wipe-disks", "sda: frozen")
    assert "/results/9/" in script.sent[-1].url


def test_evidence_is_the_end_of_the_latest_attempt():
    changes = ["'Allocated' to 'Deploying'", "'Ready' to 'Commissioning'", "'Commissioning' to 'Testing'"]
    events = [event(number, "Node changed status", f"From {change}") for number, change in enumerate(changes, 1)]
    output = base64.b64encode("".join(f"line {number} hunter2\n" for number in range(9000)).encode()).decode()
    results = [
        {"id": 1, "name": "fio", "status_name": "Timed out", "output": output},
        {"id": 2, "name": "memtester", "status_name": "Passed"},
    ]
    maas = Script(record(status="Failed testing"), event_log(events), {"results": results}).maas
    maas.add_secrets(["hunter2"])
    evidence = maas.evidence(maas.read("abc123"))
    (script,) = evidence.scripts
    assert [entry.id for entry in evidence.events] == [2, 3]
    assert (script.name, script.is_test) == ("fio", True)
    assert script.last_lines.splitlines() == [f"line {number} {MASK}" for number in range(8980, 9000)]


def test_power_settings_come_without_credentials():
    parameters = dict.fromkeys(["power_user", "power_pass", "k_g", "key", "power_token_secret"], "hunter2")
    parameters["power_address"] = "qemu+ssh://joe:hunter2@example.com/system"
    power = Script(parameters).maas.power(Machine("abc123", "kvm01", Status.READY, "Ready", power_type="virsh"))
    assert (power.type, power.parameters) == ("virsh", {"power_address": "qemu+ssh://joe@example.com/system"})


@pytest.mark.parametrize(
    ("action", "target", "fields"),
    [
        (actions.Delete(), "DELETE machines/abc123/", {}),
        (actions.Update(actions.Settings(description="")), "PUT machines/abc123/", {"description": ""}),
        (actions.Commission(), "POST machines/abc123/?op=commission", {}),
        (
            actions.RunFio(disks=("sda", "sdb"), choice="maasflow-fio", skip_bmc_config=True),
            "POST machines/abc123/?op=commission",
            {"testing_scripts": "fio", "fio_storage": "maasflow-fio"}
            | dict.fromkeys(["skip_networking", "skip_storage", "skip_bmc_config"], "1"),
        ),
        (
            actions.Deploy("custom/rocky9", user_data=Secret("é")),
            "POST machines/abc123/?op=deploy",
            {"distro_series": "custom/rocky9", "user_data": "w6k=", "agent_name": "maasflow"},
        ),
        (
            actions.Deploy(options=("enable_kernel_crash_dump",)),
            "POST machines/abc123/?op=deploy",
            {"enable_kernel_crash_dump": "true", "agent_name": "maasflow"},
        ),
        (actions.MarkBroken("a&b=c"), "POST machines/abc123/?op=mark_broken", {"comment": "a&b=c"}),
    ],
)
def test_a_write_has_these_fields_and_no_others(action, target, fields):
    script = Script(record())
    script.maas.perform(action, "abc123")
    (request,) = script.sent
    assert f"{request.method} {request.url.removeprefix(f'{URL}/api/2.0/')}" == target
    assert form(request) == {name: [value] for name, value in fields.items()}


@pytest.mark.parametrize(
    ("action", "system_id"),
    [(actions.Allocate(), None), (actions.RunFio(choice="all"), "a"), (actions.RunFio(disks=("sda",)), "a")],
)
def test_a_write_that_maas_would_apply_to_anything_is_not_sent(action, system_id):
    script = Script(record())
    with pytest.raises(ValueError, match="needs"):
        script.maas.perform(action, system_id)
    assert script.sent == []


def test_a_name_stays_one_segment_of_the_path():
    script = Script(record())
    script.maas.read("../x?op=y")
    with pytest.raises(RequestRejected):
        script.maas.read("..")
    assert [request.url for request in script.sent] == [f"{URL}/api/2.0/machines/..%2Fx%3Fop%3Dy/"]


def test_a_tag_that_maas_computes_is_left_to_it():
    script = Script([{"name": "virtual", "definition": "//node"}])
    script.maas.perform(actions.AddTag("virtual"), "abc123")
    assert [request.method for request in script.sent] == ["GET"]


def test_a_tag_that_another_worker_made_meanwhile_is_used():
    script = Script([], reply({"name": ["It exists."]}, 400), [{"name": "gpu"}], {"added": 1})
    script.maas.perform(actions.AddTag("gpu"), "abc123")
    assert form(script.sent[-1]) == {"add": ["abc123"]}
