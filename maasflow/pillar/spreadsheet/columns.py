"""The keys that a column can fill, and the headers that vendors give them."""

import re
import unicodedata
from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from maasflow.model.errors import BadInput, did_you_mean
from maasflow.pillar.power_drivers import PARAMETERS

HOSTNAME, MAC, SERIAL, ROLE, TAGS = "hostname", "pxe_interface_mac", "serial", "role", "tags"
POWER_TYPE, ADDRESS, PORT, USER, PASSWORD = "power_type", "power_address", "bmc_port", "power_user", "power_password"
IP, NETMASK, GATEWAY = LINK_KEYS = "ip", "netmask", "gateway"
#: In a sheet with a row for each NIC: the NIC's name, and whether it is the BMC's.
NIC, IS_BMC = "nic", "mgmt_only"
#: Further MACs, from mac2 on.
FURTHER_MAC = re.compile(r"mac(?:[2-9]|[1-9]\d)")
#: The MAC or the address of an interface that a role describes, such as bond0:ip.
OF_INTERFACE = re.compile(r"([\w.-]{1,15}):(mac|ip)", re.ASCII)

BMC = r"(?:bmc|ipmi|i?drac|ilom?|xcc|c?imm|cimc|irmc|ibmc|redfish|oob|outofband)\d{0,2}"
_OWNER = f"(?:{BMC}|power|pm){{1,2}}(?:default|factory|initial|admin)?"
_SERVER = "(?:server|host|node|machine|system|device)"
_MAC = "mac(?:addr|address|addresses|adresse|id)?"
_IP = "ip(?:v4)?(?:addr|address|addresses|adresse)?"
_SERIAL = "(?:serial(?:number|num|no|nr)?|sn|seriennummer)"
_PORT_OF = "(?:onboard|embedded|integrated)?(?:nic|lom|lan|port|ethernet|ocp)"
_FIRST_NIC = f"(?:{_PORT_OF}0?[01](?:port1)?|eth0|eno1|em1)"
_ANY_NIC = rf"(?:{_PORT_OF}\d\d?(?:port\d)?|(?:eth|em|en[ops]|p)\d[a-z\d]{{0,10}}?)"
_USER, _PASSWORD = "(?:user(?:name|id)?|login)", "(?:password|passwd|pass|pwd|pw)"
_ANY_NICS_MAC = re.compile(
    rf"{_ANY_NIC}{_MAC}|{_MAC}(?:{_ANY_NIC}|\d\d?)|(?:secondary|second|other|additional){_MAC}s?"
)
#: The mappings that Ironic's, Metal3's and MAAS's fields are in, which a flattened export puts before each header.
_PARENTS = re.compile("^(?:driverinfo|properties|spec|metadata|powerparameters|hardwareinfo)(?=.)")

