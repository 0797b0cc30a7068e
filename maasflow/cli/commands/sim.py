"""`maasflow sim`."""

import json
import time
from contextlib import ExitStack

import click

from maasflow.api._pillar import valid_fleet
from maasflow.cli import options
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput


@click.command("sim", short_help="Serve a simulated MAAS.")
@click.option("--scenario", type=options.PATH, metavar="FILE", help="What MAAS holds, and how its hardware behaves.")
@click.option(
    "--pillar", multiple=True, type=options.PATH, help="Give each server the hardware that this pillar asks for."
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free port.")
@click.pass_obj
def sim(terminal: Terminal, /, scenario: str | None, pillar: tuple[str, ...], port: int) -> None:
    """Serve a simulated MAAS on loopback, on the real clock, until it is stopped.

    It prints one line of JSON, with its URL and the API key of the user admin.
    """
    from maasflow.cli.simulate import simulator  # only here: the simulator is a fifth of the start-up time

    maas = simulator(scenario, valid_fleet(list(pillar)) if pillar else None)
    with ExitStack() as stack:
        try:
            server = stack.enter_context(maas.serve(port=port))
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
        print(json.dumps({"url": server.url, "api_key": maas.api_key}), flush=True)
        while True:
            # In short sleeps: a signal that comes just before an endless one would never be seen.
            time.sleep(0.5)
            terminal.signals.stop_if_lost()
