"""Turns the belief about the wall into one steady piece of advice."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice
from engine.estimation.estimates import Status
from engine.estimation.experience import Experience
from engine.estimation.forecast import next_pass
from engine.estimation.lobes import Place, dynamics_of, walls_at
from engine.estimation.speed_dial import SpeedDial
from engine.estimation.speed_risk import NEAR_CHATTER, SpeedRisk, by_frequencies, by_lobes
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import Dynamics, growth_rate

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 16
PLACES = (0.05, 0.3, 0.5, 0.7, 0.95)
REFRESH_S = 2.0
SAME_SPEED = 0.004
# Expected shares of the cut that chatter.
SAFE_RISK = 0.15
WORTH_MOVING = 0.12
HIGH_RISK = 0.5
# Costs, on the same scale.
BETWEEN_STEPS = 0.05
PER_SPEED_CHANGE = 0.2
CHANGE_OF_MIND = 0.1
CHATTERED_THERE = 0.25
SMALLER_DEPTHS = np.array([0.8, 0.65, 0.5, 0.4, 0.3, 0.2])
FIRST_LISTEN_S = 1.0  # The first estimates are too rough to act on.

KEEP = "Keep speed"
WAITING = Advice(Action.NONE, "No advice yet", "The wall's modes are still being measured.")


@dataclass(frozen=True)
class Chatter:
    """Chatter that was heard."""

    rpm: float
    hz: float | None
    place: tuple[int, int]  # Part and pass.


class Advisor:
    """Give it every update, or about one a second, in order and off the update path. It reads no clock."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._advice = WAITING
        self._made: tuple[float, object, float] = (-math.inf, None, 0.0)  # Time, situation and speed.
        self._rpm = job.cut.spindle_rpm
        self._dial = SpeedDial(job)
        self._informed_s = -math.inf if job.mode or job.tool.mode else math.inf
        self._chatter: Chatter | None = None
        self._experience = Experience(job)

    def advise(self, update: Update) -> Advice:
        job = self._job
        self._note(update)
        if job.cut.spindle_rpm == 0:
            return Advice(Action.NONE, "No advice", "There is no spindle.")
        if not job.tool.flutes:
            return Advice(Action.NONE, "No advice", "Give the number of flutes in the job.")
        if update.state == State.FAULT or update.suspended:
            return Advice(
                Action.NONE, "No advice", "Estimates are suspended." if update.suspended else "No valid signal."
            )
        if not self._rpm:
            return Advice(Action.NONE, "No advice yet", "The spindle speed is not known.")
        if update.time_s < self._informed_s:
            return WAITING
        situation = update.part, update.pass_number, update.in_cut, self._chatter is None
        time_s, before, rpm = self._made
        stale = not 0 <= update.time_s - time_s < (REFRESH_S if update.in_cut else 5 * REFRESH_S)
        if stale or situation != before or abs(rpm / self._rpm - 1) > SAME_SPEED:
            self._made = update.time_s, situation, self._rpm
            self._advice = self._decide(update, self._rpm, job.tool.flutes)
        return self._advice

    def _note(self, update: Update) -> None:
        if update.spindle_rpm and update.in_cut:
            self._rpm = update.spindle_rpm
            self._dial.calibrate(self._rpm)
        if any(mode.status == Status.TRACKED for mode in update.modes):
            self._informed_s = min(self._informed_s, update.time_s + FIRST_LISTEN_S)
        self._experience.note(update)
        place = update.part, update.pass_number
        if update.state == State.CHATTER and self._rpm:
            self._chatter, self._informed_s = Chatter(self._rpm, update.chatter_hz, place), -math.inf
        elif self._chatter and self._rpm and update.in_cut:
            # Chatter counts against a speed until another pass has been cut at it, or the speed is changed.
            moved = abs(self._chatter.rpm / self._rpm - 1) > 2 * SAME_SPEED
            progress = update.belief.progress if update.belief else None
            if moved or (place != self._chatter.place and (progress is None or progress > PLACES[-2])):
                self._chatter = None

    def _places(self, update: Update) -> list[Place | None]:
        """The next pass or, in a cut, what is left of this one and the next."""
        belief, number = update.belief, next_pass(update)
        if belief is None or not belief.passes:
            return [None]
        if number != update.pass_number:
            return [Place(number, progress) for progress in PLACES]
        rest = [Place(number, progress) for progress in PLACES if progress > belief.progress]
        return [None, *rest, *(Place(number + 1, progress) for progress in PLACES[::2] if number < belief.passes)]

    def _decide(self, update: Update, rpm: float, flutes: int) -> Advice:
        job, heard = self._job, self._chatter
        cutter, walls = Cutter.of(job, next_pass(update) - 1), walls_at(update, DRAWS, self._places(update))
        dynamics = dynamics_of(job, walls, DRAWS, self._experience.force_scales(DRAWS))
        if cutter and dynamics and job.cut.axial_depth_mm:
            return self._by_lobes(update, rpm, cutter, dynamics, job.cut.axial_depth_mm / 1e3)
        if heard is None:
            reason = (
                "No chatter is heard. From frequencies alone it cannot be foreseen: that needs the wall and the cut."
            )
            return Advice(Action.KEEP, KEEP, reason, frequencies_only=True)
        if walls is None and heard.hz is None:
            return WAITING
        setting, risk = self._best(rpm, lambda grid: by_frequencies(walls, heard.hz, cutter, 60 / (grid * flutes)))
        action = Action.SPEED if risk < HIGH_RISK else Action.NO_STABLE_SPEED
        outlook = "This speed should calm it" if action == Action.SPEED else "No speed stands out, so cut less deep"
        reason = f"{self._heard(update)} {outlook}. This is from frequencies alone."
        return replace(self._change(action, reason, setting), frequencies_only=True)

    def _by_lobes(self, update: Update, rpm: float, cutter: Cutter, dynamics: Dynamics, depth_m: float) -> Advice:
        here, idle = by_lobes(cutter, dynamics, np.array([rpm]), depth_m), self._experience.idle_risk
        present, resonant = float(here.chatter[0]), here.resonance[0] > HIGH_RISK
        chattering = self._chatter is not None and (update.in_cut or present > SAFE_RISK / 3)
        # Risk that the model also sees where the cut was just stable is no reason to upset that cut. Advice that is
        # being shown is withdrawn only when the need for it has clearly gone.
        rising = present - (idle or 0) > (SAFE_RISK / 2 if self._advice.action == Action.SPEED else SAFE_RISK)
        if not (chattering or rising or resonant):
            unlikely = "Chatter is unlikely at this speed over the next pass."
            return Advice(
                Action.KEEP, KEEP, unlikely if present <= SAFE_RISK else "Stable, but perhaps near the limit."
            )
        if chattering:
            why, present = self._heard(update), max(present, HIGH_RISK)
        elif rising:
            why = f"Chatter is {'likely' if present - (idle or 0) > HIGH_RISK else 'possible'} ahead at the present speed."
        else:
            why = "A tooth harmonic is on a mode, which marks the surface."

        setting, risk = self._best(rpm, lambda grid: by_lobes(cutter, dynamics, grid, depth_m))
        moves = abs(setting * self._dial.scale / rpm - 1) > SAME_SPEED
        if moves and risk <= SAFE_RISK and (present - risk > WORTH_MOVING / 2 or resonant):
            return self._change(Action.SPEED, f"{why} This speed should be stable over the next pass.", setting)
        if moves and present - risk > WORTH_MOVING and risk < 2 * SAFE_RISK:
            return self._change(Action.SPEED, f"{why} This speed is safer, though not certain.", setting)
        if not chattering and (present < HIGH_RISK or (idle is not None and present - idle < HIGH_RISK)):
            return Advice(Action.KEEP, KEEP, f"{why} No other speed is clearly better.")
        shallower = growth_rate(cutter, dynamics, setting * self._dial.scale, depth_m * SMALLER_DEPTHS)
        if (safe := SMALLER_DEPTHS[(shallower > 0).mean(axis=0)[0] <= SAFE_RISK / 2]).size:
            reason = f"{why} No speed in range is safe at {1e3 * depth_m:g} mm."
            return self._change(Action.DEPTH, reason, setting, float(f"{1e3 * depth_m * safe[0]:.2g}"))
        return self._change(Action.NO_STABLE_SPEED, f"{why} Support or damp the wall, or widen the range.", setting)

    def _heard(self, update: Update) -> str:
        """Names the mode rather than the frequency, which moves, so that the words hold still."""
        hz = self._chatter.hz if self._chatter else None
        near = [(abs(mode.frequency_hz.value / hz - 1), mode.number) for mode in update.modes] if hz else []
        distance, number = min(near, default=(1.0, 0))
        return f"Mode {number} chattered." if distance < NEAR_CHATTER else "Chatter was heard."

    def _best(self, rpm: float, judge: Callable[[FloatArray], SpeedRisk]) -> tuple[float, float]:
        """The best setting in the allowed range, and its risk."""
        settings, on_step = self._dial.choices(rpm, self._advice.rpm)
        true_rpm = settings * self._dial.scale
        risk = judge(true_rpm)
        cost = risk.cost + BETWEEN_STEPS * ~on_step + PER_SPEED_CHANGE * np.abs(true_rpm / rpm - 1)
        cost -= CHANGE_OF_MIND * (settings == self._advice.rpm)
        if self._chatter:
            cost += CHATTERED_THERE * (np.abs(true_rpm / self._chatter.rpm - 1) < 2 * SAME_SPEED)
        best = int(np.argmin(cost))
        return float(settings[best]), float(risk.chatter[best])

    def _change(self, action: Action, reason: str, rpm: float, depth_mm: float | None = None) -> Advice:
        percent, tooth_mm = self._dial.percent(rpm), self._job.cut.feed_per_tooth_mm
        feed = float(round(tooth_mm * (self._job.tool.flutes or 1) * rpm)) if tooth_mm else None
        speed = f"{rpm:,.0f} rpm".replace(",", "\u202f") + (f" ({percent:g} %)" if percent else "")
        headline = {Action.SPEED: speed, Action.DEPTH: f"Depth {depth_mm} mm at {speed}"}.get(action)
        if headline and feed:
            reason += f" Feed {feed:.0f} mm/min."
        return Advice(action, headline or "No stable speed in range", reason, rpm, percent, feed, depth_mm)
