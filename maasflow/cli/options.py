"""The command line's options: the API's, from their declarations, and those that only the command line has.

A flag's text goes to the API as it was typed, to be parsed there.
"""

from collections.abc import Callable
from typing import Any

import click

from maasflow.api._options import Option, options_of
from maasflow.cli.terminal import Terminal
from maasflow.model.status import Status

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


def of(owner: Callable[..., Any], *only: str) -> Decorator:
    """The flags for the options of an API function or of a TypedDict, or for those named in `only`."""
    wanted = [(name, option) for name, option in options_of(owner).items() if name in only or not only]
    return together(*(_flag(name, option) for name, option in wanted if option.help))


def _flag(name: str, option: Option) -> Decorator:
    names = (f"--{option.flag or name.replace('_', '-')}", name)
    if isinstance(option.default, bool):
        return click.option(*names, is_flag=True, help=option.help)
    return click.option(
        *names,
        type=PATH if option.metavar in ("FILE", "DIR") else str,
        metavar=option.metavar,
        multiple=option.repeatable,
        shell_complete=_complete_status if option.metavar == "STATUS" else None,
        help=option.help,
    )


def _complete_status(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    # With underscores, which the shell needs no quotes for.
    names = (status.value.replace(" ", "_") for status in Status if status is not Status.UNKNOWN)
    return [name for name in names if name.casefold().startswith(typed.casefold())]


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

yes = click.option("--yes", is_flag=True, help="List what will be lost, and go ahead without asking.")

simulation = together(
    click.option("--simulate", is_flag=True, help="Run against a simulator, on a fast clock. No MAAS is touched."),
    click.option(
        "--scenario", type=PATH, metavar="FILE", help="What happens in the simulation. Default: ./scenario.yaml, if any"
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
