"""Parses single cells. Errors never quote a cell: in a shifted row, any cell may hold a password."""

import ipaddress
import re
import unicodedata
from collections.abc import Callable

from pydantic import TypeAdapter, ValidationError

from maasflow.model.hardware import is_placeholder
from maasflow.pillar.checks.machines import ARCHITECTURE_ALIASES
from maasflow.pillar.redact import may_hold_secret
from maasflow.pillar.sections.values import Macs
from maasflow.pillar.spreadsheet.columns import (
    ADDRESS,
    FURTHER_MAC,
    GATEWAY,
    HOSTNAME,
    IP,
    MAC,
    NETMASK,
    PASSWORD,
    PORT,
    POWER_KEYS,
    POWER_TYPE,
    SERIAL,
)

Value = str | list[str]

#: What a spreadsheet leaves of a formula that failed, or of a column that was too narrow.
FORMULA_ERROR = re.compile(r"#(?:N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|ERROR!|#+)")
ROUNDED = re.compile(r"\d(?:[.,]\d+)?E[+-]\d+", re.I)

_MACS: TypeAdapter[tuple[str, ...]] = TypeAdapter(Macs)
_INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
# An East Asian keyboard types these for ASCII.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NOTHING = frozenset({"-", "--", "\u2013", "\u2014", "n/a", "tbd", "null"})
_DNS_NAME = re.compile(r"(?:(?!-)[a-z0-9-]{1,63}(?<!-)(?:\.|$))+", re.I | re.ASCII)
_AS_TEXT = "Format the column as Text, enter it again from the vendor's list or the label, and save as CSV."
_NO_IP = "This is not an IP address: write one such as 192.0.2.11, with its dots and without leading zeros."
_MANGLED = (
    (ROUNDED.pattern + r"|\d{1,6}0{6,}", "a rounded number"),
    (r"\d{1,11}", "a number, and dropped its leading zeros"),
    (r"[\d., ']+", "a number"),
    (r"(?:[\d/.-]+ )?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?", "a time"),
)
_UBUNTU = {"16": "xenial", "18": "bionic", "20": "focal", "22": "jammy", "24": "noble", "26": "resolute"}


def tidy(cell: str) -> str:
    """Trim the cell, and remove invisible characters and the marks that keep a number as text."""
    text = _INVISIBLE.sub("", cell).translate(_FULL_WIDTH).strip()
    text = re.sub(r"""^="(.*)"$|^'([^']*)$""", r"\1\2", text)
    return "" if text.lower() in _NOTHING else text


def value_of(key: str, cell: str) -> Value:
    """The pillar value for this cell; empty if it has none. The ValueError says how to fix it."""
    if is_secret(key):
        if re.search("[\r\n]", cell) and key not in ("certificate", "key"):
            raise ValueError("This password holds a line break: remove it, or close the quote that it starts with.")
        if re.fullmatch(r"\*{6,}", cell):
            raise ValueError(f"The export has masked this. Enter it, or leave the column out with --column {key}= .")
        return cell if cell.strip() else ""
    text = tidy(cell)
    if FORMULA_ERROR.fullmatch(text):
        raise ValueError("This holds a spreadsheet's error instead of a value: fix the cell, and save again.")
    if key in (PORT, NETMASK, SERIAL, *POWER_KEYS):
        text = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", text)  # pandas writes 623.0 in a column that has an empty cell
    return text and _PARSERS.get(kind_of(key), str)(text)


def is_secret(key: str) -> bool:
    """True for the BMC's password, and for a power parameter such as a token."""
    return key == PASSWORD or (key in POWER_KEYS and may_hold_secret(key))


def kind_of(key: str) -> str:
    """MAC or IP for any key that holds one, such as `mac2` or `bond0:ip`; otherwise the key."""
    return MAC if FURTHER_MAC.fullmatch(key) or key.endswith(":mac") else IP if key.endswith(":ip") else key


def is_no_serial(serial: str) -> bool:
    """True for a row's number, and for what firmware says when it has no serial."""
    return is_placeholder(serial) or (serial.isdigit() and len(serial) < 4)


def names_in(text: str, at_spaces: bool, allowed: str = "") -> tuple[list[str], bool]:
    """The tags or roles in a cell, and True if one was respelt to have only letters, digits, `_`, `-` and `allowed`."""
    typed = [name.strip() for name in re.split(r"[\s,;|]" if at_spaces else r"[\n,;|]", text) if name.strip()]
    plain = ("".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)) for name in typed)
    names = ["-".join(re.findall(rf"[\w{allowed}-]+", name, re.ASCII)) for name in plain]
    if not all(names):
        raise ValueError("A name here has none of the letters a-z and no digit: write it with those.")
    return list(dict.fromkeys(names)), names != typed


def is_ip(cell: str) -> bool:
    """Whether this is an IPv4 address, with or without a prefix or a port."""
    return bool(re.fullmatch(r"\d{1,3}(?:\.\d{1,3}){3}(?:[/:]\d+)?", tidy(cell)))


def is_hostname(text: str) -> bool:
    """Whether this is a DNS name, and no number or IP address."""
    return len(text) <= 254 and bool(_DNS_NAME.fullmatch(text)) and not re.fullmatch(r"[\d.]*\.\d+", text)


