import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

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


@pytest.mark.parametrize("error", [RuntimeError("CUDA error: device busy"), torch.cuda.DeferredCudaCallError("lazy")])
def test_a_gpu_that_cannot_start_leaves_the_work_to_the_cpu(monkeypatch, error):
    def fail():
        raise error

    model = tiny_model()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    monkeypatch.setattr(sampling, "GraphSampler", lambda network, device: fail())
    sampler = Sampler(model, "cuda")
    assert (sampler.device, sampler.sample(Y, 8, seed=0).shape) == ("cpu", (11, 8, 2))
    assert str(error) in sampler.message


def test_the_captured_work_reads_no_value_back_to_the_host():
    network = tiny_model().network
    with FakeTensorMode(allow_non_fake_inputs=True):  # Fake tensors have no values, so reading one raises.
        draws = sampling._transport(network, torch.empty((8, 3)), torch.empty((8, 64, 2)))
    assert draws.shape == (8, 64, 2)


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
def test_a_gpu_sampler_is_undisturbed_by_a_larger_call_and_by_another_sampler():
    sampler = Sampler(tiny_model(), "cuda")
    first = sampler.sample(Y, 256, seed=0)
    sampler.sample(Y, 10_000, seed=0)
    Sampler(tiny_model(), "cuda").sample(Y, 256, seed=1)
    assert np.array_equal(sampler.sample(Y, 256, seed=0), first) and sampler.device == "cuda"


@needs_gpu
def test_the_gpu_trains_as_well_as_the_cpu():
    reports = []
    model = fit(*gaussian_examples(4000, 0), TINY, compute="cuda", report=reports.append)
    assert not any(report.message for report in reports)
    assert model.info.bound == pytest.approx(tiny_model().info.bound, abs=0.5)
