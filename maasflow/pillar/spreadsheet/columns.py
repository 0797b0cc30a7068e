"""The keys that a column can fill, and the headers that vendors give them."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from maasflow.model.errors import BadInput, did_you_mean

HOSTNAME, MAC, ADDRESS = "hostname", "pxe_interface_mac", "power_address"
POWER_TYPE, USER, PASSWORD = "power_type", "power_user", "power_password"

BMC = r"(?:bmc|ipmi|i?drac|ilom?|xcc|c?imm|cimc|irmc|ibmc|redfish|oob|outofband)\d{0,2}"
_OWNER = f"(?:{BMC}|power){{1,2}}(?:default|factory|initial|admin)?"
_BOX = "(?:server|host|node|machine|system|device)"
_MAC = "mac(?:addr|address|addresses|adresse|id)?"
_FIRST_NIC = "(?:(?:onboard|embedded|integrated)?(?:(?:nic|lom|lan|port|ethernet)0?[01](?:port1)?|eth0|eno1|em1))"
_USER, _PASSWORD = "(?:user(?:name|id)?|login)", "(?:password|passwd|pass|pwd|pw)"

#: For each key its headers, without case or punctuation, the surest first. Each must match a whole header, so
#: "BMC MAC" is no PXE MAC, and neither "IP" nor "Management IP", which may be the host's own, is the BMC's address.
_HEADERS = {
    HOSTNAME: (f"(?:{_BOX}|os)?hostnames?", "fqdn", f"(?:{_BOX}|computer)name", f"{_BOX}|name"),
    MAC: (
        f"(?:pxe|boot|pxeboot|provisioning)(?:nic|interface)?{_MAC}|{_MAC}(?:pxe|boot)",
        f"{_FIRST_NIC}{_MAC}|{_MAC}(?:{_FIRST_NIC}|[01])|primary{_MAC}",
        f"(?:{_BOX}|nic|lan|lom|ethernet)?{_MAC}",
    ),
    POWER_TYPE: (f"power(?:type|driver)|{BMC}(?:type|protocol)",),
    ADDRESS: (
        f"{_OWNER}(?:ip(?:v4)?(?:addr|address|adresse)?|addr|address)|ip(?:address)?{BMC}",
        f"{BMC}(?:host|url)?",
    ),
    USER: (f"{_OWNER}{_USER}|{_USER}{BMC}", _USER),
    PASSWORD: (f"{_OWNER}{_PASSWORD}|{_PASSWORD}{BMC}", _PASSWORD),
    "architecture": ("(?:cpu)?arch(?:itecture)?",),
    "distro_series": ("distroseries", "os|operatingsystem|distro|distribution|(?:os)?(?:image|release)"),
    "hwe_kernel": ("(?:hwe)?kernel",),
    "zone": ("(?:availability|maas)?zone|az",),
    "pool": ("(?:resource|maas)?pool",),
    "domain": ("(?:dns)?domain(?:name)?",),
    "tags": ("(?:maas)?tags?",),
    "description": ("description", f"{_BOX}?serial(?:number|no|nr)?|sn", "servicetag"),
}
KEYS = tuple(_HEADERS)
_PATTERNS = [(key, rank, re.compile(each)) for key, ranks in _HEADERS.items() for rank, each in enumerate(ranks)]
_SHORT_KEYS = {"mac": MAC, "os": "distro_series", "power_pass": PASSWORD}


@dataclass(frozen=True)
class Column:
    """A column, counted from 0, and its header."""

    index: int
    header: str

    @property
    def letter(self) -> str:
        """The column's letter in a spreadsheet: A, B, … AA."""
        above, last = divmod(self.index, 26)
        return (Column(above - 1, "").letter if above else "") + chr(ord("A") + last)

    def __str__(self) -> str:
        return f"column {self.letter} ({' '.join(self.header.split())[:60] or 'no header'})"


def folded(header: str) -> str:
    """The header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header[:200]).casefold())


def meaning(header: str) -> tuple[str, int] | None:
    """The key that this header names, and its rank (lower is more certain). None for an unknown header."""
    word = re.sub("(?:required|optional)$", "", folded(header))
    return next(((key, rank) for key, rank, pattern in _PATTERNS if pattern.fullmatch(word)), None)


def choices_of(given: Mapping[str, str]) -> dict[str, str]:
    """The user's `--column` choices, under the full names of their keys."""
    choices = {_SHORT_KEYS.get(key.lower(), key.lower()): header.strip() for key, header in given.items()}
    for key in choices:
        if key not in KEYS:
            raise BadInput(f'--column: "{key}" is not one of: {", ".join(KEYS)}.{did_you_mean(key[:100], KEYS)}')
    return choices
