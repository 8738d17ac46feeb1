"""Turns the belief about the wall into one steady piece of advice."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice
from engine.estimation.estimates import Status
from engine.estimation.forecast import next_pass
from engine.estimation.lobes import Place, dynamics_of, force_spread, normal_scores, speed_range, walls_at
from engine.estimation.speed_risk import SpeedRisk, by_frequencies, by_lobes
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import growth_rate

if TYPE_CHECKING:
    from engine.update import Update

DRAWS = 16
PLACES = (0.05, 0.3, 0.5, 0.7, 0.95)
REFRESH_S = 2.0
FINE_SPEEDS = 40
SAME_SPEED = 0.004
SPINDLE_ERROR = 0.012  # A speed this near an override step is taken to be that step.
# Expected shares of the cut that chatter.
SAFE_RISK = 0.15
WORTH_MOVING = 0.12
HIGH_RISK = 0.5
# Costs, on the same scale.
BETWEEN_STEPS = 0.05
PER_SPEED_CHANGE = 0.2
CHANGE_OF_MIND = 0.1
SMALLER_DEPTHS = np.array([0.8, 0.65, 0.5, 0.4, 0.3, 0.2])
# What the cut does tells how hard it really cuts. These are the factors considered on the handbook's force.
FORCE_FACTORS = np.exp(np.linspace(-1, 1, 11))
SURPRISE = 0.1  # How often the model is wrong about a cut for other reasons.
EVIDENCE_MEMORY = 0.9  # Per look.
EVIDENCE_WEIGHT = 0.5  # Looks at one wall are far from independent.

WAITING = Advice(Action.NONE, "No advice yet", "No mode of the wall has been measured.")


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
        self._spindle_scale: float | None = None  # True over set speed.
        self._informed = bool(job.mode or job.tool.mode)
        self._chatter: Chatter | None = None
        self._evidence = np.zeros(len(FORCE_FACTORS))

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
        if not self._informed:
            return WAITING
        situation = update.part, update.pass_number, update.in_cut, self._chatter is None
        time_s, before, rpm = self._made
        stale = not 0 <= update.time_s - time_s < (REFRESH_S if update.in_cut or rpm == 0 else 5 * REFRESH_S)
        if stale or situation != before or abs(rpm / self._rpm - 1) > SAME_SPEED:
            self._made = update.time_s, situation, self._rpm
            self._advice = self._decide(update, self._rpm, job.tool.flutes)
        return self._advice

    def _note(self, update: Update) -> None:
        programmed, step = self._job.cut.spindle_rpm, self._job.machine.override_step_percent / 100
        if update.spindle_rpm and update.in_cut:
            self._rpm = update.spindle_rpm
            if programmed and self._spindle_scale is None:
                scale = self._rpm / programmed / max(1 + round((self._rpm / programmed - 1) / step) * step, step)
                self._spindle_scale = scale if abs(scale - 1) < SPINDLE_ERROR else 1.0
        self._informed |= any(mode.status == Status.TRACKED for mode in update.modes)
        place = update.part, update.pass_number
        if update.state == State.CHATTER and self._rpm:
            self._chatter, self._informed = Chatter(self._rpm, update.chatter_hz, place), True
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

    def _force_scales(self, update: Update, cutter: Cutter, rpm: float, depth_m: float) -> FloatArray:
        """Draws of the true force over the handbook's, after what the cut has done so far."""
        if update.state in (State.STABLE, State.CHATTER) and (
            now := dynamics_of(self._job, walls_at(update, DRAWS), DRAWS, 1.0)
        ):
            chatters = (growth_rate(cutter, now, rpm, depth_m * FORCE_FACTORS) > 0).mean(axis=0)[0]
            agrees = chatters if update.state == State.CHATTER else 1 - chatters
            self._evidence = EVIDENCE_MEMORY * self._evidence + EVIDENCE_WEIGHT * np.log(SURPRISE + agrees)
        logs = np.log(FORCE_FACTORS)
        weights = np.exp(self._evidence - (logs / force_spread(self._job)) ** 2 / 2)
        ranks = (np.argsort(np.argsort(normal_scores(DRAWS, 1))) + 0.5) / DRAWS
        return np.exp(np.interp(ranks * weights.sum(), np.cumsum(weights) - weights / 2, logs))

    def _decide(self, update: Update, rpm: float, flutes: int) -> Advice:
        job, heard = self._job, self._chatter
        cutter, walls = Cutter.of(job, next_pass(update) - 1), walls_at(update, DRAWS, self._places(update))
        depth_m = (job.cut.axial_depth_mm or 0) / 1e3
        scales = self._force_scales(update, cutter, rpm, depth_m) if cutter and depth_m else None
        dynamics = None if scales is None else dynamics_of(job, walls, DRAWS, scales)
        if not (cutter and dynamics):
            if heard is None or (walls is None and heard.hz is None):
                reason = "No chatter is heard. Without the wall's stiffness it cannot be forecast."
                return self._advise(Action.KEEP, reason, rpm, frequencies_only=True)
            speed, risk = self._best(rpm, lambda grid: by_frequencies(walls, heard.hz, cutter, 60 / (grid * flutes)))
            action = Action.SPEED if risk < HIGH_RISK else Action.NO_STABLE_SPEED
            outlook = "This speed should calm it" if action == Action.SPEED else "No speed stands out; cut less deep"
            reason = f"{self._heard(update)} {outlook}. From frequencies alone: the stiffness is not known."
            return self._advise(action, reason, speed, frequencies_only=True)

        here = by_lobes(cutter, dynamics, np.array([rpm]), depth_m)
        present, resonant = float(here.chatter[0]), here.resonance[0] > HIGH_RISK
        chattering = heard is not None and (update.in_cut or present > SAFE_RISK / 3)
        # Advice that is being shown is withdrawn only when the need for it has clearly gone.
        enough = SAFE_RISK / 2 if self._advice.action == Action.SPEED else SAFE_RISK
        if present <= enough and not chattering and not resonant:
            return self._advise(Action.KEEP, "Chatter is unlikely at this speed over the next pass.", rpm)
        speed, risk = self._best(rpm, lambda grid: by_lobes(cutter, dynamics, grid, depth_m))
        if chattering:
            why, present = self._heard(update), max(present, HIGH_RISK)
        elif present > enough:
            why = f"Chatter is {'likely' if present > HIGH_RISK else 'possible'} ahead at the present speed."
        else:
            why = "A tooth harmonic is on a mode, which marks the surface."
        moves = abs(speed / rpm - 1) > SAME_SPEED
        if moves and risk <= SAFE_RISK and (present - risk > WORTH_MOVING / 2 or resonant):
            return self._advise(Action.SPEED, f"{why} This speed should be stable over the next pass.", speed)
        if present - risk < WORTH_MOVING or not moves:
            speed, risk = rpm, present
        elif risk < 2 * SAFE_RISK or present < HIGH_RISK:
            return self._advise(Action.SPEED, f"{why} This speed is safer, though not certain.", speed)
        if present < HIGH_RISK:
            return self._advise(Action.KEEP, f"{why} No other speed is clearly better.", rpm)
        shallower = (growth_rate(cutter, dynamics, speed, depth_m * SMALLER_DEPTHS) > 0).mean(axis=0)[0]
        if (safe := SMALLER_DEPTHS[shallower <= SAFE_RISK / 2]).size:
            reason = f"{why} No speed in range is stable at {1e3 * depth_m:g} mm."
            return self._advise(Action.DEPTH, reason, speed, depth_mm=float(f"{1e3 * depth_m * safe[0]:.2g}"))
        return self._advise(Action.NO_STABLE_SPEED, f"{why} Support or damp the wall, or widen the range.", speed)

    def _heard(self, update: Update) -> str:
        """Names the mode rather than the frequency, which moves, so that the words hold still."""
        hz = self._chatter.hz if self._chatter else None
        if not hz or not update.modes:
            return "Chatter was heard."
        nearest = min(update.modes, key=lambda mode: abs(mode.frequency_hz.value - hz))
        return (
            f"Mode {nearest.number} chattered."
            if abs(nearest.frequency_hz.value / hz - 1) < 0.12
            else "Chatter was heard."
        )

    def _best(self, rpm: float, judge: Callable[[FloatArray], SpeedRisk]) -> tuple[float, float]:
        """The best true speed in the allowed range, and its risk."""
        job, scale = self._job, self._spindle_scale or 1.0
        (low, high), base = speed_range(job, rpm), job.cut.spindle_rpm or rpm
        step = job.machine.override_step_percent / 100 * base
        step *= math.ceil((high - low) / step / (2 * FINE_SPEEDS) + 1e-9)
        steps = base + step * np.arange(
            math.ceil((low - base) / step - 1e-9), math.floor((high - base) / step + 1e-9) + 1
        )
        fine = np.round(np.linspace(low, high, FINE_SPEEDS), 2 - math.floor(math.log10(high)))
        shown = self._advice.rpm if self._advice.action != Action.KEEP else None
        settings = np.unique(np.clip([*steps, *fine, shown or low], low, high))
        risk = judge(settings * scale)
        cost = (
            risk.cost
            + BETWEEN_STEPS * ~np.isin(settings, steps)
            + PER_SPEED_CHANGE * np.abs(settings * scale / rpm - 1)
        )
        cost -= CHANGE_OF_MIND * (settings == shown)
        if self._chatter:
            cost += HIGH_RISK * (np.abs(settings * scale / self._chatter.rpm - 1) < 2 * SAME_SPEED)
        best = int(np.argmin(cost))
        return float(settings[best] * scale), float(risk.chatter[best])

    def _advise(
        self,
        action: Action,
        reason: str,
        true_rpm: float,
        *,
        depth_mm: float | None = None,
        frequencies_only: bool = False,
    ) -> Advice:
        job = self._job
        if action == Action.KEEP:
            return Advice(action, "Keep speed", reason, frequencies_only=frequencies_only)
        rpm, percent = true_rpm / (self._spindle_scale or 1.0), None
        if programmed := job.cut.spindle_rpm:
            step = job.machine.override_step_percent
            nearest = 100 + round((100 * rpm / programmed - 100) / step) * step
            if abs(nearest / 100 * programmed / rpm - 1) < 1e-3:
                rpm, percent = nearest / 100 * programmed, nearest
        rpm = round(rpm, 6) if percent else round(rpm, 2 - math.floor(math.log10(rpm)) + (true_rpm != self._rpm))
        feed = job.cut.feed_per_tooth_mm and float(round(job.cut.feed_per_tooth_mm * (job.tool.flutes or 1) * rpm))
        speed = f"{rpm:,.0f} rpm".replace(",", "\u202f") + (f" ({percent:g} %)" if percent else "")
        headline = {Action.SPEED: speed, Action.DEPTH: f"Depth {depth_mm} mm at {speed}"}.get(action)
        if headline and feed:
            reason += f" Feed {feed:.0f} mm/min."
        return Advice(
            action, headline or "No stable speed in range", reason, rpm, percent, feed, depth_mm, frequencies_only
        )
