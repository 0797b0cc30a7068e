"""`plan`: the writes for each `machine`, by way of `predict`; then the limits of the `fleet`; and `remarks`."""
