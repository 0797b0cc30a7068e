import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maasflow.maas.redact import Redactor
from maasflow.model.actions import Deploy, Settings, Update
from maasflow.model.errors import RequestRejected
from maasflow.model.secret import MASK, Secret
from maasflow.model.spec import Power
from maasflow.model.status import Status
from tests.maas.scripted import KEY, Script, event, form, record, reply

USER_DATA = "#cloud-config\npackages:\n- jq\npassword: hunter2\nruncmd: [join-cluster 0123456789]\n"


def scrubbed(text, *known):
    redactor = Redactor()
    redactor.add(known)
    return redactor.redact(text)


def test_a_weak_password_is_masked_only_as_a_whole_word():
    assert scrubbed("ask an administrator: -P admin.", "admin", "", " ") == f"ask an administrator: -P {MASK}."


@given(st.text("ab1-'\\é &", min_size=10), st.text("ab1 "), st.text("ab1 "))
def test_a_strong_password_is_masked_wherever_it_stands(password, before, after):
    password = f"p{password}q"
    assert "p" not in scrubbed(before + password + after + repr(password), password)


def test_overlapping_secrets_leave_nothing_behind():
    assert scrubbed("<abc123def456>", "abc123def", "123def456") == f"<{MASK}>"


def test_each_of_thousands_of_passwords_is_masked():
    passwords = [f"rack-pass-{number}" for number in range(5000)]
    assert set(scrubbed(" ".join(passwords), *passwords).split()) == {MASK}


def test_user_data_is_masked_whole_encoded_and_line_by_line():
    text = f"{base64.b64encode(USER_DATA.encode()).decode()} runcmd: [join-cluster 0123456789] hunter2 packages: jq"
    assert scrubbed(text, Secret(USER_DATA)) == f"{MASK} {MASK} {MASK} packages: jq"


@pytest.mark.parametrize(
    "action",
    [
        Update(Settings(power=Power("ipmi", {"power_pass": Secret('hunter2  "é')}))),
        Update(Settings(power=Power("virsh", {"power_address": "qemu+ssh://joe:hunter2@example.com/system"}))),
        Deploy(user_data=Secret(USER_DATA)),
    ],
)
def test_an_error_that_repeats_what_was_sent_is_redacted(action):
    script = Script(lambda request: reply(form(request) | {"key": KEY.split(":")}, 400))
    with pytest.raises(RequestRejected) as caught:
        script.maas.perform(action, "abc123")
    assert not [secret for secret in ("hunter2", "I2Nsb3Vk", *KEY.split(":")) if secret in str(caught.value)]


def test_messages_and_events_are_redacted_but_keep_their_meaning():
    events = [
        event(1, "Node changed status", "From 'Ready' to 'Broken'"),
        event(2, "User marking node broken", "(admin) - maasflow: hunter2"),
    ]
    maas = Script(record(owner="admin", status_message="-P hunter2"), {"events": events}).maas
    maas.add_secrets(["hunter2", "Ready", "admin", Secret("maasflow")])
    machine = maas.read("abc123")
    marked, changed = maas.log("abc123")
    assert (machine.message, machine.owner, machine.status) == (f"-P {MASK}", "admin", Status.READY)
    assert (marked.text, changed.before) == (f"maasflow: {MASK}", Status.READY)
