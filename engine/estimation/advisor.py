"""Turns the belief about the wall into one steady piece of advice."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice, is_measured
from engine.estimation.estimates import ModalDraws
from engine.estimation.experience import Experience
from engine.estimation.forecast import next_pass
from engine.estimation.lobes import TELLING_GROWTH_PER_S, Place, dynamics_of, walls_at
from engine.estimation.speed_dial import SpeedDial
from engine.estimation.speed_risk import NEAR_CHATTER, SpeedRisk, by_frequencies, by_lobes, chatters_anywhere
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import Dynamics, growth_rate

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 16
PLACES = np.linspace(0.02, 0.98, 8).tolist()
REFRESH_S = 2.0
SAME_SPEED = 0.002
# Chatter counts against its speed until most of another pass has been cut calmly at it, or for this long.
CALM_PROGRESS, CALM_S = 0.7, 120.0
# Expected shares of the cut that chatter.
WORTH_MOVING = 0.06
TOLERABLE = 0.25
# Probabilities.
REMOTE, UNLIKELY, LIKELY = 0.1, 0.25, 0.5
# Costs, on the scale of the shares.
BETWEEN_STEPS = 0.03
PER_SPEED_CHANGE = 0.2
CHANGE_OF_MIND = 0.05
CHANGE_OF_GUESS = 0.2  # By frequencies alone, many speeds are about as good.
CHATTERED_THERE = 0.5
CHATTER_SPAN = 0.008  # Around a speed that chattered.
DETOUR = 0.03  # A speed further than this from the programmed one is left again when the wall allows.
LATER_PASSES = np.array([1, 2, 4, 8])  # After the next, whose ends must allow it too.
SMALLER_DEPTHS = np.array([0.8, 0.65, 0.5, 0.4, 0.3, 0.2])

KEEP = "Keep speed"
WAITING = Advice(Action.NONE, "No advice yet", "The wall's modes are not yet measured well enough.")
NEAR_LIMIT = Advice(Action.KEEP, KEEP, "The cut may be near its limit, but the lobes give no clear cause to move.")
UNFORESEEN = "No chatter is heard. From frequencies alone, without the wall and the cut, it cannot be foreseen."

Judge = Callable[[FloatArray], SpeedRisk]


@dataclass(frozen=True)
class Chatter:
    """Chatter that was heard."""

    rpm: float
    hz: float | None
    place: tuple[int, int]  # Part and pass.
    time_s: float
    explained: bool  # By the lobes.


@dataclass(frozen=True)
class Outlook:
    """The cut to come, for each possible wall at each of some places."""

    cutter: Cutter
    dynamics: Dynamics
    depth_m: float
    places: int

    def risk(self, rpm: FloatArray) -> SpeedRisk:
        return by_lobes(self.cutter, self.dynamics, rpm, self.depth_m, places=self.places)

    def growth(self, rpm: float) -> FloatArray:
        """As (places, draws)."""
        return growth_rate(self.cutter, self.dynamics, rpm, self.depth_m).reshape(self.places, -1)

    def safe_depths_mm(self, rpm: float) -> list[float]:
        """Smaller ones, the deepest first."""
        depths_mm = np.array([float(f"{depth:.2g}") for depth in 1e3 * self.depth_m * SMALLER_DEPTHS])
        growth = growth_rate(self.cutter, self.dynamics, rpm, depths_mm / 1e3)[:, 0]
        return depths_mm[chatters_anywhere(growth, self.places) <= UNLIKELY].tolist()


class Advisor:
    """Give it every update, or about one a second, in order and off the update path. It reads no clock."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._advice = WAITING
        self._made: tuple[float, object, float] = (-math.inf, None, 0.0)  # Time, situation and speed.
        self._rpm = job.cut.spindle_rpm
        self._dial = SpeedDial(job)
        self._informed = bool(job.mode or job.tool.mode)
        self._chatter: Chatter | None = None
        self._shunned_rpm: deque[float] = deque(maxlen=4)  # They chattered, and the lobes could not say why.
        self._experience = Experience(job)
        self._diverted = False  # The spindle is at a speed that was advised.

    def advise(self, update: Update) -> Advice:
        job = self._job
        if job.cut.spindle_rpm == 0:
            return Advice(Action.NONE, "No advice", "There is no spindle.")
        if not job.tool.flutes:
            return Advice(Action.NONE, "No advice", "Give the number of flutes in the job.")
        if update.suspended:
            return Advice(Action.NONE, "No advice", "Estimates are suspended.")
        if update.state == State.FAULT:
            return Advice(Action.NONE, "No advice", "There is no valid signal.")
        self._note(update)
        if not self._rpm:
            return Advice(Action.NONE, "No advice yet", "The spindle speed is not known.")
        if not self._informed:
            return WAITING
        trouble = self._chatter and self._chatter.place, update.state == State.WARNING
        situation = update.part, update.pass_number, update.in_cut, trouble
        time_s, before, rpm = self._made
        stale = not 0 <= update.time_s - time_s < (REFRESH_S if update.in_cut else 5 * REFRESH_S)
        belied = update.state == State.CHATTER and self._advice.action in (Action.KEEP, Action.NONE)
        if stale or belied or situation != before or abs(rpm / self._rpm - 1) > SAME_SPEED:
            self._made = update.time_s, situation, self._rpm
            self._advice = self._decide(update, self._rpm, job.tool.flutes)
        return self._advice

    def _note(self, update: Update) -> None:
        if update.spindle_rpm and update.in_cut:
            before, self._rpm = self._rpm, update.spindle_rpm
            self._dial.calibrate(self._rpm, self._advice.rpm)
            if before and abs(before / self._rpm - 1) > CHATTER_SPAN:
                self._diverted = self._advice.rpm is not None and abs(self._advice.rpm / self._rpm - 1) < DETOUR
        self._informed = self._informed or is_measured(update)
        self._experience.note(update)
        heard, place = self._chatter, (update.part, update.pass_number)
        if update.state == State.CHATTER and self._rpm:
            explained = self._experience.explains_chatter
            self._chatter, self._informed = Chatter(self._rpm, update.chatter_hz, place, update.time_s, explained), True
            if not (explained or self._is_shunned(self._rpm)):
                self._shunned_rpm.append(self._rpm)
        elif heard and self._rpm and update.in_cut:
            passed = place != heard.place and (update.belief is None or update.belief.progress > CALM_PROGRESS)
            if passed or abs(heard.rpm / self._rpm - 1) > CHATTER_SPAN or update.time_s - heard.time_s > CALM_S:
                self._chatter = None

    def _is_shunned(self, rpm: float) -> bool:
        return any(abs(rpm / other - 1) < CHATTER_SPAN for other in self._shunned_rpm)

    def _places(self, update: Update) -> list[Place | None]:
        """The next pass or, in a cut, what is left of this one and the next."""
        belief, number = update.belief, next_pass(update)
        if belief is None or not (belief.passes and self._job.wall):
            return [None]
        if (not update.in_cut and not 0 < belief.progress < 1) or not update.pass_number:
            return [Place(number, progress) for progress in PLACES]
        rest = [Place(number, progress) for progress in PLACES[1::2] if progress > belief.progress]
        following = [Place(number + 1, progress) for progress in PLACES if number < belief.passes]
        return [None, *rest, *self._alike(update, following)]

    def _alike(self, update: Update, places: list[Place]) -> list[Place | None]:
        """Those that are cut in the same direction as the pass at hand. A zigzag alternates up- and down-milling."""
        cutter = Cutter.of(self._job, next_pass(update) - 1)
        return [place for place in places if Cutter.of(self._job, place.pass_number - 1) == cutter]

    def _span(self, update: Update) -> str:
        """The places in words."""
        last = self._places(update)[-1]
        if update.belief is None or update.belief.model is None:
            return "for the wall as it is now" if update.modes else "as far as the tool's own modes tell"
        if last is None or (last.pass_number == update.pass_number and update.in_cut):
            return "in the rest of this pass"
        return "in the next pass" if last.pass_number > update.pass_number else "on the next part"

    def _outlook(self, update: Update, walls: ModalDraws | None) -> Outlook | None:
        job, cutter = self._job, Cutter.of(self._job, next_pass(update) - 1)
        dynamics = dynamics_of(job, walls, DRAWS, self._experience.force_scales(DRAWS))
        if not (cutter and dynamics and job.cut.axial_depth_mm):
            return None
        return Outlook(cutter, dynamics, job.cut.axial_depth_mm / 1e3, len(dynamics.frequency_hz) // DRAWS)

    def _threat(self, update: Update, rpm: float, outlook: Outlook) -> float:
        """The probability of chatter to come at this speed, given the places that have been stable at it.

        Chatter must grow clearly faster ahead than there, so a model that is merely too gloomy upsets no cut.
        """
        passes = {update.pass_number - 1, update.pass_number, *(p.pass_number for p in self._places(update) if p)}
        calm = self._alike(update, self._experience.calm_places(passes)) + [None] * (update.state == State.STABLE)
        past = self._outlook(update, walls_at(update, DRAWS, calm)) if calm else None
        survived = past.growth(rpm).max(axis=0, initial=0) if past else 0
        return float(np.mean(outlook.growth(rpm).max(axis=0) > survived + TELLING_GROWTH_PER_S))

    def _decide(self, update: Update, rpm: float, flutes: int) -> Advice:
        heard, walls = self._chatter, walls_at(update, DRAWS, self._places(update))
        cutter, outlook = Cutter.of(self._job, next_pass(update) - 1), self._outlook(update, walls)
        if outlook and (heard is None or heard.explained):
            return self._by_lobes(update, rpm, outlook)
        if heard is None:
            return Advice(Action.KEEP, KEEP, UNFORESEEN, frequencies_only=True)
        if walls is None and heard.hz is None:
            return WAITING

        def judge(grid: FloatArray) -> SpeedRisk:
            risk = by_frequencies(walls, heard.hz, cutter, 60 / (grid * flutes))
            return risk._replace(cost=risk.cost + outlook.risk(grid).cost) if outlook else risk

        setting, risk = self._best(rpm, judge, CHANGE_OF_GUESS)
        why = self._heard(update) + (" The lobes do not explain it." if outlook else "")
        if risk.chatter < LIKELY and not self._is_shunned(setting * self._dial.scale):
            advice = self._change(Action.SPEED, f"{why} From frequencies alone, this should calm it.", setting)
        else:
            advice = self._change(Action.NO_STABLE_SPEED, f"{why} From frequencies alone: cut less deep.", setting)
        return replace(advice, frequencies_only=True)

    def _by_lobes(self, update: Update, rpm: float, outlook: Outlook) -> Advice:
        here, span = outlook.risk(np.array([rpm])).at(0), self._span(update)
        chattering = self._chatter is not None and (update.in_cut or here.anywhere > UNLIKELY)
        threat = self._threat(update, rpm, outlook) if here.anywhere > UNLIKELY and not chattering else 0
        # Advice that is being shown is withdrawn only when the need for it has clearly gone.
        threatened, resonant = threat > (UNLIKELY if self._advice.rpm else LIKELY), here.resonance > LIKELY
        if chattering:
            why = self._heard(update)
        elif threatened:
            why = "Chatter threatens."
        elif resonant:
            why = "A tooth harmonic is on a mode, which marks the surface."
        elif (programmed := self._job.cut.spindle_rpm) and self._may_return(update, rpm, programmed):
            return self._change(Action.SPEED, "The programmed speed should be stable from here on.", programmed)
        elif update.state != State.WARNING and here.anywhere <= (REMOTE if self._advice == NEAR_LIMIT else UNLIKELY):
            return Advice(Action.KEEP, KEEP, f"Chatter is unlikely {span}.")
        else:
            return NEAR_LIMIT

        setting, best = self._best(rpm, outlook.risk, CHANGE_OF_MIND)
        moves = abs(setting * self._dial.scale / rpm - 1) > SAME_SPEED
        safer = best.cost < here.cost if chattering else threatened and here.chatter - best.chatter > WORTH_MOVING
        smoother = resonant and best.resonance <= UNLIKELY and best.anywhere <= UNLIKELY
        if moves and (safer or smoother) and best.chatter < TOLERABLE:
            promise = f"This should be stable {span}." if best.anywhere <= UNLIKELY else "This is safer, but not sure."
            return self._change(Action.SPEED, f"{why} {promise}", setting)
        if not chattering and not (threatened and here.chatter > TOLERABLE):
            return Advice(Action.KEEP, KEEP, f"{why} No other speed is clearly better.")
        if depths_mm := outlook.safe_depths_mm(setting * self._dial.scale):
            depth_mm = self._advice.depth_mm if self._advice.depth_mm in depths_mm[:2] else depths_mm[0]
            reason = f"{why} No speed in range is safe at {1e3 * outlook.depth_m:g} mm."
            return self._change(Action.DEPTH, reason, setting, depth_mm)
        return self._change(Action.NO_STABLE_SPEED, f"{why} Support or damp the wall.", setting)

    def _may_return(self, update: Update, rpm: float, programmed: float) -> bool:
        """Whether a detour that was advised is over, so that the job can take the time that it was planned to."""
        belief, true_rpm = update.belief, programmed * self._dial.scale
        if not (self._diverted and belief and belief.model and belief.passes) or self._is_shunned(true_rpm):
            return False
        if abs(true_rpm / rpm - 1) < DETOUR or not self._dial.allows(programmed):
            return False
        later = [number for number in (next_pass(update) + LATER_PASSES).tolist() if number <= belief.passes]
        ends = [Place(number, progress) for number in later for progress in (PLACES[0], PLACES[-1])]
        for places in (self._places(update), self._alike(update, ends)):
            if places and (outlook := self._outlook(update, walls_at(update, DRAWS, places))):
                risk = outlook.risk(np.array([true_rpm])).at(0)
                if max(risk.anywhere, risk.resonance) > (UNLIKELY if self._advice.rpm == programmed else REMOTE):
                    return False
        return True

    def _heard(self, update: Update) -> str:
        """Names the mode rather than the frequency, which moves, so that the words hold still."""
        hz = self._chatter.hz if self._chatter else None
        near = [(abs(mode.frequency_hz.value / hz - 1), mode.number) for mode in update.modes] if hz else []
        distance, number = min(near, default=(1.0, 0))
        return f"Mode {number} chattered." if distance < NEAR_CHATTER else "Chatter was heard."

    def _best(self, rpm: float, judge: Judge, loyalty: float) -> tuple[float, SpeedRisk]:
        """The best setting in the allowed range, and its risk."""
        settings = self._dial.choices(rpm)
        finalists = settings[np.argsort(self._costs(settings, rpm, judge)[0])[:2]]
        settings = np.union1d(self._dial.near(finalists, rpm), [self._advice.rpm or finalists[0], *finalists])
        cost, risk = self._costs(settings, rpm, judge)
        best = int(np.argmin(cost - loyalty * (settings == self._advice.rpm)))
        return float(settings[best]), risk.at(best)

    def _costs(self, settings: FloatArray, rpm: float, judge: Judge) -> tuple[FloatArray, SpeedRisk]:
        true_rpm = settings * self._dial.scale
        risk = judge(true_rpm)
        cost = risk.cost + PER_SPEED_CHANGE * np.abs(true_rpm / rpm - 1)
        cost += BETWEEN_STEPS * np.array([self._dial.percent(setting) is None for setting in settings])
        cost += CHATTERED_THERE * np.array([self._is_shunned(each) for each in true_rpm])
        return cost, risk

    def _change(self, action: Action, reason: str, rpm: float, depth_mm: float | None = None) -> Advice:
        percent, tooth_mm = self._dial.percent(rpm), self._job.cut.feed_per_tooth_mm
        feed = float(round(tooth_mm * (self._job.tool.flutes or 1) * rpm)) if tooth_mm else None
        speed = f"{rpm:.0f} rpm" + (f" ({percent:g} %)" if percent else "")
        headline = {Action.SPEED: f"Set {speed}", Action.DEPTH: f"Depth {depth_mm} mm at {speed}"}.get(action)
        if headline is None:
            reason += f" It should chatter least at {speed}."
        elif feed:
            reason += f" Feed {feed:.0f} mm/min."
        return Advice(action, headline or "No stable speed in range", reason, rpm, percent, feed, depth_mm)
