import numpy as np

from engine.dsp.bands import plan_bands, without_spikes
from engine.dsp.steady import are_tones

RATE = 5000
TIME = np.arange(3 * RATE) / RATE


def ringing(hz, decay_per_s, struck_s):
    since = np.maximum(TIME - struck_s, 0)
    return np.exp(-decay_per_s * since) * np.sin(2 * np.pi * hz * since)


def test_tones_and_hum_are_told_from_modes_that_are_far_louder():
    taps = sum(ringing(310, 8, at) + ringing(700, 1, at) for at in (0.4, 1.3, 2.35))
    signal = taps + ringing(1200, 0.5, 0) + 0.003 * np.sin(2 * np.pi * 523 * TIME)
    signal += 0.001 * np.random.default_rng(0).standard_normal(len(TIME))
    found = are_tones(signal, np.array([310, 700, 1200, 523.3, 150]), rate_hz=RATE)
    assert list(found) == [False, False, False, True, True]


def test_spikes_are_taken_out_and_a_clean_signal_is_left_alone():
    rng, band = np.random.default_rng(0), plan_bands(RATE, [])[1]
    clean = ringing(30, 0.5, 0) + 0.001 * rng.standard_normal(len(TIME))
    fast = clean + ringing(1500, 2, 0)
    spiked = clean - (np.arange(len(TIME)) % 5 == 0) * rng.exponential(size=len(TIME))
    cleaned = without_spikes(np.array([spiked, fast]), band)
    assert np.std(cleaned[0] - clean) < 0.02
    assert np.array_equal(cleaned[1], fast)
