"""Reads the histories of journal format 1, which knew a write by its action's name and its summary.

Each is converted as it is read, since a run of the older version may still be writing to the same journal.
"""

import re
from typing import Any


def upgrade(stored: Any) -> Any:
    """The stored history in today's shape. One that already has it is returned as it is."""
    if not isinstance(stored, dict) or "done" not in stored:
        return stored
    done, pending = list(stored["done"]), stored.get("pending")
    # Names and summaries alternate, but a release that was no recipe's left only its name.
    if len(done) % 2:
        done.insert(0, "release")
    completed = [_record(action, summary) for action, summary in zip(done[::2], done[1::2], strict=True)]
    if pending:
        pending = {**pending, "write": _record(pending["action"], pending["summary"])}
    return {**stored, "completed": completed, "pending": pending}


def _record(action: str, summary: str) -> dict[str, Any]:
    """An update or a network or storage change gets no digest, so it is compared with the machine again."""
    value, options = "", []
    if action == "tag":
        value = summary.removeprefix("add tag ")
    elif action == "deploy" and summary != "deploy the default image":
        value = summary.removeprefix("deploy ")
    elif action == "release" and summary == "release and erase its disks":
        options = ["erase"]
    elif action == "update" and re.match(r"set (hostname \S+, )?(architecture \S+, )?power settings(, |$)", summary):
        options = ["power"]
    return {"action": action, "value": value, "options": options}
