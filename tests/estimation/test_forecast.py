from dataclasses import replace

import numpy as np
import pytest

from engine.dsp.condition import State
from engine.estimation import forecast as module
from engine.estimation.forecast import ChatterWatch, forecast, next_pass
from engine.physics.simulator import Simulation, demo_scenario
from engine.physics.simulator.scenario import Spindle
from engine.physics.simulator.structure import Structure
from engine.physics.simulator.truth import CHATTER_ABOVE
from tests.rib import before_cutting, demo_job, one_mode_job, tracked, update_of


def first_pass(job):
    """The truth of each tenth of a second in the cut, and an update for each that calls it stable."""
    truth = Simulation(replace(demo_scenario(), actual=job, spindle=Spindle(), air_s=0.2)).next_pass().truth
    updates = [
        tracked(update_of(job, time_s=time_s, progress=progress))
        for time_s, progress in zip(truth.time_s[truth.in_cut], truth.progress[truth.in_cut], strict=True)
    ]
    return truth.regeneration[truth.in_cut] > CHATTER_ABOVE, updates


def test_the_forecast_covers_the_true_frequencies_of_the_passes_to_come():
    job, demo = demo_job(), demo_scenario()
    passes = forecast(job, update_of(job, pass_number=3))
    assert [each.pass_number for each in passes] == [3, 4, 5, 6, 7, 8, 9]
    for each in passes:
        true_hz = Structure(demo, 0, each.pass_number - 1, np.array([0.5, 0.6])).at(np.array([0.5])).frequency_hz[0]
        for number in (1, 2, 3):
            value, low, high = each.frequency_hz[number]
            assert low < true_hz[number - 1] < high and value == pytest.approx(true_hz[number - 1], rel=0.005)


def test_the_risk_falls_as_the_tool_goes_down_to_the_root():
    job = demo_job(spindle_rpm=8280, axial_depth_mm=2.5, passes=None)
    passes = forecast(job, before_cutting(job))
    assert len(passes) == 16 and passes[0].risk > 0.3 and passes[-1].risk == 0


def test_there_is_no_forecast_without_a_wall_or_a_belief():
    assert forecast(one_mode_job(), update_of(one_mode_job())) == ()
    assert forecast(demo_job(), update_of(demo_job(), belief=None)) == ()


@pytest.mark.parametrize(
    ("state", "number", "progress", "expected"),
    [
        (State.AIR, 0, 0, 1),
        (State.STABLE, 2, 0.5, 2),
        (State.AIR, 2, 0.5, 2),
        (State.AIR, 2, 1, 3),
        (State.AIR, 9, 1, 1),
    ],
)
def test_the_next_pass_in_a_cut_a_hold_the_air_and_after_the_last(state, number, progress, expected):
    assert next_pass(update_of(demo_job(), state, pass_number=number, progress=progress)) == expected


def test_the_warning_comes_before_the_chatter_at_the_end_of_a_pass_and_lasts_until_it():
    job = demo_job(spindle_rpm=8280, axial_depth_mm=2.5)
    chatter, updates = first_pass(job)
    middle = len(updates) // 2
    onset, watch = middle + chatter[middle:].argmax(), ChatterWatch(job)
    warned = [bool(watch.warning(update)) for update in updates[middle:onset]]
    assert onset > middle + 5 and all(warned[-5:])


def test_a_stable_pass_raises_no_warning_and_is_surveyed_once(monkeypatch):
    job = demo_job(axial_depth_mm=0.8)
    (chatter, updates), watch, calls, original = first_pass(job), ChatterWatch(job), [], module.growth_rate
    monkeypatch.setattr(module, "growth_rate", lambda *arguments: calls.append(1) or original(*arguments))
    assert not chatter[1:-1].any() and not any(map(watch.warning, updates)) and len(calls) == 1


def test_a_model_that_is_merely_too_gloomy_raises_no_warning():
    job = demo_job(spindle_rpm=8280, axial_depth_mm=2.5, tangential_coefficient_mpa=8000)
    watch = ChatterWatch(job)
    assert forecast(job, before_cutting(job))[0].risk > 0.8
    assert not any(watch.warning(tracked(update_of(job, time_s=i / 5, progress=i / 15))) for i in range(15))
