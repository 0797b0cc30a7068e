"""`maasflow import`, with lists as vendors send them and spreadsheets save them."""

import csv
import io
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maasflow import BadPillar, check, import_csv
from maasflow.pillar.spreadsheet import csv_reader
from maasflow.pillar.spreadsheet.columns import KEYS, meaning
from tests.conftest import ROOT
from tests.manual import example

HEADER = ["Host Name", "NIC1 MAC", "iDRAC MAC", "IP", "iDRAC IP", "iDRAC User", "iDRAC Password", "Tags"]
KVM01 = [
    "kvm01",
    "52:54:00:AB:00:01",
    "52:54:00:cd:00:01",
    "198.51.100.1",
    "192.0.2.11",
    "root",
    'hunter2,;"é{{',
    "a,b",
]
KVM02 = ["kvm02", "001122334455", "52:54:00:cd:00:02", "198.51.100.2", "192.0.2.12", "root", "0755", ""]
ROWS = [HEADER, KVM01, KVM02]
MAC = "52:54:00:ab:00:01"


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def written(content):
    Path("rack.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "rack.csv"


def kvm01(content, **columns):
    return import_csv(written(content), columns).checked.fleet.machines["kvm01"]


def errors(content):
    with pytest.raises(BadPillar) as refusal:
        import_csv(written(content))
    return refusal.value.problems


def test_the_printed_pillar_gives_the_same_machines_back(maasflow):
    ended = maasflow("import", written(saved()))
    Path("pillar").write_bytes(ended.out.encode())

    fleet = check().fleet
    assert (ended.code, maasflow("check").code, fleet) == (0, 0, import_csv("rack.csv").checked.fleet)
    assert [
        (spec.macs, spec.power.parameters["power_address"], spec.power.parameters["power_pass"].text, spec.tags)
        for spec in fleet.machines.values()
    ] == [((MAC,), "192.0.2.11", KVM01[6], ("a", "b")), (("00:11:22:33:44:55",), "192.0.2.12", "0755", ())]
    assert "Not used: column C (iDRAC MAC)." in ended.err


def test_json_holds_the_notes_and_no_password_on_either_stream(maasflow):
    ended = maasflow("import", written(saved([["Rack B2"], *ROWS])), "--json")

    assert ended.json["machines"]["kvm01"]["macs"] == [MAC]
    assert ended.json["unused_columns"] == ["iDRAC MAC"]
    assert ended.json["passed_over"] == [{"line": 1, "reason": "above the header"}]
    assert "hunter2" not in ended.out + ended.err + repr(import_csv("rack.csv"))


def test_standard_input_works_and_the_pillar_is_utf8_in_any_locale(start):
    process = start("import", "-", stdin=subprocess.PIPE, encoding="utf-8", env={"PYTHONIOENCODING": "latin-1"})

    assert process.communicate(saved())[0] == import_csv(written(saved())).text


VARIANTS = {
    "semicolons": saved(delimiter=";"),
    "unicode text": saved(delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": saved().encode("utf-16-be"),
    "bom and sep line": ("sep=|\r\n" + saved(delimiter="|")).encode("utf-8-sig"),
    "windows-1252": saved().encode("cp1252"),
    "cr": saved(lineterminator="\r"),
    "no last newline": saved().rstrip(),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "blanks after commas": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title": 'Server, MAC list\n"B2" rack; 2026\n\n' + saved(),
    "empty rows and columns": saved([[], *(["", *row[:2], "", *row[2:], ""] for row in ROWS), [""] * 11]),
    "trailing delimiters": saved([HEADER, [*KVM01, ""], [*KVM02, ""]]),
    "short row": saved([HEADER, KVM01, KVM02[:-1]]),
    "repeated header": saved([HEADER, KVM01, [], HEADER, KVM02]),
    "totals and remarks": saved([*ROWS, ["Total", "2"], ["Printed on 1 May"], ["#kvm03", *KVM01[1:]]]),
    "wrapped upper-case headers": saved([[cell.upper().replace(" ", "\n") for cell in HEADER], KVM01, KVM02]),
    "padded cells": saved().replace("kvm01", "\xa0kvm01\u200b "),
    "full-width letters": saved().replace("root", "\uff52\uff4f\uff4f\uff54"),
    "text marks": saved([HEADER, KVM01, [KVM02[0], '="001122334455"', *KVM02[2:]]]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_list_gives_the_same_pillar_however_it_was_saved(variant):
    assert import_csv(written(VARIANTS[variant])).text == import_csv(written(saved())).text


@pytest.mark.parametrize(
    "mac", ["52-54-00-AB-00-01", "5254.00ab.0001", "525400AB0001", "52 54 00 ab 00 01", "'525400ab0001"]
)
def test_a_mac_may_be_spelt_in_any_way(mac):
    assert kvm01(f"Server,MAC\nkvm01,{mac}").macs == (MAC,)


@pytest.mark.parametrize(
    "mac", ["5.25E+11", "5,25E+11", "525000000000", "1122334455", "41135167296", "52:54:00", "4:54 AM"]
)
def test_a_mac_that_a_spreadsheet_mangled_is_never_guessed(mac):
    (error,) = errors(f"Server;MAC\n\nkvm01;{mac}")

    assert (error.file, error.line, error.key) == ("rack.csv", 3, "column B (MAC)")
    assert "Format the column as Text" in error.message


@pytest.mark.parametrize("header", ["BMC MAC", "MAC (iLO)", "IPMI NIC1 MAC", "Mgmt MAC", "Management IP"])
def test_a_header_that_may_belong_to_the_other_side_fills_no_key(header):
    assert meaning(header) is None


def test_a_mac_under_a_bmc_heading_is_not_the_pxe_mac():
    spec = kvm01(f",Host,iLO,\nName,MAC,IP,MAC\nkvm01,{MAC},192.0.2.11,52:54:00:cd:00:01")

    assert (spec.macs, spec.power.parameters["power_address"]) == ((MAC,), "192.0.2.11")


def test_the_surest_header_wins_and_a_tie_needs_a_choice(maasflow):
    row = f"\nkvm01,52:54:00:cd:00:01,{MAC}"

    assert kvm01("Server,MAC,PXE MAC" + row).macs == (MAC,)
    assert "--column pxe_interface_mac=B" in errors("Server,MAC,MAC" + row)[0].message
    assert MAC in maasflow("import", "rack.csv", "--column", "mac=C").out
    assert kvm01("Kiste,Eins,Zwei" + row, hostname="kiste", mac="Zwei").macs == (MAC,)


@pytest.mark.parametrize("choice", ["mac", "colour=Tags", "mac=Nowhere", "hostname="])
def test_a_choice_that_cannot_be_met_is_refused(maasflow, choice):
    ended = maasflow("import", written(saved()), "--column", choice)

    assert (ended.code, ended.out) == (2, "")
    assert "--column" in ended.err


@pytest.mark.parametrize("password", [" a ", "N/A", "'0755", '="1"', "1.2E+5", "${x}", "no", "a\tb"])
def test_a_password_stays_exactly_as_in_its_cell(maasflow, password):
    ended = maasflow("import", written(saved([HEADER, [*KVM01[:6], password]])))
    Path("pillar").write_text(ended.out)

    assert check().fleet.machines["kvm01"].power.parameters["power_pass"].text == password


@pytest.mark.parametrize("password", ["x${_param:y}", "${maas:region}", "${a:b}"])
def test_a_password_that_looks_like_a_reference_is_never_changed(maasflow, password):
    ended = maasflow("import", written(saved([HEADER, [*KVM01[:6], password]])))
    Path("pillar").write_text(ended.out)

    assert check().fleet.machines["kvm01"].power.parameters["power_pass"].text == password


def test_vendors_words_become_those_of_maas():
    spec = kvm01(f"Node,MAC,Arch,OS,BMC Type,BMC,Pool\nkvm01,{MAC},x86_64,Ubuntu 22.04 LTS,iDRAC9,192.0.2.11/24,N/A")

    assert (spec.architecture, spec.distro_series, spec.pool) == ("amd64/generic", "jammy", None)
    assert (spec.power.type, spec.power.parameters["power_address"]) == ("ipmi", "192.0.2.11")


def test_all_errors_come_at_once_with_no_pillar_and_no_password(maasflow):
    lines = [
        "Server,MAC,BMC IP,Password",
        f"kvm01,{MAC},192.0.2.11,hunter2",
        "kvm02,hunter2,192002012,x",
        f"KVM01,{MAC},192.0.2.13,hunter2",
        "kvm04,52:54:00:ab:00:04,192.0.2.14,hunter2,more",
        "kvm05,,192.0.2.15,hunter2",
        "kvm06,52:54:00:ab:00:06,192.0.2.16,ENC[hunter2]",
        "kvm07;52:54:00:ab:00:07;192.0.2.17;hunter2",
        'kvm08,52:54:00:ab:00:08,192.0.2.18,"hunter2',
    ]

    ended = maasflow("import", written("\n".join(lines)))

    assert (ended.code, ended.out) == (2, "")
    places = ["".join(place) for place in re.findall(r"^rack.csv:(\d)(?:: column (.))?", ended.err, re.M)]
    assert places == ["3B", "3C", "4A", "4B", "5", "6B", "7D", "8A", "8B", "9"]
    assert "hunter2" not in ended.err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"PK\x03\x04\x14\0", "save as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
        ("\n", "empty"),
        (saved([KVM01]), "no header"),
        (saved([HEADER]), "no machine"),
        (saved([KVM01, HEADER, KVM02]), "above the header"),
        ("Server,BMC MAC,BMC IP\n", "No column is known to hold pxe_interface_mac"),
    ],
)
def test_a_file_that_is_no_list_of_machines_says_why(content, words):
    assert words in errors(content)[0].message


@pytest.mark.parametrize("limit", ["SIZE", "ROWS"])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(csv_reader, limit, 1)

    assert "the limit" in errors(saved())[0].message


@settings(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, len(saved())), st.integers(0, 30), st.text(',;"\t\r\n\0#:=. a0\u202e', max_size=4))
def test_a_damaged_list_gives_a_valid_pillar_or_located_errors(start_at, cut, inserted):
    try:
        imported = import_csv(written(saved()[:start_at] + inserted + saved()[start_at + cut :]))
    except BadPillar as refusal:
        files = {problem.file for problem in refusal.problems}
    else:
        Path("pillar").write_bytes(imported.text.encode())
        assert check().fleet == imported.checked.fleet
        return
    assert files == {"rack.csv"}


def test_the_manuals_example_and_headers_are_true():
    columns = (ROOT / "docs/pillar-files.rst").read_text().partition("\nColumns\n")[2]
    table = dict(re.findall(r"^``(\w+)`` +([A-Z].*)", columns, re.M))

    assert import_csv(written(example("vendor-csv"))).text == example("imported-pillar")
    assert tuple(table) == KEYS
    for key, ranks in table.items():
        for rank, headers in enumerate(ranks.split("; ")):
            assert {meaning(header) for header in headers.split(", ")} == {(key, rank)}
