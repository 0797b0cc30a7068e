"""What Salt's functions and states do, with no Salt in it. The extension and `maasflow apply` both run this."""

from maasflow.sls.context import Context
from maasflow.sls.returns import result_from_data, result_to_data

__all__ = ["Context", "result_from_data", "result_to_data"]
