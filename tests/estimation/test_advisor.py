import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.dsp.condition import State
from engine.estimation.advice import Action
from engine.estimation.advisor import Advisor
from engine.estimation.speed_dial import SpeedDial
from engine.job import Cut, Job, Machine, Mode, Tool
from engine.physics.simulator import Simulation, demo_scenario
from engine.physics.simulator.scenario import Spindle
from engine.physics.simulator.truth import CHATTER_ABOVE
from tests.rib import (
    DAMPING,
    HZ,
    before_cutting,
    chatters,
    demo_job,
    measured,
    one_mode_job,
    tracked,
    update_of,
    with_cut,
)

CHATTER_HZ = 940.0


def chatter(job, hz=CHATTER_HZ, **fields):
    return update_of(job, State.CHATTER, chatter_hz=hz, **fields)


@pytest.mark.parametrize("rpm", [7600, 10500, 15000])
def test_the_advised_speed_ends_the_chatter_and_keeps_the_feed_per_tooth(rpm):
    job = one_mode_job(rpm)
    advice = Advisor(job).advise(chatter(job))
    assert chatters(rpm) and advice.action == Action.SPEED and not advice.frequencies_only
    assert 0.8 * rpm <= advice.rpm <= 1.2 * rpm and not chatters(advice.rpm)
    assert advice.feed_mm_per_min == pytest.approx(0.1 * 2 * advice.rpm, abs=0.5)
    assert f"{advice.rpm:.0f} rpm" in advice.headline and f"{advice.feed_mm_per_min:.0f} mm/min" in advice.reason


@pytest.mark.parametrize("step", [1, 2, 5])
def test_an_override_is_in_the_machines_steps(step):
    job = one_mode_job(15000, override_step_percent=step)
    advice = Advisor(job).advise(chatter(job))
    assert advice.override_percent % step == 0 and advice.rpm == pytest.approx(150 * advice.override_percent)
    assert f"{advice.override_percent:g} %" in advice.headline


def test_a_stable_cut_is_left_alone():
    job = one_mode_job(13000)
    advice = Advisor(job).advise(update_of(job))
    assert not chatters(13000) and advice.action == Action.KEEP and advice.rpm is None


def test_a_cut_that_stays_stable_is_left_alone_though_the_model_says_that_it_chatters():
    job = one_mode_job(15000)
    advisor = Advisor(job)
    assert advisor.advise(before_cutting(job)).action == Action.SPEED
    advice = advisor.advise(update_of(job))
    assert advice.action == Action.KEEP and "unlikely" not in advice.reason


def test_a_stable_cut_in_forced_resonance_is_moved_off_it():
    job = one_mode_job(13830, depth_mm=0.1)
    advice = Advisor(job).advise(update_of(job))
    assert advice.action == Action.SPEED and "harmonic" in advice.reason
    assert abs(2 * 2 * advice.rpm / 60 / HZ - 1) > 2 * DAMPING and not chatters(advice.rpm, 0.1)


def test_where_no_speed_will_do_the_advised_depth_does():
    job = one_mode_job(15500, min_rpm=15200, max_rpm=16000)
    advice = Advisor(job).advise(chatter(job))
    assert all(chatters(rpm) for rpm in (15200, 15600, 16000))
    assert advice.action == Action.DEPTH and advice.depth_mm < 1 and 15200 <= advice.rpm <= 16000
    assert not chatters(advice.rpm, advice.depth_mm)


def test_where_no_depth_will_do_either_it_says_so():
    job = one_mode_job(15500, depth_mm=8, min_rpm=15200, max_rpm=16000)
    advice = Advisor(job).advise(chatter(job))
    assert chatters(15200, 1.6) and advice.headline == "No stable speed in range"
    assert advice.action == Action.NO_STABLE_SPEED and advice.depth_mm is None


@pytest.mark.parametrize("mode", [None, Mode(frequency_hz=HZ, damping_ratio=DAMPING)])
def test_without_stiffness_the_advice_is_from_frequencies_and_says_so(mode):
    job = one_mode_job(15000, mode=mode)
    advisor = Advisor(job)
    calm = advisor.advise(update_of(job, modes=(measured(shape=None),)))
    advice = advisor.advise(chatter(job, time_s=1.1))
    assert (calm.action, advice.action) == (Action.KEEP, Action.SPEED) and not chatters(advice.rpm)
    assert all(each.frequencies_only and "frequencies alone" in each.reason for each in (calm, advice))


def test_chatter_that_the_lobes_cannot_explain_is_answered_from_its_frequency():
    job = one_mode_job(13000, depth_mm=0.2)
    advisor = Advisor(job)
    advice = advisor.advise(chatter(job, hz=3400))
    assert advice.action == Action.SPEED and advice.frequencies_only and "do not explain" in advice.reason
    assert math.sin(math.tau * 3400 * 60 / (2 * advice.rpm)) > 0.5  # Regeneration then damps that mode.
    assert advisor.advise(update_of(job, State.AIR, 2, progress=1)).rpm == advice.rpm


