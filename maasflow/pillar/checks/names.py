"""Names in a machine that MAAS would refuse: its hostname, domain, architecture and tags."""

from __future__ import annotations

import re

from maasflow.model.errors import did_you_mean
from maasflow.model.spec import Fleet
from maasflow.pillar.checks.machines import MACHINES
from maasflow.pillar.findings import Findings
from maasflow.pillar.sections.region import RegionSection

_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
_DOMAIN = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*\.?", re.ASCII)
_TAG = re.compile(r"[\w-]{1,256}", re.ASCII)
_ARCHITECTURE = re.compile(r"[a-z0-9]+(?:/[\w.+-]+)?", re.ASCII)
_PROCESSORS = ("amd64", "arm64", "armhf", "i386", "ppc64el", "riscv64", "s390x")
_KERNELS_NAMES = {"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64el"}


def _hostnames_are_dns_labels(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    for name, spec in fleet.machines.items():
        if not _LABEL.fullmatch(spec.hostname):
            rule = "use 1 to 63 letters, digits and dashes, with no blank or underscore, and no dash at either end"
            findings.error((*MACHINES, name), f'MAAS refuses the hostname "{spec.hostname}", no DNS label: {rule}.')
        elif spec.domain and not _DOMAIN.fullmatch(spec.domain):
            message = f'"{spec.domain}" is not a domain: write one such as lab.example.com.'
            findings.error((*MACHINES, name, "domain") if region.machines[name].domain else (*MACHINES, name), message)


def _architectures_are_known(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    for name, spec in fleet.machines.items():
        processor = spec.architecture.partition("/")[0]
        if processor not in _PROCESSORS or not _ARCHITECTURE.fullmatch(spec.architecture):
            meant = _KERNELS_NAMES.get(processor.lower(), processor[:100])
            hint = did_you_mean(f"{meant}/generic", [f"{known}/generic" for known in _PROCESSORS])
            message = f'"{spec.architecture}" is not an architecture as MAAS writes them.{hint}'
            findings.error((*MACHINES, name, "architecture"), message)


def _tags_are_words(region: RegionSection, fleet: Fleet, findings: Findings) -> None:
    for name, spec in fleet.machines.items():
        for tag in spec.tags:
            if not _TAG.fullmatch(tag):
                message = f'MAAS refuses the tag "{tag}": use up to 256 letters, digits, dashes and underscores.'
                findings.error((*MACHINES, name, "tags"), message)


CHECKS = (_hostnames_are_dns_labels, _architectures_are_known, _tags_are_words)
