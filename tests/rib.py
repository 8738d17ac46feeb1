"""One rib, and updates about it that are made without a monitor, for tests of lobes, forecast and advice."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from engine.dsp.condition import State
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.tracker import Tracker
from engine.estimation.update import Update
from engine.estimation.wall_model import Place
from engine.job import Cut, Job, Machine, Mode, Tool
from engine.physics.simulator import Scenario, demo_scenario, excerpt
from engine.physics.simulator.scenario import ExtraMode, Process

HZ, DAMPING, MASS_KG = 922.0, 0.011, 0.04
MODE = Mode(frequency_hz=HZ, damping_ratio=DAMPING, stiffness_n_per_um=MASS_KG * (math.tau * HZ) ** 2 / 1e6)


def one_mode_job(rpm=12000, depth_mm=1.0, mode=MODE, **machine):
    """A typed mode and typed cutting coefficients. Tooth harmonics meet the mode at 13830 and 9220 rpm."""
    cut = Cut(
        spindle_rpm=rpm,
        feed_per_tooth_mm=0.1,
        axial_depth_mm=depth_mm,
        radial_depth_mm=0.5,
        tangential_coefficient_mpa=600,
        normal_coefficient_mpa=200,
    )
    return Job(tool=Tool(diameter_mm=10, flutes=2), cut=cut, machine=Machine(**machine), mode=(mode,) if mode else ())


def with_cut(job, **values):
    return job.model_copy(update={"cut": job.cut.model_copy(update=values)})


def chatters(rpm, depth_mm=1.0):
    """What the time-domain simulator makes of that job."""
    block = demo_scenario().job.wall.model_copy(update={"length_mm": 1000, "height_mm": 100, "thickness_mm": 100})
    job = with_cut(one_mode_job(rpm, depth_mm), process_damping_n_per_mm=0).model_copy(update={"wall": block})
    mode = ExtraMode(HZ, DAMPING, MASS_KG**-0.5, (1.0,))
    scenario = Scenario(job, job, 8000, modes=(), extra_modes=(mode,), process=Process(force_noise=1e-3))
    return excerpt(scenario, np.random.default_rng(0), 0.8, progress=0.9).regeneration > 0.05


@cache
def demo_job(**cut):
    """The demo's rib with the modes of a tap test. At 8280 rpm the ends of its first passes chatter."""
    demo = demo_scenario()
    hz = demo.plate.modes(build=demo.build, count=len(demo.modes)).frequency_hz
    modes = (Mode(frequency_hz=f, damping_ratio=mode.damping_ratio) for f, mode in zip(hz, demo.modes, strict=True))
    return with_cut(demo.job, **cut).model_copy(update={"mode": tuple(modes)})


def update_of(job, state=State.STABLE, time_s=1.0, *, pass_number=1, progress=0.5, rpm=None, **fields):
    """With the job's own prior as the belief, carried to that place."""
    tracker, cutting = Tracker(job), state in (State.STABLE, State.WARNING, State.CHATTER)
    tracker.advance(0, 0, Place(max(pass_number - 1, 0), progress), pass_s=None, located=True, holds=0)
    update = Update(
        index=round(10 * time_s),
        time_s=time_s,
        sample=0,
        state=state,
        spindle_rpm=(rpm or job.cut.spindle_rpm) if cutting else None,
        in_cut=cutting,
        pass_number=pass_number,
        modes=tracker.estimates(),
        belief=tracker.belief(),
    )
    return replace(update, **fields)


def tracked(update):
    """With the job's modes known as well as tracking knows them."""
    frequency, damping = (values * [[1], [0.1]] for values in (update.belief.log_frequency, update.belief.log_damping))
    belief = replace(update.belief, log_frequency=frequency, log_damping=damping)
    return replace(update, belief=belief, modes=(measured(),))


def before_cutting(job):
    return update_of(job, State.AIR, 0.1, pass_number=0, progress=0)


def measured(hz=HZ, damping=DAMPING, shape=MASS_KG**-0.5, spread=0.001):
    """A mode as a saved run holds it."""
    frequency = Interval(hz, hz * (1 - spread), hz * (1 + spread))
    return ModeEstimate(1, Status.TRACKED, frequency, Interval(damping, 0.95 * damping, 1.05 * damping), shape)