def test_a_speed_that_chattered_is_not_advised_again():
    job = one_mode_job(15000, mode=None)
    advisor, tried = Advisor(job), [15000]
    for second in range(3):
        tried.append(advisor.advise(chatter(job, time_s=second, rpm=tried[-1])).rpm)
    assert len({round(rpm, -2) for rpm in tried}) == 4


def test_advice_holds_still_while_the_estimates_jitter_and_ends_when_it_is_taken():
    job = one_mode_job(15000, mode=None)
    advisor = Advisor(job)
    given = {
        advisor.advise(chatter(job, CHATTER_HZ + i % 5, time_s=i, belief=None, modes=(measured(HZ + i % 3),)))
        for i in range(20)
    }
    (advice,) = given
    taken = update_of(job, time_s=20, rpm=advice.rpm, belief=None, modes=(measured(),))
    assert advice.action == Action.SPEED and advisor.advise(taken).action == Action.KEEP


def test_the_advised_speed_is_stable_over_the_whole_next_pass_of_a_plate():
    job = demo_job(spindle_rpm=8280, passes=1, axial_depth_mm=2.5)
    advice = Advisor(job).advise(before_cutting(job))

    def chatter_s(rpm):
        truth = Simulation(replace(demo_scenario(), actual=job, spindle=Spindle(), air_s=0.2)).next_pass(rpm).truth
        return (truth.in_cut & (truth.regeneration > CHATTER_ABOVE)).sum() / 10

    assert advice.action == Action.SPEED and chatter_s(8280) > 0.5 and chatter_s(advice.rpm) <= 0.1


@pytest.mark.parametrize("advised", [True, False])
def test_a_detour_ends_when_the_wall_allows_unless_it_was_the_operators_own(advised):
    job = demo_job(spindle_rpm=8280, axial_depth_mm=2.5, passes=None)
    advisor, detour = Advisor(job), Advisor(job).advise(before_cutting(job)).rpm
    if advised:
        advisor.advise(before_cutting(job))
    top, root = (advisor.advise(tracked(update_of(job, time_s=n, pass_number=n, rpm=detour))) for n in (1, 13))
    assert top.rpm != 8280 and root.override_percent == (100 if advised else None)


def test_the_reason_names_the_stretch_that_was_judged():
    job = demo_job(axial_depth_mm=0.1, passes=2)
    spans = {
        "in the next pass": update_of(job),
        "in the rest of this pass": update_of(job, pass_number=2),
        "on the next part": update_of(job, State.AIR, pass_number=2, progress=1),
        "as it is now": update_of(job, belief=None),
        "near its limit": update_of(job, State.WARNING),
    }
    zigzag = with_cut(job, path="zigzag")
    assert "in the rest of this pass" in Advisor(zigzag).advise(update_of(zigzag)).reason
    assert all(span in Advisor(job).advise(update).reason for span, update in spans.items())


@pytest.mark.parametrize(
    ("job", "fields", "cause"),
    [
        (with_cut(one_mode_job(), spindle_rpm=0), {}, "no spindle"),
        (one_mode_job().model_copy(update={"tool": Tool()}), {}, "flutes"),
        (with_cut(one_mode_job(), spindle_rpm=None), {}, "not known"),
        (one_mode_job(mode=None), {}, "not yet measured"),
        (one_mode_job(), {"state": State.FAULT}, "no valid signal"),
        (one_mode_job(), {"suspended": True}, "suspended"),
    ],
)
def test_without_grounds_there_is_no_advice_but_the_cause(job, fields, cause):
    advice = Advisor(job).advise(update_of(job, **fields))
    assert advice.action == Action.NONE and advice.rpm is None and cause in advice.reason


@pytest.mark.parametrize(("setting", "advised"), [(11000, None), (11000, 8700), (11080, 11080), (10000, 9900)])
def test_the_spindles_own_error_is_learnt_at_an_override_step_or_the_advised_speed(setting, advised):
    dial = SpeedDial(one_mode_job(10000))
    dial.calibrate(setting * 0.996, advised)
    dial.calibrate(9000)
    assert dial.scale == pytest.approx(0.996)


def test_without_a_programmed_speed_the_range_does_not_wander_with_the_advice():
    dial = SpeedDial(Job())
    dial.calibrate(10000)
    dial.calibrate(12000)
    assert dial.choices(12000)[[0, -1]].tolist() == [8000, 12000]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(61, 60000), st.none() | st.floats(0.01, 1), st.none() | st.floats(1, 3), st.floats(0.01, 50))
def test_every_choice_is_in_the_machines_range_and_every_override_gives_its_speed(rpm, low, high, step):
    machine = Machine(min_rpm=low and low * rpm, max_rpm=high and high * rpm, override_step_percent=step)
    dial = SpeedDial(Job(cut=Cut(spindle_rpm=rpm), machine=machine))
    choices = dial.choices(rpm)
    for setting in [*choices, *dial.near(choices[[0, -1]], rpm)]:
        assert (low or 0.8) - 1e-6 <= setting / rpm <= (high or 1.2) + 1e-6
        if percent := dial.percent(setting):
            assert percent / 100 * rpm == pytest.approx(setting, rel=0.002)
            assert (percent - 100) / step == pytest.approx(round((percent - 100) / step), abs=1e-3)
