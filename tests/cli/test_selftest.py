import importlib.util
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import resources
from engine.cli import app
from engine.physics import simulator


def selftest(*options):
    result = CliRunner().invoke(app, ["selftest", *options])
    return result.exit_code, result.stdout


@pytest.mark.skipif(not importlib.util.find_spec("PySide6"), reason="needs Qt")
def test_a_sound_installation_passes(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    status, text = selftest()
    assert status == 0, text
    assert all(f"ok      {name}" in text for name in ("Model", "Analysis", "Window", "Inputs"))


def test_a_damaged_model_and_a_qt_that_aborts_are_both_named(tmp_path, monkeypatch):
    (damaged := tmp_path / "general.safetensors").write_bytes(resources.SHIPPED_MODEL.read_bytes()[:1000])
    monkeypatch.setattr(resources, "SHIPPED_MODEL", damaged)
    monkeypatch.setenv("QT_QPA_PLATFORM", "absent")
    status, text = selftest()
    assert status == 1
    assert f"FAILED  Model: {damaged}" in text and "Failed: Model, Analysis, Window." in text


def test_estimates_that_miss_the_truth_fail(monkeypatch):
    simulate = simulator.simulate

    def with_another_truth(scenario):
        cut = simulate(scenario)
        return replace(cut, truth=replace(cut.truth, damping_ratio=2 * cut.truth.damping_ratio))

    monkeypatch.setattr(simulator, "simulate", with_another_truth)
    status, text = selftest("--engine-only")
    assert status == 1 and "FAILED  Analysis: a simulated wall" in text
