"""The commands that read or change machines: plan, deploy, upgrade, sync, wait, release, status and inventory."""

from typing import Any

import click

from maasflow import api
from maasflow.cli import options
from maasflow.cli.runs import api_arguments, confirmation, require_names, show_run, uses_pillar
from maasflow.cli.terminal import Terminal
from maasflow.model.plan import FAIL_ON, parse_fail_on
from maasflow.report.files import KINDS
from maasflow.report.json_output import plan_document, status_document
from maasflow.report.lines import Line, Style, one_line
from maasflow.report.plan import plan_listing
from maasflow.report.text import status_listing
from maasflow.sls.context import taken_by


def _kinds(_context: click.Context, _option: click.Parameter, typed: tuple[str, ...]) -> frozenset[str]:
    try:
        return parse_fail_on(typed) if typed else frozenset()
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("plan", short_help="Show what deploy would change.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if there are changes. Drift alone is not a change.")
@click.option(
    "--fail-on", multiple=True, metavar="KINDS", callback=_kinds, help=f"Exit 1 on any of these: {','.join(FAIL_ON)}"
)
@options.together(options.pillar, options.of(api.plan), options.simulation, options.output)
def plan(terminal: Terminal, /, exit_code: bool, fail_on: frozenset[str], **given: Any) -> int:
    """Show what deploy would change, with the destructive steps marked. Changes nothing."""
    if given["reimage"]:
        require_names("--reimage", given)
    with api_arguments(terminal, given) as arguments:
        plan = api.plan(**arguments)
    terminal.answer(plan_listing(plan), plan_document(plan))
    if found := plan.found(fail_on):
        terminal.tell(Line(f"--fail-on found: {', '.join(found)}.", Style.BAD))
    return 1 if found or (exit_code and plan.changes) else 0


@click.command("deploy", short_help="Take the pillar's machines to Deployed. Erases their disks.")
@options.together(
    options.pillar, options.of(api.deploy), options.yes, options.simulation, options.reports, options.output
)
def deploy(terminal: Terminal, /, yes: bool, **given: Any) -> int:
    """Take the pillar's machines to Deployed: create, commission, deploy.

    Deploying erases a machine's disks. A machine that is already Deployed, is locked or is someone else's gets no
    write, so without --reimage it is safe to run this again. --reimage takes down a Deployed machine of ours each
    time that it is run, after listing what will be lost and asking. Options override the pillar.
    """
    if given["reimage"]:
        require_names("--reimage", given)
        given["confirm"] = confirmation(terminal, yes)
    return show_run(terminal, api.deploy, given)


@click.command("upgrade", short_help="Reimage outdated machines, a few at a time. What they hold is lost.")
@options.together(
    options.pillar, options.of(api.upgrade), options.yes, options.simulation, options.reports, options.output
)
def upgrade(terminal: Terminal, /, yes: bool, **given: Any) -> int:
    """Reimage the machines whose image, kernel, network, storage or user data differs from the pillar.

    It lists what will be lost, and asks. One machine goes at a time, and one that fails keeps its slot. Machines that
    are down already are recovered first. The same command again, from any host, leaves finished machines alone.
    A hook is run by sh -c, with the machine in $MAASFLOW_HOSTNAME, _FQDN, _IP, _SYSTEM_ID, _ZONE and _ROLE.
    """
    return show_run(terminal, api.upgrade, given | {"confirm": confirmation(terminal, yes)})


@click.command("sync", short_help="Send tags, zone, pool, description and power settings. Reinstalls nothing.")
@click.option("--test", is_flag=True, help="Show what would be sent, and send nothing.")
@options.together(options.pillar, options.of(api.sync), options.simulation, options.reports, options.output)
def sync(terminal: Terminal, /, test: bool, **given: Any) -> int:
    """Send the pillar's tags, zone, pool, description and power settings to its machines, Deployed ones too.

    It never reinstalls, renames or creates a machine, and removes no tag. A machine that is locked, in rescue mode or
    someone else's gets no write. BMC logins are sent only with --credentials.
    """
    if not test:
        return show_run(terminal, api.sync, given)
    if any(given[kind] for kind in (*KINDS, "events")):
        raise click.UsageError("--test makes no run, so there is no report to write.", click.get_current_context())
    with api_arguments(terminal, given) as arguments:
        planned = api.plan_sync(**taken_by(api.plan_sync, arguments))
    terminal.answer(plan_listing(planned), plan_document(planned))
    return 0


@click.command("wait", short_help="Wait until machines reach a status, and recover failures.")
@options.together(
    options.pillar, options.of(api.wait_for_machine_status), options.simulation, options.reports, options.output
)
def wait(terminal: Terminal, /, **given: Any) -> int:
    """Wait until machines reach a status, and recover those that fail.

    With no attempts it only watches. A recovery can delete a machine's record and erase its disks. --machine may name
    any hostname in MAAS, and then no pillar is needed. Options override the pillar.
    """
    return show_run(terminal, api.wait_for_machine_status, given, uses_pillar(given))


@click.command("release", short_help="Give named machines back to the pool. What they hold is lost.")
@options.together(
    options.pillar, options.of(api.release), options.yes, options.simulation, options.reports, options.output
)
def release(terminal: Terminal, /, yes: bool, **given: Any) -> int:
    """Give the selected machines back to the pool, and wait until they are Ready.

    Their systems are switched off, and the next deployment overwrites them. It lists what will be lost, and asks.
    A machine that is locked or is someone else's gets no write. --machine may name any hostname in MAAS, and then no
    pillar is needed. --delete then deletes each record, once MAAS shows that the release and any erasure ran.
    """
    require_names("release", given)
    return show_run(terminal, api.release, given | {"confirm": confirmation(terminal, yes)}, uses_pillar(given))


@click.command("status", short_help="Show what MAAS says of each machine in the pillar.")
@options.together(options.pillar, options.of(api.status), options.simulation, options.output)
def status(terminal: Terminal, /, **given: Any) -> None:
    """Show what MAAS says of each machine in the pillar. Changes nothing."""
    with api_arguments(terminal, given) as arguments:
        machines = api.status(**arguments)
    terminal.answer(status_listing(machines), status_document(machines))


@click.command("inventory", short_help="Print the Deployed machines for Ansible, salt-ssh or SSH.")
@options.together(options.pillar, options.of(api.host_inventory), options.simulation, options.output)
def inventory(terminal: Terminal, /, **given: Any) -> None:
    """Print the pillar's Deployed machines, with their addresses. Changes nothing.

    Ansible's groups are role_NAME, zone_NAME, pool_NAME and tag_NAME.
    """
    with api_arguments(terminal, given) as arguments:
        found = api.host_inventory(**arguments)
    terminal.tell(*(Line(f"Warning: {one_line(warning)}", Style.WARNING) for warning in found.warnings))
    if terminal.as_json:
        terminal.document(status_document(found.machines) | {"inventory": found.text, "warnings": list(found.warnings)})
    else:
        terminal.answer([Line(found.text.removesuffix("\n"), wraps=False)])
