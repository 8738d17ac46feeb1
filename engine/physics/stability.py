"""Whether a small vibration grows or dies in a cut: the dominant Floquet exponent of the linearised process.

The delay equation is integrated over the teeth's contacts only, and each free flight is one exact rotation of the
modal state. That is a power iteration on the monodromy operator, so period doubling, helix, uneven pitch and process
damping are all included. Many walls and depths run side by side in the processor's vector lanes.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from engine.arrays import FloatArray
from engine.physics.cutter import RUBBING_CHIP_M, Cutter

ANGLES = 512
LANES = 128
STEPS_PER_CYCLE = (14, 5)  # Of the lowest mode and of the highest.
STEPS_PER_CONTACT = (10, 4000)
# Tooth periods simulated: enough for the other multipliers to fade, which takes some decay times of the free wall.
DECAY_TIMES = 8
PERIODS = (10, 160)
# A mode whose resonance is this much stiffer than the most flexible one's does not set the limit.
NEGLIGIBLE_COMPLIANCE = 0.05
# The edge force saturates within micrometres. A vibration large enough to matter meets about half of its first slope.
RUBBING_SHARE = 0.5
RUNAWAY_PER_S = 1e4


@dataclass(frozen=True)
class Dynamics:
    """Possible structures at the cutting point. Arrays are (walls, modes), or broadcast to that."""

    frequency_hz: FloatArray
    damping_ratio: FloatArray
    shape: FloatArray  # Mass-normalised, 1/sqrt(kg).
    along_feed: tuple[bool, ...] = ()  # Per mode. By default all move along the wall's normal.
    force_scale: FloatArray | float = 1.0  # Per wall: true cutting coefficients over the cutter's.
    process_damping_scale: FloatArray | float = 1.0

    @property
    def peak_compliance(self) -> FloatArray:
        """Each mode's receptance at resonance, in m/N."""
        return self.shape**2 / (2 * self.damping_ratio * (math.tau * self.frequency_hz) ** 2)


def growth_rate(cutter: Cutter, dynamics: Dynamics, rpm: ArrayLike, depth_m: ArrayLike) -> FloatArray:
    """How fast a small vibration grows, in 1/s, as (walls, speeds, depths). Chatter is where it is positive."""
    rpm, depth_m = np.atleast_1d(np.asarray(rpm, float)), np.atleast_1d(np.asarray(depth_m, float))
    compliance = np.atleast_2d(dynamics.peak_compliance)
    walls, modes = compliance.shape
    along_feed = np.array(dynamics.along_feed or (False,) * modes)
    kept = (compliance >= NEGLIGIBLE_COMPLIANCE * compliance.max(axis=1, keepdims=True)).any(axis=0)
    omega, damping, shape = (
        np.ascontiguousarray(np.broadcast_to(values, compliance.shape)[:, kept].T, float)
        for values in (math.tau * dynamics.frequency_hz, dynamics.damping_ratio, dynamics.shape)
    )
    damping = np.minimum(damping, 0.9)

    pitch = np.array(cutter.pitch_rad)
    window = cutter.arc_rad + cutter.lag_rad_per_m * depth_m.max()
    if window > pitch.min() or np.ptp(pitch) == 0:
        pitch = np.array([math.tau / cutter.flutes])  # Overlapping teeth are taken as evenly spaced.
    window = min(window, pitch.min())
    spin = rpm * math.tau / 60
    steps_per_s = max(STEPS_PER_CYCLE[0] * omega.min(), STEPS_PER_CYCLE[1] * omega.max()) / math.tau
    steps = np.clip(np.ceil(steps_per_s * window / spin), *STEPS_PER_CONTACT).astype(np.int64)
    decay_per_s = np.median((damping * omega).min(axis=0))
    periods = np.clip(DECAY_TIMES / decay_per_s * spin / pitch.mean(), *PERIODS).astype(np.int64)
    inverse_mass, axis = shape**2, along_feed[kept].astype(np.int64)
    poles = omega * (-damping + 1j * np.sqrt(1 - damping**2))
    integrals = _directional_integrals(cutter, depth_m, window)
    force_scale = np.full(walls, dynamics.force_scale, float)
    damper = np.full(walls, dynamics.process_damping_scale * cutter.process_damping_n_per_m * 2 / cutter.diameter_m)
    rates = np.empty((walls, len(rpm), len(depth_m)))
    lanes = walls * len(depth_m)
    for s in range(len(rpm)):
        dt = window / spin[s] / steps[s]
        flight = poles * ((pitch - window) / spin[s])[:, None, None]
        # A floor on the decay keeps the state out of the slow subnormal numbers.
        turns = np.exp(np.concatenate([poles[None] * dt, np.maximum(flight.real, -12) + 1j * flight.imag]))
        modal = np.concatenate([[inverse_mass * dt / poles.imag, poles.imag], turns.real, turns.imag])
        mobility = np.array([inverse_mass[axis == a].sum(axis=0) * dt / 2 for a in range(1 + axis.max())])
        per_tooth = np.empty(lanes)
        for first in range(0, lanes, LANES):
            wall, depth = np.divmod(np.arange(first, min(first + LANES, lanes)), len(depth_m))
            contact = _contact(integrals, window, steps[s], wall, depth, force_scale, damper / spin[s], mobility)
            per_tooth[first : first + LANES] = _power_iteration(
                modal.take(wall, axis=2).astype(np.float32), contact, axis, periods[s] * min(len(pitch), 2)
            )
        rates[:, s] = per_tooth.reshape(walls, -1) * spin[s] / pitch.mean()
    return np.nan_to_num(rates, nan=RUNAWAY_PER_S, posinf=RUNAWAY_PER_S, neginf=RUNAWAY_PER_S)


