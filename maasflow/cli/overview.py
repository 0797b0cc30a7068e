"""The list of commands, and `maasflow --help` without click, which takes twice as long to load as Python itself."""

import textwrap

ABOUT = "Take bare-metal servers from Salt pillar data to Deployed in MAAS, and repair routine failures on the way."
EPILOG = "To try it with no MAAS: maasflow init && maasflow deploy --simulate"
COMMANDS = {
    "init": "Write an example pillar and scenario to start from.",
    "login": "Trade a user name and password for an API key, and store it.",
    "import": "Print a pillar for the machines in a CSV file.",
    "export": "Print a pillar for what a MAAS already holds.",
    "check": "Validate the pillar, offline.",
    "plan": "Show what deploy would change.",
    "deploy": "Take the pillar's machines to Deployed. Erases their disks.",
    "wait": "Wait until machines reach a status, and recover failures.",
    "apply": "Run SLS files without Salt. Their states can erase disks.",
    "release": "Give named machines back to the pool. What they hold is lost.",
    "status": "Show what MAAS says of each machine in the pillar.",
    "report": "Show the latest run again, or which machines keep failing.",
    "states-dir": "Print the folder of SLS files, for Salt's file_roots.",
    "sim": "Serve a simulated MAAS.",
}
#: click lays out the same page on every screen that is at least this wide.
COLUMNS = 80


def overview() -> str:
    """The page that click would print on a wide screen. A test holds the two equal."""
    longest = max(map(len, COMMANDS))
    commands = "".join(f"  {name:{longest}}  {summary}\n" for name, summary in COMMANDS.items())
    return f"""\
Usage: maasflow [OPTIONS] COMMAND [ARGS]...

{textwrap.fill(ABOUT, COLUMNS - 2, initial_indent="  ", subsequent_indent="  ")}

Options:
  --version   Show the version and exit.
  -h, --help  Show this message and exit.

Commands:
{commands}
  {EPILOG}
"""
