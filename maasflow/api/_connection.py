"""From the connection options to a client."""

from collections.abc import Iterator
from contextlib import contextmanager

from maasflow.api._options import Given
from maasflow.maas import Maas, connect, find_credentials
from maasflow.model.errors import ApiError, MaasUnusable
from maasflow.model.observed import MaasInfo
from maasflow.model.secret import Secret
from maasflow.model.spec import Fleet

_CREDENTIALS = ("url", "api_key", "api_key_file", "profile", "ca_cert", "insecure", "client")


@contextmanager
def open_maas(given: Given, fleet: Fleet) -> Iterator[tuple[Maas, MaasInfo]]:
    """The client, once MAAS has accepted the key. It redacts the fleet's secrets from whatever MAAS says.

    A call that fails outside a run raises MaasUnusable.
    """
    with connect(
        find_credentials(*(given[name] for name in _CREDENTIALS)),
        auth_tries=given["auth_tries"],
        sleep=given["clock"].sleep,
        now=given["clock"].now,
        adapter=given["adapter"],
        trust_env=given["trust_env"],
    ) as maas:
        maas.add_secrets(_secrets(fleet))
        try:
            yield maas, maas.site()
        except ApiError as error:
            raise MaasUnusable(str(error)) from None


def _secrets(fleet: Fleet) -> Iterator[str]:
    for spec in fleet.machines.values():
        values = (
            spec.user_data,
            *dict(spec.scripts.parameters).values(),
            *(spec.power.parameters.values() if spec.power else ()),
        )
        yield from (value.text for value in values if isinstance(value, Secret))
