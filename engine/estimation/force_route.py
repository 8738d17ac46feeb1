"""With a force channel: the wall's response at the spindle's harmonics, and from it each mode's stiffness."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import BoolArray, ComplexArray, FloatArray
from engine.dsp.frf import DERIVATIVES, Response, h1
from engine.dsp.harmonics import SEGMENT_TURNS, Segments, alignment
from engine.dsp.ring import Ring
from engine.estimation.estimates import Interval, ModeEstimate
from engine.estimation.force_fit import ForceFit, Lines, ModalFit
from engine.estimation.force_model import ForceModel
from engine.estimation.force_scale import Scale
from engine.estimation.intervals import interval_around
from engine.job import Job
from engine.physics.cutter import Cutter

LEAST_COHERENCE = 0.5
USUAL_BANDWIDTH_HZ = 1000.0  # Of a table dynamometer with a workpiece on it.
SEGMENTS = (4, 8)  # Fewer cannot show a low coherence, and over more the tool moves too far.
WINDOW_S = 0.25
LONGEST_S = 1.0
MOST_LINES = 160
MOST_MODES = 8
FILLED_MODES = 3
EXCITED = 0.003  # Of the strongest force line.
SHAPE_ERROR = 0.02  # Of the plate's shapes, as a share of the larger of the two.
PLACE_ERROR = 0.8  # Of the tool's place, as a share of its travel in half a window.
MOST_MISFIT = 2.0
SETTLED = 3
WIDEST = 0.08  # A stiffness with a larger standard error is not reported.


@dataclass(frozen=True)
class ForceResponse:
    response: Response  # Displacement at the sensor per force at the tool, at the lines that the cut excites.
    filled: BoolArray  # The lines above the dynamometer's bandwidth, whose force is the model's.
    fitted: ComplexArray | None  # What the modes and their stiffnesses give at the same lines.
    mean_coherence: float
    used: bool  # False if the update is dropped for its low coherence.
    calibrated: bool  # The response is in m/N.
    stiffness_n_per_m: dict[int, Interval]  # At the tool, by mode number, for the modes that the lines determine.


class ForceRoute:
    def __init__(self, job: Job, rate_hz: float, force_column: int, motion_column: int) -> None:
        self.job, self.rate_hz = job, rate_hz
        self.force_column, self.motion_column = force_column, motion_column
        self._before: tuple[int, dict[int, float]] = (0, {})  # The last update's sample, and its shapes by mode.
        # Whether the two sensors count the same direction as positive. Both are tried in turn until one has fitted.
        self._wiring, self._votes = -1, 0
        self._scales: dict[tuple[int, int], Scale] = defaultdict(Scale)  # By wiring and mode.

    @staticmethod
    def of(job: Job, *, rate_hz: float) -> "ForceRoute | None":
        """None unless the job has a force sensor and one that measures the wall's motion."""
        forces = [i for i, sensor in enumerate(job.sensor) if sensor.kind == "force"]
        motions = [i for i, sensor in enumerate(job.sensor) if sensor.kind in DERIVATIVES]
        return ForceRoute(job, rate_hz, forces[0], motions[0]) if forces and motions else None

    @property
    def history_samples(self) -> int:
        return round(LONGEST_S * self.rate_hz)

    def measure(
        self,
        ring: Ring,
        *,
        samples: int,
        rpm: float,
        pass_index: int,
        modes: Sequence[ModeEstimate],
        shape_at_sensor: FloatArray | None,
    ) -> ForceResponse | None:
        """From at most the last `samples`, which are all of one steady cut. None if they are too few.

        `shape_at_sensor` holds each mode's shape at the sensor in `motion_column`, signed like its `shape_at_tool`.
        """
        job, turn_hz = self.job, rpm / 60
        force, motion = job.sensor[self.force_column], job.sensor[self.motion_column]
        signals = ring.last(min(samples, self.history_samples))
        held = int((signals.shape[1] - 2) / self.rate_hz * turn_hz) - SEGMENT_TURNS + 1
        count = min(held, int(np.clip(WINDOW_S * turn_hz - 1, *SEGMENTS)))
        if count < SEGMENTS[0]:
            return None
        length = round((count + SEGMENT_TURNS - 1) * self.rate_hz / turn_hz) + 2
        scales = np.array([[force.full_scale or 1.0], [motion.full_scale or 1.0]])
        signals = signals[[self.force_column, self.motion_column], -length:] * scales

        cutter = Cutter.of(job, pass_index) if job.cut.axial_depth_mm else None
        step = 1 if job.tool.pitch_deg else job.tool.flutes or 1
        bandwidth_hz = force.bandwidth_hz or USUAL_BANDWIDTH_HZ
        modes = modes[:MOST_MODES]
        highest_hz = max((1.2 * mode.frequency_hz.value for mode in modes[:FILLED_MODES] if cutter), default=0)
        top_hz = min(max(bandwidth_hz, highest_hz), 0.4 * self.rate_hz)
        orders = step * np.arange(1.0, min(int(top_hz / (step * turn_hz)), MOST_LINES) + 1)
        measured = np.count_nonzero(orders * turn_hz <= bandwidth_hz)
        if not measured or not np.isfinite(signals).all() or not np.ptp(signals, axis=1).all():
            return None

        segments = Segments(signals, rate_hz=self.rate_hz, turn_hz=turn_hz, count=count)
        # The force's phase from segment to segment gives a finer speed than the one handed in.
        coarse = segments.at(orders[:measured] * turn_hz)[0]
        slip = alignment(coarse[1:], coarse[:-1]) / (2 * np.pi) - step * turn_hz * np.diff(segments.time_s)
        turn_hz *= 1 + np.clip(np.mean((slip + 0.5) % 1 - 0.5) / step, -0.02, 0.02)
        f = orders * turn_hz
        spectra = segments.at(f)
        lead = alignment(spectra[0, :, :measured], spectra[0, -1, :measured])
        forces, motions = spectra * np.exp(-1j * np.outer(lead, orders / step))
        motions /= (2j * np.pi * f) ** DERIVATIVES[motion.kind]

        calibrated = bool(force.full_scale and motion.full_scale)
        fit, shapes = None, np.empty((3, 0))
        if cutter:
            # Force pulses are one-sided, which tells which way round the dynamometer is wired.
            swing = signals[0] - signals[0].mean()
            lines = Lines(f, forces[:, :measured], motions, bandwidth_hz, np.copysign(1, swing**2 @ swing))
            depth_m = (job.cut.axial_depth_mm or 0) / 1e3
            model = ForceFit(lines, ForceModel(cutter, depth_m=depth_m, rpm=rpm, orders=np.append(0, orders)))
            at_tool = np.array([mode.shape_at_tool for mode in modes], dtype=float)
            if calibrated and shape_at_sensor is not None and np.isfinite(at_tool).all() and at_tool.any():
                at_sensor, heard = shape_at_sensor[: len(modes)], self._earlier(at_tool, modes, ring.count, length / 2)
                self._wiring = int(np.sign(self._votes)) if abs(self._votes) >= SETTLED else -self._wiring
                fit = model.with_modes(modes, heard, at_sensor, self._wiring)
                fit, shapes = fit if fit.misfit < MOST_MISFIT else None, np.array([at_sensor, heard, at_tool])
            forces[:, measured:] = (fit or model).force[measured:]
        level = np.abs(forces).mean(axis=0)
        shown = level > EXCITED * level.max()
        response, filled = h1(f[shown], forces[:, shown], motions[:, shown]), f[shown] > f[measured - 1]
        assert response.coherence is not None
        coherence = float(response.coherence.mean())
        if coherence < LEAST_COHERENCE:
            return ForceResponse(response, filled, None, coherence, False, calibrated, {})
        stiffness = self._stiffnesses(fit, modes, shapes, ring.count) if fit else {}
        return ForceResponse(
            response, filled, fit.receptance[shown] if fit else None, coherence, True, calibrated, stiffness
        )

    def _stiffnesses(
        self, fit: ModalFit, modes: Sequence[ModeEstimate], shapes: FloatArray, sample: int
    ) -> dict[int, Interval]:
        """k = omega^2 / shape^2 at the tool. The measurement sets the shapes' scale, and the plate only their ratios.

        `shapes` has rows for the sensor, the tool in the middle of the window, and the tool now.
        """
        at_sensor, heard, at_tool = shapes
        with np.errstate(divide="ignore", invalid="ignore"):
            measured, sizes = fit.constants / (heard * at_sensor), np.abs(shapes)
            shape_error = np.hypot(
                SHAPE_ERROR * sizes.max(axis=0) / sizes.min(axis=0), PLACE_ERROR * (heard / at_tool - 1)
            )
            deviation = fit.errors / np.abs(heard * at_sensor)
        found = {}
        for i in np.flatnonzero(np.isfinite(measured + deviation + shape_error) & (deviation > 0)).tolist():
            mode = modes[i]
            scale = self._scales[self._wiring, mode.number]
            error = scale.observe(sample / self.rate_hz, measured[i], deviation[i], shape_error[i])
            if error < WIDEST:
                drawn = (2 * np.pi * mode.frequency_hz.value / at_tool[i]) ** 2
                found[mode.number] = interval_around(drawn / scale.value, error)
        self._votes += self._wiring * bool(found)
        return found

    def _earlier(self, at_tool: FloatArray, modes: Sequence[ModeEstimate], sample: int, lag: float) -> FloatArray:
        """The shapes at the tool `lag` samples ago, in the middle of the window. The tool has moved on since."""
        (then, before), numbers = self._before, [mode.number for mode in modes]
        self._before = sample, dict(zip(numbers, at_tool, strict=True))
        if not 0 < sample - then < WINDOW_S * self.rate_hz:
            return at_tool
        change = at_tool - [before.get(number, now) for number, now in zip(numbers, at_tool, strict=True)]
        return at_tool - change * lag / (sample - then)
