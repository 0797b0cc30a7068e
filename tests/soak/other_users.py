"""What a colleague, or another tool on our account, does to a machine. MAAS refuses whatever does not fit."""

from maasflow.sim.status import Status

COLLEAGUE = "dbteam"


def _op(op, by_owner=False, **fields):
    def action(sim, machine, _us):
        user = machine.owner if by_owner and machine.owner else COLLEAGUE
        return sim.call(user, "POST", f"machines/{machine.system_id}/", op, **fields)

    return action


def _claim(sim, machine, _us):
    return sim.call(COLLEAGUE, "POST", "machines/", "allocate", system_id=machine.system_id)


def _claim_by_tool(sim, machine, us):
    return sim.call(us, "POST", "machines/", "allocate", system_id=machine.system_id, agent_name="terraform")


def _deploy_to_memory(sim, machine, us):
    return sim.call(
        us, "POST", f"machines/{machine.system_id}/", "deploy", distro_series="jammy", ephemeral_deploy=True
    )


def _delete(sim, machine, _us):
    return sim.call(COLLEAGUE, "DELETE", f"machines/{machine.system_id}/")


def _rename(sim, machine, _us):
    return sim.call(COLLEAGUE, "PUT", f"machines/{machine.system_id}/", hostname=f"moved{machine.number}")


def _broken_by_maas(sim, machine, _us):
    """MAAS sets a machine aside by itself, with no comment."""
    if machine.status_name != "Ready":
        return 409, None
    sim.site.move(machine, Status.BROKEN)
    return 200, None


def _move_boot_disk(sim, machine, _us):
    if len(machine.storage.disks) < 2:
        return 409, None
    disk = f"nodes/{machine.system_id}/blockdevices/{machine.storage.disks[1].id}/"
    status, body = sim.call(COLLEAGUE, "POST", disk, "set_boot_disk")
    return _op("set_storage_layout", storage_layout="flat")(sim, machine, _us) if status == 200 else (status, body)


USER_ACTIONS = {
    "broken-by-maas": _broken_by_maas,
    "claim": _claim,
    "claim-by-tool": _claim_by_tool,
    "delete": _delete,
    "rename": _rename,
    "deploy-to-memory": _deploy_to_memory,
    "move-boot-disk": _move_boot_disk,
    "deploy-alike": _op("deploy", distro_series="jammy"),
    "mark_broken": _op("mark_broken", by_owner=True, comment="bad DIMM"),
    **{op: _op(op) for op in ("deploy", "commission", "test", "release", "abort", "lock", "mark_fixed")},
    **{op: _op(op) for op in ("rescue_mode", "exit_rescue_mode", "override_failed_testing", "unlock")},
}


def act(action, sim, machine, us):
    """Do this action or, if MAAS refuses it, the next one that it allows. True if anything was done."""
    names = list(USER_ACTIONS)
    at = names.index(action)
    # Those are nearly always allowed, and would crowd out the rest.
    others = [name for name in names[at + 1 :] + names[:at] if name not in ("delete", "rename", "move-boot-disk")]
    # A 503 counts: a power-on that fails has used up a try.
    return any(USER_ACTIONS[name](sim, machine, us)[0] not in range(400, 500) for name in (action, *others))
