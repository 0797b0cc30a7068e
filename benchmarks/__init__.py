"""Measures maasflow against the simulator, beside models of other tools. docs/performance.rst has the results."""
