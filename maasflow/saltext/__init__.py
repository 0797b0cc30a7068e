"""The Salt extension. Salt finds this package by its entry point, and loads `modules/`, `states/` and `runners/`."""
