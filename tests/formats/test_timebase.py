import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import WallwatchError
from engine.formats import MissingRateError, open_recording


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("timebase") / "cut.npz"

    def read(time_s, values):
        np.savez(path, time_s=time_s, x=values)
        return open_recording(path)

    return read


ROUNDINGS = {
    "exact": lambda t: t,
    "single precision": lambda t: t.astype(np.float32),
    "milliseconds": lambda t: t.round(3),
    "cut to milliseconds": lambda t: np.floor(t * 1e3 + 1e-6) / 1e3,
    "five decimals": lambda t: t.round(5),
    "five digits": lambda t: np.array([float(f"{x:.5g}") for x in t]),
    "Unix time": lambda t: t + 1.7e9,
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("rate_hz", [750, 980, 1650, 51200])
def test_rounded_stamps_give_the_true_rate_and_untouched_samples(read, rounding, rate_hz):
    values = np.random.default_rng(0).normal(size=40_000)
    recording = read(ROUNDINGS[rounding](np.arange(len(values)) / rate_hz), values)
    assert (recording.rate_hz, recording.notes) == (rate_hz, ())
    assert np.array_equal(recording.read()[:, 0], values)


def test_a_rate_that_is_not_round_is_left_as_measured(read):
    assert read((np.arange(50_000) / 25_603.7).round(6), np.ones(50_000)).rate_hz == pytest.approx(25_603.7, rel=1e-6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    rate_hz=st.sampled_from([1000, 1650, 25600]),
    gaps=st.lists(st.tuples(st.integers(1, 38_000), st.sampled_from([1, 2, 50, 1900])), min_size=1, max_size=3),
    start=st.integers(0, 39_999),
)
def test_dropped_rows_come_back_as_missing_samples_in_their_place(read, rate_hz, gaps, start):
    values = np.random.default_rng(1).normal(size=40_000)
    for first, length in gaps:
        values[first : first + length] = np.nan
    kept = np.flatnonzero(np.isfinite(values))
    recording = read((kept / rate_hz).round(6), values[kept])
    assert recording.rate_hz == rate_hz and "Gaps" in recording.notes[0]
    assert np.array_equal(recording.read()[:, 0], values, equal_nan=True)
    assert np.array_equal(recording.read(start, start + 3000)[:, 0], values[start : start + 3000], equal_nan=True)


def test_jitter_is_resampled_and_a_pause_stays_a_gap(read):
    time_s = (np.arange(40_000) + np.random.default_rng(2).uniform(-0.3, 0.3, 40_000)) / 400
    time_s = time_s[(time_s < 60) | (time_s > 61)]
    recording = read(time_s, np.sin(2 * np.pi * 30 * time_s))
    grid = time_s[0] + np.arange(recording.samples) / recording.rate_hz
    values = recording.read()[:, 0]
    assert recording.rate_hz == pytest.approx(400, rel=1e-4) and "resampled" in recording.notes[0]
    assert np.isnan(values).sum() == pytest.approx(400, abs=2)
    assert np.abs(values - np.sin(2 * np.pi * 30 * grid))[grid < 59.99].max() < 2e-3
    assert np.array_equal(recording.read(16_000, 17_000)[:, 0], values[16_000:17_000])


def test_stamps_of_packets_leave_the_samples_alone(read):
    arrival_s = np.arange(1000) * 0.032 + np.random.default_rng(3).uniform(0, 0.004, 1000)
    values = np.sin(np.arange(32_000))
    recording = read(np.repeat(arrival_s, 32), values)
    assert recording.rate_hz == pytest.approx(1000, rel=1e-4)
    assert np.array_equal(recording.read()[:, 0], values)


def test_whole_seconds_over_a_short_time_give_no_rate(read):
    with pytest.raises(MissingRateError, match="too coarse"):
        read(np.arange(3500) // 1000, np.zeros(3500))


def test_a_clock_that_starts_again_breaks_the_signal(read):
    recording = read(np.tile(np.arange(100) / 1000, 2), np.ones(200))
    assert recording.rate_hz == 1000 and np.flatnonzero(np.isnan(recording.read())).tolist() == [100]


def test_a_wild_stamp_is_refused_with_its_row(read):
    time_s = np.arange(100) / 1000
    time_s[40] = 1e9
    with pytest.raises(WallwatchError, match="row 41"):
        read(time_s, np.ones(100))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([1, 1, 1, 1, 0, 0.05, 0.7, 1.4, 2, -0.5, -9, 40, np.nan]), min_size=2, max_size=40))
def test_any_stamps_give_a_whole_recording_or_a_message_of_our_own(read, steps):
    time_s = np.nancumsum(steps) / 1000 + 0 * np.array(steps)
    try:
        recording = read(time_s, np.ones(len(steps)))
    except WallwatchError as error:
        assert not error.__cause__
        return
    values = recording.read()
    assert values.shape == (recording.samples, 1) and np.allclose(values[np.isfinite(values)], 1)
