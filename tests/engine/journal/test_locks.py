"""Which journal a run gets, and who may run beside it."""

import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from maasflow import Busy, api
from tests.engine.journal.builders import HISTORY, OTHER_URL, URL, begin, crash, resumed, the_file


def test_a_second_run_is_told_who_holds_which_machines():
    with begin("kvm01", "kvm02", now=1_800_000_000), pytest.raises(Busy) as refusal:
        resumed("KVM02", "kvm03", command="wait Ready")

    assert f"(deploy, pid {os.getpid()} on {socket.gethostname()}, started 2027-01-1" in str(refusal.value)
    assert "holds KVM02. " in str(refusal.value)
    assert resumed("kvm02") == {}


def test_a_long_list_of_held_machines_is_cut_short():
    names = [f"kvm{number}" for number in range(25)]
    with begin(*names), pytest.raises(Busy, match="kvm9 and 15 more"):
        resumed(*names)


@pytest.mark.parametrize("other", [{"name": "kvm02"}, {"writes": False}, {"urls": [OTHER_URL]}])
def test_other_machines_another_maas_and_a_watcher_go_side_by_side_in_either_order(other):
    with begin():
        crash(**other)
    with begin(other.pop("name", "kvm01"), **other):
        crash()

    assert len(api.history(url=[URL, OTHER_URL])) == 2


def test_of_runs_that_begin_at_once_in_a_new_folder_exactly_one_gets_the_machine():
    together = threading.Barrier(6, timeout=60)

    def gets_it(_):
        together.wait()
        try:
            with begin():
                together.wait()
        except Busy:
            together.wait()
            return False
        return True

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(gets_it, range(6))) == 1


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ([URL, OTHER_URL], [OTHER_URL, URL]),
        ([URL, OTHER_URL], [OTHER_URL]),
        ([URL, OTHER_URL], [URL]),
        ([URL], [OTHER_URL, URL]),
        (["http://localhost:5240/MAAS"], ["http://127.0.0.1:5240/MAAS"]),
        (["https://maas.example.com/MAAS"], ["https://maas.example.com:443/MAAS"]),
    ],
)
def test_any_url_of_a_maas_finds_its_journal(first, then):
    crash(urls=first)

    assert resumed(urls=then) == {"kvm01": HISTORY}


@pytest.mark.parametrize("url", [OTHER_URL, URL.replace("5240", "5241"), URL.replace("/MAAS", "/lab/MAAS")])
def test_another_maas_has_another_journal(url):
    crash()

    assert resumed(urls=[url]) == {}


def test_two_journals_that_turn_out_to_be_of_one_maas_become_one():
    crash(urls=[URL, "http://maas3.example.com/MAAS"])
    crash(name="kvm02", urls=[OTHER_URL, "http://maas4.example.com/MAAS"])
    both = {"kvm01": HISTORY, "kvm02": HISTORY}

    assert resumed(*both, urls=[URL, OTHER_URL]) == both
    for url in (URL, OTHER_URL, "http://maas3.example.com/MAAS", "http://maas4.example.com/MAAS"):
        assert resumed(*both, urls=[url]) == both
    assert len(api.history(state_dir=the_file().parent)) == 2


@pytest.mark.parametrize("live", [URL, OTHER_URL])
def test_a_machine_is_held_whichever_of_two_such_journals_has_its_run(live):
    crash(urls=[URL])
    crash(urls=[OTHER_URL])

    with begin(urls=[live]), pytest.raises(Busy, match="holds kvm01"):
        resumed(urls=[URL, OTHER_URL])


def test_two_such_journals_are_not_joined_while_both_are_in_use():
    with begin(urls=[URL]), begin("kvm02", urls=[OTHER_URL]), pytest.raises(Busy, match="a second journal"):
        resumed("kvm03", urls=[URL, OTHER_URL])
