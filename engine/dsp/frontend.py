"""The causal front end: signal quality, spindle speed, in cut or in air, and chatter, once per update."""

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.chatter import ChatterAlarm, Scene
from engine.dsp.comb import Comb
from engine.dsp.condition import Condition, State
from engine.dsp.engagement import CLEAR, Engagement
from engine.dsp.hearing import Ear, Heard
from engine.dsp.lock import CERTAIN, LOCKED
from engine.dsp.quality import Flaw, find_flaw
from engine.dsp.ring import Ring
from engine.dsp.speed import SpeedTracker
from engine.dsp.symptoms import find_imbalance, find_suspect
from engine.dsp.tachometer import Rotation, read_tachometer
from engine.dsp.teeth import TeethWatch
from engine.job import Job

WINDOW_S = 0.2  # Longer windows would delay the alarm.
WINDOW_REVOLUTIONS = 5  # Fewer would not part a chatter line from the spindle harmonics.
LONGEST_WINDOW_S = 1.2
REPEAT_S = 0.5  # The longest driver buffer whose repetition is noticed.
UNREST_SIDEBANDS, UNREST_S = 18, 1.0  # For this long after so many sidebands, a swing in level may be chatter.
SPEED_NOTICE = 0.02
TRUST_TONES_S = 3.0  # Until then, a recording that began quietly may have begun in a faint cut.


