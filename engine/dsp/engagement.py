"""In cut or in air, and the samples at which the tool entered and left.

Only tooth passes start a cut, so that a knock, coolant or a spindle running up does not. The level ends it, since that
is quick enough for a short gap between passes; where air is nearly as loud as the cut, the loss of the teeth does.
"""

import numpy as np

from engine.arrays import BoolArray, FloatArray, IntArray
from engine.dsp.envelope import BANDS, Envelope, running_mean

HISTORY_S = 3.0
LOUD = 2.5  # Power over air's that steady noise does not reach in two bands at once.
CLEAR = 16.0  # A cut this far above air cannot fade into it while the tool passes a node.
FALLEN = 0.01  # Nor does a node take every band down to this within half a second.
SETTLE_S = 0.15  # After an exit the wall rings for about this long.
RINGING_S = 1.0  # And a large, lightly damped one for this long.
SURGE, SURGE_S = 6.0, 1.6  # A stable cut does not swing by this much three times in so long.
LAST_SWING_S = 0.35  # Without a swing for this long, the surging is over.
NEW_AIR_S = 1.5  # A louder, even sound without teeth that lasts this long is the new air, as with coolant.
NEW_TONE_S = 15.0  # A loud tone may be chatter that hides the teeth, and is given longer.
RING_DOWN_S = 0.25  # A level that has kept falling for this long is a wall that rings on its own.
RUBBING, RUBBING_S = 1e-3, 3.0  # In a feed hold the teeth brush the wall for a while, with this share of the power.
TOOTHLESS_S = 4.0  # A cut that shows no teeth for this long is over, however loud it is.


