"""The Salt master's client, event bus and job cache, as a dispatch needs them."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from typing import Any

import salt.client
import salt.exceptions
import salt.utils.event
import salt.utils.minions

from maasflow.model.errors import BadInput, did_you_mean
from maasflow.saltext.dispatch import NotSent, Reply

_TARGET_TYPES = (
    *("glob", "list", "pcre", "grain", "grain_pcre"),
    *("pillar", "pillar_pcre", "pillar_exact", "nodegroup", "compound", "ipcidr"),
)
_RETURN = re.compile(r"salt/job/([^/]+)/ret/(.+)")


class SaltMaster:
    """Runs `maas.deploy` on a target's minions. It listens inside a `with` block."""

    def __init__(self, opts: Mapping[str, Any], target: Any, target_type: str, arguments: Mapping[str, Any]) -> None:
        if target is None:
            raise BadInput("Name the minions, one for each region: tgt='maas-*', or tgt under maas:orchestrate.")
        if target_type not in _TARGET_TYPES:
            hint = did_you_mean(str(target_type), _TARGET_TYPES) or f" Choose from: {', '.join(_TARGET_TYPES)}."
            raise BadInput(f'tgt_type: "{target_type}" is not a kind of target.{hint}')
        if target_type == "list":
            names = target if isinstance(target, list | tuple) else str(target).split(",")
            target = [name for name in (str(each).strip() for each in names) if name]
        elif isinstance(target, list | tuple | Mapping):
            raise BadInput("tgt: write one piece of text, or add tgt_type=list.")
        self._opts = opts
        self._target = (target if target_type == "list" else str(target), target_type)
        self._arguments = arguments

    def __enter__(self) -> SaltMaster:
        self._client = salt.client.get_local_client(self._opts["conf_file"])
        self._bus = salt.utils.event.get_master_event(self._client.opts, self._client.opts["sock_dir"], listen=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._bus.destroy()
        self._client.destroy()

    def matched(self) -> tuple[list[str], list[str]]:
        """The minions that the target matches, and the names in it that are no minion's. Raises BadInput for none."""
        found = salt.utils.minions.CkMinions(self._client.opts).check_minions(*self._target)
        if not found["minions"]:
            target, kind = self._target
            raise BadInput(f'tgt: "{target}" ({kind}) matches no minion. "salt-key --list accepted" lists them.')
        return list(found["minions"]), sorted(set(found.get("missing", ())) - set(found["minions"]))

    def now(self) -> float:
        """Seconds on a clock that never jumps."""
        return time.monotonic()

    def ping(self) -> str:
        """Ping the target."""
        return self._publish(*self._target, "test.ping")

    def start(self, region: str) -> str:
        """Publish the work."""
        return self._publish([region], "list", "maas.deploy", kwarg=dict(self._arguments))

    def find_job(self, region: str, job: str) -> str:
        """Ask a minion whether it is running a job."""
        return self._publish([region], "list", "saltutil.find_job", arg=[job])

    def listen(self) -> Reply | None:
        """The next return of any job, or None after a short while."""
        event = self._bus.get_event(wait=0.5, tag="salt/job/", full=True, auto_reconnect=True)
        if event and (match := _RETURN.fullmatch(event["tag"])) and "return" in event["data"]:
            return Reply(match[2], match[1], event["data"]["return"])
        return None

    def cached_return(self, region: str, job: str) -> Reply | None:
        """A job's return, from the master's cache."""
        try:
            return Reply(region, job, self._client.get_cache_returns(job)[region]["ret"])
        except (KeyError, salt.exceptions.SaltException):
            return None

    def _publish(self, target: Any, target_type: str, function: str, **arguments: Any) -> str:
        try:
            published = self._client.run_job(target, function, tgt_type=target_type, **arguments)
        except salt.exceptions.SaltException as error:
            raise NotSent(f"The master did not confirm {function}: {str(error).rstrip('.')}.") from None
        if not published:
            raise NotSent(f"The master did not confirm {function}.")
        return str(published["jid"])
