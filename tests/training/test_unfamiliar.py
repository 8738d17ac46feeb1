from dataclasses import replace

import numpy as np

import resources
from engine.diffusion.header import fingerprint
from engine.diffusion.model import load_model, model_tensors, save_model
from engine.diffusion.novelty import Novelty
from engine.runs.run import open_run
from engine.worker import replay_plan
from tests.short_cut import carry_out, saved_cut, short_cut


def narrow_minded(path, factor):
    """The shipped weights, to which every signal is that many times as far from their training."""
    model = load_model(resources.SHIPPED_MODEL)
    novelty = Novelty(model.novelty.mean, factor * model.novelty.projection, factor * model.novelty.centres)
    checksum = fingerprint(model_tensors(model.network, novelty), model.network.architecture)
    save_model(replace(model, novelty=novelty).described(hash=checksum), path)
    return path


def test_a_signal_unlike_the_training_is_flagged_and_its_intervals_widen(tmp_path):
    plan = replace(replay_plan(saved_cut(tmp_path / "cut")), job=short_cut().job)
    flagged, widths = [], []
    for name, model in (("known", None), ("strange", narrow_minded(tmp_path / "model", 8))):
        carry_out(plan, folder=tmp_path / name, model=model)
        run = open_run(tmp_path / name)
        flagged.append(run.states.query("time_s > 1.5")["unfamiliar"].mean())
        first = run.estimates.query("time_s > 1.5 and mode == 1")
        widths.append(np.median(first["damping_ratio_high"] / first["damping_ratio_low"] - 1))
    assert flagged == [0, 1]
    assert widths[1] > 1.5 * widths[0]
