"""The loop around `decide`: poll MAAS, decide for each machine, send the writes, sleep."""
