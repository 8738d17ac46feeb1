import math

import numpy as np
import pytest

from engine.dsp.condition import State
from engine.errors import WallwatchError
from engine.estimation.experience import Experience
from engine.estimation.lobes import DRAWS, Lobes, chatter_map, walls_at
from engine.estimation.speed_risk import by_frequencies, by_lobes
from engine.job import Mode, Tool
from engine.physics.cutter import Cutter
from engine.physics.stability import Dynamics
from tests.rib import (
    DAMPING,
    HZ,
    MASS_KG,
    MODE,
    before_cutting,
    chatters,
    measured,
    one_mode_job,
    tracked,
    update_of,
    with_cut,
)


def risk_at(lobes, rpm, depth_mm):
    return lobes.probability[np.abs(lobes.rpm - rpm).argmin(), np.abs(lobes.depth_mm - depth_mm).argmin()]


def test_where_the_map_is_sure_the_simulator_agrees():
    job = one_mode_job()
    lobes = chatter_map(job, before_cutting(job), rpm=(8000, 17000), speeds=10)
    points = [(rpm, depth, risk_at(lobes, rpm, depth)) for rpm in lobes.rpm for depth in (0.25, 2)]
    sure = [(risk > 0.5, chatters(rpm, depth)) for rpm, depth, risk in points if abs(risk - 0.5) > 0.4]
    assert len(sure) >= 12 and {said for said, _ in sure} == {True, False}
    assert all(said == found for said, found in sure)


def test_the_lowest_limit_in_a_slot_is_the_closed_forms():
    """With four teeth in a slot the force does not vary, so a = 2 k z (1 + z) / (N Kn / 4) exactly."""
    job = with_cut(one_mode_job(mode=None), radial_depth_mm=10).model_copy(
        update={"tool": Tool(diameter_mm=10, flutes=4)}
    )
    limit_mm = 2 * MODE.stiffness_n_per_um * 1e6 * DAMPING * (1 + DAMPING) / 200e6 * 1e3
    update = update_of(job, belief=None, modes=(measured(),))
    lobes = chatter_map(job, update, rpm=(7000, 10000), max_depth_mm=2 * limit_mm, speeds=30)
    assert lobes.limit_mm(0.5).min() == pytest.approx(limit_mm, rel=0.05)


def test_a_vague_frequency_lowers_the_safe_peak():
    job = one_mode_job(mode=None)
    sharp, vague = (
        chatter_map(job, update_of(job, belief=None, modes=(measured(spread=spread),)), speeds=30).limit_mm(0.05).max()
        for spread in (0.001, 0.15)
    )
    assert vague < 0.6 * sharp


def test_a_flexible_tool_lowers_the_limit():
    job = one_mode_job()
    mode = Mode(frequency_hz=2500, damping_ratio=0.02, stiffness_n_per_um=0.5)
    slender = job.model_copy(update={"tool": job.tool.model_copy(update={"mode": (mode,)})})
    rigid, flexible = (chatter_map(each, before_cutting(each), speeds=20).limit_mm(0.5) for each in (job, slender))
    assert flexible.mean() < 0.7 * rigid.mean()


def test_draws_from_a_saved_run_have_its_intervals():
    walls = walls_at(update_of(one_mode_job(), belief=None, modes=(measured(spread=0.02),)), 400)
    assert np.quantile(walls.frequency_hz, [0.05, 0.5, 0.95]) == pytest.approx(HZ * np.array([0.98, 1, 1.02]), rel=1e-3)


def test_the_limit_is_the_first_crossing_even_below_a_stable_island():
    lobes = Lobes(np.array([1.0, 2.0]), np.array([1.0, 2.0, 3.0, 4.0]), np.array([[0, 1, 0, 1], [0, 0, 0, 0]]))
    assert lobes.limit_mm(0.5).tolist() == [1.5, 4]


def test_a_stable_cut_corrects_a_handbook_that_is_too_gloomy():
    job = with_cut(one_mode_job(15500, 1.2), tangential_coefficient_mpa=None, normal_coefficient_mpa=None)
    update = update_of(job)
    before, after = (
        risk_at(
            chatter_map(job, update, speeds=21, force_scale=Experience.of(job, calm).force_scales(DRAWS)), 15500, 1.2
        )
        for calm in (None, update)
    )
    assert before > 0.85 and after < 0.35


def test_chatter_where_the_model_had_a_margin_raises_the_force():
    job = with_cut(one_mode_job(15500, 0.4), tangential_coefficient_mpa=None, normal_coefficient_mpa=None)
    experience = Experience(job)
    before = np.median(experience.force_scales(16))
    experience.note(tracked(update_of(job, State.CHATTER, chatter_hz=940)))
    assert before == pytest.approx(1, abs=0.02) and np.median(experience.force_scales(16)) > 1.15


@pytest.mark.parametrize(
    ("job", "options", "cause"),
    [
        (with_cut(one_mode_job(), radial_depth_mm=None), {}, "radial_depth_mm"),
        (one_mode_job(mode=Mode(frequency_hz=HZ)), {}, "stiffness"),
        (with_cut(one_mode_job(), spindle_rpm=None), {}, "range of speeds"),
        (one_mode_job(), {"rpm": (9000, 8000)}, "range of speeds"),
        (one_mode_job(), {"rpm": (9000, 1e300)}, "range of speeds"),
        (one_mode_job(0), {}, "spindle"),
        (one_mode_job(), {"rpm": (1, 8000)}, "too close"),
        (one_mode_job(), {"max_depth_mm": 1e4}, "smaller depth"),
    ],
)
def test_a_map_that_cannot_be_drawn_names_the_cause(job, options, cause):
    with pytest.raises(WallwatchError, match=cause):
        chatter_map(job, before_cutting(job), **options)


def test_one_bad_place_is_a_small_share_of_the_pass_and_a_certain_chatter():
    shapes = np.array([0.1, 0.1, 0.1, MASS_KG**-0.5])[:, None]
    dynamics = Dynamics(np.full((4, 1), HZ), np.full((4, 1), DAMPING), shapes)
    risk = by_lobes(Cutter.of(one_mode_job()), dynamics, np.array([15000.0, 13000.0, 13830.0]), 2e-3, places=4)
    assert risk.chatter[:2].tolist() == [0.25, 0] and risk.anywhere[:2].tolist() == [1, 0]
    assert risk.resonance.tolist() == [0, 0, 1] and risk.cost.argmin() == 1


@pytest.mark.parametrize(("direction", "radial_depth_mm"), [("down", 0.5), ("up", 0.1), ("up", 5)])
def test_frequencies_alone_choose_a_speed_at_which_the_lobes_are_high(direction, radial_depth_mm):
    job = with_cut(one_mode_job(mode=None), direction=direction, radial_depth_mm=radial_depth_mm)
    update = update_of(job, belief=None, modes=(measured(),))
    lobes = chatter_map(job, update, rpm=(5000, 7000), max_depth_mm=6 / math.sqrt(radial_depth_mm), speeds=40)
    risk, limit_mm = by_frequencies(walls_at(update, 16), None, Cutter.of(job), 30 / lobes.rpm), lobes.limit_mm(0.5)
    assert limit_mm[risk.cost.argmin()] > 2 * limit_mm.min()
