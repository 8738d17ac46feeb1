import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.tap import simulate_taps
from engine.dsp.frf import h1, line_noise
from engine.dsp.harmonics import Segments, alignment
from engine.dsp.hits import Verdict, find_hits, hammer_column

RATE_HZ = 25_600
MODES = [(900, 0.01, 2e6), (2100, 0.004, 9e6)]


def verdicts(force, response, hammer, **options):
    return [hit.verdict for hit in find_hits(response, force if hammer else None, rate_hz=RATE_HZ, **options)]


@pytest.mark.parametrize("hammer", [True, False])
def test_each_blow_is_found_and_judged(hammer):
    blows = [(0.2, 100), (0.8, 90), (0.82, 40), (1.4, 6), (2.0, 110)]
    force, response = simulate_taps(MODES, blows, seconds=2.6, noise=3e-4)
    hits = find_hits(response, force if hammer else None, rate_hz=RATE_HZ)
    assert [hit.verdict for hit in hits] == [Verdict.GOOD, Verdict.DOUBLE, Verdict.WEAK, Verdict.GOOD]
    assert [hit.time_s for hit in hits] == pytest.approx([0.2, 0.8, 1.4, 2.0], abs=0.004)


@pytest.mark.parametrize("clip_level", [None, 1.0])
def test_a_clipped_blow_is_an_overload_whether_or_not_the_limit_is_known(clip_level):
    force, response = simulate_taps(MODES, [(0.1, 60), (0.7, 200)], seconds=1.3)
    response = np.clip(2 * response / np.abs(response).max(), -1, 1)
    assert verdicts(force / 300, response, True, clip_level=clip_level) == [Verdict.GOOD, Verdict.OVERLOAD]


def test_a_coarse_converter_on_a_slow_mode_is_no_overload():
    _, response = simulate_taps([(30, 0.01, 1e5)], [(0.1, 50)], seconds=3, contact_s=4e-3, kind="displacement", noise=0)
    assert verdicts(None, np.round(300 * response / response.max()), False) == [Verdict.GOOD]


@pytest.mark.parametrize("hammer", [True, False])
def test_noise_silence_and_a_steady_tone_hold_no_hit(hammer):
    noise = np.random.default_rng(0).normal(size=(2, RATE_HZ))
    for response in (noise[1], 0 * noise[1], np.sin(0.3 * np.arange(RATE_HZ)), np.nan * noise[1]):
        assert verdicts(noise[0], response, hammer) == []


def test_a_gap_ends_the_record():
    _, response = simulate_taps(MODES, [(0.1, 100)])
    response[RATE_HZ // 2 : RATE_HZ // 2 + 50] = np.nan
    (hit,) = find_hits(response, rate_hz=RATE_HZ)
    assert hit.time_s + len(hit.response) / RATE_HZ == pytest.approx(0.5)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_hammer_is_told_from_a_response_wired_either_way(sign):
    force, response = simulate_taps(MODES, [(0.1, 100)])
    assert hammer_column(np.column_stack([response, sign * force + 3])) == 1
    assert hammer_column(np.column_stack([response, -response])) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(float, st.tuples(st.just(2), st.integers(1, 400)), elements=st.floats(-1e6, 1e6) | st.just(np.nan)))
def test_any_signal_gives_hits_in_order_within_it(signals):
    for force in (None, signals[0]):
        times = [hit.time_s for hit in find_hits(signals[1], force, rate_hz=1000)]
        assert times == sorted(times) and all(0 <= time_s < signals.shape[1] / 1000 for time_s in times)


def test_h1_ignores_output_noise_and_the_coherence_measures_it():
    force, noise = np.random.default_rng(0).normal(size=(2, 4000, 3, 2)) @ [1, 1j]
    response = h1(np.arange(3.0), force, 2j * force + 2 * noise)
    assert response.values == pytest.approx(2j, abs=0.1)
    assert response.coherence == pytest.approx(0.5, abs=0.03)


def test_line_noise_sees_through_a_resonance():
    noise = np.random.default_rng(0).normal(size=(4, 2000, 2)) @ [1, 1j] / np.sqrt(2)
    assert line_noise(noise + 300 / (1 + 1j * np.arange(-1000, 1000) / 40)) == pytest.approx(1, rel=0.3)


def test_segments_give_each_harmonic_and_the_turn_between_them():
    turn_hz, orders = 83.7, np.arange(1, 6)
    amplitude = (1 + 0.5j) / orders
    signal = 2 * (np.exp(2j * np.pi * np.outer(np.arange(4000) / RATE_HZ, orders * turn_hz)) @ amplitude).real
    (lines,) = Segments(signal[None], rate_hz=RATE_HZ, turn_hz=turn_hz, count=4).at(orders * turn_hz)
    assert np.abs(lines) == pytest.approx(np.tile(np.abs(amplitude), (4, 1)), rel=0.01)
    assert alignment(amplitude[None] * np.exp(1.234j * orders), amplitude) == pytest.approx([1.234], abs=1e-3)
