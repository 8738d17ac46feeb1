"""Small recipes, model files and a private library, for tests of training and of its panels."""

import lzma
from pathlib import Path

import numpy as np
import soundfile

import resources
from engine.diffusion.calibration import Calibration, Group, Score
from engine.diffusion.model import load_model, save_model
from engine.training.recipe import PRESETS

TINY = {"cuts": 20, "test_cuts": 10, "steps": 60, "distil_steps": 20, "width": 16, "depth": 1}
RECIPE = PRESETS["general"].recipe.changed(name="Tiny", batch=64, **TINY)


def keep_library_in(folder, monkeypatch):
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(folder))


def version_1_model(folder):
    path = folder / "version_1.safetensors"
    path.write_bytes(lzma.decompress(Path(__file__).with_name(f"{path.name}.xz").read_bytes()))
    return path


def group(name="all", examples=5000, covered=0.9, error=0.01):
    score = Score(
        median_error=error, p90_error=4 * error, median_width=0.1, coverage=(0.5, 0.8, covered, 0.95), ranks=(0.1,) * 10
    )
    return Group(name=name, examples=examples, scores={"frequency": score, "damping": score})


def renamed_model(path, name, *, problems=(), **changes):
    """The shipped weights under another name and report."""
    report = Calibration(overall=group(), regimes=(group("microphone"),), problems=problems)
    save_model(load_model(resources.SHIPPED_MODEL).described(name=name, calibration=report, **changes), path)
    return path


def air_cut(path, seconds=1.5, seed=0):
    """A whine at 3 kHz over some hiss."""
    time_s = np.arange(round(seconds * 16000)) / 16000
    hiss = np.random.default_rng(seed).normal(size=len(time_s))
    soundfile.write(path, 0.3 * np.sin(2 * np.pi * 3000 * time_s) + 0.01 * hiss, 16000)
    return path