def load_kernels() -> None:
    """Read the compiled code, or compile it, which the first `growth_rate` would otherwise wait for."""
    cutter, mode = Cutter(0.01, (math.tau,), 0, 1e-3, True, 1e9, 1e8), np.reshape([1e3, 0.02, 1], (3, 1, 1))
    growth_rate(cutter, Dynamics(*mode), 1e4, 1e-3)


def _directional_integrals(cutter: Cutter, depth_m: FloatArray, window: float) -> FloatArray:
    """Running integrals over the contact of the directional factors, as (6, depths, ANGLES + 1).

    For y and then x, they are its own stiffness, the length of edge that damps it, and the stiffness from the other.
    """
    step = cutter.arc_rad / ANGLES
    phi = (np.arange(ANGLES) + 0.5) * step + (math.pi - cutter.arc_rad) * cutter.down
    sin, cos = np.sin(phi), np.cos(phi)
    rubbing = RUBBING_SHARE * cutter.edge_n_per_m / RUBBING_CHIP_M * (cutter.feed_m * sin < RUBBING_CHIP_M)
    tangential, normal = cutter.tangential_pa + rubbing, cutter.normal_pa + rubbing
    y, x = tangential * sin - normal * cos, -tangential * cos - normal * sin
    once = np.cumsum([y * cos, cos**2, y * sin, x * sin, sin**2, x * cos], axis=1) * step
    twice = np.pad(np.cumsum(once - np.diff(once, prepend=0) / 2, axis=1) * step, ((0, 0), (1, 0)))

    # Summing over the helix is one integral in angle, and the running integral is the other.
    lag = np.maximum(cutter.lag_rad_per_m * depth_m, 1e-6)[:, None, None]
    teeth = math.ceil((cutter.arc_rad + lag.max()) * cutter.flutes / math.tau)
    angle = np.linspace(0, window, ANGLES + 1)[:, None] + np.arange(teeth) * math.tau / cutter.flutes
    far = 1e3
    grid = np.append(np.arange(ANGLES + 1) * step, cutter.arc_rad + far)
    tables = np.column_stack([twice, twice[:, -1] + far * once[:, -1]])
    spread = np.array([np.interp(angle, grid, table) - np.interp(angle - lag, grid, table) for table in tables])
    return (spread * depth_m[:, None, None] / lag).sum(axis=3)


