"""What the client relies on in any MAAS. No test touches a machine that it did not create."""

from dataclasses import replace

import pytest

from maasflow.maas.features import features_of
from maasflow.model import actions
from maasflow.model.errors import RequestRejected, TransientError
from maasflow.model.observed import Claim, EventType
from maasflow.model.status import Status


def test_the_key_is_an_admins(bench):
    site = bench.maas.site()

    assert site.user
    assert site.is_admin


def test_a_new_machine_is_commissioned_at_once_and_keeps_what_it_was_given(bench):
    name = bench.new_name()

    machine = bench.until(bench.create(name), Status.COMMISSIONING)

    assert (machine.hostname, machine.architecture, machine.locked) == (name, "amd64/generic", False)
    assert bench.maas.power(machine).type == "manual"


def test_machines_are_found_by_hostname_mac_and_id_and_left_out_by_status(bench):
    one, other = (bench.until(bench.create(), Status.COMMISSIONING) for _ in range(2))

    def found(**selector):
        return {machine.system_id for machine in bench.maas.find(**selector)}

    both = {one.system_id, other.system_id}
    assert found(hostnames=[one.hostname, bench.new_name()]) == found(macs=[one.macs[0].upper()]) == {one.system_id}
    assert found(ids=both) == found(ids=both, not_status=[Status.READY]) == both
    assert found(ids=both, not_status=[Status.COMMISSIONING]) == set()


def test_a_hostname_cannot_be_taken_twice(bench):
    first = bench.create()

    with pytest.raises(RequestRejected, match=r"(?i)hostname"):
        bench.create(first.hostname)


def test_an_update_changes_only_what_it_names(bench):
    machine, name = bench.create(), bench.new_name()

    bench.maas.perform(actions.Update(actions.Settings(name, description="rack 1 & 2, é")), machine.system_id)

    after = bench.maas.read(machine.system_id)
    assert (after.hostname, after.description) == (name, "rack 1 & 2, é")
    assert (after.macs, after.power_type, after.zone) == (machine.macs, "manual", machine.zone)


def test_an_aborted_commissioning_goes_back_to_new_and_the_event_log_says_so(bench):
    machine = bench.until(bench.create(), Status.COMMISSIONING)
    cursor = bench.maas.newest_event()

    bench.maas.perform(actions.Abort(), machine.system_id)

    bench.until(machine, Status.NEW)
    assert Status.NEW in [e.after for e in bench.maas.events_after(cursor) if e.system_id == machine.system_id]


def test_our_comment_on_a_broken_machine_and_our_claim_can_be_read_back(bench):
    system_id = bench.until(bench.create(), Status.COMMISSIONING).system_id

    assert bench.maas.perform(actions.MarkBroken("maasflow: test"), system_id).status is Status.BROKEN
    assert [e.text for e in bench.maas.log(system_id) if e.kind is EventType.MARKED_BROKEN] == ["maasflow: test"]
    assert bench.maas.perform(actions.MarkFixed(), system_id).status is Status.READY
    assert bench.maas.perform(actions.Allocate(), system_id).status is Status.ALLOCATED
    assert bench.maas.read_claim(system_id)[1] is Claim.OURS
    with pytest.raises(TransientError):
        bench.maas.perform(actions.Allocate(), system_id)


def test_a_deleted_machine_is_gone_and_can_be_deleted_again(bench):
    machine = bench.create()

    for _ in range(2):
        bench.maas.perform(actions.Delete(), machine.system_id)

    assert bench.maas.read(machine.system_id) is None
    assert bench.maas.find(macs=machine.macs) == []


def test_a_machine_that_boots_is_deployed_and_its_log_says_so(bench):
    if not bench.boots:
        pytest.skip("needs a machine that boots, and these have no hardware behind them")
    machine = bench.until(bench.create(), Status.READY, 3600)

    for action in (actions.Allocate(), actions.Deploy()):
        bench.maas.perform(action, machine.system_id)

    bench.until(machine, Status.DEPLOYED, 3600)
    assert bench.maas.log(machine.system_id)[-1].kind is EventType.DEPLOYED


def test_a_machine_that_was_never_commissioned_is_released_to_new(bench):
    machine = bench.ready_machine()
    bench.maas.perform(actions.Allocate(), machine.system_id)

    bench.send("POST", "machines", machine.system_id, op="release")

    assert bench.maas.read(machine.system_id).status is Status.NEW


def test_fio_takes_a_tag_for_several_disks_and_not_a_list(bench):
    (machine, disks), tag = bench.machine_with_disks(), bench.new_name()
    for disk in disks[:2]:
        bench.send("POST", "nodes", machine.system_id, "blockdevices", disk, op="add_tag", tag=tag)
    fio = {"op": "commission", "testing_scripts": "fio", "skip_storage": "1", "skip_networking": "1"}

    with pytest.raises(RequestRejected):
        bench.send("POST", "machines", machine.system_id, fio_storage="sda,sdb", **fio)
    bench.send("POST", "machines", machine.system_id, fio_storage=tag, **fio)

    assert bench.maas.read(machine.system_id).status is Status.COMMISSIONING


def test_a_whole_raid_member_cannot_become_the_boot_disk(bench):
    machine, (_, *members) = bench.machine_with_disks()
    node = ("nodes", machine.system_id)
    bench.send("POST", *node, "raids", name="md0", level="raid-1", block_devices=list(map(str, members)))

    with pytest.raises(RequestRejected):
        bench.send("POST", *node, "blockdevices", members[0], op="set_boot_disk")


def test_the_version_is_one_that_the_client_can_read(bench):
    assert features_of(bench.get("version")["version"]) != features_of("")


def test_an_allocation_by_hand_has_no_agent_name(bench):
    machine = bench.ready_machine()

    bench.send("POST", "machines", op="allocate", system_id=machine.system_id)

    assert bench.maas.read_claim(machine.system_id)[1] is Claim.NONE


def test_a_record_has_the_fields_that_a_redeploy_reads(bench):
    record = bench.get("machines", bench.create().system_id)

    assert (record["ephemeral_deploy"], record["enable_hw_sync"]) == (False, False)
    assert record["current_installation_result_id"] is None


def test_the_events_are_evidence_where_there_is_no_installation_result(bench):
    machine = bench.new_machine()

    details = bench.maas.evidence(replace(machine, status=Status.FAILED_DEPLOYMENT))

    assert details.scripts == ()
    assert Status.NEW in [event.after for event in details.events]
