"""The front end's numerics, each against a closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.dsp.comb import fit_comb
from engine.dsp.envelope import Envelope, running_mean
from engine.dsp.level import calibrate, measure_level
from engine.dsp.lines import Lines, line_spectrum
from engine.dsp.quality import Flaw, find_flaw
from engine.dsp.spectrum import display_spectrum
from engine.dsp.tachometer import read_tachometer
from engine.dsp.tones import learn_tones
from engine.errors import WallwatchError

RATE_HZ = 25_600
quick = settings(max_examples=30, deadline=None, derandomize=True)


def sine(hz, seconds=0.2, noise=1e-3):
    size = round(seconds * RATE_HZ)
    return np.sin(2 * np.pi * hz * np.arange(size) / RATE_HZ + 1) + noise * np.random.default_rng(0).normal(size=size)


@quick
@given(hz=st.floats(40, 11_000), exponent=st.integers(-20, 20))
def test_a_line_has_its_sines_frequency_and_squared_amplitude(hz, exponent):
    line = line_spectrum(10.0**exponent * (sine(hz) + 3), rate_hz=RATE_HZ).lines.clearest(1)
    assert abs(line.hz[0] - hz) < line.error_hz[0]
    assert line.power[0] == pytest.approx(100.0**exponent, rel=0.02, abs=0)


def test_noise_has_few_lines_and_no_clear_one():
    lines = line_spectrum(np.random.default_rng(0).normal(size=5120), rate_hz=RATE_HZ).lines
    assert len(lines) < 24
    assert lines.prominence.max() < 30


@quick
@given(spindle_hz=st.floats(25, 250), flutes=st.integers(2, 6), wrong=st.floats(0.75, 1.3), chatter=st.booleans())
def test_a_comb_gives_its_spacing_and_counts_the_sidebands_of_chatter(spindle_hz, flutes, wrong, chatter):
    orders = np.concatenate([np.arange(1, 13), np.arange(1, 11) + 0.37 if chatter else []])
    hz = np.sort(orders) * flutes * spindle_hz
    lines = Lines(hz, 1 / (1 + (hz / hz[6] - 1) ** 2), np.full(len(hz), 1e3), np.full(len(hz), 0.2))
    prior = np.array([[wrong * spindle_hz / 1.45, wrong * spindle_hz * 1.45, 7]])
    comb = fit_comb(lines, flutes=flutes, prior=prior, resolution_hz=5.0)
    assert comb.spindle_hz == pytest.approx(spindle_hz, rel=1e-6)
    assert comb.sidebands == 9 * chatter


@quick
@given(st.lists(st.floats(0, 100), min_size=1, max_size=30), st.integers(1, 30))
def test_the_running_mean_is_a_convolution(values, span):
    span = min(span, len(values))
    expected = np.convolve(values, np.ones(span) / span, "valid")
    assert running_mean(np.array(values), span) == pytest.approx(expected, abs=1e-9)


def test_a_band_passes_the_whole_power_of_a_sine_at_its_centre():
    envelope = Envelope(1, rate_hz=RATE_HZ, history_s=1)
    envelope.extend([sine(envelope.centres_hz[4], 0.5)])
    assert envelope.level(0.2).argmax() == 4
    assert envelope.level(0.2)[4] == pytest.approx(0.5, rel=0.01)


@quick
@given(rpm=st.floats(1300, 30_000), pulses=st.integers(1, 4), duty=st.floats(0.1, 0.9), offset=st.floats(-5, 5))
def test_a_tachometer_gives_speed_and_phase(rpm, pulses, duty, offset):
    count = np.arange(5120) / RATE_HZ * rpm / 60 * pulses
    rotation = read_tachometer(
        (count % 1 < duty) + offset + sine(0, noise=0.02), rate_hz=RATE_HZ, pulses_per_rev=pulses
    )
    assert 60 * rotation.spindle_hz == pytest.approx(rpm, rel=1e-3)
    assert abs((rotation.phase * pulses - count[-1] + 0.5) % 1 - 0.5) < 0.1


@pytest.mark.parametrize("signal", [np.zeros(5120), sine(0, noise=1), np.append(sine(100), np.zeros(1000))])
def test_pulses_that_are_absent_irregular_or_over_give_no_speed(signal):
    assert read_tachometer(signal, rate_hz=RATE_HZ, pulses_per_rev=1) is None


@pytest.mark.parametrize(
    ("signal", "flaw"),
    [
        (sine(RATE_HZ / 4) / 2, None),  # No step between its samples is small.
        (sine(431, noise=0.2) / np.abs(sine(431, noise=0.2)).max(), None),
        (np.round(sine(0, noise=3)) / 32_768, None),
        (np.clip(sine(431), -0.4, 0.4), Flaw.CLIPPED),
        (np.random.default_rng(0).integers(0, 2, 5120) / 32_768, Flaw.SILENT),
        (np.full(5120, 0.2), Flaw.FROZEN),
    ],
)
def test_quality_finds_flaws_below_full_scale_and_none_in_sound_signals(signal, flaw):
    assert find_flaw(signal, 2560, rate_hz=RATE_HZ, clip_level=1.0) is flaw


def test_an_air_run_gives_its_steady_tones():
    signal = sine(733, 2, noise=0.1) + 0.3 * sine(50, 2)
    assert learn_tones(signal, rate_hz=RATE_HZ) == pytest.approx((50, 733), abs=0.11)
    with pytest.raises(WallwatchError, match="less than a second"):
        learn_tones(signal[:10_000], rate_hz=RATE_HZ)


def test_the_meter_reads_a_sine_at_half_of_full_scale():
    level = measure_level(np.append(5 * sine(431, noise=0), np.nan), clip_level=10)
    assert (level.peak_db, level.rms_db) == pytest.approx((-6.02, -9.03), abs=0.02)
    assert not level.clipped


def test_a_calibrators_tone_gives_the_full_scale():
    found = calibrate(0.1 * sine(159.2, 1), rate_hz=RATE_HZ, rms=9.81, tone_hz=159.2, clip_level=1)
    assert found.full_scale == pytest.approx(98.1 * np.sqrt(2), rel=1e-3)


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (sine(159, 1), "clips"),
        (sine(159, 1, 2) / 20, "No clear tone"),
        (sine(80, 1) / 2, "80 Hz"),
        (sine(159, 0.1), "short"),
    ],
)
def test_a_bad_calibration_is_refused(signal, cause):
    with pytest.raises(WallwatchError, match=cause):
        calibrate(signal, rate_hz=RATE_HZ, rms=9.81, tone_hz=159.2, clip_level=1)


@pytest.mark.parametrize("rows", [16, 400])
def test_a_displayed_line_keeps_its_height_at_any_number_of_rows(rows):
    bands = display_spectrum(0.1 * sine(3010), rate_hz=RATE_HZ, top_hz=16_000, rows=rows)
    assert np.nanargmax(bands) == 3010 * rows // 16_000
    assert np.nanmax(bands) == pytest.approx(-20, abs=0.4)
    assert np.isnan(bands[-1])
