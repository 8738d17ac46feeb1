import numpy as np
import pytest

from benchmarks.tap import run_case, simulate_taps
from engine.dsp.frf import Response
from engine.dsp.hits import find_hits
from engine.errors import WallwatchError
from engine.estimation.estimates import ModeEstimate, Status
from engine.estimation.intervals import interval_around
from engine.estimation.tap import Calibration, fit_hits, fit_response
from engine.estimation.tap_live import LiveTaps
from engine.estimation.tap_use import match_tracked

RATE_HZ = 25_600
WALL = [(1860, 0.019, 3e6), (2400, 0.0017, 5e6), (4020, 0.001, 2e7)]


def fit(force, response, kind="accelerometer"):
    return fit_hits(find_hits(response, force, rate_hz=RATE_HZ), rate_hz=RATE_HZ, calibration=Calibration(kind, 1))


def assert_modes(result, truth, stiffness=True):
    frequency, damping, k = np.transpose(truth)
    assert [mode.frequency_hz.value for mode in result.modes] == pytest.approx(frequency, rel=1e-3)
    assert [mode.damping_ratio.value for mode in result.modes] == pytest.approx(damping, rel=0.04)
    if stiffness:
        assert [mode.stiffness_n_per_m.value for mode in result.modes] == pytest.approx(k, rel=0.04)


@pytest.mark.parametrize("kind", ["accelerometer", "velocity", "displacement"])
def test_a_hammer_gives_the_modes_and_their_stiffness(kind):
    result = fit(*simulate_taps(WALL, [(0.1, 80), (0.9, 120)], seconds=1.7, kind=kind), kind)
    assert_modes(result, WALL)
    assert np.interp(2400, result.response.frequency_hz, result.response.coherence) > 0.99


def test_without_a_hammer_there_are_modes_but_no_stiffness():
    result = fit(None, simulate_taps(WALL, [(0.1, 80), (0.9, 120)], seconds=1.7)[1])
    assert_modes(result, WALL, stiffness=False)
    assert {mode.stiffness_n_per_m for mode in result.modes} == {None}


def test_a_record_that_ends_while_the_wall_rings_biases_nothing():
    truth = [(600, 0.0005, 1e6)]
    assert_modes(fit(*simulate_taps(truth, [(0.02, 100)], seconds=0.5)), truth)


def test_two_close_peaks_are_two_modes():
    truth = [(1000, 0.005, 2e6), (1025, 0.005, 3e6)]
    assert_modes(fit(*simulate_taps(truth, [(0.1, 100)])), truth)


def test_hum_and_a_machine_tone_are_no_modes():
    _, response = simulate_taps(WALL, [(0.1, 100)])
    time_s = np.arange(len(response)) / RATE_HZ
    tones = np.sin(2 * np.pi * 50.3 * time_s) + np.sin(2 * np.pi * 733.7 * time_s)
    assert_modes(fit(None, response + 0.01 * response.max() * tones), WALL, stiffness=False)


def test_a_mode_that_softens_with_amplitude_is_one_mode():
    time_s = np.arange(RATE_HZ) / RATE_HZ
    envelope = np.exp(-2 * np.pi * 800 * 0.01 * time_s)
    ring = envelope * np.sin(2 * np.pi * np.cumsum(800 * (1 - 0.006 * envelope)) / RATE_HZ)
    (mode,) = fit(None, np.append(np.zeros(999), ring) + np.random.default_rng(0).normal(0, 1e-4, RATE_HZ + 999)).modes
    assert 795 < mode.frequency_hz.value < 800


def test_taps_that_disagree_widen_the_interval():
    def width(second_hz):
        taps = [simulate_taps([(hz, 0.02, 2e6)], [(0.1, 100)]) for hz in (1000, second_hz)]
        (mode,) = fit(*np.concatenate(taps, axis=1)).modes
        return mode.frequency_hz.high - mode.frequency_hz.low

    assert width(1000) < 2 and width(1006) > 6


@pytest.mark.parametrize("lines", [np.arange(0, 5000, 0.5), np.geomspace(10, 5000, 6000)], ids=["even", "logarithmic"])
@pytest.mark.parametrize("convention", [np.asarray, np.conj])
def test_an_imported_receptance_is_fitted(lines, convention):
    values = sum(1 / (k * (1 - (lines / hz) ** 2 + 2j * damping * lines / hz)) for hz, damping, k in WALL)
    values += np.random.default_rng(0).normal(0, 1e-8, (len(lines), 2)) @ [1, 1j]
    assert_modes(fit_response([Response(lines, convention(values))], calibration=Calibration("displacement", 1)), WALL)


def test_noise_has_no_modes():
    values = np.random.default_rng(0).normal(size=(4000, 2)) @ [1, 1j]
    with pytest.raises(WallwatchError, match="No mode stands out"):
        fit_response([Response(np.arange(4000.0), values)])


def test_when_every_tap_is_rejected_the_error_says_why():
    with pytest.raises(WallwatchError, match=r"1 double hit \(tap lightly"):
        fit(*simulate_taps(WALL, [(0.1, 100), (0.11, 50)]))


@pytest.mark.parametrize("hammer", [True, False])
def test_random_structures_give_all_their_modes_no_others_and_honest_intervals(hammer):
    scores = [run_case(seed, hammer) for seed in range(1000, 1006)]

    def share(name):
        return np.concatenate([score.get(name, []) for score in scores]).mean()

    assert share("modes found") > 0.9 and share("spurious modes") == 0
    assert share("frequency covered") >= 0.9 and share("damping covered") >= 0.9


def test_a_live_tap_counts_once_it_has_rung_out():
    force, response = simulate_taps(WALL, [(0.5, 100)], seconds=1.5)
    live = LiveTaps(rate_hz=RATE_HZ, clip_level=None, calibration=None)
    seen = []
    for block in np.array_split(np.column_stack([response, force]), 4):
        live.add(block)
        result, hits, ringing = live.progress()
        seen.append((result is not None, len(hits), ringing))
    assert seen == [(False, 0, False), (False, 0, True), (False, 0, True), (True, 1, False)]


def test_tapped_modes_are_matched_to_the_nearest_tracked_ones():
    modes = fit(*simulate_taps(WALL, [(0.1, 100)])).modes
    tracked = [
        ModeEstimate(number, Status.TRACKED, interval_around(hz, 1e-3), interval_around(0.01, 0.1))
        for number, hz in ((1, 2390), (2, 1850), (3, 5000))
    ]
    assert [match and match.number for match in match_tracked(modes, tracked)] == [2, 1, None]
