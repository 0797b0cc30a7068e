"""Take bare-metal servers from Salt pillar data to Deployed in MAAS."""

__version__ = "0.1.0"
