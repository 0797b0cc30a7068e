"""Groups of options that mean the same in every command.

An option's name in Python is the API's keyword for it, and its text goes to the API as typed, to be checked there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from maasflow.cli.terminal import Terminal

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

#: Completes as a path. Whoever reads the file says what is wrong with it.
PATH = click.Path(readable=False, allow_dash=True)


def together(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, shown in this order."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _set_verbose(context: click.Context, _option: click.Parameter, verbose: bool) -> None:
    if verbose and isinstance(context.obj, Terminal):
        context.obj.be_verbose()


def _set_json(context: click.Context, _option: click.Parameter, as_json: bool) -> None:
    if isinstance(context.obj, Terminal):
        context.obj.as_json = as_json


pillar = together(
    click.option(
        "--pillar",
        multiple=True,
        type=PATH,
        help="A pillar file or folder, or - for standard input. Repeatable; later ones win. Default: ./pillar",
    ),
    click.option("--minion-id", metavar="ID", help="Whose pillar to take from a tree. Default: this host's name"),
    click.option(
        "--grain", "grains", multiple=True, metavar="KEY=VALUE", help="For top.sls and templates. Repeatable."
    ),
    click.option(
        "--set", "overrides", multiple=True, metavar="KEY:PATH=VALUE", help="Override one pillar value. Repeatable."
    ),
)

selection = together(
    click.option(
        "--machine", "machines", multiple=True, metavar="NAME", help="Only these. Repeatable; commas and globs work."
    ),
    click.option("--ignore", "ignore_machines", multiple=True, metavar="NAME", help="Not these. Written likewise."),
)

timeout = click.option(
    "--timeout", metavar="T", help="How long a machine may take, recoveries included: 1200, 20m, 2h."
)
attempts = click.option("--attempts", metavar="N", help="Recoveries for each machine in each wait; 0 is off.")
poll = click.option("--poll", "poll_time", metavar="T", help="The longest gap between two looks at MAAS.")
patience = together(
    timeout,
    attempts,
    poll,
    click.option("--grace", metavar="T", help="How long New or Allocated must last to count as stuck."),
)

reimage = click.option(
    "--reimage", is_flag=True, help="Deploy the machines named with --machine afresh. What they hold is lost."
)
erasing = together(
    click.option("--erase", is_flag=True, help="Have MAAS erase every disk as it releases a machine."),
    click.option("--secure-erase", is_flag=True, help="Erase with the drive's own command, where it has one."),
    click.option("--quick-erase", is_flag=True, help="Erase only the start and the end of each disk."),
)
yes = click.option("--yes", is_flag=True, help="List what will be lost, and go ahead without asking.")

rollout = together(
    click.option("--max-in-flight", metavar="N", help="At most this many machines under way at once."),
    click.option("--canary", metavar="N", help="Start with this many; the rest wait until they have arrived."),
    click.option("--max-failures", metavar="N", help="Start nothing new after this many failures: 3, or 10%."),
)

journal = together(
    click.option(
        "--state-dir",
        type=PATH,
        metavar="DIR",
        help="Where the journal lives. Default: $MAASFLOW_STATE_DIR, or the user's state folder",
    ),
)

tls = together(
    click.option("--ca-cert", type=PATH, metavar="FILE", help="Trust this certificate authority."),
    click.option("--insecure", is_flag=True, help="Do not verify MAAS's TLS certificate."),
)

connection = together(
    click.option(
        "--url",
        multiple=True,
        metavar="URL",
        help="Such as http://maas.example.com:5240/MAAS. Repeatable, for one region. Default: $MAAS_API_URL",
    ),
    click.option("--api-key-file", type=PATH, metavar="FILE", help="A file with the API key. Default: $MAAS_API_KEY"),
    click.option("--profile", metavar="NAME", help="Take the URL and the key from this stored login."),
    tls,
    click.option("--auth-tries", metavar="N", help="Tries for MAAS's first reply; 0 is for ever. Default: 7"),
    click.option("--simulate", is_flag=True, help="Rehearse against a simulator, on a fast clock. No MAAS is touched."),
    click.option(
        "--scenario", type=PATH, metavar="FILE", help="What happens in the rehearsal. Default: ./scenario.yaml, if any"
    ),
)

reports = together(
    click.option("--junit", type=PATH, metavar="FILE", help="Write JUnit XML, with a test case for each machine."),
    click.option("--html", type=PATH, metavar="FILE", help="Write one page with timelines, causes and logs."),
)

output = together(
    click.option(
        "--json", is_flag=True, expose_value=False, callback=_set_json, help="One JSON document on standard output."
    ),
    click.option("-v", "--verbose", is_flag=True, expose_value=False, callback=_set_verbose, help="Show debug lines."),
    click.pass_obj,
)
