"""Parsed sections to the model's frozen specs, with the errors that show only then."""
