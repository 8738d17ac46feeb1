from dataclasses import replace

import numpy as np
import pytest

from benchmarks.force import monitored, responses, with_dynamometer
from engine.dsp.ring import Ring
from engine.estimation.force_model import ForceModel
from engine.estimation.force_route import WIDEST, ForceRoute
from engine.estimation.force_scale import Scale
from engine.estimation.posterior import Posterior
from engine.job import Job, Sensor
from engine.physics.cutter import RUBBING_CHIP_M, Cutter
from engine.physics.simulator import simulate


@pytest.fixture(scope="module", params=["finishing", "titanium"])
def cut(request):
    scenario = replace(with_dynamometer(request.param, 3), longest_s=4)
    return scenario, simulate(scenario)


def errors(scenario, cut):
    rows = list(responses(scenario, cut))
    return np.array([k.value / true[n - 1] - 1 for found, true in rows for n, k in found.stiffness_n_per_m.items()])


@pytest.mark.parametrize("down", [True, False])
def test_the_force_model_is_the_fourier_series_of_the_force_law(down):
    cutter = Cutter(0.01, (2 * np.pi / 3,) * 3, 0.6, 1e-3, down, 8e8, 2.4e8, feed_m=1e-4, edge_n_per_m=6e3)
    depth_m, orders = 2e-3, 3.0 * np.arange(12)
    spindle, height = np.linspace(0, 2 * np.pi, 6000, endpoint=False), (np.arange(60) + 0.5) / 60 * depth_m
    angle = (spindle[:, None] - cutter.lag_rad_per_m * height) % (2 * np.pi)
    inside = (np.pi - cutter.arc_rad < angle) & (angle < np.pi) if down else angle < cutter.arc_rad
    chip = cutter.feed_m * np.sin(angle)
    edge = cutter.edge_n_per_m * np.minimum(chip / RUBBING_CHIP_M, 1)
    law = (cutter.tangential_pa * chip + edge) * np.sin(angle) - (cutter.normal_pa * chip + edge) * np.cos(angle)
    expected = 3 * depth_m * np.fft.rfft((law * inside).mean(axis=1), norm="forward")[orders.astype(int)]
    rows, _ = ForceModel(cutter, depth_m=depth_m, rpm=5000, orders=orders).harmonics(1.0)
    assert np.abs(rows[:3].sum(axis=0)) == pytest.approx(np.abs(expected), rel=0.03)


@pytest.mark.parametrize("wiring", [(1, 1), (-1, 1), (1, -1)])
def test_stiffness_is_within_a_tenth_however_the_sensors_are_wired(cut, wiring):
    scenario, recording = cut
    found = errors(scenario, replace(recording, signal=recording.signal * wiring))
    assert len(found) > 10 and np.quantile(np.abs(found), 0.9) < 0.1


def test_the_monitor_finds_the_first_modes_stiffness_from_the_job_and_the_signal(cut):
    rows = monitored(cut[1], Posterior.load(None, "cpu"))
    found = [each.stiffness_n_per_m[1].value / true[0] for each, true in rows if 1 in each.stiffness_n_per_m]
    assert len(found) > 5 and np.median(found) == pytest.approx(1, abs=0.1)


def test_the_stiffness_is_measured_and_not_taken_from_the_plate(cut):
    scenario, recording = cut
    found = errors(scenario, replace(recording, signal=recording.signal * [0.7, 1]))
    assert np.median(found) + 1 == pytest.approx(1 / 0.7, rel=0.08)


def test_the_force_above_the_bandwidth_is_filled_in(cut):
    found, _ = next(responses(*cut))
    assert found.filled.any() and np.array_equal(found.filled, found.response.frequency_hz > 1000)


def test_an_incoherent_update_is_dropped(cut):
    scenario, recording = cut
    signal = recording.signal.copy()
    signal[:, 0] = np.random.default_rng(0).normal(0, 0.1, len(signal))
    rows = [found for found, _ in responses(scenario, replace(recording, signal=signal))]
    assert rows and all(found.mean_coherence < 0.5 and not found.used and not found.stiffness_n_per_m for found in rows)


def test_without_geometry_or_calibration_there_is_a_response_and_no_stiffness(cut):
    _, recording = cut
    route = ForceRoute.of(Job(sensor=(Sensor(), Sensor(channel=2, kind="force"))), rate_hz=recording.rate_hz)
    ring = Ring(route.history_samples, 2)
    ring.write(recording.signal[: round(2.5 * recording.rate_hz)])
    known = {"rpm": np.interp(2.5, recording.truth.time_s, recording.truth.spindle_rpm), "pass_index": 0}
    found = route.measure(ring, samples=ring.count, modes=(), shape_at_sensor=None, **known)
    assert found.used and not found.calibrated and not found.filled.any() and not found.stiffness_n_per_m
    assert route.measure(ring, samples=100, modes=(), shape_at_sensor=None, **known) is None


def test_a_job_without_a_force_sensor_has_no_route():
    assert ForceRoute.of(Job(), rate_hz=25_600) is None


def test_measurements_too_noisy_to_report_average_to_an_unbiased_scale():
    scale, noise = Scale(), np.random.default_rng(0).normal(0, 0.12, 400)
    rows = [(scale.observe(0.1 * i, 1 + each, 0.12, 0.02), scale.value) for i, each in enumerate(noise)]
    reported = [value for error, value in rows if error < WIDEST]
    assert rows[0][0] > WIDEST and len(reported) > 300 and np.mean(reported) == pytest.approx(1, abs=0.02)
