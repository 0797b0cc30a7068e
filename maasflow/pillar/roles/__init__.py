"""Roles: `expand` lays machines over them, `blame` points problems back into them, `blanks` finds empty keys."""