class Engagement:
    def __init__(self, sensors: int, *, rate_hz: float) -> None:
        self.envelope = Envelope(sensors, rate_hz=rate_hz, history_s=HISTORY_S)
        self.in_cut = False
        self.entry_sample: int | None = None
        self.exit_sample: int | None = None
        self.rise = 1.0  # Power over air's.
        self._loud_rise = 1.0
        self.toothless_s = 0.0
        self.air_is_known = False  # A step in level has shown that what was heard as air is not a cut.
        self._rate_hz = rate_hz
        self._air = np.full(sensors * BANDS, np.nan)
        self._cut = np.full(sensors * BANDS, np.nan)
        self._live: BoolArray = np.ones(sensors * BANDS, bool)
        self._level = self._cut
        self._span_s = self._step_s = self._loud_s = self._falling_s = 0.0

    @property
    def loud(self) -> bool:
        return self.rise > LOUD

    @property
    def faint(self) -> bool:
        """Hardly louder than air, which chatter never is."""
        return self.air_is_known and not self.loud

    @property
    def fading(self) -> bool:
        """The vibration is dying away, as when the tool leaves."""
        return self._of_cut(self.envelope.level(self._span_s))[1] < 0.4

    @property
    def ringing(self) -> bool:
        return self._falling_s > RING_DOWN_S

    @property
    def surging(self) -> bool:
        """The level has fallen, risen and fallen again, or the reverse. Chatter right beside a harmonic beats so."""
        _, level = self._course(max(self.entry_sample or 0, self.envelope.samples - round(SURGE_S * self._rate_hz)))
        span = self.envelope.count(self._span_s)
        stride, since = max(span // 2, 1), 0
        swings, rising, low, high = 0, None, np.inf, 0.0
        for value in running_mean(level, min(span, len(level)))[span::stride].tolist():
            low, high, since = min(low, value), max(high, value), since + stride
            if (value > SURGE * low and rising is not True) or (high > SURGE * value and rising is not False):
                swings, rising, low, high, since = swings + 1, value > SURGE * low, value, value, 0
            elif rising is not None:
                low, high = (high, high) if rising else (low, low)
        return swings >= 3 and since < self.envelope.count(LAST_SWING_S)

    @property
    def _dying(self) -> bool:
        """The level is falling fast, as when the wall rings after a knock or an exit."""
        span = self.envelope.count(self._span_s)
        frames = self.envelope.frames.last(2 * span + self.envelope.count(0.05))[self._live]
        return bool(np.max(frames[:, :span].sum(axis=1) / frames[:, -span:].sum(axis=1)) > 8)

    @property
    def _rubbing(self) -> bool:
        recent = self._since_exit_s < RUBBING_S and self.rise < 10 * CLEAR
        return recent and self._of_cut(self._level)[-1] < RUBBING

    @property
    def _since_exit_s(self) -> float:
        return np.inf if self.exit_sample is None else (self.envelope.samples - self.exit_sample) / self._rate_hz

    def listen(self, live: BoolArray, *, step_s: float, revolution_s: float, chattering: bool) -> None:
        """Look at the level of the `live` sensors since the last update, and end the cut if it has plainly fallen."""
        self._live = np.repeat(live, BANDS)
        self._step_s = step_s
        self._span_s = max(revolution_s, 0.04)
        before = self._level
        self._level = np.where(self._live, self.envelope.level(max(revolution_s, 0.1)), np.nan)
        self._cut = np.where(np.isnan(self._cut), self._level, self._cut)
        falling = (self._level / before)[self._cut_bands()].max() < 0.7
        self._falling_s = self._falling_s + step_s if falling else 0.0
        if self.in_cut and self._fell(chattering):
            self._leave()
        ratios = self._level / self._air
        ratios = np.sort(ratios[~np.isnan(ratios)])
        self.rise = float(ratios[-2]) if len(ratios) else 1.0

    def doubt_first_cut(self) -> None:
        """A faint cut that the recording began in was the idle spindle after all, if the level now leaps."""
        if self.in_cut and not self.air_is_known and np.sort((self._level / self._cut)[self._live])[-2] > 2 * CLEAR:
            self.in_cut, self.entry_sample, self._air, self.rise = False, None, self._cut, 2 * CLEAR

    def judge(self, *, teeth: bool, tooth_s: float, tonal: bool) -> None:
        """Start, keep or end the cut, given whether the spectrum shows teeth at work, or is ruled by one line."""
        self.toothless_s = 0.0 if teeth else self.toothless_s + self._step_s
        if teeth and not self.in_cut and not (self._dying or self.ringing or self._rubbing):
            self._enter(tooth_s)
        elif self.in_cut and self.toothless_s > 0.15 and self._quieter():
            self._leave()
        elif not self.in_cut:
            self._learn_air(NEW_TONE_S if tonal and self.rise > CLEAR else NEW_AIR_S)
        elif teeth or self.toothless_s > 1:
            self._cut = np.where(self._live, self._cut**0.75 * self._level**0.25, self._cut)

    @property
    def settled(self) -> bool:
        """The wall no longer rings from the last cut."""
        return self._since_exit_s > SETTLE_S and not (self._since_exit_s < RINGING_S and self.loud)

    def _cut_bands(self) -> IntArray:
        """The three bands that show the cut best."""
        contrast = self._cut / self._air if self.air_is_known else self._cut
        return np.argsort(np.where(self._live & ~np.isnan(contrast), contrast, 0))[-3:]

    def _of_cut(self, level: FloatArray) -> list[float]:
        """A level over the cut's in those bands, lowest first."""
        return sorted((level / self._cut)[self._cut_bands()].tolist())

    def _fell(self, chattering: bool) -> bool:
        span = self.envelope.count(self._span_s)
        frames = self.envelope.frames.last(span + self.envelope.count(self._step_s))
        if frames.shape[1] <= span:
            return False
        means = running_mean(frames[self._live], span)
        cut, air = self._cut[self._live, None], self._air[self._live, None]
        # Chatter that dies away falls as far as a cut that ends, so then only the level of air tells.
        if self.air_is_known and np.any(cut > CLEAR * air):
            scatter = 4 / np.sqrt(self.envelope.centres_hz[self._live, None] * self._span_s)
            limit = np.fmax(cut * (0 if chattering else FALLEN), air * (1.5 + scatter))
            return bool((means < limit).all(axis=0).any())
        fall = np.sort(means / cut, axis=0)
        return not chattering and bool(np.any((fall[1] < 2 * FALLEN) & (fall[BANDS // 2 - 1] < 0.1)))

    def _quieter(self) -> bool:
        fallen = self._of_cut(self._level)[1] < 0.5
        if self.air_is_known and self.rise > CLEAR and self.toothless_s < 1 and not self.ringing:
            return False  # Far above air: the speed is changing, which hides the teeth.
        return bool(fallen or self.toothless_s > (TOOTHLESS_S if self.loud else 1))

    def _learn_air(self, patience_s: float) -> None:
        level_holds = 0.6 < self.rise / self._loud_rise < 1.7
        self._loud_s = self._loud_s + self._step_s if self.loud and (level_holds or self._loud_s > patience_s) else 0.0
        self._loud_rise = self._loud_rise**0.7 * self.rise**0.3
        if not self.settled:
            return
        self._air = np.where(np.isnan(self._air), self._level, self._air)
        if self._loud_s > patience_s:
            follow = np.array(0.5)
        else:
            follow = np.where(self._level < self._air, 0.4, 0.0 if self.loud else 0.1)
        self._air = np.where(self._live, self._air ** (1 - follow) * self._level**follow, self._air)

    def _enter(self, tooth_s: float) -> None:
        self.air_is_known |= self.loud
        self.in_cut, self._cut, self._loud_s = True, self._level, 0.0
        if not self.air_is_known:
            self._air[:] = np.nan
        first, level = self._course(self.exit_sample or 0)
        span = min(self.envelope.count(self._span_s), len(level))
        means = running_mean(level, span)
        quiet, now = np.quantile(means, 0.1), means[-1]
        if now < 1.5 * quiet:
            self.entry_sample = first * self.envelope.hop if first else 0
            return
        # The last span that was still quiet ends just after the first tooth.
        start = np.flatnonzero(means < min(2 * quiet, np.sqrt(quiet * now)))[-1] + span
        steps = np.flatnonzero(level[start - span : start] < 1.5 * quiet)
        start += steps[-1] + 1 - span if len(steps) else 0
        # The tool reached the wall, on average, half a tooth period before a tooth first struck it.
        sample = (first + start) * self.envelope.hop - round(tooth_s / 2 * self._rate_hz)
        self.entry_sample = max(int(sample), (self.exit_sample or 0) + 1)

    def _leave(self) -> None:
        first, level = self._course(self.entry_sample or 0)
        span = min(self.envelope.count(self._span_s), len(level))
        means = running_mean(level, span)
        recent = max(len(means) - self.envelope.count(self.toothless_s + self._step_s + self._span_s), 0)
        lowest = recent + int(np.argmin(means[recent:]))
        threshold = max(min(2 * means[lowest], np.sqrt(means[lowest])), FALLEN / 2)
        above = np.flatnonzero(means[: lowest + 1] > threshold)
        end = above[-1] + 1 if len(above) else lowest
        self.exit_sample = int(first + end) * self.envelope.hop
        self.in_cut, self.air_is_known = False, True

    def _course(self, since_sample: int) -> tuple[int, FloatArray]:
        """The first frame's number, and the level of the cut's bands from then on, where 1 is the cut's."""
        frames = self.envelope.frames.last(max(self.envelope.frames.count - since_sample // self.envelope.hop, 1))
        bands = self._cut_bands()
        return self.envelope.frames.count - frames.shape[1], (frames[bands] / self._cut[bands, None]).mean(axis=0)
