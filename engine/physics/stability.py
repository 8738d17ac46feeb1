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
PERIODS = (16, 160)
# A mode whose resonance is this much stiffer than the most flexible one's does not set the limit.
NEGLIGIBLE_COMPLIANCE = 0.02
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
    rates = _growth(
        _directional_integrals(cutter, depth_m, window),
        window,
        pitch,
        spin,
        steps,
        periods * (2 if len(pitch) > 1 else 1),
        omega * (-damping + 1j * np.sqrt(1 - damping**2)),
        shape**2,
        along_feed[kept].astype(np.int64),
        np.full(walls, dynamics.force_scale, float),
        np.full(walls, dynamics.process_damping_scale * cutter.process_damping_n_per_m * 2 / cutter.diameter_m, float),
    )
    return np.nan_to_num(rates, nan=RUNAWAY_PER_S, posinf=RUNAWAY_PER_S, neginf=RUNAWAY_PER_S)


def _directional_integrals(cutter: Cutter, depth_m: FloatArray, window: float) -> FloatArray:
    """Running integrals over the contact of the directional factors, as (6, depths, ANGLES + 1).

    They are the stiffnesses yy, yx, xy and xx, then the length of edge that damps y and x.
    """
    step = cutter.arc_rad / ANGLES
    phi = (np.arange(ANGLES) + 0.5) * step + (math.pi - cutter.arc_rad) * cutter.down
    sin, cos = np.sin(phi), np.cos(phi)
    rubbing = cutter.edge_n_per_m / RUBBING_CHIP_M * (cutter.feed_m * sin < RUBBING_CHIP_M)
    tangential, normal = cutter.tangential_pa + rubbing, cutter.normal_pa + rubbing
    y, x = tangential * sin - normal * cos, -tangential * cos - normal * sin
    once = np.cumsum([y * cos, y * sin, x * cos, x * sin, cos**2, sin**2], axis=1) * step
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


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def _growth(
    integrals: np.ndarray,
    window: float,
    pitch: np.ndarray,
    spins: np.ndarray,
    steps: np.ndarray,
    periods: np.ndarray,
    poles: np.ndarray,
    inverse_mass: np.ndarray,
    axis: np.ndarray,
    force_scale: np.ndarray,
    damping_scale: np.ndarray,
) -> np.ndarray:
    (modes, walls), depths = poles.shape, integrals.shape[1]
    rates = np.empty((walls, len(spins), depths))
    for s, spin in enumerate(spins):
        dt = window / spin / steps[s]
        factors = np.empty((6, steps[s], depths))
        edges, grid = np.linspace(0, ANGLES, steps[s] + 1), np.arange(ANGLES + 1.0)
        for k in range(6):
            for d in range(depths):
                factors[k, :, d] = np.diff(np.interp(edges, grid, integrals[k, d])) * steps[s] / window
        turn = np.exp(poles * dt)
        # A floor on the decay keeps the state out of the slow subnormal numbers.
        flight = poles * ((pitch - window) / spin).reshape(-1, 1, 1)
        flight = np.exp(np.maximum(flight.real, -12.0) + 1j * flight.imag)
        for first in range(0, walls * depths, LANES):
            lanes = min(LANES, walls * depths - first)
            modal = np.empty((4, modes, lanes), np.float32)
            flights = np.empty((2, len(pitch), modes, lanes), np.float32)
            contact = np.zeros((6 if axis.any() else 2, steps[s], lanes), np.float32)
            for i in range(lanes):
                w, d = divmod(first + i, depths)
                mobility = np.zeros(2)
                for m in range(modes):
                    modal[0, m, i], modal[1, m, i] = turn[m, w].real, turn[m, w].imag
                    modal[2, m, i], modal[3, m, i] = inverse_mass[m, w] * dt / poles[m, w].imag, poles[m, w].imag
                    mobility[axis[m]] += inverse_mass[m, w] * dt / 2
                    for p in range(len(pitch)):
                        flights[0, p, m, i], flights[1, p, m, i] = flight[p, m, w].real, flight[p, m, w].imag
                for n in range(steps[s]):
                    for a in range(2 if len(contact) > 2 else 1):
                        # Process damping acts on the velocity halfway through the kick, which is stable at any step.
                        damper = factors[4 + a, n, d] * damping_scale[w] / spin
                        implicit = 1 / (1 + damper * mobility[a])
                        contact[3 * a, n, i] = factors[3 * a, n, d] * force_scale[w] * implicit
                        contact[3 * a + 1, n, i] = damper * implicit
                        if len(contact) > 2:
                            contact[3 * a + 2, n, i] = factors[1 + a, n, d] * force_scale[w] * implicit
            per_tooth = _power_iteration(modal, flights, contact, axis, periods[s])
            for i in range(lanes):
                w, d = divmod(first + i, depths)
                rates[w, s, d] = per_tooth[i] * spin / pitch.mean()
    return rates


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def _power_iteration(
    modal: np.ndarray, flights: np.ndarray, contact: np.ndarray, axis: np.ndarray, periods: int
) -> np.ndarray:
    """Each lane's logarithmic growth per tooth. A mode's state is complex, with its displacement as imaginary part."""
    (modes, lanes), steps, axes = modal.shape[1:], contact.shape[1], 2 if len(contact) > 2 else 1
    real, imag = modal[2] + np.float32(1e-30), np.zeros((modes, lanes), np.float32)
    for i in range(lanes):
        real[:, i] /= real[:, i].max()
    surface = np.zeros((axes, steps, lanes), np.float32)
    position, velocity, force = (
        np.zeros((2, lanes), np.float32),
        np.zeros((2, lanes), np.float32),
        np.zeros((2, lanes), np.float32),
    )
    scale, total, weights = np.empty(lanes, np.float32), np.zeros(lanes, np.float32), 0.0
    for period in range(periods):
        for n in range(steps):
            for a in range(axes):
                for i in range(lanes):
                    chip = position[a, i] - surface[a, n, i]
                    force[a, i] = contact[3 * a, n, i] * chip - contact[3 * a + 1, n, i] * velocity[a, i]
                if axes == 2:
                    for i in range(lanes):
                        force[a, i] += contact[3 * a + 2, n, i] * (position[1 - a, i] - surface[1 - a, n, i])
            for a in range(axes):
                for i in range(lanes):
                    surface[a, n, i] = position[a, i]
                    position[a, i] = velocity[a, i] = 0
            for m in range(modes):
                a = axis[m]
                for i in range(lanes):
                    kicked = real[m, i] + modal[2, m, i] * force[a, i]
                    re = modal[0, m, i] * kicked - modal[1, m, i] * imag[m, i]
                    im = modal[1, m, i] * kicked + modal[0, m, i] * imag[m, i]
                    real[m, i], imag[m, i] = re, im
                    position[a, i] += im
                    velocity[a, i] += modal[3, m, i] * re

        scale[:] = 1e-30
        for m in range(modes):
            for i in range(lanes):
                scale[i] += real[m, i] ** 2 + imag[m, i] ** 2
        # A smooth window over the later periods averages out the beat between multipliers of like size.
        weight = math.sin(math.pi * max(1.25 * (period + 0.5) / periods - 0.25, 0.0)) ** 2
        weights += weight
        for i in range(lanes):
            scale[i] = np.float32(1) / np.sqrt(scale[i])
        if weight > 0:
            for i in range(lanes):
                total[i] -= np.float32(weight) * np.log(scale[i])
        for a in range(axes):
            for n in range(steps):
                for i in range(lanes):
                    surface[a, n, i] *= scale[i]
        position[:] = velocity[:] = 0
        p = period % flights.shape[1]
        for m in range(modes):
            a = axis[m]
            for i in range(lanes):
                re = (flights[0, p, m, i] * real[m, i] - flights[1, p, m, i] * imag[m, i]) * scale[i]
                im = (flights[1, p, m, i] * real[m, i] + flights[0, p, m, i] * imag[m, i]) * scale[i]
                real[m, i], imag[m, i] = re + np.float32(1e-12), im
                position[a, i] += im
                velocity[a, i] += modal[3, m, i] * re
    return total / weights
