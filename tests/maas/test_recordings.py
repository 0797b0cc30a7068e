"""The client against replies recorded from a real MAAS."""

import json

import pytest

from maasflow.model.actions import Release
from maasflow.model.errors import MaasflowError, MaasUnavailable, MaasUnusable, RequestRejected, TransientError
from maasflow.model.status import Status
from tests.maas.scripted import Script, reply


@pytest.fixture(scope="module")
def exchanges(shared):
    files = sorted((shared / "maas-recordings").glob("*.jsonl"))
    lines = (json.loads(line) | {"story": file.stem} for file in files for line in file.read_text().splitlines())
    return [line for line in lines if "path" in line]


def replayed(exchange):
    return reply(exchange["body"], exchange["status"], **exchange["headers"])


def noted(exchanges, note, story="diagnosis"):
    return replayed(next(one for one in exchanges if (one["story"], one["note"]) == (story, note)))


def test_every_recorded_machine_is_understood(exchanges):
    bodies = [one["body"] for one in exchanges if "/machines/" in one["path"] and isinstance(one["body"], dict)]
    pairs = [(body, Script(body).maas.read("any")) for body in bodies if {"status_name", "system_id"} <= set(body)]
    assert len(pairs) > 100
    assert all(machine.status.value == body["status_name"] for body, machine in pairs)
    whole = next(machine for body, machine in pairs if body.get("physicalblockdevice_set") and "zone" in body)
    assert (whole.zone, whole.pool, whole.domain, whole.boot_disk) == ("default", "default", "maas", "sda")
    assert (whole.macs[0], whole.disks[0]) == ("52:54:00:00:00:01", "sda")


def test_every_recorded_error_is_one_line_of_the_right_kind(exchanges):
    kinds = {401: (MaasUnusable, MaasUnavailable), 409: TransientError, 500: TransientError, 503: TransientError}
    failures = [exchange for exchange in exchanges if exchange["status"] >= 400]
    assert len(failures) > 100
    for exchange in failures:
        with pytest.raises(MaasflowError, match=r"\A[^\n]{5,}\Z") as caught:
            Script(replayed(exchange)).maas.perform(Release(), "abc123")
        no_rack = exchange["status"] == 400 and "no rack" in exchange["note"] and "/machines/" in exchange["path"]
        assert isinstance(
            caught.value, MaasUnavailable if no_rack else kinds.get(exchange["status"], RequestRejected)
        ), exchange["note"]


def test_a_late_clock_is_told_from_a_bad_key(exchanges):
    with pytest.raises(MaasUnusable, match="clock is 10m behind"):
        Script(noted(exchanges, "timestamp 10 minutes behind", "basics")).maas.site()


def test_a_failed_installation_is_explained(exchanges):
    notes = ["Failed deployment", "DEBUG, limit", "current-installation"]
    installation = json.loads(noted(exchanges, "installation with output").content)[0]
    maas = Script(*(noted(exchanges, note) for note in notes), installation).maas
    evidence = maas.evidence(maas.read("any"))
    assert "Input/output error" in evidence.scripts[0].last_lines
    assert evidence.events[-1].after is Status.FAILED_DEPLOYMENT


def test_a_machine_without_an_installation_has_no_failed_script(exchanges):
    maas = Script(
        *(noted(exchanges, note) for note in ["Failed deployment", "DEBUG, limit", "no installation yet"])
    ).maas
    assert maas.evidence(maas.read("any")).scripts == ()
