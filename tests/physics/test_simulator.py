import csv
import math
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from pydantic import ValidationError

from engine.job import Cut, Job, Mode, Sensor, Tool, Wall, job_from_dict, job_to_dict, load_job
from engine.physics.simulator import (
    FAMILIES,
    Background,
    Ranges,
    Scenario,
    Simulation,
    duration_s,
    excerpt,
    random_scenario,
    save_cut,
    scenario_for,
    simulate,
)
from engine.physics.simulator.scenario import (
    Channel,
    ExtraMode,
    Hold,
    Knocks,
    Override,
    Process,
    Room,
    Spindle,
    WallMode,
)
from engine.physics.stability import Dynamics, growth_rate

RATE = 25600
WALL = Wall(material="Al 7075", length_mm=40, height_mm=40, thickness_mm=4)


def job(kinds=("accelerometer",), tool=None, **cut):
    cut = {"spindle_rpm": 6000, "feed_per_tooth_mm": 0.1, "axial_depth_mm": 0.3, "radial_depth_mm": 0.5} | cut
    return Job(
        wall=WALL,
        tool=tool or Tool(diameter_mm=10, flutes=2),
        cut=Cut(**{"passes": 1, "tangential_coefficient_mpa": 800, "normal_coefficient_mpa": 240} | cut),
        sensor=tuple(Sensor(channel=i, kind=kind) for i, kind in enumerate(kinds, 1)),
    )


def oscillator(of, hz=1000.0, damping=0.02, **fields):
    """One mode of mass 0.04 kg, felt alike by the tool and every sensor."""
    mode = ExtraMode(hz, damping, 5.0, (5.0,) * len(of.sensor))
    return Scenario(of, of, RATE, (), extra_modes=(mode,), **{"channels": (Channel(),) * len(of.sensor)} | fields)


def plate(of, **fields):
    return Scenario(of, of, RATE, (WallMode(0.02, 0.3),) * 5, channels=(Channel(hiss=1e-3),) * len(of.sensor), **fields)


def between(cut, start_s, stop_s):
    return cut.signal[round(start_s * cut.rate_hz) : round(stop_s * cut.rate_hz)]


@pytest.mark.parametrize(("hz", "damping"), [(300, 0.01), (2000, 0.0005), (9000, 0.001)])
def test_the_ring_down_has_exactly_the_true_pole(hz, damping):
    cut = Simulation(oscillator(job(axial_depth_mm=0.01), hz, damping)).next_pass()
    exit_s = cut.truth.time_s[cut.truth.in_cut][-1] + 0.12
    x = between(cut, exit_s, exit_s + 0.05)[:, 0]
    a, b = np.linalg.lstsq(np.column_stack([x[1:-1], x[:-2]]), x[2:])[0]
    pole = np.log(np.roots([1, -a, -b])[0]) * RATE
    assert abs(pole) / math.tau == pytest.approx(hz, rel=1e-6)
    assert -pole.real / abs(pole) == pytest.approx(damping, rel=1e-6)


@pytest.mark.parametrize("direction", ["down", "up"])
@pytest.mark.parametrize("helix_deg", [0, 45])
def test_mean_force_and_deflection_are_those_of_the_textbook(direction, helix_deg):
    tool = Tool(diameter_mm=10, flutes=2, helix_deg=helix_deg)
    of = job(("displacement", "force"), tool, direction=direction, axial_depth_mm=1, radial_depth_mm=2)
    deflection, force = between(Simulation(oscillator(of, 3000, 0.1)).next_pass(), 1.6, 2.6).mean(axis=0)
    arc = math.acos(0.6)
    # Altintas, Manufacturing Automation: the mean of Kt sin^2 - Kn sin cos over the arc.
    integral = (
        8e8 * (arc / 2 - math.sin(2 * arc) / 4) + (1 if direction == "down" else -1) * 2.4e8 * math.sin(arc) ** 2 / 2
    )
    assert force == pytest.approx(2 * 1e-3 * 1e-4 / math.tau * integral, rel=0.01)
    assert deflection == pytest.approx(force * 25 / (math.tau * 3000) ** 2, rel=0.02)


def test_velocity_and_acceleration_are_the_derivatives_of_displacement():
    cut = Simulation(oscillator(job(("displacement", "velocity", "accelerometer")))).next_pass()
    x, v, a = np.fft.rfft(between(cut, 1.6, 2.6), axis=0)[800]
    assert v / x == pytest.approx(1j * math.tau * 800, rel=0.02)
    assert a / x == pytest.approx(-((math.tau * 800) ** 2), rel=0.02)


