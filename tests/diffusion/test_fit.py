import itertools

import numpy as np
import pytest

from engine.diffusion import fit as fitting
from engine.diffusion.fit import fit
from engine.diffusion.settings import Architecture
from engine.errors import Cancelled, WallwatchError
from tests.diffusion.problems import TINY, gaussian_examples, tiny_model

EXAMPLES = gaussian_examples(4000, 0)


def cancel_at(step):
    calls = itertools.count(1)
    return lambda: next(calls) == step


def test_a_run_cancelled_in_training_and_in_distilling_ends_with_the_same_weights(tmp_path):
    checkpoint = tmp_path / "checkpoint"
    for step in (25, 22):
        with pytest.raises(Cancelled):
            fit(*EXAMPLES, TINY, compute="cpu", checkpoint=checkpoint, cancelled=cancel_at(step))
    reports = []
    assert fit(*EXAMPLES, TINY, compute="cpu", checkpoint=checkpoint, report=reports.append).hash == tiny_model().hash
    assert reports[0].step > 47


def test_a_crash_while_saving_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    checkpoint = tmp_path / "checkpoint"
    with pytest.raises(Cancelled):
        fit(*EXAMPLES, TINY, compute="cpu", checkpoint=checkpoint, cancelled=cancel_at(5))
    before = checkpoint.read_bytes()

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(WallwatchError, match="No space left"):
        fit(*EXAMPLES, TINY, compute="cpu", checkpoint=checkpoint, cancelled=cancel_at(5))
    assert checkpoint.read_bytes() == before
    assert list(tmp_path.iterdir()) == [checkpoint]


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"not tensors")
    with pytest.raises(WallwatchError, match="checkpoint is damaged"):
        fit(*EXAMPLES, TINY, checkpoint=tmp_path / "checkpoint")


def test_training_from_a_model_improves_on_it_and_leaves_it_alone():
    base = tiny_model()
    weights = base.network.stem.weight.clone()
    assert fit(*EXAMPLES, TINY, base=base, compute="cpu").info.bound < base.info.bound
    assert base.network.stem.weight.equal(weights)
    with pytest.raises(WallwatchError, match="keeps its prediction type"):
        fit(*EXAMPLES, TINY.model_copy(update={"architecture": Architecture()}), base=base)


def test_training_that_only_harms_a_model_keeps_its_encoder():
    x0, y = EXAMPLES
    misleading = np.where(fitting._validation_rows(len(y))[:, None], x0, x0 + 3)
    adapted = fit(misleading, y, TINY, base=tiny_model(), compute="cpu")
    assert adapted.network.stem.weight.equal(tiny_model().network.stem.weight)


def test_training_works_without_bfloat16_and_with_a_constant_feature(monkeypatch):
    monkeypatch.setattr("engine.diffusion.trainer.has_fast_bfloat16", lambda device: False)
    x0, y = EXAMPLES
    reports = []
    model = fit(x0, np.column_stack([y, np.ones(len(y))]), TINY, compute="cpu", report=reports.append)
    bounds = [report.bound for report in reports if report.bound is not None]
    assert bounds[-1] < bounds[0]
    assert model.novelty(np.array([[0, 0, -1, 1.0], [0, 0, -1, 0.0]])).round(0).clip(0, 2).tolist() == [0, 2]


def test_too_few_examples_are_refused():
    with pytest.raises(WallwatchError, match="Simulate more cuts"):
        fit(*gaussian_examples(fitting.MIN_EXAMPLES - 1, 0), TINY)
