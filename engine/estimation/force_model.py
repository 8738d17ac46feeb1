"""The harmonics of the force normal to the wall, in closed form, for a cut that does not vibrate.

psi is a tooth's angle from the thin end of the chip. It falls with time in down-milling and rises in up-milling.
"""

import math

import numpy as np

from engine.arrays import ComplexArray, FloatArray
from engine.physics.cutter import RUBBING_CHIP_M, Cutter

# sin psi and the like, as coefficients of exp(j m psi) for m from -2 to 2.
POWERS = np.arange(-2, 3)[:, None]
SIN, COS = np.array([0, 0.5j, 0, -0.5j, 0]), np.array([0, 0.5, 0, 0.5, 0])
SIN_SIN, SIN_COS, COS_COS = (np.convolve(a, b, "same") for a, b in ((SIN, SIN), (SIN, COS), (COS, COS)))


class ForceModel:
    """Rows: the force due to the tangential, normal and edge coefficients, then the process damper in N s/m."""

    def __init__(self, cutter: Cutter, *, depth_m: float, rpm: float, orders: FloatArray) -> None:
        self._cutter = cutter
        turn = -1 if cutter.down else 1
        speed_m_s = math.pi * cutter.diameter_m * rpm / 60
        self._laws = np.array(
            [
                cutter.tangential_pa * cutter.feed_m * SIN_SIN,
                -turn * cutter.normal_pa * cutter.feed_m * SIN_COS,
                cutter.edge_n_per_m * (SIN - turn * COS),
                cutter.process_damping_n_per_m / speed_m_s * COS_COS,
            ]
        )
        self._exponent = 1j * (POWERS - turn * orders + 1e-6)  # The offset stands for the limit at zero.
        # The edge force sets in over the first few micrometres of chip, which rounds the thin end of its pulse.
        ramp = self._exponent * min(RUBBING_CHIP_M / cutter.feed_m, cutter.arc_rad)
        self._thin_end = self._laws @ (1 / self._exponent)
        self._thin_end[2] = self._laws[2] @ (np.expm1(ramp) / ramp / self._exponent)
        pitch = np.array(cutter.pitch_rad)
        teeth = np.exp(1j * np.outer(np.cumsum(pitch) - pitch, orders))
        chips = pitch / pitch.mean()
        lag_rad = cutter.lag_rad_per_m * depth_m
        helix = depth_m / math.tau * np.sinc(orders * lag_rad / math.tau)
        self._spread = helix * (np.array([chips, chips, chips**0, chips**0]) @ teeth)
        # How the lines fall off, without the notches, whose places the model knows least well.
        self.envelope = 1 / (np.hypot(1, orders * cutter.arc_rad / 2) * np.hypot(1, orders * lag_rad / 2))

    def harmonics(self, arc_scale: float) -> tuple[ComplexArray, ComplexArray]:
        """The rows for an arc of contact that is this many times the job's, and their slopes with that scale."""
        arc_rad = self._cutter.arc_rad
        thick_end = np.exp(self._exponent * (arc_scale * arc_rad))
        rows = self._laws @ (thick_end / self._exponent) - self._thin_end
        return rows * self._spread, self._laws @ thick_end * (arc_rad * self._spread)
