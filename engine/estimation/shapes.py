"""Updates the mode shapes from how hard each mode is kicked as the tool travels along the wall."""

from dataclasses import replace

import numpy as np

from engine.arrays import FloatArray
from engine.physics.plate import PlateModes

# How much of another mode a real wall's mode may hold, and how far that may change in a pass.
MIXING_SD, MIXING_DRIFT = 0.015, 0.003
# Regeneration and process damping change the kick by tens of per cent, but never move the node at which it vanishes.
STRENGTH_SD, GAIN_STEP_SD = 0.4, 0.25
# Near a node, what is left of a mode is mostly its neighbours' leakage; as a share of its largest value.
FAINTEST = 0.07


class ShapeLearner:
    """Each shape stays a mixture of the plate's own, so it meets the edge conditions. One Kalman filter per mode.

    A mode's state is its share of each plate mode, then the logarithm of the gain from shape to strength.
    """

    def __init__(self, count: int) -> None:
        self._mean = np.zeros((count, count + 1))
        self._covariance = np.zeros((count, count + 1, count + 1))
        self._others = 1 - np.eye(count)
        self.loosen(MIXING_SD)

    def loosen(self, sd: float = MIXING_DRIFT) -> None:
        """Before a pass, whose force and depth are new."""
        diagonal = np.arange(len(self._mean))
        self._covariance[:, diagonal, diagonal] += sd**2 * self._others
        self._covariance[:, -1, :] = self._covariance[:, :, -1] = 0
        self._covariance[:, -1, -1] = 1e4

    def learn(self, mode: int, strength: float, along: FloatArray, largest: float) -> None:
        """`along` holds the plate's shapes, as (modes, points), at the points that the tool passed in the window."""
        mean, covariance = self._mean[mode], self._covariance[mode]
        covariance[-1, -1] += GAIN_STEP_SD**2
        shape = along[mode] + mean[:-1] @ along
        square = np.mean(shape**2) + (FAINTEST * largest) ** 2
        probe = np.append(along @ shape / (len(shape) * square), 1)
        link = covariance @ probe
        variance = probe @ link + STRENGTH_SD**2
        innovation = np.log(strength) - mean[-1] - np.log(square) / 2
        mean += link / variance * np.clip(innovation, -3 * np.sqrt(variance), 3 * np.sqrt(variance))
        covariance -= np.outer(link, link) / variance

    def apply(self, modes: PlateModes) -> PlateModes:
        mixing = np.eye(len(self._mean)) + self._mean[:, :-1]
        return replace(modes, vectors=modes.vectors @ (mixing / np.linalg.norm(mixing, axis=1, keepdims=True)).T)
