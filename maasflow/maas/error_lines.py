"""Finds the first real error in a script's output or in curtin's log, which seldom ends with it."""

import re

from maasflow.maas.redact import Redactor

_LINES = 20
_LINES_BEFORE = 3
_LINE_LENGTH = 400
_CHARACTERS = 4000
_REDACTED = 1 << 15  # characters on each side of what is shown, since redacting megabytes is slow

_EXCEPTION = "curtin: Installation failed with exception:"
_STAGE_COMMAND = re.compile(r"Command: \['curtin', '([\w-]{1,40})'")
_STEP_FAILED = re.compile(r"finish: cmd-[^\s:]{1,300}: FAIL")
_STEP_MARKS = ("start: cmd-", ": SUCCESS: ")
# curtin indents what a command printed, and puts a label before its first line.
_LINE_START = r"^[ \t]{0,80}(?=\S)(?:Std(?:out|err): )?"
_ERROR = re.compile(
    _LINE_START + r"(?:E: |Err:\d|Error: |ERROR\b|FATAL\b|An error occurr?ed handling"
    r"|[\w.]{1,80}(?<!ProcessExecution)(?:Error|Exception): "
    r"|[\w./-]{1,80}: (?:error|ERROR|fatal|cannot|Cannot|failed|Failed|unable|Unable)\b"
    r"|(?:tar|gzip|xz|xzcat|bzcat|zcat|dd): (?!warning|Ignoring|Removing|.{0,300}time stamp)"
    r"|[\d: -]{20}ERROR \d{3}: |Connecting to \S{1,300} failed: )",
    re.MULTILINE,
)
_ANY_FAILURE = re.compile(_LINE_START + r"(?:Command: \[|curtin: Installation failed with exception: \S)", re.MULTILINE)
_NOISE = re.compile(
    _LINE_START + r"(?:Running command \[|TIMED |Traceback \(most|Reason: -$|''$|Unexpected error while running)"
)
_FRAME = re.compile(r'^[ \t]{1,80}File "[^"\n]{1,300}", line .*\n(?:[ \t]{4}.*\n)?(?:[ ~^]{1,400}\n)?', re.MULTILINE)


def last_lines(output: str, redactor: Redactor) -> str:
    """The end of the output."""
    # Redacted before it is truncated, which could otherwise leave half of a secret.
    text = redactor.redact(output.rstrip()[-2 * _REDACTED :])
    return "\n".join(text.splitlines()[-_LINES:])[-_CHARACTERS:]


def failed_command(log: str) -> str:
    """The curtin command that ended the installation, such as `block-meta`; empty if the log names none."""
    found = _STAGE_COMMAND.search(log.partition(_EXCEPTION)[2][:200])
    return found[1] if found else ""


def around_first_error(output: str, redactor: Redactor) -> str:
    """The lines around the first error of the step that failed, without tracebacks; empty if none is recognised."""
    # curtin's exception repeats the output of the failed stage, and so leaves out the errors that it got over.
    stage = output.partition(_EXCEPTION)[2]
    steps = [_from_failed_step(text) for text in (stage, output) if text]
    for pattern in (_ERROR, _ANY_FAILURE):
        for step in steps:
            if found := pattern.search(step):
                start, end = max(found.start() - _REDACTED, 0), found.start() + _REDACTED
                window = step[start:end] if end >= len(step) else step[start:end].rpartition("\n")[0]
                return _excerpt(redactor.redact(window.partition("\n")[2] if start else window), pattern)
    return ""


def _from_failed_step(text: str) -> str:
    failed = _STEP_FAILED.search(text)
    if failed is None:
        return text
    began = max(text.rfind(mark, 0, failed.start()) for mark in _STEP_MARKS)
    return text[text.rfind("\n", 0, max(began, 0)) + 1 :]


def _excerpt(text: str, error: re.Pattern[str]) -> str:
    lines = [line.strip() for line in _FRAME.sub("", text).split("\n")]
    lines = list(dict.fromkeys(line.removeprefix("Stdout: ") for line in lines if line and not _NOISE.match(line)))
    first = next((number for number, line in enumerate(lines) if error.match(line)), None)
    if first is None:
        return ""
    shown = lines[max(first - _LINES_BEFORE, 0) :][:_LINES]
    return "\n".join(line[:_LINE_LENGTH] for line in shown)[:_CHARACTERS]
