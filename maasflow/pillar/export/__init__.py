"""What a MAAS holds, as pillar data."""
