"""The formula's `maasng` states and functions, each as a small pillar that goes through the API."""

from maasflow.sls.maasng import region, storage
from maasflow.sls.maasng.functions import FUNCTIONS

__all__ = ["FUNCTIONS", "STATES"]

STATES = {state.name: state for state in (*storage.STATES, *region.STATES)}
