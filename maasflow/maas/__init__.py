"""The MAAS client: the only code that knows a URL or a field name of MAAS."""

from maasflow.maas.client import Maas, connect
from maasflow.maas.credentials import Credentials, find_credentials

__all__ = ["Credentials", "Maas", "connect", "find_credentials"]
