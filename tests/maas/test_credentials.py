import json
import sqlite3
import ssl
from contextlib import closing

import pytest
import trustme

from maasflow.maas import find_credentials
from maasflow.model.errors import BadInput
from tests.maas.scripted import KEY, URL

LAB = "http://lab.example.com:5240/MAAS"
PROD = "https://prod.example.com:5443/MAAS"


def log_in(home, name, url, key=KEY, cacerts=None):
    data = {"url": f"{url}/api/2.0/", "credentials": key and key.split(":"), "cacerts": cacerts}
    with closing(sqlite3.connect(home / ".maascli.db")) as store, store:
        store.execute("CREATE TABLE IF NOT EXISTS profiles (id INTEGER PRIMARY KEY, name TEXT, data BLOB)")
        store.execute("INSERT INTO profiles (name, data) VALUES (?, ?)", (name, json.dumps(data)))


def found(**options):
    credentials = find_credentials(**options)
    return *credentials.urls, credentials.key.text


@pytest.mark.parametrize(
    "ending", ["", "/", "/MAAS", "/MAAS/", "/maas", "/api/2.0", "/MAAS/api/2.0/", "/MAAS/r/machines?x=1", " \n"]
)
def test_a_url_may_end_in_any_of_the_usual_ways(ending):
    assert find_credentials(f"http://Lab.example.com:5240{ending}", KEY).urls == (LAB,)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("http://[2001:db8::1]:5240", "http://[2001:db8::1]:5240/MAAS"),
        ("https://example.com/dc1/MAAS/", "https://example.com/dc1/MAAS"),
        ("http://joe:hunter2@lab.example.com:5240", LAB),
    ],
)
def test_a_url_keeps_its_prefix_and_loses_its_password(typed, meant):
    assert find_credentials(typed, KEY).urls == (meant,)


@pytest.mark.parametrize(
    "url",
    [
        *("", "example.com:5240", "ftp://example.com", "http://", "http://[::1", "http://a b", "http://a..b", KEY),
        *("http://example.com:port", "http://joe:1/hunter2@example.com", "http://joe:1#hunter2@example.com"),
    ],
)
def test_a_malformed_url_is_refused_without_being_repeated(url):
    with pytest.raises(BadInput, match=r"url \(--url\) is not a MAAS URL") as caught:
        find_credentials(url, KEY)
    assert "hunter2" not in str(caught.value)
    assert "Secret0" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("layout", ["{}", ' "{}" \r\n\r\n', "# lab\nold:old:old\n{}\n", "export MAAS_API_KEY='{}'\n"])
def test_a_key_file_is_read_as_people_save_it(home, encoding, layout):
    (home / "key").write_bytes(layout.format(KEY).encode(encoding))
    assert found(url=URL, api_key_file="~/key") == (URL, KEY)


@pytest.mark.parametrize(
    "key", ["", "hunter2", "hunter2:b", "hunter2::c", "hunter2:b:c:d", "hunter2:b c:d", "hunter2:é:c"]
)
def test_a_malformed_key_is_refused_without_being_repeated(key):
    with pytest.raises(BadInput, match="consumer:token:secret") as caught:
        find_credentials(URL, key)
    assert "hunter2" not in str(caught.value)


def test_a_key_given_as_a_file_name_is_not_repeated():
    with pytest.raises(BadInput, match="name of a file") as caught:
        find_credentials(URL, api_key_file=KEY)
    assert "Secret0" not in str(caught.value)


@pytest.mark.parametrize(("name", "flaw"), [("absent", "cannot be read"), (".", "cannot be read"), ("big", "larger")])
def test_an_unusable_key_file_is_named(home, name, flaw):
    (home / "big").write_bytes(b"x" * 2_000_000)
    with pytest.raises(BadInput, match=f"{home / name}.*{flaw}"):
        find_credentials(URL, api_key_file=home / name)


def test_credentials_do_not_print_their_key():
    assert "Secret0" not in repr(find_credentials(URL, KEY))


def test_options_beat_the_environment_which_beats_a_profile_which_beats_the_formula(home, monkeypatch):
    (home / ".maas_credentials").write_text("old:old:old\nf:f:f\n")
    assert found() == ("http://localhost:5240/MAAS", "f:f:f")
    log_in(home, "lab", LAB, "p:p:p")
    assert found() == (LAB, "p:p:p")
    monkeypatch.setenv("MAAS_API_URL", PROD)
    monkeypatch.setenv("MAAS_API_KEY", "e:e:e")
    assert found() == (PROD, "e:e:e")
    assert found(url=URL, api_key=KEY) == (URL, KEY)
    assert found(profile="lab") == (LAB, "p:p:p")


def test_a_url_picks_among_profiles_and_nothing_else_does(home):
    log_in(home, "lab", LAB, "l:l:l")
    log_in(home, "prod", PROD, "p:p:p")
    log_in(home, "anonymous", PROD, None)
    assert found(url=PROD) == (PROD, "p:p:p")
    with pytest.raises(BadInput, match=r"\(lab, prod\).*--profile"):
        find_credentials()
    with pytest.raises(BadInput, match='Did you mean "prod"'):
        find_credentials(profile="prd")


@pytest.mark.parametrize("url", [PROD, "http://127.0.0.1:8080"])
def test_a_stored_key_is_never_paired_with_another_server(home, url):
    log_in(home, "lab", LAB)
    (home / ".maas_credentials").write_text(KEY)
    with pytest.raises(BadInput, match="No API key was found for"):
        find_credentials(url)
    with pytest.raises(BadInput, match="its key is not sent"):
        find_credentials(url, profile="lab")


def test_a_given_key_is_never_sent_to_a_server_that_nobody_named(home):
    log_in(home, "lab", LAB)
    with pytest.raises(BadInput, match="no URL"):
        find_credentials(api_key=KEY)


def test_finding_nothing_names_every_place(home):
    (home / ".maascli.db").write_text("not a database, but long enough to be read as one")
    with pytest.raises(BadInput, match=r"--url.*MAAS_API_KEY.*maascli.db \(cannot be read.*snap.*\.maas_credentials"):
        find_credentials()


def test_a_ca_is_read_from_pem_or_der_or_a_profile(home):
    pem = trustme.CA().cert_pem.bytes().decode()
    (home / "ca.pem").write_bytes(f"Société\n{pem}".replace("\n", "\r\n").encode("utf-16"))
    (home / "ca.der").write_bytes(ssl.PEM_cert_to_DER_cert(pem))
    log_in(home, "prod", PROD, cacerts=pem)
    assert {find_credentials(URL, KEY, ca_cert=home / name).certificates for name in ("ca.pem", "ca.der")} == {pem}
    assert find_credentials().certificates == pem


def test_a_ca_file_without_a_certificate_or_with_insecure_is_refused(home):
    (home / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    with pytest.raises(BadInput, match=r"ca\.pem holds no usable certificate"):
        find_credentials(URL, KEY, ca_cert=home / "ca.pem")
    with pytest.raises(BadInput, match="contradict"):
        find_credentials(URL, KEY, ca_cert=home / "ca.pem", insecure=True)
