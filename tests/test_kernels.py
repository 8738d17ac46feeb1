import os
from pathlib import Path

import pytest

from engine import kernels


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """An installation whose installer has compiled one kernel."""
    (compiled := tmp_path / "install" / "kernels" / "dsp").mkdir(parents=True)
    (compiled / "comb.nbc").write_text("first")
    monkeypatch.setattr(kernels, "CHECKOUT", tmp_path / "absent")
    monkeypatch.setattr(kernels, "FROM_INSTALLER", compiled.parent)
    monkeypatch.setattr(kernels, "user_cache_path", lambda *_, **__: tmp_path / "home" / "cache")
    monkeypatch.setattr(os, "environ", {})
    return compiled


def start():
    os.environ.clear()
    kernels.choose_kernel_cache()
    return Path(os.environ["NUMBA_CACHE_DIR"])


def test_a_user_gets_the_installers_kernels_and_keeps_later_ones(installed, tmp_path):
    cache = start()
    (cache / "later.nbc").touch()
    assert start() == cache
    assert list((tmp_path / "home" / "cache").iterdir()) == [cache]
    assert (cache / "dsp" / "comb.nbc").read_text() == "first" and (cache / "later.nbc").exists()


def test_an_upgrade_brings_its_own_kernels(installed):
    start()
    (installed / "comb.nbc").write_text("second")
    os.utime(installed.parent, (1e9, 1e9))
    assert (start() / "dsp" / "comb.nbc").read_text() == "second"


def test_a_user_without_a_home_gets_them_too(installed, tmp_path):
    (tmp_path / "home").touch()
    assert (start() / "dsp" / "comb.nbc").read_text() == "first"


def test_the_users_own_choice_stands(installed):
    os.environ["NUMBA_CACHE_DIR"] = "mine"
    kernels.choose_kernel_cache()
    assert os.environ["NUMBA_CACHE_DIR"] == "mine"
