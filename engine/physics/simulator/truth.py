"""What really happened in a simulated cut, every tenth of a second."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from engine.arrays import BoolArray, FloatArray, IntArray
from engine.physics.simulator.scenario import Scenario

TRUTH_INTERVAL_S = 0.1
# Bounds on `regeneration`. Between them the cut is left without a label.
STABLE_BELOW = 0.25
CHATTER_ABOVE = 0.6


@dataclass(frozen=True)
class Truth:
    time_s: FloatArray
    scored: BoolArray  # Well inside a cut, where estimates are judged.
    state: np.ndarray  # "air", "stable" or "chatter", or "" in a transition, a marginal cut or with no spindle.
    spindle_rpm: FloatArray
    frequency_hz: FloatArray  # (instants, modes), rising.
    damping_ratio: FloatArray
    shape_at_tool: FloatArray  # NaN for a structure that is not a plate.
    part: IntArray  # From 1.
    pass_number: IntArray  # From 1.
    progress: FloatArray
    in_cut: BoolArray
    regeneration: FloatArray  # Over the last tenth of a second or turn.

    @staticmethod
    def join(pieces: Sequence["Truth"]) -> "Truth":
        return Truth(*(np.concatenate([getattr(piece, field.name) for piece in pieces]) for field in fields(Truth)))

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of truth.csv."""
        table: dict[str, np.ndarray] = {}
        for field in fields(self):
            values = getattr(self, field.name)
            if values.ndim == 2:
                table |= {f"{field.name}_{number}": column for number, column in enumerate(values.T, 1)}
            else:
                table[field.name] = values.astype(int) if values.dtype == bool else values
        return table


def regeneration(scenario: Scenario, sums: FloatArray) -> FloatArray:
    """How much the vibration changes from one chip to the next, over the chip's thickness: near 0 in a stable cut.

    The change over a whole turn misses a period doubling under an even number of teeth. The change from tooth to tooth
    shows it, but in a stable cut it is as large as the runout, and means nothing if the teeth are unevenly spaced.
    """
    cutter = scenario.cutter(0)
    length, by_tooth, by_turn = np.sqrt(np.maximum(sums, 0)).T
    if cutter is None:
        return np.zeros_like(length)
    chip_m = cutter.feed_m * math.sqrt(0.5 - math.sin(2 * cutter.arc_rad) / (4 * cutter.arc_rad))  # Root mean square.
    static = chip_m * np.where(length > 0, length, np.inf)
    if np.ptp(cutter.pitch_rad) > 0:
        return by_turn / static
    return np.maximum(by_turn, by_tooth / (1 + 4 * np.ptp(scenario.process.runout_m or 0) / chip_m)) / static
