"""`maasflow login`."""

import codecs
import getpass
import os
import sys
from typing import Any

import click

from maasflow import api
from maasflow.api._options import ConnectionOptions
from maasflow.cli import options
from maasflow.cli.terminal import Terminal
from maasflow.model.errors import BadInput
from maasflow.report.json_output import FORMAT
from maasflow.report.lines import Line, Style

_LONGEST_LINE = 1 << 16  # bytes; more than the longest password that the API takes


@click.command(
    "login",
    short_help="Get an API key with a user name and password, and store it.",
    context_settings={"allow_extra_args": True},
)
@options.together(
    click.option("--url", metavar="URL", help="MAAS's address. Default: the profile's, or $MAAS_API_URL"),
    click.option("--username", metavar="NAME", help="Who logs in. On a terminal it is asked for."),
    click.option("--password-stdin", is_flag=True, help="Read the password from the first line of standard input."),
    click.option("--profile", metavar="NAME", help="Store the login under this name. Default: USERNAME@HOST:PORT"),
    options.of(ConnectionOptions, "ca_cert", "insecure"),
    options.output,
)
def login(terminal: Terminal, /, username: str | None, password_stdin: bool, **given: Any) -> None:
    """Get an API key with a user name and a password, and store it for you alone in ~/.maas.db.

    The login becomes the default profile, so other commands need no URL or key. python-libmaas can use it too.
    The password is asked for, and is not stored.
    """
    context = click.get_current_context()
    if context.args:  # click's own message would repeat them, and one may be the password
        raise click.UsageError(
            "login takes no arguments: give --url and --username. It asks for the password.", context
        )
    on_terminal = bool(sys.stdin and sys.stdin.isatty())
    if not on_terminal and (username is None or not password_stdin):
        raise BadInput("There is no terminal to ask on: give --username, and pipe the password to --password-stdin.")
    if username is None:
        terminal.tell(Line("User name:"))
        username = _first_line()

    def password(url: str) -> str:
        return _unseen(f"Password at {url}: ") if on_terminal else _first_line()

    done = api.login(username=username, password=password, **given)
    facts = {"profile": done.profile, "url": done.url, "username": done.username, "store": str(done.store)}
    lines = [
        Line(f"Logged in to {done.url} as {done.username}.", wraps=False),
        Line(f'The key is in {done.store}, as the profile "{done.profile}", which is now the default.', wraps=False),
    ]
    terminal.answer(lines, {"format": FORMAT, "ok": True, **facts})
    if os.environ.get("MAAS_API_KEY", "").strip():
        terminal.tell(Line("MAAS_API_KEY is set, and beats the default: unset it, or give --profile.", Style.WARNING))


def _unseen(prompt: str) -> str:
    try:
        return getpass.getpass(prompt)
    except (EOFError, UnicodeError):
        return ""


def _first_line() -> str:
    """Without a byte order mark or its line end. Spaces may be part of a password."""
    try:
        line = sys.stdin.buffer.readline(_LONGEST_LINE) if sys.stdin else b""
    except OSError as error:
        raise BadInput(f"Standard input cannot be read: {error.strerror}.") from None
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in line:
        raise BadInput("Standard input is not UTF-8 text (it may be UTF-16): save it as UTF-8. Nothing was sent.")
    return line.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
