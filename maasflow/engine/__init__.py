"""The loop around `decide`: look at MAAS, decide for each machine, send the writes, sleep."""
