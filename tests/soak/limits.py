"""What a job may not do to the fleet as a whole: the rollout limits and the breaker, judged by the servers."""

#: The breaker trips at this many failures, if they are the most.
MANY = 5
#: The seconds in which a run must have noticed a failure.
NOTICED_IN = 25


def servers_down(job):
    """The servers that ran until we released or deleted them, and have not run a new system since."""
    return [
        name
        for name, (box, deployments) in job.taken_down.items()
        if box.deployments == deployments and not box.os_running
    ]


def too_many_down(job):
    most, down = job.command.limit("max_in_flight"), servers_down(job)
    if most and len(down) > most:
        yield f"{', '.join(down)} are all down, and max_in_flight is {most}"


def may_not_start(job, now):
    """Each limit that forbids a first write to one more machine."""
    started = [name for name, writes in job.landed.items() if writes]
    canaries, passed = job.command.limit("canary"), len(job.deployed)
    if canaries and passed < canaries <= len({*started, *job.deployed}):
        yield f"the canaries, {', '.join(started)}, are not Deployed"
    most = job.command.limit("max_failures")
    failed = [name for name in started if job.reported_failed.get(name, now) < now - job.instant]
    if most and len(failed) >= most:
        yield f"max_failures was reached by {', '.join(failed)}"


def _tripped(job, status, now):
    failed = [name for name, at in job.failed_at[status].items() if at < now - NOTICED_IN and name not in job.touched]
    return len(failed) >= MANY and len(failed) > len(job.selected) - len(failed)


def past_the_breaker(job, write, name, now):
    """With a fault of the site, one probe is deleted or gets fio, and no further server is taken down."""
    if write.takes_down and job.command.drives and _tripped(job, "Failed deployment", now):
        yield "most machines have failed to deploy"
    status = {"delete": "Failed commissioning", "fio": "Failed deployment"}.get(write.kind)
    if status and _tripped(job, status, now) and not job.touched:
        job.probes.add(name)
        # A failure whose cause could not be read has a probe of its own.
        if len(job.probes) > 1 + job.had_faults:
            yield f"most machines are in {status}, and {', '.join(sorted(job.probes - {name}))} tried that"
