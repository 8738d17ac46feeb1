import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from engine.dsp.bands import LOWEST_MODE_HZ, plan_bands, without_tones
from engine.dsp.flights import ring_down, tooth_flights
from engine.dsp.floor import Floor
from engine.dsp.poles import Subspace, refine

POLES = np.array([-0.006 + 0.5j, -0.001 + 0.66j, -0.01 + 1.2j])
PERIOD, CONTACT = 201.3, (0.3, 0.55)


def response(force, poles=POLES):
    return sum(lfilter([0, 1], np.poly(np.exp([pole, pole.conjugate()])).real, force) for pole in poles)


def milled(rng, samples=6400):
    phase = np.arange(samples) / PERIOD % 1
    force = ((phase > CONTACT[0]) & (phase < CONTACT[1])) * (1 + 0.3 * rng.standard_normal(samples))
    return (response(force) + 0.003 * rng.standard_normal(samples))[None]


def poles_of(decays):
    subspace = Subspace.of(decays)
    fit = refine(decays, subspace.poles(subspace.order))
    nearest = np.abs(POLES[:, None] - fit.poles).argmin(axis=1)
    return fit.poles[nearest], fit.step()[1][nearest]


def test_flights_lie_between_the_contacts_and_fill_most_of_that_time():
    flights = tooth_flights(milled(np.random.default_rng(0)), period=PERIOD)
    since_contact = (flights.starts / PERIOD - CONTACT[1] + 0.015) % 1
    share = flights.samples.shape[1] / PERIOD
    assert since_contact.max() + share < 0.75 + 0.025
    assert share > 0.6
    assert flights.contrast > 100


def test_flights_give_the_structures_own_poles():
    poles, _ = poles_of(tooth_flights(milled(np.random.default_rng(1)), period=PERIOD).samples)
    assert poles.imag == pytest.approx(POLES.imag, rel=1e-4)
    assert poles.real == pytest.approx(POLES.real, rel=0.01)


def test_a_force_that_never_rests_shows_no_contrast():
    assert tooth_flights(response(np.random.default_rng(0).standard_normal(6400))[None], period=PERIOD).contrast < 2


def test_standard_errors_match_the_scatter():
    rng, scores = np.random.default_rng(2), []
    for _ in range(40):
        amplitudes = rng.standard_normal((20, 3)) + 1j * rng.standard_normal((20, 3))
        decays = (amplitudes @ np.exp(np.outer(POLES, np.arange(100)))).real + 0.05 * rng.standard_normal((20, 100))
        poles, errors = poles_of(decays)
        scores.append(((poles - POLES) / errors).view(float))
    assert np.std(scores) == pytest.approx(1, abs=0.2)


def test_a_ring_down_runs_from_the_strongest_blow_to_the_next():
    force = np.zeros(9600)
    force[[1000, 4100, 8100]] = 0.3, 1, 0.5
    flights = ring_down(response(force)[None] + 1e-4 * np.random.default_rng(0).standard_normal(9600))
    assert 4100 < flights.starts[0] < 4300
    assert 7000 < flights.starts[-1] + flights.samples.shape[1] < 8100


def test_the_spectrum_shows_a_resonance_under_far_stronger_harmonics():
    rng, time = np.random.default_rng(0), np.arange(12800)
    lines = sum(30 * np.cos(2 * np.pi * order * time / 100 + rng.uniform(0, 6)) for order in range(1, 30))
    floor = Floor((response(rng.standard_normal(len(time)), [-0.008 + 0.6j]) + lines)[None], period=100, flutes=1)
    peaks, heights = floor.peaks(0.02, 0.45)
    assert peaks[heights.argmax()] == pytest.approx(0.6 / (2 * np.pi), rel=0.01)


def test_known_tones_are_taken_out_and_the_rest_stays():
    time = np.arange(5000)
    kept, tones = np.sin(0.9 * time), np.array([0.0123, 0.2])
    mixed = kept + 5 * np.cos(2 * np.pi * tones[0] * time + 1) + 3 * np.sin(2 * np.pi * tones[1] * time)
    assert without_tones(mixed[None], tones)[0] == pytest.approx(kept, abs=1e-3)


@settings(derandomize=True, deadline=None)
@given(st.integers(2000, 192_000), st.floats(0, 1), st.booleans())
def test_every_mode_that_a_rate_can_show_is_in_some_band(rate_hz, place, expected):
    hz = LOWEST_MODE_HZ * (min(0.4 * rate_hz, 10_000) / LOWEST_MODE_HZ) ** place
    bands = plan_bands(rate_hz, [hz, 1.5 * hz, 2.5 * hz] if expected else [])
    assert any(band.low_hz <= hz <= band.high_hz for band in bands)


def test_decimation_keeps_a_decay():
    band, pole = plan_bands(192_000, [])[0], -1e-4 + 0.05j
    slow = band.decimate(np.exp(pole * np.arange(4001)).real[None])[0]
    recursion = np.poly(np.exp(band.decimation * np.array([pole, pole.conjugate()]))).real
    assert np.abs(slow).max() == pytest.approx(1, abs=0.02)
    assert np.convolve(slow, recursion, "valid") == pytest.approx(0, abs=1e-9)
