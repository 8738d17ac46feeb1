"""Blocks and events in, updates out. It has no thread, clock or file, so live and replay give the same result."""

from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from engine.arrays import FloatArray
from engine.dsp.condition import Condition, State
from engine.dsp.frontend import FrontEnd
from engine.dsp.ring import Ring
from engine.estimation.estimates import ModeEstimate
from engine.estimation.force_route import ForceResponse, ForceRoute
from engine.estimation.forecast import ChatterWatch
from engine.estimation.limits import passed_limit
from engine.estimation.listener import Listener
from engine.estimation.passes import PassCounter
from engine.estimation.posterior import Posterior
from engine.estimation.summary import listening_columns
from engine.estimation.tracker import Tracker
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.estimation.wall_model import Place
from engine.events import Event, EventKind
from engine.job import Job

# The signal is unfamiliar when this share of the recent candidates is unlike the training data. One in 500 is usual.
UNFAMILIAR_SHARE = 0.12
WRONG_DRAWING = (
    "The modes are far from those of the job's wall. Check its size, material and edges: until they are right, "
    "mode shapes and stability lobes are rough."
)


class Monitor:
    def __init__(
        self, job: Job, *, rate_hz: float, posterior: Posterior, seed: int = 0, clip_level: float | None = None
    ) -> None:
        self._job, self._rate_hz, self._posterior, self._seed = job, rate_hz, posterior, seed
        # The matrices are small: BLAS threads only slow them, and would make rounding depend on the core count.
        self._threads = ThreadpoolController()
        with self._threads.limit(limits=1):
            self._tracker = Tracker(job, highest_hz=0.45 * min(rate_hz, 32_000))
        self._front = FrontEnd(job, rate_hz=rate_hz, clip_level=clip_level)
        self._passes = PassCounter(job, rate_hz=rate_hz)
        expected_hz = [mode.frequency_hz.value for mode in self._tracker.estimates()] if job.wall else []
        self._listener = Listener(job, rate_hz=rate_hz, interval_s=UPDATE_INTERVAL_S, expected_hz=expected_hz)
        self._ring = Ring(max(self._front.history_samples, self._listener.history_samples), len(job.sensor))
        self._force, self._watch = ForceRoute.of(job, rate_hz=rate_hz), ChatterWatch(job)
        self._index, self._part = 0, 1
        self._skip_until = 0
        self._suspended = False
        self._gap_cause, self._gap_sample = "", 0
        self._unfamiliar = 0.0

    @property
    def samples(self) -> int:
        """How many have been fed."""
        return self._ring.count

    def use(self, posterior: Posterior) -> None:
        self._posterior, self._unfamiliar = posterior, 0.0

    def apply(self, event: Event) -> None:
        """Call when exactly `event.sample` samples have been fed."""
        match event.kind:
            case EventKind.GAP:
                self._gap_cause, self._gap_sample = event.text, event.sample
            case EventKind.SKIP:
                self._skip_until = event.sample + event.number
            case EventKind.NEXT_PART:
                self._passes.next_part()
            case EventKind.SET_PASS:
                self._passes.set_pass(event.number)
            case EventKind.SUSPEND | EventKind.RESUME:
                self._suspended = event.kind is EventKind.SUSPEND

    def feed(self, block: FloatArray) -> list[Update]:
        """Take (samples, sensors), and return the updates that fell due."""
        updates = []
        while len(block):
            missing = self._due(self._index + 1) - self.samples
            self._ring.write(block[:missing])
            if len(block) >= missing:
                with self._threads.limit(limits=1):
                    updates.append(self._update())
            block = block[missing:]
        return updates

    def _due(self, index: int) -> int:
        return int(index * UPDATE_INTERVAL_S * self._rate_hz + 1e-6)

    def _update(self) -> Update:
        self._index += 1
        time_s, passes = round(self._index * UPDATE_INTERVAL_S, 6), self._passes
        condition = self._front.assess(self._ring)
        self._listener.note(condition, self.samples)
        if self._suspended:
            passes.wait(self.samples)
        else:
            passes.follow(condition, self.samples)
        if passes.part != self._part:
            self._part = passes.part
            self._tracker.next_part()
        # With no spindle nothing says when the structure changes, so it may do so at any time.
        cut_s = time_s if self._job.cut.spindle_rpm == 0 else passes.cut_s
        place = Place(passes.index, passes.progress)
        self._tracker.advance(time_s, cut_s, place, pass_s=passes.pass_s, located=passes.located, holds=passes.holds)
        estimating = not self._suspended and self.samples > self._skip_until
        if not self._suspended and self._listener.struck(self._ring):
            self._tracker.unsettle()
        if estimating:
            self._estimate(condition)
        if self._suspended or not listening_columns(self._job, condition.usable):
            self._tracker.distrust()
        modes = self._tracker.estimates()
        response = self._respond(condition, modes) if estimating else None
        if response:
            self._tracker.calibrate(modes, response.stiffness_n_per_m)
            modes = tuple(replace(m, stiffness_n_per_m=response.stiffness_n_per_m.get(m.number)) for m in modes)
        state, cause = self._state(condition, "" if self._suspended else passed_limit(self._job.limit, modes))
        remarks = WRONG_DRAWING * self._tracker.drawing_is_wrong, self._posterior.warning, self._posterior.message
        update = Update(
            index=self._index,
            time_s=time_s,
            sample=self.samples,
            state=state,
            cause=cause,
            spindle_rpm=condition.spindle_rpm,
            chatter_hz=condition.chatter_hz,
            chatter_share=condition.chatter_share,
            in_cut=condition.in_cut,
            part=passes.part,
            pass_number=passes.index + passes.begun,
            tool_position=self._tracker.tool_position,
            modes=modes,
            belief=self._tracker.belief(),
            response=response,
            suspended=self._suspended,
            unfamiliar=self._unfamiliar > UNFAMILIAR_SHARE,
            notices=(*condition.notices, *filter(None, remarks)),
            samples=self._ring.last(self.samples - self._due(self._index - 1)).astype(np.float32),
        )
        forecast = "" if self._suspended else self._watch.warning(update)
        return replace(update, state=State.WARNING, cause=forecast) if forecast else update

    def _estimate(self, condition: Condition) -> None:
        if not condition.in_cut and self._job.cut.spindle_rpm != 0:
            self._unfamiliar *= 0.9
        windows = self._listener.listen(self._ring, condition, index=self._index, pass_index=self._passes.index)
        for rank, heard in enumerate(windows):
            seed = int(np.random.SeedSequence([self._seed, self._index, rank]).generate_state(1)[0])
            sightings = self._posterior.sight(heard.summary, seed)
            span_hz = heard.band.low_hz, heard.band.high_hz
            sharp = sightings.sharp()
            self._listener.found(heard.band, sharp.sd[:, 0])
            self._tracker.observe(sharp, span_hz=span_hz, cut_window_s=heard.cut_window_s, overlap=heard.overlap)
            self._unfamiliar += 0.25 * (float(np.mean(sightings.novelty > 1)) - self._unfamiliar)

    def _respond(self, condition: Condition, modes: tuple[ModeEstimate, ...]) -> ForceResponse | None:
        route = self._force
        if not (route and condition.spindle_rpm and condition.state in (State.STABLE, State.WARNING)):
            return None
        plate, position = self._tracker.belief().modes, self._job.sensor[route.motion_column].position
        return route.measure(
            self._ring,
            samples=self._listener.steady_samples(condition, self.samples, (route.force_column, route.motion_column)),
            rpm=condition.spindle_rpm,
            pass_index=self._passes.index,
            modes=modes,
            shape_at_sensor=plate.at(*position) if plate and position else None,
        )

    def _state(self, condition: Condition, warning: str) -> tuple[State, str]:
        gap_cause = self._gap_cause
        if self.samples > self._gap_sample and np.isfinite(self._ring.last(1)).any():
            self._gap_cause = ""
        if condition.state is State.FAULT:
            return State.FAULT, gap_cause or condition.cause
        if warning and condition.state in (State.STABLE, State.LISTENING):
            return State.WARNING, warning
        return condition.state, condition.cause
