"""Pure functions that choose each machine's next move. Nothing here reads a clock or talks to MAAS."""

from maasflow.decide.state_machine import decide

__all__ = ["decide"]