@pytest.mark.parametrize("pitch_deg", [None, (160, 200)])
def test_it_chatters_where_the_lobes_say(pitch_deg):
    tool, checked = Tool(diameter_mm=10, flutes=2, pitch_deg=pitch_deg), []
    for rpm in range(7000, 14000, 500):
        scenario = oscillator(job(tool=tool, spindle_rpm=rpm, axial_depth_mm=4), process=Process(force_noise=0.02))
        scenario = replace(
            scenario, actual=scenario.actual.model_copy(update={"wall": WALL.model_copy(update={"length_mm": 200})})
        )
        rate = growth_rate(scenario.cutter(0), Dynamics(*np.reshape([1000, 0.02, 5], (3, 1, 1))), rpm, 4e-3).item()
        if abs(rate) > 20:
            checked.append(rate > 0)
            regeneration = excerpt(scenario, np.random.default_rng(0), 0.6, progress=0.9).regeneration
            assert (regeneration > 0.1) == (rate > 0), rpm
    assert any(checked) and not all(checked)


def test_the_pass_takes_the_walls_length_and_the_tools_reach_at_the_true_speed():
    scenario = plate(job(), spindle=Spindle(speed_scale=0.8))
    truth = simulate(scenario).truth
    assert truth.in_cut.sum() / 10 == pytest.approx((40 + math.sqrt(0.5 * 9.5)) / (0.2 * 80), abs=0.1)
    assert truth.spindle_rpm == pytest.approx(4800)
    assert truth.state[0] == truth.state[-1] == "air" and set(truth.state[truth.scored]) == {"stable"}


def test_modes_change_only_while_metal_is_cut_and_start_again_with_each_part():
    scenario = plate(job(passes=2))
    scenario = replace(scenario, parts=(scenario.build,))
    cut = simulate(scenario)
    truth, first_hz = cut.truth, cut.truth.frequency_hz[:, 0]
    assert truth.time_s == pytest.approx(np.arange(1, len(truth.time_s) + 1) / 10)
    assert len(cut.signal) / RATE == pytest.approx(duration_s(scenario), rel=0.01)
    assert first_hz[0] == pytest.approx(scenario.plate.modes().frequency_hz[0], rel=1e-4)
    assert first_hz[truth.part == 2][0] == first_hz[0] < first_hz[-1]
    in_air = (truth.state == "air")[1:] & (np.diff(truth.part) == 0)
    assert np.diff(first_hz)[in_air] == pytest.approx(0, abs=1e-6)
    assert truth.damping_ratio[-1] == pytest.approx(0.026)


def test_a_spindle_stop_halts_the_tool_and_an_override_changes_the_tooth_rate():
    spindle = Spindle(overrides=(Override(1, 0, 1.15),), holds=(Hold(0, 0.5, 1.0, spindle_stops=True),))
    cut = simulate(plate(job(("accelerometer", "tachometer"), passes=2), spindle=spindle))
    truth = cut.truth
    stopped = truth.spindle_rpm == 0
    assert stopped.sum() >= 9 and np.ptp(truth.progress[stopped]) == 0 and not truth.in_cut[stopped].any()
    assert truth.progress[stopped][0] == pytest.approx(0.5, abs=0.04)
    pulses = between(cut, truth.time_s[-11], truth.time_s[-1])[:, 1] > 0.3
    assert (np.diff(pulses.astype(int)) == 1).sum() == pytest.approx(115, abs=1)


def test_a_pass_can_be_given_its_own_speed():
    simulation = Simulation(plate(job(passes=2)))
    simulation.next_pass()
    truth = simulation.next_pass(7000).truth
    assert truth.spindle_rpm[truth.in_cut] == pytest.approx(7000) and simulation.finished


def test_the_signal_to_noise_ratio_and_the_echo_are_as_asked():
    noisy = Simulation(oscillator(job(), channels=(Channel(hiss=0.1),))).next_pass()
    assert between(noisy, 0, 0.9).std() / between(noisy, 1.6, 2.6).std() == pytest.approx(0.1, rel=0.05)
    of = job(("microphone",))
    dry, wet = (
        Simulation(oscillator(of, channels=(Channel(room=Room(echoes)),))).next_pass().signal[:, 0]
        for echoes in ((), ((64 / RATE, 0.5),))
    )
    assert wet[64:] == pytest.approx(dry[64:] + 0.5 * dry[:-64], abs=1e-6 * dry.max())


def test_a_recorded_background_is_heard_at_its_own_pitch():
    whistle = Background(np.sin(math.tau * 3210 * np.arange(44100) / 44100), 44100)
    cut = simulate(oscillator(job(), channels=(Channel(hiss=0.01),)), backgrounds=[whistle])
    assert np.abs(np.fft.rfft(between(cut, 0, 0.5)[:, 0])).argmax() * 2 == 3210


def test_a_tap_gives_the_mass_its_impulse():
    of = Job(wall=WALL, cut=Cut(spindle_rpm=0), sensor=(Sensor(kind="velocity"), Sensor(channel=2, kind="force")))
    cut = Simulation(oscillator(of, 100, 0.01, knocks=Knocks(1, 2e-3), longest_s=1.0)).next_pass()
    velocity, force = cut.signal.T
    assert np.abs(velocity).max() == pytest.approx(force.sum() / RATE / 0.04, rel=0.05)


