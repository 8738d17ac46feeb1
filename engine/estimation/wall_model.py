"""The plate as the tracker uses it: its modes at a place in the job, and how they answer to each unknown."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.job import Job, Wall
from engine.physics.plate import Build, Patch, Plate, PlateModes
from engine.physics.toolpath import ToolPath

# The unknowns: the root's compliance; the logarithms of the true thickness, radial depth and length over the job's;
# how much stiffer the right end is than the left, as a thickness; and how far the tool is ahead of its reckoning.
UNKNOWNS = 6
ROOT, THICKNESS, DEPTH, LENGTH, SKEW, AHEAD = range(UNKNOWNS)
# No clamp is rigid: walls start a few per cent below their drawing.
USUAL = np.array([0.02, -0.005, 0.0, 0.0, 0.0, -0.003])
USUAL_SD = np.array([0.016, 0.025, 0.08, 0.004, 0.025, 0.01])
WRONG_DRAWING_SD = np.array([0.02, 0.28, 0.3, 0.16, 0.025, 0.01])
PART_TO_PART_SD = np.array([0.005, 0.006, 0.02, 0.001, 0.005, 0.005])
BOUNDS = np.array([[1e-3, -0.6, -1.0, -0.4, -0.15, -0.6], [0.3, 0.6, 0.7, 0.4, 0.15, 0.6]])
# Thin-plate theory's own error in the first mode, and its growth per mode as shear and rotary inertia come in.
DISCREPANCY_SD = (0.005, 0.002)
NUDGE = np.array([2e-6, 1e-4, 1e-3, 1e-4, 1e-4, 1e-3])
MOST_PLATE_MODES = 6


@dataclass(frozen=True)
class Place:
    pass_index: int = 0
    progress: float = 0.0


@dataclass(frozen=True)
class Solution:
    unknowns: FloatArray
    place: Place
    modes: PlateModes
    log_frequency: FloatArray
    slopes: FloatArray  # (modes, unknowns)

    def predict(self, unknowns: FloatArray) -> FloatArray:
        return self.log_frequency + self.slopes @ (unknowns - self.unknowns)

    def prior(self, mean: FloatArray, sd: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The joint mean and covariance of the unknowns and, after them, the log frequencies."""
        spread = np.vstack([np.eye(UNKNOWNS), self.slopes]) * sd
        discrepancy = DISCREPANCY_SD[0] + DISCREPANCY_SD[1] * np.arange(len(self.slopes))
        # Far from the drawing, the slopes themselves are only roughly right.
        discrepancy = np.hypot(discrepancy, 0.15 * sd[LENGTH])
        return np.r_[mean, self.predict(mean)], spread @ spread.T + np.diag(np.r_[0 * sd, discrepancy**2])


class WallModel:
    def __init__(self, job: Job, wall: Wall, *, highest_hz: float) -> None:
        self._plate = Plate(wall, job.sensor)
        self.path = ToolPath.of(job) if job.cut.spindle_rpm != 0 else None
        drawn = self._plate.modes(count=MOST_PLATE_MODES).frequency_hz
        self.count = max(int(np.count_nonzero(drawn < highest_hz)), 3)

    def removed(self, place: Place, ahead: float = 0.0) -> tuple[Patch, ...]:
        if self.path is None:
            return ()
        return self.path.patches(place.pass_index, place.progress + ahead * (0 < place.progress != 1))

    def modes(self, unknowns: FloatArray, place: Place, before: PlateModes | None = None) -> PlateModes:
        """With `before`, the modes that continue those, whatever their order now."""
        count = self.count + 2 * (before is not None)
        modes = self._plate.modes(self.removed(place, unknowns[AHEAD]), build=_build(unknowns), count=count)
        return modes.following(before) if before else modes

    def solve(self, unknowns: FloatArray, place: Place, before: PlateModes | None = None) -> Solution:
        """The slopes come from Rayleigh's quotient, which is stationary in the shapes."""
        unknowns = self.bounded(unknowns)
        modes = self.modes(unknowns, place, before)
        walls = [(self.removed(place, nudged[AHEAD]), _build(nudged)) for nudged in unknowns + np.diag(NUDGE)]
        slopes = np.log(self._plate.nearby_hz(modes, walls) / modes.frequency_hz).T / NUDGE
        return Solution(unknowns, place, modes, np.log(modes.frequency_hz), slopes)

    def tool_position(self, place: Place, ahead: float) -> tuple[float, float] | None:
        if self.path is None:
            return None
        return self.path.position(place.pass_index, place.progress + ahead * (0 < place.progress != 1))

    @staticmethod
    def bounded(unknowns: FloatArray) -> FloatArray:
        return np.clip(unknowns, *BOUNDS)


def _build(unknowns: FloatArray) -> Build:
    thickness, depth, length = np.exp(unknowns[[THICKNESS, DEPTH, LENGTH]])
    return Build(1 / unknowns[ROOT], thickness, depth, skew=unknowns[SKEW], length_scale=length)