class FrontEnd:
    def __init__(self, job: Job, *, rate_hz: float, clip_level: float | None = None) -> None:
        self.history_samples = round(LONGEST_WINDOW_S * rate_hz)
        self._job, self._rate_hz, self._clip_level = job, rate_hz, clip_level
        kinds = [sensor.kind for sensor in job.sensor]
        self._columns = job.vibration_columns or [i for i, kind in enumerate(kinds) if kind == "force"]
        self._tachometer = kinds.index("tachometer") if "tachometer" in kinds else None
        self._ears = [Ear(job, column, rate_hz=rate_hz) for column in self._columns]
        uneven = len(set(job.tool.pitch_deg or ())) > 1
        self._speed = SpeedTracker((job.cut.spindle_rpm or 0) / 60 or None, job.tool.flutes, uneven=uneven)
        self._engagement = Engagement(len(self._columns), rate_hz=rate_hz)
        self._teeth = TeethWatch(self._speed, self._engagement, rate_hz=rate_hz)
        self._alarm = ChatterAlarm()
        self._samples = self._updates = 0
        self._unseen_s = 0.0
        self._calm_s = UNREST_S

    def assess(self, ring: Ring) -> Condition:
        """The condition at the ring's newest sample. Call it at every update, with no more than a second between."""
        fresh, self._samples = ring.count - self._samples, ring.count
        self._updates += 1
        step_s = fresh / self._rate_hz
        history = ring.last(self.history_samples)
        flaws = [self._flaw(history, column, fresh) for column in range(len(history))]
        for ear in self._ears:
            ear.unbroken = ear.unbroken + fresh if flaws[ear.column] in (None, Flaw.CLIPPED) else 0
        if self._job.cut.spindle_rpm == 0 or not self._columns:
            return self._condition(flaws, None)

        envelope = self._engagement.envelope
        envelope.extend([ring.last(ring.count - envelope.samples)[column] for column in self._columns])
        rotation = self._read_tachometer(history)
        if any(ear.unbroken for ear in self._ears):
            self._follow(history, rotation, step_s)
        else:
            self._end_cut()
        return self._condition(flaws, rotation)

    def _flaw(self, history: FloatArray, column: int, fresh: int) -> Flaw | None:
        if column == self._tachometer:
            return None if np.isfinite(history[column, -fresh:]).all() else Flaw.MISSING
        signal = history[column, -max(fresh, round(REPEAT_S * self._rate_hz)) :]
        return find_flaw(signal, fresh, rate_hz=self._rate_hz, clip_level=self._clip_level)

    def _window(self, spindle_hz: float | None) -> int:
        seconds = WINDOW_REVOLUTIONS / spindle_hz if spindle_hz else 1.25 * WINDOW_S
        # In steps, so that wander does not change the size of the transform.
        return round(min(max(round(seconds * 40) / 40, WINDOW_S), LONGEST_WINDOW_S) * self._rate_hz)

    def _read_tachometer(self, history: FloatArray) -> Rotation | None:
        if self._tachometer is None:
            return None
        pulses, signal = self._job.sensor[self._tachometer].pulses_per_rev, history[self._tachometer]
        for stretch in (signal[-self._window(None) :], signal):
            if rotation := read_tachometer(stretch, rate_hz=self._rate_hz, pulses_per_rev=pulses):
                break
        return rotation

    def _follow(self, history: FloatArray, rotation: Rotation | None, step_s: float) -> None:
        speed, engagement = self._speed, self._engagement
        tachometer_hz = rotation.spindle_hz if rotation else None
        spindle_hz = tachometer_hz or speed.spindle_hz
        was_cutting = engagement.in_cut
        engagement.listen(
            np.array([ear.unbroken > 0 for ear in self._ears]),
            step_s=step_s,
            revolution_s=min(1 / spindle_hz, 0.25) if spindle_hz else 0.1,
            chattering=self._alarm.state is not State.STABLE or self._calm_s < UNREST_S,
        )
        if speed.comb and speed.comb.evidence < 2 * CERTAIN and self._alarm.state is State.STABLE:
            engagement.doubt_first_cut()
        if was_cutting and not engagement.in_cut:
            self._end_cut()
        window = self._window(spindle_hz)
        heard = [each for ear in self._ears if (each := self._hear(history, ear, window))]
        if not heard:
            return
        best, fit = self._search(history, max(heard, key=lambda each: each.clarity), window, tachometer_hz)
        speed.update(fit, best, chattering=self._alarm.state is State.CHATTER)
        self._unseen_s = 0.0 if speed.seen and not speed.held else self._unseen_s + step_s

        was_cutting = engagement.in_cut
        tooth_s = 1 / speed.comb.tooth_hz if speed.comb else 0.0
        engagement.judge(teeth=self._teeth.at_work(best), tooth_s=tooth_s, tonal=best.tonal)
        speed.confirm(in_cut=engagement.in_cut)
        if engagement.in_cut:
            if speed.comb and not (was_cutting or engagement.air_is_known):
                for ear in self._ears:
                    ear.tones.forget_cut(speed.comb)
            self._watch_chatter(heard, step_s)
        elif was_cutting:
            self._end_cut()
        elif engagement.settled and not engagement.loud:
            for each in heard:
                each.ear.tones.hear(each.spectrum.lines)

    def _end_cut(self) -> None:
        self._speed.restart()
        self._alarm = ChatterAlarm()
        self._calm_s = UNREST_S

    def _hear(self, history: FloatArray, ear: Ear, window: int) -> Heard | None:
        """The window reaches into no earlier pass."""
        engagement = self._engagement
        known = engagement.air_is_known or engagement.loud or engagement.in_cut
        known |= self._samples > TRUST_TONES_S * self._rate_hz
        return ear.hear(history, min(window, self._samples - (engagement.exit_sample or 0)), air_is_known=known)

    def _search(
        self, history: FloatArray, heard: Heard, window: int, tachometer_hz: float | None
    ) -> tuple[Heard, Comb | None]:
        """Try a shorter window too, for a glide or an entry, and a longer one for a slow or faint cut."""
        speed, engagement = self._speed, self._engagement
        fit = speed.search(heard, tachometer_hz)
        others = [window // 3] if engagement.rise > CLEAR or engagement.in_cut else []
        searching = self._updates % 2 == 0 and (engagement.loud or not engagement.air_is_known)
        if not engagement.fading if engagement.in_cut else searching:
            others.append(min(3 * window, self.history_samples))
        for size in others:
            if fit and fit.evidence > CERTAIN:
                break
            if other := self._hear(history, heard.ear, size):
                rival = speed.search(other, tachometer_hz)
                if rival and rival.evidence > max(fit.evidence if fit else 0, LOCKED) + 5:
                    heard, fit = other, rival
        return heard, fit

    def _watch_chatter(self, heard: list[Heard], step_s: float) -> None:
        speed, engagement = self._speed, self._engagement
        assert speed.comb is not None
        best = max(heard, key=lambda each: each.clarity)
        found = [find_suspect(each, speed.comb) for each in heard if each.clarity >= 0.3 * best.clarity]
        self._calm_s = 0.0 if speed.comb.sidebands >= UNREST_SIDEBANDS else self._calm_s + step_s
        surging = self._calm_s < UNREST_S and len(best.lines) > 0 and engagement.surging
        scene = Scene(
            speed_is_sure=speed.seen and speed.steady and not engagement.faint,
            entering=self._samples - (engagement.entry_sample or 0) < 1.5 * self._window(speed.spindle_hz),
            fading=engagement.fading,
            clean=speed.steady and speed.comb.evidence > 3 * CERTAIN and not speed.comb.sidebands,
            surging_hz=float(best.lines.hz[best.lines.power.argmax()]) if surging else None,
        )
        suspect = max(filter(None, found), key=lambda each: each.severity, default=None)
        self._alarm.update(suspect, find_imbalance(best, speed.comb), scene, step_s=step_s)

    def _condition(self, flaws: list[Flaw | None], rotation: Rotation | None) -> Condition:
        speed, engagement, alarm = self._speed, self._engagement, self._alarm
        comb = speed.comb
        rpm = None
        notices = [f"{self._name(i)}: {flaw.value}." for i, flaw in enumerate(flaws) if flaw]
        state, cause = self._state(flaws)
        if state is State.FAULT:
            notices = []
        if rotation:
            rpm = 60 * rotation.spindle_hz
        elif comb and engagement.in_cut and self._unseen_s < 0.45 and (speed.fit or speed.seen):
            rpm = 60 * comb.spindle_hz
        if self._tachometer is not None and not rotation and engagement.in_cut:
            notices.append("The tachometer gives no regular pulses, so the speed comes from the vibration.")
        if comb and not rotation and not speed.speed_is_known:
            rpm = None
            notices.append("The tooth rate is known but not the speed. Give the number of flutes.")
        elif comb and speed.programmed_hz and abs(comb.spindle_hz / speed.programmed_hz - 1) > SPEED_NOTICE:
            notices.append(
                f"The spindle runs at {100 * comb.spindle_hz / speed.programmed_hz:.0f} % of the programmed "
                f"{60 * speed.programmed_hz:g} rpm. The measured speed is used."
            )
        tones_hz = {round(float(hz), 1) for ear in self._ears for hz in ear.tones.lines.hz}
        return Condition(
            state=state,
            cause=cause,
            usable=tuple(flaw is None for flaw in flaws),
            spindle_rpm=rpm,
            spindle_phase=rotation.phase if rotation else None,
            tooth_hz=comb.tooth_hz if comb else None,
            steady=speed.steady or not engagement.in_cut,
            in_cut=engagement.in_cut,
            entry_sample=engagement.entry_sample,
            exit_sample=engagement.exit_sample,
            chatter_hz=alarm.hz if state in (State.CHATTER, State.WARNING) else None,
            chatter_share=alarm.share,
            tones_hz=tuple(sorted(tones_hz.union(self._job.machine.tones_hz))),
            notices=tuple(notices),
        )

    def _state(self, flaws: list[Flaw | None]) -> tuple[State, str]:
        alarm, engagement = self._alarm, self._engagement
        if not self._columns:
            return State.FAULT, "The job has no vibration or force sensor. Add one."
        if alarm.state is State.CHATTER:
            return State.CHATTER, alarm.cause
        if all(flaws[column] for column in self._columns):
            causes = (f"{self._name(i)}: {flaw.value}." for i, flaw in enumerate(flaws) if flaw and i in self._columns)
            return State.FAULT, " ".join(causes)
        if self._job.cut.spindle_rpm == 0:
            return State.LISTENING, ""
        if alarm.state is State.WARNING:
            return State.WARNING, alarm.cause
        if engagement.in_cut and engagement.toothless_s < 1:
            return State.STABLE, ""
        if engagement.in_cut or (engagement.rise > CLEAR and engagement.settled):
            return State.LISTENING, "Louder than air, but no tooth passes are found."
        return State.AIR, ""

    def _name(self, column: int) -> str:
        return self._job.sensor[column].name or f"Sensor {column + 1}"
