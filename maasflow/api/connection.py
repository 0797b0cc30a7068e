"""The keyword arguments that say which MAAS to talk to, and how."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

from requests.adapters import BaseAdapter

from maasflow.api import arguments
from maasflow.engine.clock import Clock, RealClock
from maasflow.maas import Maas, connect, find_credentials
from maasflow.model.errors import ApiError, BadInput, MaasUnusable, did_you_mean
from maasflow.model.observed import MaasInfo
from maasflow.model.secret import Secret
from maasflow.model.spec import Fleet

DEFAULT_AUTH_TRIES = 7


@dataclass(frozen=True)
class Connection:
    """Whatever is not given here comes from the environment, a profile, or the formula's credentials file."""

    url: str | Sequence[str] | None = None  # several for a highly available region
    api_key: str | None = field(default=None, repr=False)
    api_key_file: str | os.PathLike[str] | None = None
    profile: str | None = None
    client: object = field(default=None, repr=False)  # python-libmaas's; only its URL and its key are used
    ca_cert: str | os.PathLike[str] | None = None
    insecure: bool = False
    auth_tries: arguments.Number = None
    trust_env: bool = True  # whether proxy and CA settings in the environment apply
    clock: Clock = field(default_factory=RealClock)  # for rehearsals and tests
    adapter: BaseAdapter | None = None  # the same

    @classmethod
    def of(cls, options: dict[str, Any]) -> Connection:
        """From a public function's other keyword arguments. A misspelt one must not pass in silence."""
        known = [option.name for option in fields(cls)]
        for name in options.keys() - known:
            raise BadInput(f'"{name}" is not an argument.{did_you_mean(name, known)}')
        if not isinstance(options.get("insecure") or False, bool):
            raise BadInput('insecure: pass True or False. Text such as "false" would count as true.')
        return cls(**{name: value for name, value in options.items() if value is not None})

    def _connect(self, fleet: Fleet) -> Maas:
        """A client that keeps the fleet's secrets out of whatever MAAS says. It has sent nothing yet."""
        tries = arguments.count("auth_tries", self.auth_tries, DEFAULT_AUTH_TRIES)
        credentials = find_credentials(
            self.url, self.api_key, self.api_key_file, self.profile, self.ca_cert, self.insecure, self.client
        )
        maas = connect(
            credentials,
            auth_tries=tries,
            sleep=self.clock.sleep,
            now=self.clock.now,
            adapter=self.adapter,
            trust_env=self.trust_env,
        )
        maas.add_secrets(_secrets(fleet))
        return maas

    @contextmanager
    def open(self, fleet: Fleet) -> Iterator[tuple[Maas, MaasInfo]]:
        """The client, once MAAS has accepted the key. A call that fails outside a run makes MAAS unusable."""
        with self._connect(fleet) as maas:
            try:
                yield maas, maas.site()
            except ApiError as error:
                raise MaasUnusable(str(error)) from None


def _secrets(fleet: Fleet) -> Iterator[str]:
    for spec in fleet.machines.values():
        values = (spec.user_data, *(spec.power.parameters.values() if spec.power else ()))
        yield from (value.text for value in values if isinstance(value, Secret))
