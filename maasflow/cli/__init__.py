"""The command line: arguments in, results out."""

from __future__ import annotations

import os
import sys

from maasflow.cli.group import group


def main() -> None:
    """The `maasflow` program."""
    arguments = sys.argv[1:]
    if arguments[:1] in (["--help"], ["-h"], ["--version"]) or os.environ.get("_MAASFLOW_COMPLETE"):
        # These should feel instant, so they load nothing but click.
        group.main(arguments, group.name)

    from maasflow.cli.invocation import run

    code = run(arguments)
    if code > 128:
        # Python would wait for worker threads, which may be in the middle of a slow request.
        os._exit(code)
    sys.exit(code)
