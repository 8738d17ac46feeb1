"""A time-domain model of milling a thin wall, and of the sensors that listen to it."""

from engine.physics.ranges import Ranges
from engine.physics.simulator.chain import Background
from engine.physics.simulator.cut import SimulatedCut, Simulation, save_cut, simulate
from engine.physics.simulator.excerpts import Excerpt, excerpt
from engine.physics.simulator.families import FAMILIES
from engine.physics.simulator.motion import duration_s
from engine.physics.simulator.sampling import demo_scenario, random_scenario, scenario_for
from engine.physics.simulator.scenario import Scenario
from engine.physics.simulator.truth import Truth

__all__ = [
    "FAMILIES",
    "Background",
    "Excerpt",
    "Ranges",
    "Scenario",
    "SimulatedCut",
    "Simulation",
    "Truth",
    "demo_scenario",
    "duration_s",
    "excerpt",
    "random_scenario",
    "save_cut",
    "scenario_for",
    "simulate",
]