def is_mac(cell: str) -> bool:
    """Whether this is a whole MAC address."""
    return bool(_parsed_mac(tidy(cell)))


def _parsed_mac(text: str) -> str | None:
    plain = re.sub("[\u2010-\u2015\u2212]", "-", text).lower().removeprefix("0x")
    try:
        return _MACS.validate_python([plain])[0]
    except ValidationError:
        return None


def _mac(text: str) -> Value:
    # 5.25E+11, saved once more, is 525000000000: twelve digits, and the wrong ones.
    if (mac := _parsed_mac(text)) and not re.fullmatch(_MANGLED[0][0], text):
        return mac
    for pattern, what in _MANGLED:
        if re.fullmatch(pattern, text, re.I):
            raise ValueError(f"A spreadsheet has turned this MAC into {what}. {_AS_TEXT} With colons it is safe.")
    # xCAT puts "!" and a hostname after a MAC, and an export from JSON leaves brackets and quotes.
    parts = re.findall(r"""[^\s,;/|'"\[\]]+""", re.sub(r"![\w.*-]+", "", text))
    several = [_parsed_mac(part) for part in parts]
    if not (several and all(several)):
        raise ValueError("This is not a MAC address: write six pairs of digits 0-9 and a-f, as in 52:54:00:ab:cd:01.")
    return list(dict.fromkeys(filter(None, several)))


def _hostname(text: str) -> str:
    if not is_hostname(text):
        raise ValueError("This is not a hostname: use up to 63 letters, digits and inner hyphens, as in kvm-01.")
    return text


def _address(text: str) -> str:
    if is_mac(text) and not text.replace(".", "").isdigit():
        raise ValueError(f"This is a MAC, not the BMC's address. Name the right column with --column {ADDRESS}=HEADER.")
    if text.lower() == "dhcp":
        raise ValueError("MAAS needs the address that DHCP gave this BMC: enter it, or leave the cell empty.")
    if re.fullmatch(r"\w[\w+.-]*://\S+", text):
        return text
    try:
        return str(ipaddress.ip_interface(text).ip)
    except ValueError:
        host = re.sub(r":\d{1,5}$", "", text)
    if re.fullmatch(r"\d{1,3}(?:\.(?:0|[1-9]\d{0,2})){3}:\d+", text) or (is_hostname(host) and not host.isdigit()):
        return text
    raise ValueError("This is not an address: write one such as 192.0.2.11, with its dots and without leading zeros.")


def _ips(text: str) -> list[str]:
    """Each address, with its prefix if it has one. An address from DHCP needs no entry."""
    if text.lower() in ("dhcp", "auto"):
        return []
    try:
        parts = {part: ipaddress.ip_interface(part) for part in re.findall(r"[^\s,;|]+", text)}
    except ValueError:
        raise ValueError(_NO_IP) from None
    return [str(each if "/" in part else each.ip) for part, each in parts.items()]


def _gateway(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        raise ValueError(_NO_IP) from None


def _netmask(text: str) -> str:
    """The prefix length in a mask, a length or a CIDR."""
    mask = text.rpartition("/")[2]
    if re.fullmatch(r"[1-9]\d?|1[01]\d|12[0-8]", mask, re.ASCII):
        return mask
    try:
        return str(ipaddress.IPv4Network(f"0.0.0.0/{mask}").prefixlen)
    except ValueError:
        raise ValueError("This is no netmask: write 255.255.255.0 or 24, or pass --column netmask= .") from None


def _serial(text: str) -> str:
    if ROUNDED.fullmatch(text):
        raise ValueError(f"A spreadsheet has turned this serial into a rounded number. {_AS_TEXT}")
    return text


def power_type(text: str) -> str:
    """MAAS's name for the driver that a vendor, Ironic or xCAT calls this."""
    text = re.sub("^(?:pxe|agent)_|tool$|-management$", "", text, flags=re.I)
    # Vendors name the BMC product, and MAAS the driver. All of these use IPMI.
    return "ipmi" if re.fullmatch(r"(?:ipmi|i?drac|ilo|xcc|imm|cimc|bmc) ?v?[\d.]*", text, re.I) else text.lower()


def _architecture(text: str) -> str:
    name, _, kernel = text.lower().partition("/")
    return f"{ARCHITECTURE_ALIASES.get(name, name)}/{kernel or 'generic'}"


def _image(text: str) -> str:
    release = re.fullmatch(
        r"(?:ubuntu[ /-]?)?(?:server )?(?:(\d\d)[.,]04(?:\.\d+)?|([a-z]+))(?: lts)?(?: \(.*\))?", text.lower()
    )
    if release and (series := _UBUNTU.get(release[1]) or release[2]) and series not in ("ubuntu", "server"):
        return series
    if release or not re.fullmatch(r"[A-Za-z][\w./-]*", text):
        raise ValueError("This names no image: write noble, Ubuntu 24.04 or custom/rocky9, or pass --column os= .")
    return text


_PARSERS: dict[str, Callable[[str], Value]] = {
    HOSTNAME: _hostname,
    MAC: _mac,
    ADDRESS: _address,
    POWER_TYPE: power_type,
    SERIAL: _serial,
    IP: _ips,
    NETMASK: _netmask,
    GATEWAY: _gateway,
    "architecture": _architecture,
    "distro_series": _image,
    "description": lambda text: re.sub("\r\n?", "\n", text),
}
