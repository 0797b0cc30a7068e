"""Builds machines from rows and checks them like any pillar. Each problem gets its line and column."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from maasflow.model.checked import Checked
from maasflow.model.errors import BadPillar, Problem
from maasflow.model.text import BOOLEANS
from maasflow.pillar.files import name_of
from maasflow.pillar.loader import load
from maasflow.pillar.nodes import SourceError
from maasflow.pillar.spreadsheet import cells, network
from maasflow.pillar.spreadsheet.assign import assign
from maasflow.pillar.spreadsheet.columns import (
    ADDRESS,
    BMC,
    HOSTNAME,
    IP,
    IS_BMC,
    MAC,
    NIC,
    PASSWORD,
    POWER_TYPE,
    ROLE,
    SERIAL,
    TAGS,
    USER,
    Column,
    choices_of,
    folded,
)
from maasflow.pillar.spreadsheet.csv_reader import Row, Sheet, cell_of, sheet_of, text_of
from maasflow.pillar.spreadsheet.power import DEFAULT_TYPE, power_of
from maasflow.pillar.spreadsheet.secrets_file import split_secrets, write_secrets
from maasflow.pillar.yaml_writer import pillar_text

_PLAIN_KEYS = (SERIAL, "architecture", "distro_series", "hwe_kernel", "zone", "pool", "domain", TAGS, "description")
#: Rows with one hostname are one machine if they name their NICs, or agree in one of these.
_IDENTITY = (SERIAL, ADDRESS)
_VIRTUAL = re.compile(r"^(?:bond|br|vlan|lag|team)|^(?:en|eth|em)\w*\.\d+$", re.I)
_EMPTY = "This is empty: fill it in, or delete the row."
_NO_MAC = f"{_EMPTY} A machine needs a MAC, or a serial and a BMC address."
_EACH_NIC = f" If there is a row for each NIC, name the column of NIC names with --column {NIC}=HEADER."
_NO_BMC = (
    "No column holds a BMC's address, so nothing will switch these machines on. "
    f"Name one with --column {ADDRESS}=HEADER, or switch them on by hand."
)
_NO_LOGIN = (
    "No column holds the BMCs' login, so MAAS may be unable to switch them on. "
    f"Name them with --column {USER}=HEADER --column {PASSWORD}=HEADER, or give the login in a role."
)
_TOTAL = re.compile(r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|count)(?:[\s:(].*)?", re.I | re.S)
_QUOTING = 'Put a cell that holds the delimiter or a quote between quotes, and double each quote in it: "a,""b".'
_GUESSED = "This is not UTF-8, so it was read as Windows-1252. Check accented letters, above all in passwords."


@dataclass(frozen=True)
class Imported:
    """A pillar made from a spreadsheet. `text` holds the passwords, unless they went to a file; nothing else does."""

    text: str = field(repr=False)
    checked: Checked
    #: The column that filled each key.
    columns: Mapping[str, Column]
    unused_columns: tuple[Column, ...]
    #: Why each row that is not a machine was passed over, by its line.
    passed_over: Mapping[int, str]


def import_csv(path: str, chosen: Mapping[str, str], secrets_to: str | None = None) -> Imported:
    """The pillar for this file, or BadPillar with every error. The passwords go to `secrets_to`, if it is given."""
    choices = choices_of(chosen)
    try:
        text, guessed = text_of(path)
        sheet = sheet_of(text, name_of(path), choices)
    except SourceError as fault:
        raise BadPillar([Problem(str(fault), *fault.place)]) from None
    importer = _Importer(sheet, assign(sheet, choices))
    if guessed:
        importer.warnings.append(Problem(_GUESSED, sheet.file))
    return importer.imported(secrets_to)


@dataclass
class _Machine:
    """What the rows of one machine have said so far."""

    name: str
    line: int
    values: dict[str, Any] = field(default_factory=dict, repr=False)
    macs: list[str] = field(default_factory=list)
    addresses: list[list[str]] = field(default_factory=list)
    interfaces: dict[str, dict[str, Any]] = field(default_factory=dict)
    nics: dict[str, int] = field(default_factory=dict)  # the line of each
    is_valid: bool = True  # none of its rows has an error


class _Importer:
    def __init__(self, sheet: Sheet, columns: Mapping[str, Column]) -> None:
        self._sheet, self._columns = sheet, columns
        self._machines: dict[str, _Machine] = {}  # by hostname, in lower case
        self._previous: _Machine | None = None
        self._first_uses: dict[tuple[str, str], tuple[_Machine, int]] = {}
        self._respelt: set[tuple[str, str]] = set()
        self._tags_end_at_spaces = not any(re.search("[,;|]", cell_of(row, columns.get(TAGS))) for row in sheet.below)
        self._passed_over: dict[int, str] = {}
        self._errors: list[Problem] = []
        self.warnings: list[Problem] = []
        widths = Counter(len(row.cells) for row in sheet.below)
        self._width = max(len(sheet.header.cells), min(widths, key=lambda width: (-widths[width], width), default=0))

    def imported(self, secrets_to: str | None) -> Imported:
        sheet = self._sheet
        for row in sheet.above:
            self._passed_over[row.line] = "above the header"
            if any(":" in cell and cells.is_mac(cell) for cell in row.cells):
                self._error(row.line, None, f"This machine is above the header, on line {sheet.header.line}: move it.")
        for row in sheet.below:
            self._read(row)
        if not self._machines and not self._errors:
            self._error(sheet.header.line, None, "There is no machine under this header.")
        entries = {machine.name: self._entry(machine) for machine in self._machines.values() if machine.is_valid}
        self._warn_of_missing_columns(entries)
        checked = _check(entries)
        if errors := [*self._errors, *map(self._located, checked.errors)]:
            raise BadPillar(sorted(errors, key=lambda error: error.line or 0))
        warnings = (*sorted(self.warnings, key=lambda each: each.line or 0), *map(self._located, checked.warnings))
        unused = tuple(
            column
            for column in sheet.columns()
            if column not in self._columns.values()
            and (column.header or any(cell_of(row, column) for row in sheet.below))
        )
        checked = Checked(checked.fleet, warnings=warnings)
        if secrets_to is not None:
            entries, secrets = split_secrets(entries)
            write_secrets(secrets_to, pillar_text(_pillar(secrets)))
        return Imported(pillar_text(_pillar(entries)), checked, self._columns, unused, self._passed_over)

    def _read(self, row: Row) -> None:
        if not row.cells:
            self._error(row.line, None, f"A quote in this row is not closed where its cell ends. {_QUOTING}")
        elif reason := self._no_machine(row):
            self._passed_over[row.line] = reason
        elif len(row.cells) > self._width or any(map(str.strip, row.cells[len(self._sheet.header.cells) :])):
            self._error(
                row.line, None, f"This row has more cells than the header, so they may have shifted. {_QUOTING}"
            )
        elif len(row.cells) < self._width and cells.tidy(cell_of(row, self._columns.get(ADDRESS))).isalpha():
            # Otherwise the user name would be taken for the BMC's hostname, and the password for the user name.
            self._error(row.line, ADDRESS, "This is no address, and the row is short: add the cell that it lacks.")
        else:
            self._add(row)

    def _no_machine(self, row: Row) -> str | None:
        name, mac, address = (cells.tidy(cell_of(row, self._columns.get(key))) for key in (HOSTNAME, MAC, ADDRESS))
        filled = [text for text in map(cells.tidy, row.cells) if text]
        header = self._sheet.header
        if any(header.cells) and all(
            folded(cell_of(row, column)) == folded(cell_of(header, column)) for column in self._columns.values()
        ):
            return "the header again"
        if not (name or mac or address or (NIC in self._columns and cells.tidy(cell_of(row, self._columns.get(IP))))):
            return "no hostname, MAC or BMC address"
        if filled[0] in (name, mac) and filled[0].startswith("#") and not cells.FORMULA_ERROR.fullmatch(filled[0]):
            return "a comment"
        if _TOTAL.fullmatch(filled[0]) and not any(map(cells.is_mac, filled)) and len(mac) < 8:
            return "a total"
        # A whole row in one cell has the wrong delimiter, and is no remark.
        remark = (
            len(filled) == 1
            and not cells.is_hostname(filled[0])
            and not re.search(r"(?:\w\w[:-]){5}|\w{4}\.\w{4}\.|\d\w{11}", filled[0])
        )
        return "a remark" if remark else None

    def _add(self, row: Row) -> None:
        errors = len(self._errors)
        values = self._values(row)
        line, nic = row.line, values.get(NIC)
        if nic and HOSTNAME not in values and self._previous and all(map(_may_differ, values)):
            values[HOSTNAME] = self._previous.name  # its cell is merged with the one above
        self._apply_nic_row(line, values)
        name = values.pop(HOSTNAME, "")
        machine = self._machines.get(name.lower())
        if machine and not (nic or any(key in values and values[key] == machine.values.get(key) for key in _IDENTITY)):
            self._error(line, HOSTNAME, f"Line {machine.line} has the same. Each machine needs its own.{_EACH_NIC}")
            machine = None
        elif not name and not cells.tidy(cell_of(row, self._columns[HOSTNAME])):
            self._error(line, HOSTNAME, _EMPTY)
        machine = self._previous = machine or _Machine(name, line)
        if name:
            self._machines.setdefault(name.lower(), machine)
        self._merge(machine, line, values)
        if not (nic or SERIAL in values or cells.tidy(cell_of(row, self._columns.get(MAC)))):
            self._error(line, MAC if MAC in self._columns else SERIAL, _NO_MAC)
        machine.is_valid &= len(self._errors) == errors

    def _values(self, row: Row) -> dict[str, Any]:
        """The row's cells that are filled and right, by key."""
        values: dict[str, Any] = {}
        for key, column in self._columns.items():
            try:
                value = cells.value_of(key, cell_of(row, column))
                if key in (TAGS, ROLE) and isinstance(value, str):
                    value = self._names(row.line, key, value)
            except ValueError as fault:
                self._error(row.line, key, str(fault))
                continue
            if key == SERIAL and value and cells.is_no_serial(str(value)):
                self._warn(row.line, key, "This is a row's number or a placeholder, not a serial, so it is left out.")
            elif value:
                values[key] = value
                self._check_value(row.line, key, value)
        return values

    def _names(self, line: int, key: str, text: str) -> list[str]:
        names, respelt = cells.names_in(text, key == TAGS and self._tags_end_at_spaces, "." if key == ROLE else "")
        if respelt and (key, text) not in self._respelt:
            self._respelt.add((key, text))
            noun = "role" if key == ROLE else "tag"
            self._warn(line, key, f"A {noun} can hold no space, accent or sign, so one here was respelt, as in a-b.")
        return names

    def _check_value(self, line: int, key: str, value: cells.Value) -> None:
        for text in network.as_list(value):
            if cells.ROUNDED.fullmatch(text) or cells.FORMULA_ERROR.fullmatch(text):
                self._warn(line, key, "This is kept as it is, but a spreadsheet seems to have changed it: check it.")
            if key == PASSWORD and (text != text.strip() or not text.isprintable()):
                self._warn(line, key, "This password has a space at one end, or an invisible character. It is kept.")

    def _apply_nic_row(self, line: int, values: dict[str, Any]) -> None:
        """In a row for the BMC's NIC, the MAC is not the machine's, and the address is the BMC's."""
        flag, nic = values.pop(IS_BMC, ""), values.get(NIC, "")
        if BOOLEANS.get(flag.lower()) or re.match(BMC, folded(nic)):
            values.pop(MAC, None)
            if addresses := values.pop(IP, None):
                values.setdefault(ADDRESS, addresses[0].partition("/")[0])
        elif nic and IP in values and (MAC not in values or _VIRTUAL.search(nic)):
            del values[IP]
            self._warn(line, IP, "This row is not that of a NIC with a MAC, so its address is left out.")

    def _merge(self, machine: _Machine, line: int, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            for text in network.as_list(value) if cells.kind_of(key) in (MAC, SERIAL) else ():
                owner, first = self._first_uses.setdefault((cells.kind_of(key), text.lower()), (machine, line))
                if owner is not machine:
                    self._error(line, key, f"Line {first} has the same. Each machine needs its own.")
            if not network.is_of_nic(key) and machine.values.setdefault(key, value) != value:
                self._error(line, key, f"Line {machine.line} is about the same machine, which has another value.")
        if NIC in values and (first := machine.nics.setdefault(values[NIC].lower(), line)) != line:
            self._error(line, NIC, f"Line {first} has the same machine and NIC. Each needs one row.")
        machine.macs += network.macs_in(values)
        try:
            # A list that repeats the machine's address in each row means it for the first NIC.
            if values.get(IP) in machine.addresses:
                values = {key: value for key, value in values.items() if key != IP}
            machine.addresses += [values[IP]] if IP in values else []
            for key, entry in network.interfaces_in(values).items():
                if machine.interfaces.setdefault(key, entry) != entry:
                    raise ValueError(f"Line {machine.line} gives this machine another address.{_EACH_NIC}")
        except ValueError as fault:
            self._error(line, IP, str(fault))

    def _entry(self, machine: _Machine) -> dict[str, Any]:
        """The machine's keys in the pillar."""
        values, macs = machine.values, list(dict.fromkeys(machine.macs))
        power = power_of(values, lambda key, message: self._warn(machine.line, key, message))
        if not (macs or (SERIAL in values and ADDRESS in power)):
            self._error(machine.line, MAC if MAC in self._columns else ADDRESS if SERIAL in values else SERIAL, _NO_MAC)
        entry = {key: _one_or_list(each) for key, each in ((ROLE, values.get(ROLE)), (MAC, macs)) if each}
        entry |= {key: values[key] for key in _PLAIN_KEYS if key in values}
        entry |= self._power_keys(machine, power)
        return entry | ({"interfaces": machine.interfaces} if machine.interfaces else {})

    def _power_keys(self, machine: _Machine, power: dict[str, str]) -> dict[str, Any]:
        line, has_role = machine.line, ROLE in machine.values
        if ADDRESS not in power and POWER_TYPE not in power:
            if power or ADDRESS in self._columns:
                message = f"{machine.name} has no BMC address, so it gets no power settings."
                self._warn(line, ADDRESS, f"{message} Fill it in, or name its column with --column {ADDRESS}=HEADER.")
            return {}
        if PASSWORD in self._columns and ADDRESS in power and PASSWORD not in power and not has_role:
            self._warn(line, PASSWORD, "This is empty, so the BMC gets no password.")
        if has_role and POWER_TYPE not in power:
            # Beside power_parameters it is only a default, so the type in the role's power_parameters wins.
            return {POWER_TYPE: DEFAULT_TYPE, "power_parameters": power}
        return {"power_parameters": {POWER_TYPE: DEFAULT_TYPE} | power}

    def _warn_of_missing_columns(self, entries: Mapping[str, Mapping[str, Any]]) -> None:
        powered = [entry for entry in entries.values() if "power_parameters" in entry]
        if not powered and not self._columns.keys() & {ADDRESS, USER, PASSWORD}:
            self.warnings.append(Problem(_NO_BMC, self._sheet.file))
        elif not self._columns.keys() & {USER, PASSWORD} and any(
            ROLE not in entry and entry["power_parameters"][POWER_TYPE] == DEFAULT_TYPE for entry in powered
        ):
            self.warnings.append(Problem(_NO_LOGIN, self._sheet.file))

    def _located(self, problem: Problem) -> Problem:
        """Relocate a pillar problem to the cell that caused it."""
        name, *path = (problem.key or "").split(":")[3:] or [""]
        machine = self._machines.get(name.lower())
        key = next((step for step in reversed(path) if step in self._columns), None if path else HOSTNAME)
        return self._problem(machine.line if machine else None, key, problem.message)

    def _problem(self, line: int | None, key: str | None, message: str) -> Problem:
        return Problem(
            message, self._sheet.file, line, str(self._columns[key]) if key and key in self._columns else None
        )

    def _error(self, line: int, key: str | None, message: str) -> None:
        self._errors.append(self._problem(line, key, message))

    def _warn(self, line: int, key: str, message: str) -> None:
        self.warnings.append(self._problem(line, key, message))


def _may_differ(key: str) -> bool:
    return network.is_of_nic(key) or key == IS_BMC


def _one_or_list(values: list[str]) -> str | list[str]:
    return values[0] if len(values) == 1 else values


def _pillar(machines: Mapping[str, Any], **beside: Any) -> dict[str, Any]:
    return {"maas": {"region": {**beside, "machines": machines}}}


def _check(entries: Mapping[str, Mapping[str, Any]]) -> Checked:
    """Check the machines with empty roles, and leave out the problems that their real roles may solve."""
    named = {name: network.as_list(entry[ROLE]) for name, entry in entries.items() if ROLE in entry}
    if not named:
        return load([_pillar(entries)])
    machines = {name: dict(entry) for name, entry in entries.items()}
    for machine in (machines[name] for name in named if "interfaces" in machines[name]):
        machine["interfaces"] = {
            key: nic if nic.keys() & {"mac", "match"} else {"name": key, **nic}
            for key, nic in machine["interfaces"].items()
        }
    checked = load([_pillar(machines, roles={role: {} for roles in named.values() for role in roles})])
    lacks = {f"maas:region:machines:{name}:power_parameters" for name in named}
    errors, warnings = (
        tuple(each for each in kind if each.key not in lacks) for kind in (checked.errors, checked.warnings)
    )
    return Checked(checked.fleet, errors, warnings)
