"""Builds the model's frozen specs from the parsed sections, and reports the errors found on the way."""
