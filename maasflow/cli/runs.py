"""What the commands share: options to API keywords, the confirmation, a run's progress, and its reports."""

import io
import sys
import termios
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from maasflow import api
from maasflow.api._pillar import refuse_globs
from maasflow.api._selection import GROUPS, SELECTOR_FLAGS, names_machines
from maasflow.cli.terminal import Terminal
from maasflow.model.checked import Checked
from maasflow.model.errors import BadInput, BadPillar, MaasflowError
from maasflow.model.hooks import HOOK_KEYWORDS
from maasflow.model.plan import Loss
from maasflow.model.result import Interrupted, Outcome, Result, WaitFailed
from maasflow.report.files import KINDS, events_path, report_paths, write_reports
from maasflow.report.json_output import result_document
from maasflow.report.lines import Line, Style
from maasflow.report.losses import loss_listing
from maasflow.report.summary import SIMULATION_NOTE, summary
from maasflow.report.text import problem_lines


def read_pillar(options: dict[str, Any], has_pillar: bool = True) -> Checked:
    """Load the pillar that the options name, and take those options out."""
    keywords = {name: options.pop(name) for name in ("minion_id", "grains", "overrides", "strict") if name in options}
    return api.check(list(options.pop("pillar", ())) or (None if has_pillar else {}), **keywords)


def uses_pillar(given: Mapping[str, Any]) -> bool:
    """Whether a command that takes any hostname in MAAS has a pillar to read."""
    by_group = any(given[kind] for kind in GROUPS)
    return bool(given["pillar"]) or not given["machines"] or by_group or Path("pillar").exists()


def print_pillar(terminal: Terminal, text: str) -> None:
    """Give a pillar as the command's answer."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Salt reads a pillar as UTF-8, whatever the locale
    terminal.answer([Line(text.removesuffix("\n"), wraps=False)])


@contextmanager
def api_arguments(terminal: Terminal, given: Mapping[str, Any], has_pillar: bool = True) -> Iterator[dict[str, Any]]:
    """The options as the API's keywords, with the pillar loaded and, for --simulate, a simulator to talk to."""
    options = dict(given)
    simulate, scenario = options.pop("simulate"), options.pop("scenario")
    if scenario is not None and not simulate:
        raise click.UsageError("--scenario describes a simulation: add --simulate.", click.get_current_context())
    if options.get("events") is not None:
        try:
            events_path(options["events"], _inputs(given))
        except ValueError as error:
            raise BadInput(f"--events {error}") from None
    checked = read_pillar(options, has_pillar)
    terminal.tell(*problem_lines(warnings=checked.warnings))
    if not checked.ok:
        raise BadPillar(checked.errors)
    arguments = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value not in (None, ())
    }
    arguments["pillar"] = checked
    if not simulate:
        yield arguments
        return

    from maasflow.cli.simulate import simulation  # only here: the simulator is a fifth of the start-up time

    if [name for name in HOOK_KEYWORDS if arguments.pop(name, None)]:
        terminal.tell(Line("A simulation runs no hook.", Style.WARNING))
    if "state_dir" in given:  # the command keeps a journal, but a simulation must not
        arguments.pop("state_dir", None)
        arguments["journal"] = False
    with simulation(terminal, checked.fleet, scenario, arguments) as simulated:
        yield simulated


def show_run(terminal: Terminal, run: Callable[..., Result], given: Mapping[str, Any], has_pillar: bool = True) -> int:
    """Show a run's progress, then its summary and reports, however it ends. Returns the exit code."""
    files = ReportFiles(terminal, given)
    options = {name: value for name, value in given.items() if name not in KINDS}
    with files.saved_on_error(), api_arguments(terminal, options, has_pillar) as arguments:
        if not has_pillar:
            refuse_globs(given["machines"])
        result, code = _watch(terminal, run, arguments)
        if terminal.simulated:
            result = _without_resume_advice(result)
        files.save(result)  # first, since the terminal may be gone
    lines = summary(result)
    if terminal.simulated:
        lines.append(Line(SIMULATION_NOTE))
    terminal.answer(lines, result_document(result))
    return code


def _without_resume_advice(result: Result) -> Result:
    """The result without the advice to resume, since the simulator is gone with all that was done to it."""
    cut_off = {
        name: replace(machine, advice="A simulation keeps nothing: the same command starts afresh.")
        for name, machine in result.machines.items()
        if machine.outcome is Outcome.INTERRUPTED or (result.error and machine.reason == result.error)
    }
    return replace(result, machines={**result.machines, **cut_off})


def _watch(terminal: Terminal, run: Callable[..., Result], arguments: Mapping[str, Any]) -> tuple[Result, int]:
    try:
        with terminal.listening() as listener:
            return run(on_event=listener, **arguments), 0
    except WaitFailed as failure:
        return failure.result, failure.exit_code
    except Interrupted as stop:
        if stop.result is None:
            raise
        return stop.result, stop.exit_code


def require_names(what: str, given: Mapping[str, Any]) -> None:
    """Refuse to wipe a whole pillar by default."""
    if not names_machines(given):
        message = f"{what} wipes machines, so name them with {SELECTOR_FLAGS}."
        raise click.UsageError(message, click.get_current_context())


def confirmation(terminal: Terminal, yes: bool) -> Callable[[Sequence[Loss]], bool]:
    """The API's `confirm`. It lists the losses even with --yes, so that a log shows them."""

    def confirm(losses: Sequence[Loss]) -> bool:
        terminal.tell(*loss_listing(losses))
        if yes:
            return True
        # With standard error in a file, the answer would be given blind.
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise BadInput("There is no terminal to ask on, so nothing was changed. Add --yes to go ahead.")
        try:
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the list is no answer to it
            terminal.tell(Line('Type "yes" to go ahead:', Style.WARNING))
            return sys.stdin.readline().strip().lower() == "yes"
        except (OSError, UnicodeError, termios.error):
            return False

    return confirm


def _inputs(given: Mapping[str, Any]) -> list[str]:
    """The files that the command reads, and so must not write."""
    others = map(given.get, ("api_key_file", "ca_cert", "scenario"))
    return [*(given.get("pillar") or ["pillar"]), *filter(None, others)]


def requested_reports(given: Mapping[str, Any]) -> dict[str, Path]:
    """The path of each report by its kind. Raises BadInput if one cannot be written, or is one of the inputs."""
    return report_paths(given, "--", filter(None, [*_inputs(given), given.get("events")]))


class ReportFiles:
    """The reports that the options ask for. Raises BadInput if one could not be written."""

    def __init__(self, terminal: Terminal, given: Mapping[str, Any]) -> None:
        self._terminal = terminal
        self._saved = False
        self._paths = requested_reports(given)

    def save(self, result: Result) -> bool:
        """Write each report. False if any could not be written."""
        errors = write_reports(self._paths, result, self._terminal.simulated)
        self._saved = True
        self._terminal.tell(*(Line(f"Error: {error}", Style.BAD, wraps=False) for error in errors))
        return not errors

    @contextmanager
    def saved_on_error(self) -> Iterator[None]:
        """Write the reports also if the run raises, so that an earlier run's files do not stay."""
        try:
            yield
        except BaseException as error:
            if not self._saved:
                self.save(Result(error=error_text(error)))
            raise


def error_text(error: BaseException) -> str:
    """What a report may say of the error that ended a command."""
    if isinstance(error, MaasflowError):
        return str(error)
    # Of anything else only the type: nobody has checked its text for secrets.
    return "interrupted" if isinstance(error, KeyboardInterrupt) else f"{type(error).__name__}; see standard error"
