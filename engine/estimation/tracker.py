"""One belief about the wall, predicted by the plate and updated by each window's posterior draws."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.association import associate
from engine.estimation.belief import Belief
from engine.estimation.drifts import Drifts, Readings
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.guide import Guide
from engine.estimation.intervals import interval_around
from engine.estimation.posterior import Sightings
from engine.estimation.prospects import Prospect, Prospects
from engine.estimation.seating import UNKNOWN_DAMPING, Known, seat_known, seat_prospects
from engine.estimation.shapes import ShapeLearner
from engine.estimation.wall_model import PART_TO_PART_SD, UNKNOWNS, USUAL, USUAL_SD, Place, WallModel
from engine.job import Job

MOST_MODES = 8
# How far the next part's frequency and damping may be from this one's.
NEXT_PART_SD = (0.003, 0.2)
# Unexplained rates of change per second of cutting. With a plate, frequency has a share of the predicted rate.
FREE_RATE_SD, RIG_RATE_SD, UNEXPLAINED_SHARE, DAMPING_RATE_SD = 0.002, 0.015, 0.15, 0.02
FREQUENCY_MEMORY_S, DAMPING_MEMORY_S = 1.0, 10.0
# How far those rates shrink while nothing unexpected happens: frequency with a plate, without one, and damping.
CALMEST_GUIDED, CALMEST_FREE, CALMEST_DAMPING = 0.35, 0.05, 0.6
FRESH_S = 0.55
DRAWS_S = 0.15  # Draws last until the next window, also where only every second one is taken.
# A mode is tracked only once it is known this well, and is lost when it is known less well or goes unseen this long.
TRACKED_SD, LOST_SD, LOST_AFTER_S = 0.015, 0.15, 6.0
# The sharpest sightings come from clean flights, where a mode's strength follows its shape.
CLEAN_SD = 0.003
OPENING_S = 1.0
# Modes found this soon after the first are numbered by frequency. From then on each keeps its number.
NUMBERING_S = 1.5
# With no spindle: how far a frequency may jump, and how well it is known just after.
LONGEST_JUMP, JUMP_SD = 0.25, 0.06
CONVINCING = 2.0
# If the loudest mode fits nothing in the drawing and its first mode is not seen, unseen modes are this uncertain.
CONTRADICTED_SD = 0.25
RESEAT_EVERY_S = 0.35, 1.5  # While some mode is missing, and while none is.


@dataclass
class Track:
    number: int
    seen_cut_s: float
    seen_s: float = -np.inf  # In the recording's time.
    misses: int = 0
    worth: float = 0.0  # Its static compliance, on any fixed scale.
    shape_scale: float = 1.0  # The measured shape at the tool over the plate's.
    draws: FloatArray | None = None
    opening: Known | None = None  # As it was early in this part.


class Tracker:
    """Slot k of the filters is `self._tracks[k]`. With a wall, it is also the plate's mode k."""

    def __init__(self, job: Job, *, highest_hz: float = np.inf) -> None:
        self._job, self._rig = job, job.cut.spindle_rpm == 0
        self._model = WallModel(job, job.wall, highest_hz=highest_hz) if job.wall else None
        self._path = self._model.path if self._model else None
        self._shapes = ShapeLearner(self._model.count if self._model else 0)
        self._time_s = self._cut_s = 0.0
        self._usual = USUAL
        typed = dict(enumerate(sorted(job.mode, key=lambda mode: mode.frequency_hz)[:MOST_MODES], 1))
        self._stiffness = {n: 1e6 * mode.stiffness_n_per_um for n, mode in typed.items() if mode.stiffness_n_per_um}
        self._begin([Known.typed(mode, number) for number, mode in typed.items()], USUAL_SD)

    def next_part(self) -> None:
        """Start again from the uncut wall, as the parts so far have shown it to be."""
        spread = np.sqrt(self._frequency.covariance.diagonal()[:UNKNOWNS])
        self._usual = WallModel.bounded(self._frequency.mean[:UNKNOWNS])
        known = [replace(track.opening, number=track.number) for track in self._tracks if track.opening]
        self._begin(known, np.minimum(np.hypot(spread, PART_TO_PART_SD), USUAL_SD))

    def advance(
        self, time_s: float, cut_s: float, place: Place, *, pass_s: float | None, located: bool, holds: int
    ) -> None:
        """Predict up to now. Only cutting changes the wall, so in air `cut_s` and `place` stand still."""
        seconds, self._time_s, self._cut_s, self._place = cut_s - self._cut_s, time_s, cut_s, place
        rate_sd = RIG_RATE_SD if self._rig else FREE_RATE_SD
        if self._guide and self._path:
            self._moved[: len(self._tracks)] += self._guide.move(place, located=located, holds=holds)
            if located and pass_s:
                rate_sd = UNEXPLAINED_SHARE * self._guide.pace / pass_s + 1e-5
        if seconds > 0:
            self._frequency.advance(seconds, rate_sd=rate_sd, rate_memory_s=FREQUENCY_MEMORY_S)
            self._damping.advance(seconds, rate_sd=DAMPING_RATE_SD, rate_memory_s=DAMPING_MEMORY_S)
            self._history.append((cut_s, place.progress, self._moved.copy()))
        for track in self._tracks:
            track.draws = track.draws if time_s - track.seen_s < DRAWS_S else None

    def observe(
        self, sightings: Sightings, *, span_hz: tuple[float, float], cut_window_s: float, overlap: float
    ) -> None:
        """Update by one window, for `cut_window_s` of which the wall was changing.

        Each of its samples is in `overlap` windows, so its noise counts for that much less.
        """
        low, high = np.log(span_hz)
        recent = [row for row in self._history if row[0] > self._cut_s - cut_window_s - 0.06] if cut_window_s else []
        moved = _moved_since_middle(recent, self._cut_s - cut_window_s) if recent else np.zeros(MOST_MODES)
        frequency, damping = (Readings.of(sightings, i, overlap=overlap, age_s=cut_window_s / 2) for i in (0, 1))
        credit = sightings.core_share * np.sqrt(sightings.relative_strength)
        shares = associate(
            self._frequency.compare(frequency, moved),
            self._damping.compare(damping, 0 * moved),
            credit * (np.arange(MOST_MODES) < len(self._tracks))[:, None],
        )
        if self._rig:
            for k, row in self._jumps(sightings, shares).items():
                self._frequency.begin(k, frequency.value[row], JUMP_SD, RIG_RATE_SD)
                self._damping.begin(k, self._damping.value[k], UNKNOWN_DAMPING[1], DAMPING_RATE_SD)
                shares[:, row] = shares[k] = 0
                shares[k, row] = 1
            # A tap is over too soon to hedge between candidates.
            shares = shares.round()
        strengths = {}
        for k, track in enumerate(self._tracks):
            if shares[k].sum() > 0.05:
                self._frequency.learn(k, frequency, shares[k], moved[k])
                self._damping.learn(k, damping, shares[k], 0.0)
            if shares[k].sum() > 0.5:
                row = int(shares[k].argmax())
                self._note_sighting(k, sightings, row, moved[k] + cut_window_s / 2 * self._frequency.rate[k])
                if sightings.sd[row, 0] < CLEAN_SD and sightings.strength[row] > 0:
                    strengths[k] = float(sightings.strength[row])
            elif low < self._frequency.value[k] < high:
                track.misses += 1
        if self._guide:
            self._guide.learn_shapes(strengths, [progress for _, progress, _ in recent])

        # Taps and ring-downs are brief, so fewer of them must do.
        weight = 1.0 if cut_window_s and not self._rig else 1.6
        self._prospects.hear(sightings, shares.sum(axis=0), (low, high), weight)
        unclaimed = [p for p in self._prospects.confirmed() if p.unclaimed and low < p.log_frequency < high]
        if unclaimed and self._guide:
            self._reseat(self._guide, unclaimed)
        elif unclaimed:
            self._adopt(unclaimed)

    def calibrate(self, modes: tuple[ModeEstimate, ...], stiffness: Mapping[int, Interval]) -> None:
        """Take modal stiffnesses measured at the tool, for the forecasts' sake."""
        for mode in (mode for mode in modes if mode.number in stiffness):
            self._stiffness[mode.number] = stiffness[mode.number].value
            if mode.shape_at_tool:
                measured = 2 * np.pi * mode.frequency_hz.value / np.sqrt(self._stiffness[mode.number])
                track = self._tracks[mode.number - 1]
                track.shape_scale *= np.clip(measured / abs(mode.shape_at_tool) / track.shape_scale, 0.5, 2) ** 0.1

    @property
    def tool_position(self) -> tuple[float, float] | None:
        return self._guide.tool_position if self._guide else None

    @property
    def drawing_is_wrong(self) -> bool:
        return self._guide is not None and self._guide.drawing_is_wrong

    def distrust(self) -> None:
        """The signal has failed, so no mode is tracked any longer."""
        for track in self._tracks:
            track.seen_s = min(track.seen_s, self._time_s - 2 * FRESH_S)

    def unsettle(self) -> None:
        """A blow on a test rig may have come from a support that moved."""
        self.distrust()
        self._frequency.loosen(np.maximum(JUMP_SD**2 - self._frequency.sd[: len(self._tracks)] ** 2, 0))

    def estimates(self) -> tuple[ModeEstimate, ...]:
        frequency_sd, damping_sd, position = self._frequency_sd(), self._damping.sd, self.tool_position
        shapes = self._guide.modes.at(*position) if self._guide and position else None
        estimates = [
            ModeEstimate(
                number=track.number,
                status=self._status(track, frequency_sd[k]),
                frequency_hz=interval_around(np.exp(self._frequency.value[k]), frequency_sd[k]),
                damping_ratio=interval_around(np.exp(self._damping.value[k]), damping_sd[k]),
                shape_at_tool=None if shapes is None else float(shapes[k]),
                draws=track.draws,
            )
            for k, track in enumerate(self._tracks)
        ]
        return tuple(sorted(estimates, key=lambda estimate: estimate.number))

    def belief(self) -> Belief:
        sd, guide = self._frequency_sd(), self._guide
        kept = [k for k, track in enumerate(self._tracks) if guide or self._status(track, sd[k]) != Status.LOST]
        numbers = tuple(self._tracks[k].number for k in kept)
        return Belief(
            job=self._job,
            numbers=numbers,
            log_frequency=np.array([self._frequency.value[kept], sd[kept]]),
            log_damping=np.array([self._damping.value[kept], self._damping.sd[kept]]),
            place=self._place,
            passes=self._path.passes if self._path else self._job.cut.passes,
            stiffness_n_per_m=np.array([self._stiffness.get(number, np.nan) for number in numbers]),
            shape_scale=np.array([self._tracks[k].shape_scale for k in kept]),
            model=self._model,
            solution=guide.solution if guide else None,
            modes=guide.modes if guide else None,
        )

    def _begin(self, known: list[Known], unknown_sd: FloatArray) -> None:
        self._frequency = Drifts(MOST_MODES, UNKNOWNS, calmest=CALMEST_GUIDED if self._path else CALMEST_FREE)
        self._damping = Drifts(MOST_MODES, calmest=CALMEST_DAMPING)
        self._prospects, self._place = Prospects(), Place()
        self._moved = np.zeros(MOST_MODES)  # The plate's part in each frequency's change so far.
        self._history: deque[tuple[float, float, FloatArray]] = deque(maxlen=12)
        self._part_began_s, self._next_seating_s = self._cut_s, 0.0
        self._tracks: list[Track] = []
        self._guide: Guide | None = None
        self._numbered_s = -np.inf if known else np.inf
        self._contradicted = False
        if self._model is None:
            for mode in known:
                self._start(len(self._tracks), mode)
            return
        seating = seat_known(self._model.solve(self._usual, self._place), self._usual, unknown_sd, known)
        for k, row in enumerate(seating.seats):
            self._tracks.append(Track(k + 1, self._cut_s, opening=None if row is None else known[row]))
            self._frequency.begin(k, 0, 0, 0)
            self._damping.begin(k, *(UNKNOWN_DAMPING if row is None else known[row].log_damping), DAMPING_RATE_SD)
        self._frequency.replace(seating.mean, seating.covariance)
        self._guide = Guide(self._model, self._frequency, self._shapes)

    def _start(self, k: int, mode: Known) -> None:
        self._tracks[k : k + 1] = [Track(mode.number, self._cut_s, opening=mode)]
        self._frequency.begin(k, *mode.log_frequency, FREE_RATE_SD)
        self._damping.begin(k, *mode.log_damping, DAMPING_RATE_SD)

    def _note_sighting(self, k: int, sightings: Sightings, row: int, moved: float) -> None:
        track = self._tracks[k]
        if track.seen_s == -np.inf or self._cut_s - self._part_began_s < OPENING_S:
            sd = np.hypot((self._frequency.sd[k], self._damping.sd[k]), NEXT_PART_SD)
            frequency, damping = self._frequency.value[k] - self._moved[k], self._damping.value[k]
            track.opening = Known(track.number, (frequency, sd[0]), (damping, sd[1]))
        track.seen_s, track.seen_cut_s, track.misses = self._time_s, self._cut_s, 0
        track.worth += 0.2 * (sightings.relative_strength[row] / np.exp(2 * sightings.mean[row, 0]) - track.worth)
        track.draws = np.exp(sightings.draws[row] + (moved, 0))

    def _jumps(self, sightings: Sightings, shares: FloatArray) -> dict[int, int]:
        """On a test rig a support can move at any time. For each mode that has gone, the candidate in its stead."""
        count = len(self._tracks)
        distance = np.abs(self._frequency.value[:count, None] - sightings.mean[:, 0])
        ringing = (sightings.strength > 0) & (sightings.core_share > 0.8) & (sightings.relative_strength > 0.1)
        jumps: dict[int, int] = {}
        for row in np.flatnonzero(ringing & (shares.sum(axis=0) < 0.5)) if count else ():
            k = int(distance[:, row].argmin())
            # A peak of the spectrum may be from before the blow, so a sharper ring-down outranks it.
            holding = (sightings.strength > 0) | (sightings.sd[:, 0] < sightings.sd[row, 0])
            if shares[k] @ holding < 0.5 and distance[k, row] < LONGEST_JUMP:
                jumps.setdefault(k, int(row))
        return jumps

    def _reseat(self, guide: Guide, unclaimed: list[Prospect]) -> None:
        """Something strong goes unexplained: see whether the modes fit the signal better in other seats."""
        if self._time_s < self._next_seating_s or max(p.strength for p in unclaimed) < 0.01:
            return
        self._next_seating_s = self._time_s + RESEAT_EVERY_S[not any(track.misses for track in self._tracks[:3])]
        value, sd, confirmed = self._frequency.value.copy(), self._frequency.sd, self._prospects.confirmed()
        resting = guide.on_node() & np.array([track.seen_s > -np.inf and track.misses > 0 for track in self._tracks])
        seating = seat_prospects(guide.solution, self._usual, confirmed, np.c_[value, sd][: len(resting)][resting])
        seated = {k: confirmed[row] for k, row in enumerate(seating.seats) if row is not None and row < len(confirmed)}
        if seating.evidence < CONVINCING or not any(prospect.unclaimed for prospect in seated.values()):
            self._contradicted |= any(p.strength > 0.5 and p.sd < CLEAN_SD for p in unclaimed)
            return
        self._contradicted = False
        for k, prospect in seated.items():
            if abs(prospect.log_frequency - value[k]) > 0.01 + 2 * prospect.sd:
                self._damping.begin(k, prospect.log_damping, UNKNOWN_DAMPING[1], DAMPING_RATE_SD)
                self._tracks[k].seen_s = -np.inf
            prospect.claimed = 1.0
        self._frequency.replace(seating.mean, seating.covariance)

    def _adopt(self, unclaimed: list[Prospect]) -> None:
        """Without a plate: a mode that has gone missing nearby has jumped, and otherwise this is a new one."""
        for prospect in unclaimed:
            count = len(self._tracks)
            distance = np.abs(self._frequency.value[:count] - prospect.log_frequency)
            missing = np.array([track.misses >= 2 for track in self._tracks], bool)
            if np.any(~missing & (distance < 3 * prospect.sd + 0.5 * np.exp(prospect.log_damping))):
                continue
            reach = 0.02 + 3 * self._frequency.sd[:count]
            worth = prospect.strength / np.exp(2 * prospect.log_frequency)
            if np.any(jumped := missing & (distance < reach)):
                k = int(np.where(jumped, distance, np.inf).argmin())
            elif count < MOST_MODES:
                k = count
            else:
                worths = [track.worth * 0.98**track.misses for track in self._tracks]
                k = int(np.argmin(worths))
                if worth < 1.5 * worths[k]:
                    continue
            taken = {track.number for track in self._tracks}
            number = self._tracks[k].number if k < count else min(set(range(1, MOST_MODES + 1)) - taken)
            frequency = prospect.log_frequency, 0.002 + 2 * prospect.sd
            self._start(k, Known(number, frequency, (prospect.log_damping, UNKNOWN_DAMPING[1])))
            self._tracks[k].worth, prospect.claimed = worth, 1.0
            self._numbered_s = min(self._numbered_s, self._cut_s + NUMBERING_S)
        if self._cut_s < self._numbered_s:
            for number, k in enumerate(np.argsort(self._frequency.value[: len(self._tracks)]), 1):
                self._tracks[k].number = number

    def _frequency_sd(self) -> FloatArray:
        unseen = np.array([track.seen_s == -np.inf for track in self._tracks])
        sd = self._frequency.sd[: len(unseen)]
        return np.hypot(sd, CONTRADICTED_SD * unseen) if self._contradicted and unseen[0] else sd

    def _status(self, track: Track, frequency_sd: float) -> Status:
        if self._time_s - track.seen_s < FRESH_S and frequency_sd < TRACKED_SD:
            return Status.TRACKED
        unseen = self._guide is None and self._cut_s - track.seen_cut_s > LOST_AFTER_S
        return Status.LOST if unseen or frequency_sd > LOST_SD else Status.PREDICTED


def _moved_since_middle(history: list[tuple[float, float, FloatArray]], began_s: float) -> FloatArray:
    """The predicted log frequencies now, less their means over the time since `began_s`."""
    times, moved = np.array([row[0] for row in history]), np.array([row[2] for row in history])
    place = np.interp(np.linspace(began_s, times[-1], 11)[1::2], times, np.arange(len(times)))
    return moved[-1] - np.maximum(1 - np.abs(place[:, None] - np.arange(len(times))), 0).mean(axis=0) @ moved
