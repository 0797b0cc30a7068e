"""`audit`: groups like machines, and finds those that differ from their group or from their `expect`."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from maasflow.decide.hardware.expected import differences
from maasflow.decide.hardware.objection import is_commissioned
from maasflow.decide.hardware.profiles import Profile, described, expect_of, profiles_of
from maasflow.decide.hardware.words import having
from maasflow.model.audit import Audit, AuditedMachine, HardwareGroup
from maasflow.model.expect import Difference
from maasflow.model.observed import Machine
from maasflow.model.spec import MachineSpec

#: So many hostnames that differ only in their digits are a series, whose machines are meant to be alike.
_SERIES = 3
#: A profile is rare beside a group with this many times its machines.
_RARE = 4


@dataclass
class _Group:
    series: str  # the role or the hostnames' common part; empty for machines that have neither
    profile: Profile  # the most common one
    hostnames: list[str]


def audit(machines: Sequence[Machine], specs: Mapping[str, MachineSpec]) -> Audit:
    """Compare the machines. `specs` has those of the pillar, by hostname in lower case."""
    profiles = profiles_of([machine for machine in machines if machine.hardware.cpus])
    groups: dict[str, HardwareGroup] = {}
    group_of: dict[str, str] = {}
    odd: dict[str, list[Difference]] = defaultdict(list)
    for group in _groups(profiles, specs):
        name = _name(group, groups)
        groups[name] = _compare({hostname: profiles[hostname] for hostname in sorted(group.hostnames)}, odd)
        group_of |= dict.fromkeys(group.hostnames, name)
    audited = {}
    for machine in machines:
        spec = specs.get(machine.hostname.lower())
        unmet = differences(spec, machine) if spec and (machine.hardware.cpus or is_commissioned(machine)) else []
        unlike = [each for each in odd[machine.hostname] if all(each.what != other.what for other in unmet)]
        audited[machine.hostname] = AuditedMachine(
            machine.system_id, machine.status_name, group_of.get(machine.hostname), (*unmet, *unlike)
        )
    return Audit(audited, groups)


def _stem(hostname: str) -> str:
    return "-".join(filter(None, re.sub(r"\d+", "", hostname.lower()).split("-")))


def _groups(profiles: Mapping[str, Profile], specs: Mapping[str, MachineSpec]) -> list[_Group]:
    """The most common profiles start groups. Each other one joins the nearest, unless it is another kind of server."""
    stems = Counter(map(_stem, profiles))
    alike: dict[tuple[str, Profile], list[str]] = defaultdict(list)
    for hostname, profile in profiles.items():
        spec, stem = specs.get(hostname.lower()), _stem(hostname)
        series = (spec and spec.role) or (stem if stems[stem] >= _SERIES else "")
        alike[series, profile._replace(firmware=None)].append(hostname)
    by_series: dict[str, list[_Group]] = defaultdict(list)
    for (series, profile), hostnames in sorted(alike.items(), key=lambda each: (not each[0][0], -len(each[1]))):
        new = _Group(series, profile, hostnames)
        # A machine that has enlisted itself has a name of two words, which says nothing of its kind.
        has_random_name = not series and not re.search(r"\d", "".join(hostnames))
        known = [group for groups in by_series.values() for group in groups] if has_random_name else by_series[series]
        if near := [group for group in known if _belongs(new, group)]:
            min(near, key=lambda group: len(profile.distance(group.profile))).hostnames += hostnames
        else:
            by_series[series].append(new)
    return [group for groups in by_series.values() for group in groups]


def _belongs(new: _Group, group: _Group) -> bool:
    differs, size = new.profile.distance(group.profile), len(new.hostnames)
    is_rare = size * _RARE <= len(group.hostnames)
    is_alone_in_series = bool(new.series) and size == 1
    if "product" in differs:
        return bool(new.series) and len(differs) == 1 and (is_rare or is_alone_in_series)
    return is_alone_in_series or len(differs) <= (2 if is_rare else 1)


def _name(group: _Group, taken: Mapping[str, object]) -> str:
    """A name that no other group has, and that can be a role's."""
    stems = {_stem(hostname) for hostname in group.hostnames}
    words = group.series or (stems.pop() if len(stems) == 1 else "") or (group.profile.product or "").lower()
    base = "-".join(re.findall(r"\w+", words, re.ASCII)) or "machines"
    names = (base if number == 1 else f"{base}-{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _compare(profiles: Mapping[str, Profile], odd: dict[str, list[Difference]]) -> HardwareGroup:
    """Find the most common value of each field, and add to `odd` each machine that has another."""
    usual: dict[str, Any] = {}
    for what in Profile._fields:
        (value, count), *rest = Counter(getattr(profile, what) for profile in profiles.values()).most_common()
        if rest and rest[0][1] == count:
            continue
        usual[what], expected = value, described(what, value)
        for hostname, profile in profiles.items():
            if (own := getattr(profile, what)) != value:
                has = described(what, own)
                text = f"has {having(what, has)}; {count} others have {expected}"
                odd[hostname].append(Difference(what, has, expected, text))
    words = {what: described(what, value) for what, value in usual.items()}
    undecided = tuple(what for what in Profile._fields if what not in usual)
    return HardwareGroup(tuple(profiles), words, expect_of(usual), undecided)
