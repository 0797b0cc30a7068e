"""A simulated MAAS that speaks API 2.0. It imports nothing else of ours, so it cannot share the client's mistakes."""

from maasflow.sim.exchange import Exchange
from maasflow.sim.scenario_check import ScenarioError
from maasflow.sim.scenario_file import load_scenario
from maasflow.sim.simulator import Simulator

__all__ = ["Exchange", "ScenarioError", "Simulator", "load_scenario"]
