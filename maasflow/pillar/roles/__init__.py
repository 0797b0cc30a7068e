"""Roles: `expand` lays each machine over its roles, and `blame` points problems back into them."""
