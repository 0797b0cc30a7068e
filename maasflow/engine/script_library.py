"""The scripts that a run can give its machines: MAAS's own, and those that the pillar uploads."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from maasflow.maas import Maas
from maasflow.maas.region import read_scripts
from maasflow.model.errors import RequestRejected, TransientError
from maasflow.model.policy import Policy
from maasflow.model.region import RegionSpec
from maasflow.model.region_state import Ref, ResourceType
from maasflow.model.scripts import ScriptChoice, ScriptLibrary
from maasflow.model.spec import MachineSpec


def with_scripts(
    policy: Policy, maas: Maas, specs: Sequence[MachineSpec], region: RegionSpec, errors: Iterable[tuple[str, str]] = ()
) -> Policy:
    """The policy, knowing the scripts if a machine needs that. The region's count as uploaded, but for its `errors`."""
    why_not = dict(errors)
    failed = {
        script.name: why
        for kind, scripts in ((ResourceType.SCRIPT, region.scripts), (ResourceType.TEST, region.tests))
        for script in scripts
        if (why := why_not.get(str(Ref(kind, script.name)), why_not.get(kind.section)))
    }
    uploads = [script for script in (*region.scripts, *region.tests) if script.described]
    needed = any(uploads or spec.serial or spec.scripts != ScriptChoice() for spec in specs)
    if policy.sync or not (needed and policy.writes and policy.maas.is_admin):  # only an administrator can run a script
        return policy
    try:
        held = {script.name: script for script in read_scripts(maas)}
    except (RequestRejected, TransientError) as error:
        library = ScriptLibrary(error=str(error))
    else:
        for upload in uploads:
            known = held.get(upload.name)
            if upload.described and known is None:
                held[upload.name] = upload.described
            elif upload.described and known and upload.content:  # MAAS keeps what a new text does not mention
                new = upload.described
                held[upload.name] = replace(
                    known,
                    tags=(*known.tags, *new.tags),
                    destructive=known.destructive or new.destructive,
                    parameters={**known.parameters, **new.parameters},
                )
        library = ScriptLibrary(tuple(held.values()), failed)
    return replace(policy, maas=replace(policy.maas, scripts=library))
