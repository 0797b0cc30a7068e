"""Follows a how-to page as its reader would: saves its files, types its commands, and looks for the output it shows."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from maasflow.cli.program import run

_POLLS = ("deploy", "release", "upgrade")


class Ended(NamedTuple):
    code: int
    said: str


def commands(*console_blocks):
    """Each command, with the lines of output that the page shows under it."""
    for entry in re.split(r"^\$ ", "".join(console_blocks).replace("\\\n", ""), flags=re.M)[1:]:
        command, *shown = entry.splitlines()
        yield command, shown


def named_file(block):
    """The path in a block's first line, and the text under it."""
    first, _, text = block.partition("\n")
    return first.removeprefix("# "), text


class Reader:
    """Works in the current folder. `asked` has the commands that wanted a confirmation."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch, self.asked = capsys, monkeypatch, []

    def save(self, *blocks):
        for name, text in map(named_file, blocks):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)

    def follow(self, *console_blocks):
        for command, shown in commands(*console_blocks):
            ended = self.type(command)
            assert ended.code == 0, f"{command}\n{ended.said}"
            assert [line for line in shown if line not in ended.said] == [], f"{command}\n{ended.said}"

    def type(self, command):
        if assignment := re.fullmatch(r"(\w+)='(.*)'", command):
            self._monkeypatch.setenv(*assignment.groups())
            return Ended(0, "")
        if command.startswith("maasflow "):
            return self._maasflow(command)
        done = subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return Ended(done.returncode, done.stdout + done.stderr)

    def _maasflow(self, command):
        command, _, file = command.partition(" > ")
        arguments = [os.path.expandvars(word) for word in shlex.split(command)[1:]]
        if arguments[0] in _POLLS and "--simulate" not in arguments:
            arguments += ["--poll", "0.02"]
        code, (out, err) = run(arguments), self._capsys.readouterr()
        if "Add --yes" in err:
            self.asked.append(arguments[0])
            code, (out, err) = run([*arguments, "--yes"]), self._capsys.readouterr()
        if file:
            Path(file).write_text(out)
        return Ended(code, out + err)
