"""What goes to the event bus, and that a run does not depend on it."""

import contextvars
import threading

import pytest

from maasflow.model.events import Changed
from maasflow.saltext.events import EventSender, has_bus
from tests.harness import Lab, held


def test_a_recovery_is_told_with_each_status_and_one_outcome():
    lab, sent = Lab(1, machines={"kvm01": held(1, "Failed testing")}), []
    bus = EventSender(lambda tag, data: sent.append((tag, data)))

    lab.wait(on_event=bus)
    bus.close()

    assert [(tag.removeprefix("maasflow/machine/kvm01/"), data["status"]) for tag, data in sent] == [
        ("status", "Failed testing"),
        ("recovery", "Failed testing"),
        ("status", "Ready"),
        ("outcome", "Ready"),
    ]
    assert (sent[1][1]["recipe"], sent[1][1]["attempt"], sent[1][1]["attempts"]) == ("override-testing", 1, 2)
    assert (sent[2][1]["previous"], sent[3][1]["outcome"]) == ("Failed testing", "reached")


def test_an_event_is_sent_in_the_context_of_the_call():
    loader, seen = contextvars.ContextVar("loader"), []
    loader.set("the minion's")
    bus = EventSender(lambda *_: seen.append(loader.get()))

    bus(Changed(0, "kvm01", "Ready"))
    bus.close()

    assert seen == ["the minion's"]


def test_a_bus_that_hangs_does_not_hold_the_run(caplog):
    released = threading.Event()
    bus = EventSender(lambda *_: released.wait(), timeout=0.01)

    result = Lab(1).deploy(on_event=bus)
    bus.close()
    released.set()

    assert result.ok
    assert "were not sent" in caplog.text


def test_an_event_that_fails_does_not_stop_the_next():
    tried = []

    def send(_, data):
        tried.append(data["status"])
        raise OSError("no master")

    bus = EventSender(send)
    for status in ("New", "Ready"):
        bus(Changed(0, "kvm01", status))
    bus.close()

    assert tried == ["New", "Ready"]


@pytest.mark.parametrize("masterless", [{"local": True}, {"file_client": "local"}, {"master_type": "disable"}])
def test_without_a_master_only_a_running_minion_is_told(masterless, tmp_path):
    opts = {**masterless, "sock_dir": str(tmp_path)}

    assert not has_bus(opts)
    assert has_bus({**opts, "use_master_when_local": True})
    (tmp_path / "minion_event_0123456789_pull.ipc").touch()
    assert has_bus(opts)