def test_amplitude_raises_the_damping_that_the_truth_reports():
    truth = simulate(oscillator(job(), process=Process(amplitude_damping=1.0))).truth
    assert truth.damping_ratio[0, 0] == pytest.approx(0.02) and 0.021 < truth.damping_ratio[20, 0] < 0.04


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_gives_a_valid_job_and_a_signal_in_range(family):
    scenario = random_scenario(np.random.default_rng(0), family=family)
    cut = simulate(replace(scenario, longest_s=2.0))
    assert job_from_dict(job_to_dict(cut.job)) == cut.job
    assert 0.01 < np.abs(cut.signal).max() < 1 and cut.signal.shape[1] == len(cut.job.sensor)
    assert (np.diff(cut.truth.frequency_hz) >= 0).all()


def test_any_random_excerpt_is_finite_and_mostly_stable():
    chatter = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        scenario = random_scenario(rng)
        piece = excerpt(scenario, rng, 0.25, ring_down_s=0.1 * (seed % 4 == 0))
        assert piece.signal.shape == (round(0.25 * scenario.rate_hz), 1) and piece.signal.std() > 0
        assert len(piece.frequency_hz) == len(scenario.modes) + len(scenario.extra_modes)
        chatter.append(piece.chatter)
    assert 0 < np.mean(chatter) < 0.35


def test_an_excerpt_is_the_settled_cut_and_rings_down_after_its_exit():
    scenario, rng = oscillator(job(), process=Process(arc_ends=False)), np.random.default_rng(0)
    piece = excerpt(scenario, rng, 0.3, ring_down_s=0.1)
    x, tooth = piece.signal[:, 0], RATE // 200
    assert piece.tooth_hz == pytest.approx(200)
    assert x[tooth : 9 * tooth] == pytest.approx(x[: 8 * tooth], abs=1e-3)
    assert x[piece.exit_sample - 3 * tooth :][:tooth].std() > 100 * x[-tooth:].std()


def test_the_same_seed_gives_the_same_cut_and_the_files_hold_it(tmp_path):
    scenario = replace(random_scenario(np.random.default_rng(1), family="multi-sensor"), longest_s=2.0)
    cut = simulate(scenario, 5)
    assert np.array_equal(cut.signal, simulate(scenario, 5).signal)
    assert not np.array_equal(cut.signal, simulate(scenario, 6).signal)
    save_cut(cut, tmp_path)
    assert np.array_equal(soundfile.read(tmp_path / "cut.flac")[0], cut.signal)
    assert load_job(tmp_path / "job.toml") == cut.job
    rows = list(csv.DictReader((tmp_path / "truth.csv").read_text().splitlines()))
    assert [float(row["frequency_hz_2"]) for row in rows] == pytest.approx(cut.truth.frequency_hz[:, 1])


JOBS = [
    job(),
    job(("microphone", "force"), passes=None, faces="alternate"),
    job(tool=Tool(diameter_mm=0.8, flutes=3, helix_deg=0, pitch_deg=(110, 120, 130)), radial_depth_mm=0.1),
    Job(),
    Job(mode=(Mode(frequency_hz=12000),), tool=Tool(flutes=4), cut=Cut(spindle_rpm=60000)),
    Job(mode=(Mode(frequency_hz=12),), cut=Cut(spindle_rpm=0)),
    Job(wall=Wall(length_mm=80, height_mm=30, thickness_mm=0.5, top_thickness_mm=0.3, left_edge="clamped")),
    Job(
        tool=Tool(diameter_mm=10, flutes=2), cut=Cut(spindle_rpm=8000, axial_depth_mm=60, radial_depth_mm=10, passes=3)
    ),
]


@pytest.mark.parametrize("typed", JOBS)
def test_any_job_can_be_cut_and_trained_around(typed):
    rng, ranges = np.random.default_rng(0), Ranges.around(typed)
    assert Ranges.model_validate_json(ranges.model_dump_json()) == ranges
    for _ in range(4):
        near = random_scenario(rng, ranges)
        assert np.isfinite(excerpt(near, rng, 0.1).signal).all()
        if typed.cut.spindle_rpm is not None:
            assert near.actual.cut.spindle_rpm == pytest.approx(typed.cut.spindle_rpm, rel=0.3)
    cut = simulate(replace(scenario_for(typed, rng), longest_s=1.5))
    assert np.isfinite(cut.signal).all() and (cut.job.wall, cut.job.cut) == (typed.wall, typed.cut)
    if typed.mode:
        assert cut.truth.frequency_hz[0, 0] == pytest.approx(typed.mode[0].frequency_hz, rel=0.1)
        assert cut.rate_hz > 2 * typed.mode[0].frequency_hz


def test_a_range_that_runs_backwards_is_refused():
    with pytest.raises(ValidationError, match="smaller first"):
        Ranges(spindle_rpm=(9000, 100))