@njit(cache=True, nogil=True, error_model="numpy")
def _contact(
    integrals: np.ndarray,
    window: float,
    steps: int,
    wall: np.ndarray,
    depth: np.ndarray,
    force_scale: np.ndarray,
    damper: np.ndarray,
    mobility: np.ndarray,
) -> np.ndarray:
    """Each lane's mean directional factors in each step, as (axes, 3, steps, lanes)."""
    axes = len(mobility)
    means = np.empty((3 * axes, integrals.shape[1]))
    contact = np.empty((axes, 3, steps, len(wall)), np.float32)
    for n in range(steps):
        start, stop = ANGLES * n / steps, ANGLES * (n + 1) / steps
        a, b = int(start), min(int(stop), ANGLES - 1)
        for k in range(3 * axes):
            for d in range(integrals.shape[1]):
                low = integrals[k, d, a] + (start - a) * (integrals[k, d, a + 1] - integrals[k, d, a])
                high = integrals[k, d, b] + (stop - b) * (integrals[k, d, b + 1] - integrals[k, d, b])
                means[k, d] = (high - low) * steps / window
        for a in range(axes):
            for i in range(len(wall)):
                w, d = wall[i], depth[i]
                # Process damping acts on the velocity halfway through the kick, which is stable at any step.
                damping = means[3 * a + 1, d] * damper[w]
                implicit = 1 / (1 + damping * mobility[a, w])
                contact[a, 0, n, i] = means[3 * a, d] * force_scale[w] * implicit
                contact[a, 1, n, i] = damping * implicit
                contact[a, 2, n, i] = means[3 * a + 2, d] * force_scale[w] * implicit
    return contact


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def _power_iteration(modal: np.ndarray, contact: np.ndarray, axis: np.ndarray, periods: int) -> np.ndarray:
    """Each lane's logarithmic growth per tooth. A mode's state is complex, with its displacement as imaginary part.

    `modal` is (rows, modes, lanes): the kick of a unit force, the frequency, then the real and after them the imaginary
    parts of the turns in one step and in each tooth's flight.
    """
    (rows, modes, lanes), axes, steps = modal.shape, len(contact), contact.shape[2]
    turns, single = rows // 2 - 1, np.float32
    state, surface = np.zeros((2, modes, lanes), single), np.zeros((axes, steps, lanes), single)
    motion, work = np.zeros((3, axes, lanes), single), np.zeros((2, lanes), single)
    real, imag, position, velocity, force = state[0], state[1], motion[0], motion[1], motion[2]
    scale, total, weights = work[0], work[1], 0.0
    for m in range(modes):
        for i in range(lanes):
            real[m, i] = modal[0, m, i] * single(1e6) + single(1e-6)
    for period in range(periods):
        for n in range(steps):
            for a in range(axes):
                for i in range(lanes):
                    chip = position[a, i] - surface[a, n, i]
                    force[a, i] = contact[a, 0, n, i] * chip - contact[a, 1, n, i] * velocity[a, i]
                if axes == 2:
                    for i in range(lanes):
                        force[a, i] += contact[a, 2, n, i] * (position[1 - a, i] - surface[1 - a, n, i])
            for a in range(axes):
                for i in range(lanes):
                    surface[a, n, i] = position[a, i]
                    position[a, i] = velocity[a, i] = 0
            for m in range(modes):
                a = axis[m]
                for i in range(lanes):
                    kicked, cos, sin = real[m, i] + modal[0, m, i] * force[a, i], modal[2, m, i], modal[2 + turns, m, i]
                    re, im = cos * kicked - sin * imag[m, i], sin * kicked + cos * imag[m, i]
                    real[m, i], imag[m, i] = re, im
                    position[a, i] += im
                    velocity[a, i] += modal[1, m, i] * re

        # A smooth window over the later periods averages out the beat between multipliers of like size.
        weight = math.sin(math.pi * max(1.25 * (period + 0.5) / periods - 0.25, 0.0)) ** 2
        weights += weight
        for i in range(lanes):
            energy = single(1e-30)
            for m in range(modes):
                energy += real[m, i] * real[m, i] + imag[m, i] * imag[m, i]
            scale[i] = single(1) / np.sqrt(energy)
            total[i] -= single(weight) * np.log(scale[i])
            for a in range(axes):
                position[a, i] = velocity[a, i] = 0
        for a in range(axes):
            for n in range(steps):
                for i in range(lanes):
                    surface[a, n, i] *= scale[i]
        flight = 3 + period % (turns - 1)
        for m in range(modes):
            a = axis[m]
            for i in range(lanes):
                cos, sin = modal[flight, m, i] * scale[i], modal[flight + turns, m, i] * scale[i]
                re, im = cos * real[m, i] - sin * imag[m, i], sin * real[m, i] + cos * imag[m, i]
                real[m, i], imag[m, i] = re + single(1e-12), im
                position[a, i] += im
                velocity[a, i] += modal[1, m, i] * re
    for i in range(lanes):
        total[i] /= weights
    return total
