"""One belief about the wall, predicted by the plate and updated by each window's posterior draws."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.association import associate
from engine.estimation.belief import Belief
from engine.estimation.drifts import Drifts, Readings
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.posterior import Sightings
from engine.estimation.prospects import Prospect, Prospects
from engine.estimation.seating import Known, seat_known, seat_prospects
from engine.estimation.shapes import ShapeLearner
from engine.estimation.wall_model import (
    AHEAD,
    PART_TO_PART_SD,
    UNKNOWNS,
    USUAL,
    USUAL_SD,
    Place,
    Solution,
    WallModel,
)
from engine.job import Job

MOST_MODES = 8
Z90 = 1.645
USUAL_LOG_DAMPING, USUAL_DAMPING_SD = np.log(0.011), 0.95
# A tap or a typed value, taken with another clamping or sensor; and the last part's, on the next.
TYPED_SD, LAST_PART_SD = (0.012, 0.35), (0.003, 0.2)
# Unexplained rates of change per second of cutting. With a plate, frequency has a share of the predicted rate.
FREE_RATE_SD, UNEXPLAINED_SHARE, DAMPING_RATE_SD = 0.002, 0.06, 0.022
FREQUENCY_MEMORY_S, DAMPING_MEMORY_S = 1.0, 8.0
# How long an error of the readings lasts: while the tool stays near, or for a room's echo through the whole cut.
BIAS_MEMORY_S, ECHO_MEMORY_S = 1.5, 6.0
WHITE_SHARE = (0.4, 0.92)
FLOOR_SHARE = 0.4
AHEAD_STEP_SD = 0.004
FRESH_S = 0.55
# A mode is tracked only once it is known this well, and is lost when it is known less well or goes unseen this long.
TRACKED_SD, LOST_SD, LOST_AFTER_S = 0.018, 0.15, 6.0
OPENING_S = 1.0
NODE_SHARE = 0.3
RELINEARISE = 0.15 * USUAL_SD


@dataclass
class Track:
    number: int
    strength: float = 0.0
    seen_s: float = -np.inf  # In the recording's time.
    seen_cut_s: float = 0.0
    misses: int = 0
    draws: FloatArray | None = None
    opening: Known | None = None  # As it was early in this part.


class Tracker:
    """Slot k of the filters is `self._tracks[k]`. With a wall, it is also the plate's mode k."""

    def __init__(self, job: Job, *, highest_hz: float = np.inf) -> None:
        self._job = job
        self._model = WallModel(job, job.wall, highest_hz=highest_hz) if job.wall else None
        self._guided = bool(self._model and self._model.path)
        self._echoing = all(job.sensor[i].kind == "microphone" for i in job.vibration_columns)
        self._time_s = self._cut_s = 0.0
        self._passes = self._model.path.passes if self._model and self._model.path else job.cut.passes
        self._shapes = ShapeLearner(self._model.count) if self._model else None
        self._usual = USUAL
        typed = sorted(job.mode, key=lambda mode: mode.frequency_hz)[:MOST_MODES]
        known = [
            Known(np.log(m.frequency_hz), TYPED_SD[0], np.log(m.damping_ratio or 0.011), TYPED_SD[1], number)
            if m.damping_ratio
            else Known(np.log(m.frequency_hz), TYPED_SD[0], USUAL_LOG_DAMPING, USUAL_DAMPING_SD, number)
            for number, m in enumerate(typed, 1)
        ]
        self._stiffness = {number: 1e6 * (m.stiffness_n_per_um or np.nan) for number, m in enumerate(typed, 1)}
        self._begin(known, USUAL_SD)

    @property
    def expected_hz(self) -> FloatArray:
        return np.exp(self._frequency.value[: len(self._tracks)])

    def next_part(self) -> None:
        """Start again from the uncut wall, as the parts so far have shown it to be."""
        known = [track.opening for track in self._tracks if track.opening]
        spread = np.sqrt(self._frequency.covariance.diagonal()[:UNKNOWNS])
        self._usual = self._frequency.mean[:UNKNOWNS].copy()
        self._begin(known, np.minimum(np.hypot(spread, PART_TO_PART_SD), USUAL_SD))

    def advance(self, time_s: float, cut_s: float, place: Place, *, pass_s: float | None, located: bool) -> None:
        """Predict up to now. Only cutting changes the wall, so in air `cut_s` and `place` stand still."""
        seconds, self._time_s, self._cut_s = cut_s - self._cut_s, time_s, cut_s
        rate_sd = FREE_RATE_SD
        if self._guided and self._solution:
            if place != self._place:
                self._move(place, located)
            if located and pass_s:
                rate_sd = UNEXPLAINED_SHARE * np.sqrt(np.mean(self._pass_change**2)) / pass_s + 1e-5
        self._place = place
        if seconds > 0:
            memory_s = ECHO_MEMORY_S if self._echoing else BIAS_MEMORY_S
            self._frequency.advance(seconds, rate_sd=rate_sd, rate_memory_s=FREQUENCY_MEMORY_S, bias_memory_s=memory_s)
            self._damping.advance(
                seconds, rate_sd=DAMPING_RATE_SD, rate_memory_s=DAMPING_MEMORY_S, bias_memory_s=memory_s
            )
            self._history.append((cut_s, place.progress, self._moved.copy()))
        for track in self._tracks:
            track.draws = None

    def observe(self, sightings: Sightings, *, span_hz: tuple[float, float], cut_window_s: float, overlap: float) -> None:
        """Update by one window, during which the wall was cut for `cut_window_s`.

        Each of its samples is in `overlap` windows, so its noise counts for that much less.
        """
        count, span = len(self._tracks), (float(np.log(span_hz[0])), float(np.log(span_hz[1])))
        strength = _relative_strength(sightings)
        noise_share = np.clip((sightings.noise_sd / sightings.sd) ** 2, *WHITE_SHARE)
        white, bias = overlap * noise_share * sightings.sd**2, np.sqrt(1 - noise_share) * sightings.sd
        frequency, damping = (Readings(sightings.mean[:, i], white[:, i], bias[:, i], cut_window_s / 2) for i in (0, 1))
        recent = [row for row in self._history if row[0] >= self._cut_s - 1.2 * cut_window_s - 1e-9]
        moved = self._moved - np.mean([row[2] for row in recent], axis=0) if recent and cut_window_s else 0 * self._moved
        shares = associate(
            self._frequency.compare(frequency, moved),
            self._damping.compare(damping, 0 * moved),
            sightings.core_share * np.sqrt(strength) * (np.arange(MOST_MODES) < count)[:, None],
        )
        for k, track in enumerate(self._tracks):
            if shares[k].sum() > 0.05:
                self._frequency.learn(k, frequency, shares[k], moved[k], FLOOR_SHARE)
                self._damping.learn(k, damping, shares[k], 0.0, FLOOR_SHARE)
            if shares[k].sum() > 0.5:
                self._note_sighting(k, sightings, int(shares[k].argmax()), strength, [row[1] for row in recent])
            elif span[0] < self._frequency.value[k] < span[1]:
                track.misses += 1
        weight = 1.0 if cut_window_s and self._job.cut.spindle_rpm != 0 else 1.6
        self._prospects.hear(sightings, strength, shares.sum(axis=0), span, weight)
        confirmed = self._prospects.confirmed()
        unclaimed = [p for p in confirmed if p.fresh and p.claimed < 0.3 and span[0] < p.log_frequency < span[1]]
        if unclaimed and self._model:
            self._reseat(confirmed, unclaimed)
        elif unclaimed:
            self._adopt(unclaimed)

    def estimates(self) -> tuple[ModeEstimate, ...]:
        frequency_sd, damping_sd = self._frequency.sd, self._damping.sd
        position, modes = self.tool_position, self._shapes.apply(self._solution.modes) if self._solution and self._shapes else None
        shapes = modes.at(*position) if modes and position and self._located else None
        estimates = [
            ModeEstimate(
                number=track.number,
                status=self._status(track, frequency_sd[k]),
                frequency_hz=_interval(self._frequency.value[k], frequency_sd[k]),
                damping_ratio=_interval(self._damping.value[k], damping_sd[k]),
                shape_at_tool=None if shapes is None else float(shapes[k]),
                draws=track.draws,
            )
            for k, track in enumerate(self._tracks)
        ]
        return tuple(sorted(estimates, key=lambda estimate: estimate.number))

    def belief(self) -> Belief:
        sd = self._frequency.sd
        kept = [k for k, track in enumerate(self._tracks) if self._model or self._status(track, sd[k]) != Status.LOST]
        numbers = tuple(self._tracks[k].number for k in kept)
        return Belief(
            job=self._job,
            numbers=numbers,
            log_frequency=np.array([self._frequency.value[kept], sd[kept]]),
            log_damping=np.array([self._damping.value[kept], self._damping.sd[kept]]),
            place=self._place,
            passes=self._passes,
            stiffness_n_per_m=np.array([self._stiffness.get(number, np.nan) for number in numbers]),
            model=self._model,
            solution=self._solution,
            modes=self._shapes.apply(self._solution.modes) if self._solution and self._shapes else None,
        )

    @property
    def tool_position(self) -> tuple[float, float] | None:
        if self._model is None or not self._located:
            return None
        return self._model.tool_position(self._place, self._frequency.mean[AHEAD])

    def _begin(self, known: list[Known], unknown_sd: FloatArray) -> None:
        self._frequency = Drifts(MOST_MODES, UNKNOWNS, calmest=1 if self._guided else 0.03)
        self._damping = Drifts(MOST_MODES, calmest=0.8)
        self._prospects, self._place, self._located = Prospects(), Place(), True
        self._moved, self._pass_change = np.zeros(MOST_MODES), np.zeros(1)
        self._history: deque[tuple[float, float, FloatArray]] = deque(maxlen=12)
        self._part_began_s, self._next_seating_s = self._cut_s, 0.0
        self._solution: Solution | None = None
        self._tracks: list[Track] = []
        if self._model is None:
            for mode in known:
                self._start(len(self._tracks), mode)
            return
        self._solution = self._model.solve(self._usual, self._place)
        self._tracks = [Track(k + 1, seen_cut_s=self._cut_s) for k in range(self._model.count)]
        for k in range(MOST_MODES):
            self._frequency.begin(k, 0, 0, 0)
            self._damping.begin(k, USUAL_LOG_DAMPING, USUAL_DAMPING_SD, DAMPING_RATE_SD)
        seating = seat_known(self._solution, self._usual, unknown_sd, known)
        self._frequency.replace(seating.mean, seating.covariance)
        for k, row in enumerate(seating.seats):
            if row is not None:
                self._damping.begin(k, known[row].log_damping, known[row].damping_sd, DAMPING_RATE_SD)
        self._solution = self._model.solve(self._frequency.mean[:UNKNOWNS], self._place, self._solution.modes)

    def _start(self, k: int, mode: Known) -> None:
        track = Track(mode.number, seen_cut_s=self._cut_s)
        self._tracks[k : k + 1] = [track]
        self._frequency.begin(k, mode.log_frequency, mode.frequency_sd, FREE_RATE_SD)
        self._damping.begin(k, mode.log_damping, mode.damping_sd, DAMPING_RATE_SD)

    def _move(self, place: Place, located: bool) -> None:
        """Carry the frequencies along with the plate's. Both solutions share one point of linearisation."""
        assert self._model and self._solution and self._shapes
        before, unknowns = self._solution, self._frequency.mean[:UNKNOWNS]
        if np.any(np.abs(self._model.bounded(unknowns) - before.unknowns) > RELINEARISE):
            before = self._model.solve(unknowns, before.place, before.modes)
        after = self._solution = self._model.solve(before.unknowns, place, before.modes)
        change = after.predict(unknowns) - before.predict(unknowns)
        self._frequency.couple(change, after.slopes - before.slopes)
        self._moved[: len(change)] += change
        if place.pass_index != before.place.pass_index or not self._pass_change.any():
            self._pass_change = self._model.pass_change(after)
            self._shapes.loosen()
        step = abs(place.progress - before.place.progress)
        self._frequency.wander(AHEAD, AHEAD_STEP_SD**2 * step, after.slopes[:, AHEAD])
        if not (located and self._located):
            self._frequency.loosen(np.pad(change**2 * step, (0, MOST_MODES - len(change))))
        self._located = located

    def _note_sighting(self, k: int, sightings: Sightings, row: int, strength: FloatArray, passed: list[float]) -> None:
        track = self._tracks[k]
        track.seen_s, track.seen_cut_s, track.misses = self._time_s, self._cut_s, 0
        track.strength += 0.2 * (strength[row] - track.strength)
        track.draws = np.exp(sightings.draws[row])
        if track.opening is None or self._cut_s - self._part_began_s < OPENING_S:
            sd = np.hypot((self._frequency.sd[k], self._damping.sd[k]), LAST_PART_SD)
            frequency = self._frequency.value[k] - self._moved[k]
            track.opening = Known(frequency, sd[0], self._damping.value[k], sd[1], track.number)
        clean = sightings.sd[row, 0] < 0.003 and sightings.strength[row] > 0
        if clean and len(passed) > 1 and self._located and self._guided and self._shapes:
            self._shapes.learn(k, sightings.strength[row], self._along(passed), self._largest[k])

    def _along(self, progress: list[float]) -> FloatArray:
        """The plate's shapes at these points of the pass."""
        assert self._model and self._solution
        places = (Place(self._place.pass_index, p) for p in progress)
        points = [self._model.tool_position(place, self._frequency.mean[AHEAD]) for place in places]
        return self._solution.modes.at(*np.transpose(points))

    @property
    def _largest(self) -> FloatArray:
        return np.abs(self._along([0.0, 0.25, 0.5, 0.75, 1.0])).max(axis=1)

    def _reseat(self, confirmed: list[Prospect], unclaimed: list[Prospect]) -> None:
        """Something strong goes unexplained: see whether the modes fit the signal better in other seats."""
        assert self._model and self._solution
        if self._time_s < self._next_seating_s or max(p.strength for p in unclaimed) < 0.1:
            return
        self._next_seating_s = self._time_s + 0.35
        count = len(self._tracks)
        on_node = np.abs(self._along([self._place.progress]))[:, 0] < NODE_SHARE * self._largest if self._guided else np.zeros(count, bool)
        resting = on_node & np.isfinite([track.seen_s for track in self._tracks])
        held = {k: (self._frequency.value[k], self._frequency.sd[k]) for k in np.flatnonzero(resting)}
        seating = seat_prospects(self._solution, self._usual, confirmed, held)
        seated = {k: confirmed[row] for k, row in enumerate(seating.seats) if row is not None and row < len(confirmed)}
        value, sd = self._frequency.value.copy(), self._frequency.sd
        movers = [k for k, p in seated.items() if p.claimed < 0.3 and p.fresh]
        if seating.evidence < 2 or not movers:
            return
        for k, prospect in seated.items():
            if abs(prospect.log_frequency - value[k]) > 0.01 + 2 * prospect.sd:
                self._damping.begin(k, prospect.log_damping, 0.5, DAMPING_RATE_SD)
                self._tracks[k].opening = None
            prospect.claimed = 1.0
        self._frequency.replace(seating.mean, seating.covariance)

    def _adopt(self, unclaimed: list[Prospect]) -> None:
        """Without a plate: a mode that has gone missing nearby has jumped, and otherwise this is a new one."""
        for prospect in unclaimed:
            count = len(self._tracks)
            distance = np.abs(self._frequency.value[:count] - prospect.log_frequency)
            missing = np.array([track.misses >= 2 for track in self._tracks], bool)
            near = 3 * prospect.sd + 0.5 * np.exp(prospect.log_damping)
            if np.any(~missing & (distance < near)):
                continue
            reach = 0.25 if self._job.cut.spindle_rpm == 0 else 0.03 + 3 * self._frequency.sd[:count]
            if np.any(jumped := missing & (distance < reach)):
                k = int(np.where(jumped, distance, np.inf).argmin())
                number = self._tracks[k].number
            elif count < MOST_MODES:
                k, number = count, min(set(range(1, MOST_MODES + 1)) - {track.number for track in self._tracks})
            else:
                worth = [track.strength * 0.97**track.misses for track in self._tracks]
                k = int(np.argmin(worth))
                if prospect.strength < 1.5 * worth[k]:
                    continue
                number = self._tracks[k].number
            self._start(k, Known(prospect.log_frequency, 0.002 + prospect.sd, prospect.log_damping, 0.8, number))
            self._tracks[k].strength, prospect.claimed = prospect.strength, 1.0

    def _status(self, track: Track, frequency_sd: float) -> Status:
        if self._time_s - track.seen_s < FRESH_S and frequency_sd < TRACKED_SD:
            return Status.TRACKED
        unseen = self._model is None and self._cut_s - track.seen_cut_s > LOST_AFTER_S
        return Status.LOST if unseen or frequency_sd > LOST_SD else Status.PREDICTED


def _relative_strength(sightings: Sightings) -> FloatArray:
    """Each candidate's kick over the window's hardest. One found only in the spectrum is taken to be middling."""
    credible = np.nan_to_num(sightings.strength) * (sightings.sd[:, 0] < 0.02)
    return np.where(np.isnan(sightings.strength), 0.3, np.minimum(sightings.strength / (credible.max() or 1), 1) + 1e-3)


def _interval(logarithm: float, sd: float) -> Interval:
    return Interval(*(float(np.exp(logarithm + side * Z90 * sd)) for side in (0, -1, 1)))
