"""Chooses the column that fills each key."""

from collections.abc import Mapping, Sequence

from maasflow.model.errors import BadPillar, Problem
from maasflow.pillar.power_drivers import DRIVERS
from maasflow.pillar.spreadsheet import cells
from maasflow.pillar.spreadsheet.columns import (
    ADDRESS,
    FURTHER_MAC,
    GATEWAY,
    HOSTNAME,
    IP,
    IS_BMC,
    KEYS,
    LINK_KEYS,
    MAC,
    NETMASK,
    NIC,
    PASSWORD,
    PORT,
    POWER_TYPE,
    ROLE,
    SERIAL,
    TAGS,
    USER,
    Column,
    folded,
    interface_key,
    meaning,
    names_a_nics_mac,
    power_key,
)
from maasflow.pillar.spreadsheet.csv_reader import Sheet, cell_of

#: A machine can do without these, so two headers of one rank are both left unused.
_OPTIONAL = frozenset({*LINK_KEYS, NIC, IS_BMC, PORT, ROLE})
_Candidates = dict[str, list[Column]]


def assign(sheet: Sheet, choices: Mapping[str, str]) -> dict[str, Column]:
    """The column for each key: the user's choice, or else the best-ranked header. A tie is an error."""
    columns = sheet.columns()
    chosen = {key: _named(header, columns) for key, header in choices.items() if header}
    # A list with no names can be named by its serials, which are then still its serials.
    taken = {column for key, named in chosen.items() for column in named if key != HOSTNAME or not _is_serial(column)}
    free = [column for column in columns if column not in taken]
    found = {key: best for key, best in _by_header(free, chosen).items() if key not in choices} | chosen
    found = {key: best for key, best in found.items() if key in chosen or not _is_doubtful(key, found)}
    found.setdefault(HOSTNAME, [])
    if MAC not in choices and not (SERIAL in found and ADDRESS in found):
        found.setdefault(MAC, [])
    faults = [_column_error(key, best, choices, columns) for key, best in _in_order(found).items() if len(best) != 1]
    if choices.get(HOSTNAME) == "":
        faults = ["A machine needs a hostname: --column hostname= cannot be empty."]
    if faults:
        raise BadPillar(Problem(error, sheet.file, sheet.header.line or None) for error in faults)
    assigned = {key: best[0] for key, best in _in_order(found).items()}
    free = [column for column in free if column not in assigned.values()]
    driver = next((column for column in free if power_key(column.header, {"power_driver"}) == "power_driver"), None)
    known = _known_parameters(sheet, assigned.get(POWER_TYPE, driver))
    for column in free:
        key = power_key(column.header, known) or (interface_key(column.header) if ROLE in assigned else None)
        if key and key not in choices:
            assigned.setdefault(key, column)
    if not any(map(FURTHER_MAC.fullmatch, choices)) and choices.get(MAC) != "":
        further = [column for column in free if names_a_nics_mac(column.header)][:98]
        assigned |= {f"mac{number}": column for number, column in enumerate(further, 2)}
    return assigned


def _is_serial(column: Column) -> bool:
    return (meaning(column.header) or ("",))[0] == SERIAL


def _in_order(found: _Candidates) -> _Candidates:
    return {key: found[key] for key in (*KEYS, *found) if key in found}


def _by_header(columns: Sequence[Column], chosen: _Candidates) -> _Candidates:
    """The best-ranked columns for each key."""
    ranks: dict[str, dict[int, list[Column]]] = {}
    for column in columns:
        meant = meaning(column.header)
        # Under `power_parameters`, `mac_address` and `server_name` are not the machine's.
        if meant and not (meant[0] in (MAC, HOSTNAME) and folded(column.header).startswith("powerparameters")):
            ranks.setdefault(meant[0], {}).setdefault(meant[1], []).append(column)
    best = {key: ranked[min(ranked)] for key, ranked in ranks.items()}
    headers = {folded(column.header): column for column in (*best.get(HOSTNAME, ()), *chosen.get(HOSTNAME, ()))}
    if headers.keys() == {"name", "device"} and chosen.get(HOSTNAME) != [headers["name"]]:
        # NetBox's list of interfaces, where the name, the tags and the description are the NIC's.
        best = {key: named for key, named in best.items() if key not in (TAGS, "description")}
        best |= {HOSTNAME: [headers["device"]], NIC: [headers["name"]]}
    return best


def _is_doubtful(key: str, found: _Candidates) -> bool:
    """True if these columns may as well be about something else, above all the BMC."""
    if key in _OPTIONAL and len(found[key]) > 1:
        return True
    if key in LINK_KEYS and found[key][0].maybe_bmc:
        return True
    if key == IP:
        is_bare = folded(found[key][0].header).startswith("ip")
        return is_bare and ADDRESS not in found and (USER in found or PASSWORD in found)
    if key in (NETMASK, GATEWAY):
        return not found.get(IP) or _is_doubtful(IP, found)
    return key == IS_BMC and NIC not in found


def _known_parameters(sheet: Sheet, types: Column | None) -> set[str]:
    """The parameters of the power types in this sheet. `uuid` or `project` means something else in another."""
    names = {"ipmi", *(cells.power_type(cells.tidy(cell)) for cell in {cell_of(row, types) for row in sheet.below})}
    return {key for name in names & DRIVERS.keys() for key in DRIVERS[name].known}


def _named(header: str, columns: Sequence[Column]) -> list[Column]:
    return (
        [column for column in columns if column.header == header]
        or [column for column in columns if folded(column.header) == folded(header) != ""]
        or [column for column in columns if column.letter == header]
    )


def _column_error(key: str, tied: Sequence[Column], choices: Mapping[str, str], columns: Sequence[Column]) -> str:
    if tied:
        names = " and ".join(map(str, tied))
        return f"{key} could come from {names}. Choose one by its header or its letter: --column {key}={tied[0].letter}"
    there = ", ".join(str(column) for column in columns if column.header) or f"A to {columns[-1].letter}"
    what = f'is called "{choices[key]}"' if key in choices else f"is known to hold {key}"
    other = " Without MACs, name serial and power_address." if key == MAC and key not in choices else ""
    return f"No column {what}. Name one with --column {key}=HEADER.{other} There are: {there}."
