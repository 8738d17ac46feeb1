"""The force model and the modal constants, fitted together to the harmonics of force and motion by Gauss-Newton.

The dynamometer's lines set the model's coefficients, arc and timing. The model then stands in above its bandwidth,
together with the process damper's force, which follows from the measured motion. In a stable cut the regenerative
force has no part at the tooth harmonics.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from engine.arrays import ComplexArray, FloatArray
from engine.dsp.harmonics import alignment
from engine.estimation.estimates import ModeEstimate
from engine.estimation.force_model import ForceModel
from engine.estimation.intervals import Z90

# The force's parameters, each with its expected value and standard deviation. The modes' compliances follow them.
GAIN, SPLIT, EDGE, ARC, ANGLE, DAMPER, RISE, DELAY, COMPLIANCES = range(9)
PRIOR = np.array(
    [
        (1.0, 10.0),  # A factor on the force of cutting the chip.
        (0.0, 0.2),  # More of it from the normal coefficient and less from the tangential.
        (1.0, 0.7),  # A factor on the edge force, which grows with wear.
        (1.0, 0.04),  # A factor on the arc of contact.
        (0.0, 10.0),  # The spindle's angle, in radians of the first line.
        (1.0, 0.7),  # A factor on the process damper.
        (0.07, 0.06),  # How much too high the dynamometer reads at its bandwidth, on the flank of its resonance.
        (0.0, 0.04),  # Its phase lag there, in radians.
    ]
)
LINEAR_ERROR = 0.01  # Of the response, from all that is not linear in it.
MODEL_ERROR = 0.01  # Of the model's lines within the bandwidth.
RIGID_ERROR = 0.3  # Of those at the bandwidth while the process damper is left out.
FILLED_ERROR = 0.1  # Of those at the bandwidth, and growing beyond it.
DAMPER_ERROR = 0.3
POLE_ERROR = 1e-3  # The speed wanders and the mode drifts by this share within the window.
SYSTEMATIC = 0.03  # Errors of the model that neighbouring lines share.
FORCE_STEPS = 2
# How fast that error grows, as a power of the frequency, in each joint step. The high lines' phases are trusted only
# once the low ones have settled the timing.
CAUTION = (3.0, 2.0, 1.0, 0.5)


@dataclass(frozen=True)
class Lines:
    frequency_hz: FloatArray  # Harmonics 1, 2, ... of one frequency.
    forces: ComplexArray  # (segments, the lines within the bandwidth), in newtons.
    motions: ComplexArray  # (segments, lines), in metres.
    bandwidth_hz: float
    push: float  # The sign of the force's pulses.


@dataclass(frozen=True)
class ModalFit:
    force: ComplexArray
    receptance: ComplexArray
    constants: FloatArray  # Each mode's shape at the tool times that at the sensor, in 1/kg.
    errors: FloatArray
    misfit: float  # The mean square of what is left over, in units of the errors allowed for.


class ForceFit:
    """The model fitted to the dynamometer's lines alone. Its first order is 0."""

    def __init__(self, lines: Lines, model: ForceModel) -> None:
        self._lines, self._model = lines, model
        self._band = band = slice(lines.forces.shape[1])
        self._order = np.arange(len(lines.frequency_hz) + 1)
        self._edge = lines.frequency_hz[band] / lines.bandwidth_hz
        self._measured, self._noise = _mean(lines.forces)
        self._envelope = np.abs(self._measured[0]) * model.envelope[1:] / model.envelope[1]
        self._error = np.hypot(self._noise, MODEL_ERROR * self._envelope[band])
        nominal = model.harmonics(1.0)[0][:3].sum(axis=0)
        nominal, sign = nominal[1:][band], lines.push * np.sign(nominal[0].real)
        self._scale = sign * np.linalg.norm(self._measured) / np.linalg.norm(nominal)
        self._expected = PRIOR[:, 0].copy()
        self._expected[ANGLE] = alignment(self._measured[None], sign * nominal)[0]
        p, error = self._expected, np.hypot(self._error, RIGID_ERROR * self._envelope[band] * self._edge**2)
        for _ in range(FORCE_STEPS):
            rigid, slopes, _ = self._rigid(p)
            true, reading = self._reading(p)
            rows = (slopes[band] - reading) / error[:, None]
            p, *_ = _improved(p, rows, (true - rigid[band]) / error, self._expected, PRIOR[:, 1])
        self._p = p

    @property
    def force(self) -> ComplexArray:
        return self._rigid(self._p)[0]

    def with_modes(
        self, modes: Sequence[ModeEstimate], at_tool: FloatArray, at_sensor: FloatArray, wiring: int
    ) -> ModalFit:
        """The shapes give the starting point, and how the tool's point moves for a given motion at the sensor.

        `wiring` is -1 if the two sensors count opposite directions as positive.
        """
        f, band = self._lines.frequency_hz, self._band
        natural_hz, damping = np.array([(m.frequency_hz.value, m.damping_ratio.value) for m in modes]).T
        width = np.array([m.frequency_hz.high - m.frequency_hz.low for m in modes]) / (2 * Z90 * natural_hz)
        tuning = f[:, None] / natural_hz
        magnify = 1 / (1 - tuning**2 + 2j * damping * tuning)
        doubt = np.hypot(LINEAR_ERROR, 2 * np.hypot(POLE_ERROR, width) * np.abs(magnify) * tuning**2)
        basis = np.column_stack([magnify, np.ones(len(f)), (f[0] / f) ** 2])  # Then all higher modes, and all lower.
        own = slice(len(modes))
        ratio = np.clip(at_tool * at_sensor / (at_sensor**2 + 1e-12), -5, 5)
        omega_squared = (2 * np.pi * natural_hz) ** 2
        unit = np.linalg.norm(np.hypot(at_tool, at_sensor) ** 2 / omega_squared) / 2  # Keeps compliances near 1.
        motion, motion_noise = (each / unit for each in _mean(self._lines.motions))
        compliance = np.append(at_tool * at_sensor / omega_squared / unit, (0, 0))
        force = self.force
        foreseen = basis @ compliance * force
        motion *= wiring
        compliance[-1] = ((motion - foreseen) / force)[0].real
        p, expected = np.append(self._p, compliance), np.append(self._expected, compliance)
        # The plate's values are only a start: each may be wrong by more than its own size.
        spread = np.append(
            PRIOR[:, 1], np.abs(compliance) + np.append(0.2 * omega_squared.min() / omega_squared, (0.2, 1))
        )
        reach = np.maximum(f / self._lines.bandwidth_hz, 1)
        size = fft.next_fast_len(3 * len(self._order), real=True)

        for caution in CAUTION:
            terms = basis * p[COMPLIANCES:]
            receptance, power = terms.sum(axis=1), np.abs(terms) ** 2
            # The tool's point follows the modes, and shares in the unexplained motion as the modes at that line do.
            at_cut = terms[:, own] @ ratio * force + power[:, own] @ ratio / power.sum(axis=1) * (
                motion - receptance * force
            )
            rigid, slopes, damper = self._rigid(p)
            in_time = fft.irfft([damper, np.append(0, 2j * np.pi * unit * f * at_cut)], size, norm="forward")
            slopes[:, DAMPER] = -fft.rfft(in_time[0] * in_time[1], norm="forward")[1 : len(f) + 1]
            whole = rigid + p[DAMPER] * slopes[:, DAMPER]
            true, reading = self._reading(p)
            rows = np.zeros((len(f) + len(true), len(p)), dtype=complex)
            rows[len(f) :, :COMPLIANCES] = (slopes[band] - reading) / self._error[:, None]
            force_misfit = (true - whole[band]) / self._error

            force_error = np.hypot(FILLED_ERROR * self._envelope * reach**caution, DAMPER_ERROR * np.abs(whole - rigid))
            whole[band], slopes[band], force_error[band] = true, reading, self._noise
            variance = motion_noise**2 + np.abs(receptance * force_error) ** 2
            error = np.sqrt(variance + np.sum(power[:, own] * doubt**2, axis=1) * np.abs(force) ** 2)
            misfit = (motion - receptance * whole) / error
            # Total least squares: regressing on a force that has errors of its own would shrink the compliances.
            force = whole + receptance.conj() * misfit * force_error**2 / error
            rows[: len(f)] = np.hstack([slopes * receptance[:, None], basis * force[:, None]]) / error[:, None]
            p, errors, unexplained = _improved(p, rows, np.append(misfit, force_misfit), expected, spread)

        compliance, to_constant = p[COMPLIANCES:], unit * omega_squared
        errors = np.hypot(errors[COMPLIANCES:], SYSTEMATIC * compliance)[own]
        return ModalFit(
            whole, wiring * unit * basis @ compliance, compliance[own] * to_constant, errors * to_constant, unexplained
        )

    def _rigid(self, p: FloatArray) -> tuple[ComplexArray, ComplexArray, ComplexArray]:
        """The force without vibration, its slope with each parameter, and the damper's harmonics from order 0."""
        turn = np.exp(1j * p[ANGLE] * self._order)
        rows, widening = self._model.harmonics(p[ARC])
        factor = self._scale * turn[1:]
        tangential, normal, edge = parts = rows[:3, 1:] * factor
        mix = np.array([p[GAIN] - p[SPLIT], p[GAIN] + p[SPLIT], p[EDGE]])
        force = mix @ parts
        slopes = np.zeros((len(force), COMPLIANCES), dtype=complex)
        slopes[:, GAIN], slopes[:, SPLIT], slopes[:, EDGE] = tangential + normal, normal - tangential, edge
        slopes[:, ARC], slopes[:, ANGLE] = mix @ widening[:3, 1:] * factor, 1j * self._order[1:] * force
        return force, slopes, rows[3] * turn

    def _reading(self, p: FloatArray) -> tuple[ComplexArray, ComplexArray]:
        """The measured force without the dynamometer's own response, and its slope with each parameter."""
        gain = 1 + p[RISE] * self._edge**2
        true = self._measured / gain * np.exp(1j * p[DELAY] * self._edge)
        slopes = np.zeros((len(true), COMPLIANCES), dtype=complex)
        slopes[:, RISE], slopes[:, DELAY] = -true * self._edge**2 / gain, 1j * self._edge * true
        return true, slopes


def _improved(
    p: FloatArray, rows: ComplexArray, misfit: ComplexArray, expected: FloatArray, spread: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """The parameters after one step, their standard errors, and the misfit that the step cannot explain."""
    adjoint, weight = 2 * rows.conj().T, spread**-2
    covariance = np.linalg.inv((adjoint @ rows).real + np.diag(weight))
    step = covariance @ ((adjoint @ misfit).real + weight * (expected - p))
    unexplained = np.mean(np.abs(misfit - rows @ step) ** 2)
    p = p + step
    p[ARC], p[RISE] = min(max(p[ARC], 0.7), 1.3), min(max(p[RISE], -0.2), 0.5)
    return p, np.sqrt(max(unexplained, 1) * np.abs(np.diag(covariance)) + step**2), float(unexplained)


def _mean(segments: ComplexArray) -> tuple[ComplexArray, FloatArray]:
    """With its standard error. Segments overlap by half, so two count as one."""
    mean = segments.mean(axis=0)
    return mean, np.sqrt(np.mean(np.abs(segments - mean) ** 2, axis=0) * 2 / len(segments)) + 1e-6 * np.abs(mean).max()
