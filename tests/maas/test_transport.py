import logging
import time
from email.utils import formatdate

import pytest
import requests

from maasflow.model.actions import Create, Release, Settings
from maasflow.model.errors import MaasUnavailable, MaasUnusable, RequestRejected, TransientError
from tests.maas.scripted import ADMIN, KEY, Script, record, reply

PAGE = "<html><head><title>Some page</title></head></html>"
REFUSED = requests.ConnectionError(ConnectionRefusedError())
LEAK = "Authorization Error: 'Invalid signature. Expected signature base string: &TheRealSecret'"


def test_connecting_sends_nothing():
    assert Script(ADMIN).sent == []


def test_first_contact_waits_through_a_restart_with_a_log_line_and_a_new_nonce_for_each_try(caplog):
    caplog.set_level(logging.INFO, "maasflow.maas")
    script = Script(REFUSED, reply(PAGE, 502), reply('{"user'), ADMIN, False, {"version": "3.7.3"})
    site = script.maas.site()
    assert (site.user, site.is_admin, site.erases_on_release) == ("admin", True, False)
    assert len(caplog.records) == len(script.slept) == 3
    assert len({request.headers["Authorization"] for request in script.sent}) == script.maas.requests == 6


@pytest.mark.parametrize("fault", [REFUSED, reply("", 503, Retry_After="600")])
def test_first_contact_gives_up_after_seven_short_waits(fault):
    script = Script(fault)
    with pytest.raises(MaasUnusable, match=r"gave up after 7 attempts: (the connection was refused|HTTP 503)"):
        script.maas.site()
    assert len(script.sent) == 7
    assert sum(script.slept) < 20


def test_no_limit_on_tries_means_forever():
    script = Script(*[REFUSED] * 50, ADMIN, auth_tries=0)
    assert script.maas.site().user == "admin"
    assert max(script.slept) <= 15


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply(LEAK, 401), "refused the API key"),
        (reply(PAGE), "an HTML page"),
        (reply("pong"), "not JSON"),
        (reply({"hello": "world"}), "not what MAAS would send"),
        (reply(PAGE, 404), "HTTP 404: Some page"),
        (reply("", 301, Location="https://joe:pw@maas.example.com/MAAS/?t=1"), r"to https://maas.example.com/MAAS/\. "),
    ],
)
def test_a_permanent_failure_ends_first_contact_at_once(answer, cause):
    script = Script(answer)
    with pytest.raises(MaasUnusable, match=cause):
        script.maas.site()
    assert len(script.sent) == 1


@pytest.mark.parametrize("body", ["Authorization Error: 'Expired timestamp'", "Forbidden"])
def test_a_wrong_clock_is_named_with_its_error(body):
    script = Script(reply(body, 401, Date=formatdate(time.time() + 7210, usegmt=True)))
    with pytest.raises(MaasUnusable, match="clock is 2h behind"):
        script.maas.site()


@pytest.mark.parametrize("answer", [reply("", 403), reply("", 500), None, True])
def test_a_site_is_taken_to_erase_disks_unless_it_says_otherwise(answer):
    assert Script(ADMIN, answer).maas.site().erases_on_release is not False


def test_ctrl_c_passes_through_a_wait():
    def interrupt(seconds):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Script(REFUSED, sleep=interrupt).maas.site()


@pytest.mark.parametrize(
    "fault",
    [
        *(REFUSED, requests.ReadTimeout(), reply("deadlock", 500), reply(PAGE, 502), reply("", 429)),
        *(reply('{"system'), reply(PAGE), reply([]), reply(PAGE, 409, Retry_After="1")),
    ],
)
def test_a_read_is_tried_four_times(fault):
    assert Script(fault, fault, fault, record()).maas.read("abc123").system_id == "abc123"
    script = Script(fault)
    with pytest.raises(MaasUnavailable):
        script.maas.read("abc123")
    assert len(script.sent) == 4


