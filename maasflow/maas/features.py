"""What differs between MAAS's versions. No other module compares a version number."""

import re

from maasflow.maas.transport import Fields
from maasflow.model.actions import Release
from maasflow.model.observed import Features


def features_of(version: str) -> Features:
    """What a MAAS of this version does. One that does not say is taken to have every version's faults."""
    match = re.match(r"(\d{1,4})\.(\d{1,4})", version)
    number = (int(match[1]), int(match[2])) if match else (3, 6)
    return Features(
        replies_after_power=number >= (3, 5),
        deploy_waits_for_power=number == (3, 5) or not match,
        deploys_by_workflow=number >= (3, 6),
        fails_deployments_silently=number == (3, 6),
        erases_by_script=number >= (3, 5),
    )


def release_form(release: Release, features: Features, site_erases: bool | None) -> Fields:
    """The fields that give the erasure that was asked for. It is quick only if that was asked."""
    if not release.erase:
        return {}
    if not features.erases_by_script:
        secure = "true" if release.secure_erase else None  # left out, it is the site's choice
        return {"erase": "true", "secure_erase": secure, "quick_erase": "true" if release.quick_erase else "false"}
    if site_erases:
        # With `erase` as well MAAS would erase in the status Releasing, which a power poll can end early.
        return {}
    # With neither kind MAAS passes both to its script, and a disk without secure erase gets a quick one.
    secure = "true" if release.secure_erase or not release.quick_erase else None
    return {"erase": "true", "secure_erase": secure, "quick_erase": "true" if release.quick_erase else None}
