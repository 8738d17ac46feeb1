import numpy as np
import pytest
import torch

from engine.diffusion import fit as fitting
from engine.diffusion import sampler as sampling
from engine.diffusion.fit import fit
from engine.diffusion.sampler import Sampler
from engine.errors import WallwatchError
from tests.diffusion.problems import TINY, gaussian_examples, tiny_model

Y = gaussian_examples(11, 5)[1]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("compute", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_the_seed_alone_decides_the_draws(compute):
    sampler = Sampler(tiny_model(), compute)
    first = sampler.sample(Y, 256, seed=7)
    other = sampler.sample(Y, 256, seed=8)
    assert first.shape == (11, 256, 2)
    assert np.array_equal(first, sampler.sample(Y, 256, seed=7))
    assert not np.array_equal(first, other)
    assert sampler.sample(Y[:0], 256, seed=7).shape == (0, 256, 2)
    assert sampler.device == compute


def test_a_gpu_that_runs_out_of_memory_hands_the_same_call_to_the_cpu(monkeypatch):
    class Exhausted:
        def __init__(self, network, device):
            pass

        def sample(self, y, count, seed):
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB")

    expected = Sampler(tiny_model(), "cpu").sample(Y, 64, seed=1)
    monkeypatch.setattr(sampling, "choose_device", lambda compute: torch.device("cuda"))
    monkeypatch.setattr(sampling, "GraphSampler", Exhausted)
    sampler = Sampler(tiny_model())
    assert (sampler.device, sampler.message) == ("cuda", "")
    assert np.array_equal(sampler.sample(Y, 64, seed=1), expected)
    assert sampler.device == "cpu"
    assert "ran out of memory" in sampler.message


def test_a_gpu_that_fails_in_training_hands_over_to_the_cpu(monkeypatch):
    # Torch's meta device holds no data, so it raises RuntimeError as a lost GPU does.
    monkeypatch.setattr(fitting, "choose_device", lambda compute: torch.device("meta"))
    reports = []
    model = fit(*gaussian_examples(4000, 0), TINY, report=reports.append)
    monkeypatch.undo()
    assert "The GPU failed" in reports[0].message
    assert model.hash == tiny_model().hash


def test_asking_for_a_missing_gpu_says_what_to_choose(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert Sampler(tiny_model(), "auto").device == "cpu"
    with pytest.raises(WallwatchError, match="Choose auto or cpu"):
        Sampler(tiny_model(), "cuda")


@needs_gpu
def test_the_gpu_draws_from_the_same_posterior_as_the_cpu():
    gpu = Sampler(tiny_model(), "cuda")
    found, expected = gpu.sample(Y, 20_000, seed=0), Sampler(tiny_model(), "cpu").sample(Y, 20_000, seed=0)
    assert gpu.device == "cuda"
    difference = np.quantile(found, [0.1, 0.5, 0.9], axis=1) - np.quantile(expected, [0.1, 0.5, 0.9], axis=1)
    assert np.abs(difference / expected.std(axis=1)).max() < 0.1


@needs_gpu
def test_the_gpu_trains_as_well_as_the_cpu():
    reports = []
    model = fit(*gaussian_examples(4000, 0), TINY, compute="cuda", report=reports.append)
    assert not any(report.message for report in reports)
    assert model.info.bound == pytest.approx(tiny_model().info.bound, abs=0.5)