@pytest.mark.parametrize("header", ["12", "Fri, 25 Dec 2026 08:00:12 GMT"])
def test_a_read_waits_as_long_as_it_is_asked_to(header):
    script = Script(reply("", 503, Retry_After=header, Date="Fri, 25 Dec 2026 08:00:00 GMT"), record())
    script.maas.read("abc123")
    assert script.slept == [12]


def test_only_maas_itself_can_say_that_a_machine_is_gone():
    assert Script(reply("No Machine matches the given query.", 404)).maas.read("abc123") is None
    for body in (PAGE, "404 page not found", ""):
        with pytest.raises(MaasUnavailable):
            Script(reply(body, 404)).maas.read("abc123")


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (requests.ReadTimeout(), MaasUnavailable, "timed out"),
        (requests.ConnectionError(ConnectionResetError()), MaasUnavailable, "lost"),
        (reply('{"system'), MaasUnavailable, "cut short"),
        (reply(PAGE), MaasUnavailable, "HTML"),
        (reply(PAGE, 504), MaasUnavailable, "504"),
        (reply(PAGE, 500), MaasUnavailable, "500"),
        (reply("Internal Server Error", 500), MaasUnavailable, "500"),
        (reply("FATAL:  the database system is in recovery mode", 500), MaasUnavailable, "database"),
        (reply("server closed the connection unexpectedly", 500), MaasUnavailable, "closed"),
        (reply("no healthy upstream", 503), MaasUnavailable, "503"),
        (reply("", 429, Retry_After="120"), MaasUnavailable, "429"),
        (reply("", 307, Location="http://example.com/"), MaasUnavailable, "redirects"),
        (reply("Nonce already used: x", 401), MaasUnavailable, "twice"),
        (reply("Deployment operating system ubuntu focal is unavailable.", 400), MaasUnavailable, "no rack controller"),
        (
            reply("Deployment operating system ubuntu noble is unavailable for arm64/generic.", 400),
            RequestRejected,
            "noble",
        ),
        (
            reply("No more IPs available in subnet: 192.0.2.0/30.", 503, Retry_After="10"),
            TransientError,
            "^No more IPs",
        ),
        (reply("Unconfigured power type.", 500), TransientError, "^Unconfigured power type.$"),
        (reply("Can't deploy", 409), TransientError, "^Can't deploy$"),
        (
            reply({"__all__": ["No."], "zone": ["Not\nhere.", "Sorry."]}, 400),
            RequestRejected,
            "^No.; zone: Not here. Sorry.$",
        ),
        (reply("\x1b[2Jno", 400), RequestRejected, r"^\\x1b\[2Jno$"),
        (reply("", 403), RequestRejected, "locked"),
    ],
)
def test_a_write_that_may_have_arrived_is_sent_once(answer, error, words):
    script = Script(answer, record())
    with pytest.raises(error, match=words):
        script.maas.perform(Release(), "abc123")
    assert len(script.sent) == 1


@pytest.mark.parametrize("fault", [REFUSED, requests.ConnectTimeout(), reply("", 429), reply(LEAK, 401)])
def test_even_a_write_that_did_nothing_is_left_to_be_decided_again(fault):
    script = Script(fault, record())
    with pytest.raises(MaasUnavailable):
        script.maas.perform(Release(), "abc123")
    assert (len(script.sent), script.slept) == (1, [])


def test_a_database_conflict_on_create_points_at_the_bmc_address():
    with pytest.raises(TransientError, match="another machine probably has this BMC address"):
        Script(reply(PAGE, 409, Retry_After="5")).maas.perform(Create(Settings(), ("52:54:00:00:00:01",)), None)


def test_a_key_that_stays_refused_ends_the_run_and_no_logger_sees_a_secret(caplog):
    caplog.set_level(logging.DEBUG)
    script = Script(reply(LEAK, 401))
    with pytest.raises(MaasUnavailable):
        script.maas.read("abc123")
    script.slept.append(120)
    with pytest.raises(MaasUnusable) as caught:
        script.maas.read("abc123")
    assert "HTTP 401" in caplog.text
    assert not [secret for secret in ("TheRealSecret", *KEY.split(":")) if secret in f"{caplog.text}{caught.value}"]
