"""What a reported success claims. Each function yields what is untrue of the simulated server."""

from tests.soak import promises


def in_goal_status(job, name, machine):
    # A spare that has been put to use is past its goal, and is left so.
    past = job.command.drives or job.command.goal == "Deployed"
    if machine.status_name != job.goal(name) and not (past and machine.status_name == "Deployed"):
        yield f"it is {machine.status_name}"


def _set_out_to_deploy(job, name, machine):
    """False for a machine that was Deployed when the run began, and that we were not to reimage."""
    return name in job.before or job.found.get(name) != ("Deployed", machine.box.deployments)


def deployed_by_us(job, name, machine):
    """A deployment that was under way when the run began may be the formula's, on our account."""
    latest = job.sim.deployments.get(machine.box)
    if job.goal(name) == "Ready":
        return
    # A limit of the product: on our own claim, another's deployment can pass for a like one of ours that failed.
    if job.sent_to_memory.get(name) == machine.ephemeral_deploy and machine.agent_name == "maasflow":
        return
    if latest is not job.begun.get(machine.box) and not latest.ours and _set_out_to_deploy(job, name, machine):
        yield "somebody else deployed it"


def as_in_pillar(job, name, machine):
    past_its_goal = job.goal(name) == "Ready" and job.found.get(name) == ("Releasing", machine.box.deployments)
    if _set_out_to_deploy(job, name, machine) and not (past_its_goal and machine.status_name == "Deployed"):
        yield from promises.differences(machine, job.pillar[name], with_image=job.goal(name) == "Deployed")


def accepted(job, name, machine):
    """Its hardware is right and, if we commissioned it, each test that the pillar names has passed."""
    definition, landed = job.pillar[name], job.landed[name]
    # One that was on its way to Deployed when the run began, or when the pillar changed, is past that check.
    if (landed["allocate"] and name not in job.oracle.edited) or machine.status_name == "Ready":
        yield from promises.wrong_hardware(machine.box, definition)
    if (landed["create"] or landed["commission"]) and name not in job.touched:
        passed = {r.name for results in machine.results for r in results.results if r.verdict.name == "PASSED"}
        yield from (f"{test} has not passed" for test in definition.get("testing_scripts", ()) if test not in passed)


def hooks_passed(job, name, machine):
    """An upgrade answers for every hook that a deployment awaits, and `deploy` for the one that it has."""
    awaited = job.hooks.awaited(name) if machine.status_name == "Deployed" else ()
    yield from (
        f"its {each} hook has not passed" for each in awaited if job.command.upgrades or each in job.command.hooks
    )
    if job.command.upgrades and job.hooks.is_cordoned(name):
        yield "it is still drained"


def up_to_date(job, name, machine):
    definition, latest = job.pillar[name], job.sim.deployments.get(machine.box)
    yield from promises.differences(machine, definition)
    if latest and latest.ours and latest.definition.get("user_data") != definition["user_data"]:
        yield "it has other user data"


def settings_as_in_pillar(job, name, machine):
    definition, held = job.pillar[name], machine.power_parameters
    for key in ("zone", "description"):
        if definition.get(key, getattr(machine, key)) != getattr(machine, key):
            yield f"its {key} is {getattr(machine, key)}"
    yield from (f"it lacks the tag {tag}" for tag in definition.get("tags", ()) if tag not in machine.tags)
    power = definition.get("power_parameters", {}) if job.oracle.us == "admin" else {}
    if power and held.get("power_address") != power["power_address"]:
        yield "it has another BMC"
    if job.command.credentials and power.get("power_password", held.get("power_pass")) != held.get("power_pass"):
        yield "it has another BMC password"


def retired(job, name, machine):
    """Asked only of a machine that MAAS has. It may be a new record, which another run has made."""
    if not (job.landed[name]["delete"] and name in job.touched):
        yield f"MAAS still has it, {machine.status_name}"


def released(job, name, machine):
    if machine.status_name not in ("Ready", "New") or machine.box.os_running:
        yield f"it is {machine.status_name}"
    if promises.shows_data(machine):
        yield "it has not been released since it was deployed"


def reimaged(job, name, machine):
    box, _, deployments = job.before.get(name, (None, 0, 0))
    if job.goal(name) == "Ready":
        yield from released(job, name, machine)
    elif machine.box is box and box.deployments == deployments:
        yield "it has not been deployed again"


def erased(job, name, machine):
    """The disks were erased after the confirmation. A release leaves them so; a reimage deploys after that."""
    box, erasures, _ = job.before.get(name, (None, 0, 0))
    if not job.command.erase or machine.box is not box:  # a new board has its own counts
        return
    latest = job.sim.deployments.get(box)
    if box.erasures == erasures:
        yield "its disks were not erased"
    elif latest and job.goal(name) == "Deployed" and latest.erasures == erasures:
        yield "it was deployed before its disks were erased"
    elif latest and job.goal(name) == "Ready" and latest.erasures == box.erasures:
        yield "it was deployed after its disks were erased"
    elif "quick" in box.erased.values() and name not in job.touched:
        yield "only the ends of its disks were erased"
