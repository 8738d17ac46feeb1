"""Trained models against posteriors known in closed form."""

import numpy as np
import pytest
from scipy.stats import kstest

from engine.diffusion.calibration import coverage, ranks, score
from engine.diffusion.fit import fit
from engine.diffusion.sampler import Sampler
from engine.diffusion.settings import Architecture, Settings
from tests.diffusion import problems


def trained(examples, *, prediction="noise", schedule="cosine", **changes):
    architecture = Architecture(width=32, depth=2, prediction=prediction, schedule=schedule)
    settings = Settings(
        architecture=architecture,
        steps=700,
        batch=256,
        weight_decay=0.05,
        dropout=0,
        **changes,
    )
    return Sampler(fit(*examples(40_000, 0), settings, compute="cpu"), "cpu")


@pytest.fixture(scope="module")
def gaussian():
    # The narrowest posteriors need their location to a few thousandths of the range, so the weights must settle.
    options = {"prediction": "x0", "schedule": "linear", "loss": "sampled", "learning_rate": 0.004}
    return trained(problems.gaussian_examples, **options, distil_steps=200)


@pytest.fixture(scope="module")
def two_peaks():
    return trained(problems.two_peak_examples, distil_steps=500)


def test_gaussian_posteriors_are_found_over_a_hundredfold_range_of_widths(gaussian):
    _, y = problems.gaussian_examples(500, 1)
    mean, sigma = problems.gaussian_posterior(y)
    draws = gaussian.sample(y, 256, seed=0)
    assert np.median(np.abs(draws.mean(axis=1) - mean) / sigma) < 0.15
    assert np.quantile(np.abs(draws.std(axis=1) / sigma - 1), 0.9) < 0.2


def test_the_fast_sampler_covers_within_three_points_of_the_ancestral_one(gaussian):
    x0, y = problems.gaussian_examples(400, 2)
    fast = coverage(ranks(gaussian.sample(y, 99, seed=0), x0)).mean()
    slow = coverage(ranks(gaussian.sample_slowly(y, 99, seed=0), x0)).mean()
    assert fast == pytest.approx(slow, abs=0.03)
    assert fast == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("method", ["ancestral", "flow", "distilled"])
@pytest.mark.parametrize(("a", "w"), [(1.2, 0.3), (1.8, 0.6)])
def test_two_peaks_keep_their_places_and_weights(two_peaks, method, a, w):
    y = np.array([[a, w]])
    if method == "distilled":
        (draws,) = two_peaks.sample(y, 2000, seed=0)
    else:
        (draws,) = two_peaks.sample_slowly(y, 2000, seed=0, flow_steps=20 if method == "flow" else None)
    assert kstest(draws[:, 0], lambda x: problems.two_peak_cdf(x, a, w)).statistic < 0.08
    near_a_peak = np.abs(draws - a * np.sign(draws[:, :1])).max(axis=1) < 3 * problems.PEAK_WIDTH
    assert near_a_peak.mean() > 0.94


def test_inputs_unlike_the_training_are_flagged(gaussian):
    _, familiar = problems.gaussian_examples(2000, 3)
    assert (gaussian.novelty(familiar) > 1).mean() < 0.01
    strange = np.array([[9.0, 0.0, -1.0], [0.0, 0.0, -4.0], [np.nan, 0.0, -1.0]])
    assert (gaussian.novelty(strange) > 1).all()
    assert np.isfinite(gaussian.sample(np.vstack([strange, [1e30, -1e30, np.inf]]), 64, seed=0)).all()


def test_scores_of_exact_and_of_overconfident_draws():
    rng = np.random.default_rng(0)
    truth = 1 + 0.01 * rng.normal(size=5000)
    noise = rng.normal(size=(5000, 199))
    exact, narrow = score(1 + 0.01 * noise, truth), score(1 + 0.005 * noise, truth)
    assert exact.coverage == pytest.approx((0.5, 0.8, 0.9, 0.95), abs=0.02)
    assert exact.ranks == pytest.approx([0.1] * 10, abs=0.015)
    assert exact.median_error == pytest.approx(0.00674, rel=0.05)
    assert exact.median_width == pytest.approx(0.0329, rel=0.05)
    assert narrow.coverage_90 == pytest.approx(0.589, abs=0.03)
