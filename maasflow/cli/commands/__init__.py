"""The commands. `program.py` lists them."""
