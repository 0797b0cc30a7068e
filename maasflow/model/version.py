"""The version of maasflow."""

__version__ = "0.1.0"
