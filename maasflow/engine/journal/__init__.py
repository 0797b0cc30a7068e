"""What runs have done to one MAAS, kept on disk: so that a killed run can be resumed, and two runs never collide."""

from maasflow.engine.journal.journal import Journal
from maasflow.engine.journal.writer import JournalWriter

__all__ = ["Journal", "JournalWriter"]
