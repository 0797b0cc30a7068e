"""The command line: arguments in, results out. Each way through `main` imports only what it needs."""

import gc
import os
import shutil
import sys

from maasflow.cli.overview import COLUMNS, overview


def main() -> None:
    """The `maasflow` program."""
    arguments = sys.argv[1:]
    completing = os.environ.get("_MAASFLOW_COMPLETE")
    if arguments in (["--help"], ["-h"]) and not completing and shutil.get_terminal_size().columns >= COLUMNS:
        sys.exit(_show_overview())
    if arguments[:1] in (["--help"], ["-h"], ["--version"]) or completing:
        from maasflow.cli.group import group

        group.main(arguments, group.name)

    from maasflow.cli.invocation import run

    code = run(arguments)
    if code > 128:
        # Python would wait for worker threads, which may be in the middle of a slow request.
        os._exit(code)
    gc.freeze()  # or Python would search every object for cycles on its way out
    sys.exit(code)


def _show_overview() -> int:
    try:
        # Past Python's buffer, which would complain of a closed pipe once more at exit.
        os.write(1, overview().encode())
    except OSError:
        return 1
    return 0
