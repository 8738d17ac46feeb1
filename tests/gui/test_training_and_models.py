"""The training and model panels, on the real engine."""

import json

import pytest
from PySide6.QtWidgets import QFileDialog

from engine.events import EventKind
from engine.runs.run import open_run
from engine.training.library import list_models, read_info
from engine.training.progress import Stage
from gui.model_panel import saved_choice
from tests.gui.desktop import Machine, calm_cut, drop, finished, press, wait
from tests.short_cut import saved_cut
from tests.training.models import TINY, keep_library_in, renamed_model, version_1_model


@pytest.fixture(autouse=True)
def private_library(private_desktop, tmp_path, monkeypatch):
    keep_library_in(tmp_path / "data", monkeypatch)


@pytest.fixture
def models(qtbot, window):
    window.show_page(window.pages.models)
    wait(qtbot, lambda: window.pages.models.built and window.pages.models.panel.entries)
    return window.pages.models.panel


def rows(panel):
    table = panel.table
    return [[table.item(row, column).text() for column in range(3)] for row in range(table.rowCount())]


def stop(qtbot, machine):
    machine.session.close()
    wait(qtbot, lambda: machine.session.worker.status.done)
    return open_run(machine.session.folder)


def test_a_tiny_model_is_trained_cancelled_resumed_loaded_and_monitored_with(qtbot, window, tmp_path):
    window.job.set(calm_cut().job)
    window.show_page(window.pages.training)
    wait(qtbot, lambda: window.pages.training.built and window.pages.training.panel.form.base.count() > 1)
    panel = window.pages.training.panel
    panel.form.name.setText("<b>Tiny")
    panel.form.base.setCurrentIndex(0)
    for key, value in (TINY | {"steps": 300}).items():
        panel.form.fields[key].setValue(value)
    reports = []
    panel.task.progressed.connect(reports.append)

    panel.start_button.click()
    wait(qtbot, lambda: panel.curves.points)
    assert panel.bar.value() > 0 and "left" in panel.status.text() and not panel.start_button.isEnabled()
    panel.cancel_button.click()
    wait(qtbot, panel.resume_button.isVisible)
    assert len(list_models()) == 1 and "not finished" in panel.status.text()

    reached = max(report.fraction for report in reports)
    reports.clear()
    panel.resume_button.click()
    wait(qtbot, lambda: panel.report.isVisible())
    assert reports[0].done == TINY["cuts"]
    assert all(report.fraction >= reached for report in reports if report.stage != Stage.SIMULATING)
    assert "Beside the shipped model" in panel.report.verdict.text()

    panel.use_button.click()
    wait(qtbot, lambda: saved_choice()[0] == panel.trained)
    drop(window, saved_cut(tmp_path / "cut"))
    session = finished(qtbot, window)
    assert session.status.model_name == "<b>Tiny" and len(open_run(session.folder).estimates)
    assert json.loads((session.folder / "run.json").read_text())["model_hash"] == read_info(panel.trained).hash


def test_a_switch_during_a_run_is_recorded_and_a_bad_model_is_marked(qtbot, window, models, tmp_path):
    machine = Machine(qtbot, window)
    machine.play(0, 1.0)
    drop(window, version_1_model(tmp_path))
    wait(qtbot, lambda: len(rows(models)) == 2)
    assert rows(models)[1] == ["Version 1", "⚠ Badly calibrated", ""]
    assert models.report.standing.text().startswith("⚠ Badly calibrated")
    models.use_button.click()
    wait(qtbot, lambda: machine.session.status.model_name == "Version 1")
    machine.play(1.0, 1.3)
    assert "Badly calibrated" in models.message.text() and "Badly calibrated" in window.notice_bar.text()
    assert models.device.text().startswith("This run uses “Version 1” on the")
    events = stop(qtbot, machine).events
    assert [(event.kind, event.text, event.sample) for event in events] == [(EventKind.MODEL, "Version 1", 25600)]


def test_models_are_imported_exported_and_deleted(qtbot, models, tmp_path, monkeypatch):
    source = renamed_model(tmp_path / "given.safetensors", "<b>Ribs")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(source), ""))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(tmp_path / "out.safetensors"), ""))
    assert rows(models)[0][::2] == ["Shipped model", "In use"] and not models.delete_button.isEnabled()
    models.import_button.click()
    wait(qtbot, lambda: rows(models)[1:] == [["<b>Ribs", "Good", ""]])
    assert models.report.regimes.item(1, 0).text() == "microphone"
    models.export_button.click()
    wait(qtbot, lambda: "Exported" in models.message.text())
    assert (tmp_path / "out.safetensors").read_bytes() == source.read_bytes()
    press("Yes")
    models.delete_button.click()
    wait(qtbot, lambda: len(rows(models)) == 1)
    assert len(list_models()) == 1


def test_a_damaged_file_is_refused_and_the_current_model_stays(qtbot, window, models, tmp_path):
    source = renamed_model(tmp_path / "torn.safetensors", "Torn")
    source.write_bytes(source.read_bytes()[:-4] + b"torn")
    drop(window, source)
    wait(qtbot, lambda: "torn.safetensors is damaged" in models.message.text())
    models.use(source)
    wait(qtbot, lambda: "checksum" in models.message.text())
    assert saved_choice()[0] is None and len(rows(models)) == 1


def test_the_device_is_shown_and_a_missing_gpu_cannot_be_chosen(qtbot, models, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for key, said in (("cpu", "Now using"), ("cuda", "CUDA cannot be used")):
        models.compute.setCurrentIndex(models.compute.findData(key))
        models.compute.activated.emit(models.compute.currentIndex())
        wait(qtbot, lambda said=said: said in models.message.text())
        assert models.compute.currentData() == saved_choice()[1] == "cpu" and "on the CPU" in models.device.text()


def test_a_jobs_preset_without_a_job_says_what_to_do(qtbot, window):
    window.show_page(window.pages.training)
    wait(qtbot, lambda: window.pages.training.built)
    panel = window.pages.training.panel
    assert "Give a job" in panel.form.summary.text() and not panel.start_button.isEnabled()
    panel.form.presets["general"].click()
    assert panel.start_button.isEnabled() and panel.form.recipe().base is None
