"""Schedules, losses and solvers, with the exact denoiser of a Gaussian in place of a network."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.diffusion.losses import denoising_loss, variational_bound
from engine.diffusion.network import Encoded
from engine.diffusion.optimiser import orthogonalise
from engine.diffusion.schedule import make_schedule
from engine.diffusion.solvers import ancestral, probability_flow

MEAN, SIGMA = 0.7, 0.5


class GaussianDenoiser:
    def __init__(self, kind="cosine", steps=200):
        self.schedule = make_schedule(kind, steps)

    def __call__(self, x, index):
        signal, noise = self.schedule.signal[index, None], self.schedule.noise[index, None]
        return noise * (x - signal * MEAN) / ((signal * SIGMA) ** 2 + noise**2)


def seeded():
    return torch.Generator().manual_seed(0)


def gaussian(count):
    return MEAN + SIGMA * torch.randn((count, 1, 2), generator=torch.Generator().manual_seed(1))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.sampled_from(["cosine", "linear"]), st.integers(50, 1000))
def test_every_schedule_ends_in_noise_and_spreads_its_weight(kind, steps):
    schedule = make_schedule(kind, steps)
    assert schedule.signal[-1] ** 2 < 1e-3
    assert 0 < schedule.beta.min() <= schedule.beta.max() < 0.5
    assert schedule.kappa.max() < 0.25 * schedule.kappa.sum()


def test_kappa_turns_a_noise_error_into_the_divergence_of_the_reverse_step():
    s = make_schedule("linear", 200)
    x0, eps, guess, i = 0.3, -1.1, 0.4, 57
    x = s.signal[i] * x0 + s.noise[i] * eps
    alpha = 1 - s.beta[i]
    true_mean = (s.signal[i - 1] * s.beta[i] * x0 + alpha.sqrt() * s.noise[i - 1] ** 2 * x) / s.noise[i] ** 2
    model_mean = (x - s.beta[i] * guess / s.noise[i]) / alpha.sqrt()
    divergence = (true_mean - model_mean) ** 2 / (2 * s.variance[i])
    assert float(s.kappa[i] * (eps - guess) ** 2) == pytest.approx(float(divergence), rel=1e-3)
    assert s.variance[0] == 0
    assert float(s.kappa[0]) == pytest.approx(float(1 / (2 * (1 - s.beta[0]))))


@pytest.mark.parametrize("kind", ["cosine", "linear"])
def test_the_bound_lies_above_the_entropy_by_the_known_gap_of_a_fixed_variance(kind):
    denoiser = GaussianDenoiser(kind)
    s = denoiser.schedule
    beta, alpha_bar = s.beta.double(), torch.cumprod(1 - s.beta.double(), 0)
    marginal = alpha_bar * SIGMA**2 + 1 - alpha_bar
    best = beta * torch.cat([torch.tensor([SIGMA**2]), marginal[:-1]]) / marginal
    ratio = best / torch.cat([beta[:1], s.variance[1:]])
    expected = np.log(2 * np.pi * np.e * SIGMA**2) + float((ratio - 1 - ratio.log()).sum())
    whole = variational_bound(denoiser, gaussian(4000), generator=seeded())
    estimated = variational_bound(denoiser, gaussian(40_000), generator=seeded(), terms=16)
    assert float(whole.mean()) == pytest.approx(expected, abs=0.15)
    assert float(estimated.mean()) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("loss", "prediction"), [("simple", "noise"), ("simple", "x0"), ("weighted", "x0"), ("sampled", "noise")]
)
def test_each_loss_has_its_closed_form_mean(loss, prediction):
    denoiser = GaussianDenoiser()
    s = denoiser.schedule
    noise_error = 2 * (s.signal * SIGMA) ** 2 / ((s.signal * SIGMA) ** 2 + s.noise**2)
    if loss != "simple":
        expected = s.kappa @ noise_error / s.kappa.sum()
    else:
        expected = (noise_error * ((s.noise / s.signal) ** 2 if prediction == "x0" else 1)).mean()
    found = denoising_loss(denoiser, gaussian(50_000), loss=loss, prediction=prediction, draws=8, generator=seeded())
    assert float(found) == pytest.approx(float(expected), rel=0.03)


@pytest.mark.parametrize("kind", ["cosine", "linear"])
def test_both_solvers_recover_the_gaussian(kind):
    denoiser = GaussianDenoiser(kind)
    noise = torch.randn((1, 10_000, 2), generator=torch.Generator().manual_seed(2))
    draws = ancestral(denoiser, noise, seeded())
    assert float(draws.mean()) == pytest.approx(MEAN, abs=0.015)
    assert float(draws.std()) == pytest.approx(SIGMA, rel=0.05)
    assert float((probability_flow(denoiser, noise) - (MEAN + SIGMA * noise)).abs().mean()) < 0.02


def test_whitening_is_undone_and_its_stretch_is_the_derivative():
    encoded = Encoded(torch.empty(0), torch.tensor([[[1.0, -2.0]]]), torch.tensor([[[0.01, 3.0]]]))
    x0 = torch.tensor([[[1.4, 50.0]]], requires_grad=True)
    whitened = encoded.whiten(x0)
    (slope,) = torch.autograd.grad(whitened.sum(), x0)
    assert torch.allclose(encoded.restore(whitened), x0, rtol=1e-5)
    assert torch.allclose(encoded.log_stretch(whitened), -slope.log().sum(-1), atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 20, 60), (2, 60, 20)])
def test_an_orthogonalised_update_keeps_its_directions_at_about_unit_size(shape):
    matrices = torch.randn(shape, generator=seeded())
    u, _, v = torch.linalg.svd(matrices, full_matrices=False)
    gains = u.mT @ orthogonalise(matrices) @ v.mT
    assert torch.allclose(gains, torch.eye(20), atol=0.35)
