"""One machine's error, or the listener's, stays its own."""

import logging

import maasflow
from maasflow.decide import state_machine
from maasflow.decide.phases import Phase
from maasflow.maas import Maas
from maasflow.model.decision import Done
from maasflow.model.errors import RequestRejected
from tests.harness import Lab, held_rack, outcomes


def with_phase(monkeypatch, next_move):
    monkeypatch.setattr(state_machine, "PHASES", (Phase("extra", next_move), *state_machine.PHASES))


def test_a_new_phase_needs_only_its_entry(monkeypatch):
    refusal = Done(maasflow.Outcome.FAILED, "not this one")
    with_phase(monkeypatch, lambda context: refusal if context.spec.name == "kvm02" else None)
    lab = Lab(2)

    plan = maasflow.plan(pillar=lab.pillar, **lab.connection)

    assert [(remark.target, remark.text) for remark in plan.remarks] == [("kvm02", "not this one")]
    assert outcomes(lab.deploy()) == {"kvm01": "reached", "kvm02": "failed"}


def test_an_exception_in_decide_fails_that_machine_alone(monkeypatch):
    with_phase(monkeypatch, lambda context: 1 / 0 if context.spec.name == "kvm02" else None)

    result = Lab(3).deploy()

    assert outcomes(result) == {"kvm01": "reached", "kvm02": "failed", "kvm03": "reached"}
    assert result.machines["kvm02"].reason == "a fault in maasflow (ZeroDivisionError)"


def test_a_refused_read_is_a_remark_in_the_plan_and_the_other_machines_are_planned(monkeypatch):
    lab, read_log = Lab(2, machines=held_rack(2, "Ready")), Maas.log

    def refuse_the_first(maas, system_id, since=None):
        if system_id == lab.sim.machine("kvm01").system_id:
            raise RequestRejected("403 Forbidden")
        return read_log(maas, system_id, since)

    monkeypatch.setattr(Maas, "log", refuse_the_first)

    plan = maasflow.plan(pillar=lab.pillar, **lab.connection)

    [remark] = plan.remarks
    assert (remark.target, remark.kind) == ("kvm01", "failed")
    assert remark.text.startswith("Could not read the machine from MAAS")
    assert [(change.target, change.action) for change in plan.changes] == [("kvm02", "allocate"), ("kvm02", "deploy")]


def test_a_listener_that_raises_does_not_stop_the_regions_changes(caplog):
    lab = Lab(region={"zones": {"east": {}, "west": {}}})

    with caplog.at_level(logging.ERROR):
        result = lab.deploy(on_event=lambda event: 1 / 0)

    assert result.ok
    assert len(result.region) == 2
    assert "the listener failed on Sent" in caplog.text