#: For each key its headers, without case or punctuation, the surest first. Each must match a whole header, so
#: "BMC MAC" is no PXE MAC, and "Management IP", which may be the host's or the BMC's, is neither.
_HEADERS = {
    HOSTNAME: (f"(?:{_SERVER}|os)?hostnames?", "fqdn", f"(?:{_SERVER}|computer)name", f"{_SERVER}|name", "xname"),
    MAC: (
        f"(?:pxe|boot|pxeboot|bootstrap|provision(?:ing)?)(?:nic|interface)?{_MAC}|{_MAC}(?:pxe|boot)",
        f"{_FIRST_NIC}{_MAC}|{_MAC}(?:{_FIRST_NIC}|[01])|primary{_MAC}",
        f"(?:{_SERVER}|nic|lan|lom|ethernet)?{_MAC}",
        f"admin{_MAC}|ports?0?address",
    ),
    SERIAL: (f"(?:dell)?servicetag|svctag|{_SERVER}{_SERIAL}", _SERIAL, f"(?:product|chassis){_SERIAL}"),
    ROLE: (f"(?:{_SERVER}|maas)?roles?",),
    POWER_TYPE: (f"(?:power|pm)type|{BMC}(?:type|protocol)", "driver|mgt"),
    ADDRESS: (
        f"{_OWNER}(?:ip(?:v4)?(?:addr|address|adresse)?|addr|address)|ip(?:address)?{BMC}",
        f"{BMC}(?:host|url)?",
    ),
    PORT: (f"{_OWNER}port",),
    USER: (f"{_OWNER}{_USER}|{_USER}{BMC}", _USER),
    PASSWORD: (f"{_OWNER}{_PASSWORD}|{_PASSWORD}{BMC}", _PASSWORD),
    IP: (
        f"(?:pxe|boot|provision(?:ing)?|admin){_IP}",
        f"(?:{_SERVER}|os|static){_IP}|primaryipv?4",
        "ipv4(?:address)?|primaryip",
        _IP,
    ),
    NETMASK: ("(?:ipv4)?(?:net|subnet)?mask|prefix(?:length|len)", "subnet|cidr"),
    GATEWAY: ("(?:default|ipv4)?(?:gateway|gw)(?:ip)?",),
    NIC: ("(?:interface|nic)(?:name)?|nicport|ifname",),
    IS_BMC: ("(?:mgmt|management)only",),
    "architecture": ("(?:cpu)?arch(?:itecture)?",),
    "distro_series": ("distroseries", "os|operatingsystem|distro|distribution|(?:os)?(?:image|release)"),
    "hwe_kernel": ("(?:hwe)?kernel",),
    "zone": ("(?:availability|maas)?zone|az",),
    "pool": ("(?:resource|maas)?pool",),
    "domain": ("(?:dns)?domain(?:name)?",),
    TAGS: ("(?:maas)?tags?|tagnames", "labels"),
    "description": ("description",),
}
KEYS = tuple(_HEADERS)
#: The other power parameters, each of which is a key too.
POWER_KEYS = tuple(sorted(PARAMETERS - {*KEYS, "power_pass"}))
_PATTERNS = [(key, rank, re.compile(each)) for key, ranks in _HEADERS.items() for rank, each in enumerate(ranks)]
_SHORT_KEYS = {"mac": MAC, "os": "distro_series", "power_pass": PASSWORD}


@dataclass(frozen=True)
class Column:
    """A column, counted from 0, and its header."""

    index: int
    header: str
    maybe_bmc: bool = field(default=False, compare=False)  # a merged heading such as "BMC" may reach over it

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
    word = _word(header)
    return next(((key, rank) for key, rank, pattern in _PATTERNS if pattern.fullmatch(word)), None)


def names_a_nics_mac(header: str) -> bool:
    """True for a header such as "NIC2 MAC". A bare "MAC" beside a surer one may be the BMC's."""
    return bool(_ANY_NICS_MAC.fullmatch(_word(header)))


def power_key(header: str, known: Container[str]) -> str | None:
    """The power parameter that this header names. One that is not `known` needs `power_parameters` before it."""
    word, is_stated = _word(header), folded(header).startswith("powerparameters")
    for key in POWER_KEYS:
        if word == folded(key) and (is_stated or (key in known and key != "mac_address")):
            return key
    if re.fullmatch(f"(?:{_OWNER})?cipher(?:suite)?(?:id)?", word) and "cipher_suite_id" in known:
        return "cipher_suite_id"
    return None


def interface_key(header: str) -> str | None:
    """`bond0:ip` for a header such as "bond0 IP"."""
    named = re.fullmatch(rf"((?:bond|br)\d{{1,4}}){_IP}", _word(header))
    return f"{named[1]}:ip" if named else None


def _word(header: str) -> str:
    return re.sub("(?:required|optional)$", "", _PARENTS.sub("", folded(header)))


def choices_of(given: Mapping[str, str]) -> dict[str, str]:
    """The user's `--column` choices, under the full names of their keys."""
    choices = {}
    for typed, header in given.items():
        key = typed if OF_INTERFACE.fullmatch(typed) else _SHORT_KEYS.get(typed.lower(), typed.lower())
        if not (key in KEYS or key in POWER_KEYS or FURTHER_MAC.fullmatch(key) or OF_INTERFACE.fullmatch(key)):
            raise BadInput(
                f'--column: "{key}" is not one of: {", ".join(KEYS)}, mac2 and so on, INTERFACE:mac, INTERFACE:ip, '
                f"or a power parameter.{did_you_mean(key[:100], (*KEYS, *POWER_KEYS))}"
            )
        choices[key] = header.strip()
    return choices
