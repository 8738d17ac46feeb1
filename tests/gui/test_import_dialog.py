import numpy as np
import pytest

from gui.import_dialog import ImportDialog

PATIENCE_MS = 60_000
VALUES = np.random.default_rng(0).normal(size=(200, 2)) * [1, 100]


@pytest.fixture
def opened(qtbot, tmp_path):
    def open_dialog(**arrays):
        np.savez(tmp_path / "cut.npz", **arrays)
        dialog = ImportDialog(tmp_path / "cut.npz")
        qtbot.addWidget(dialog)
        dialog.show()
        assert not dialog.analyse.isEnabled()
        qtbot.waitUntil(lambda: dialog.summary.text() != "Reading…", timeout=PATIENCE_MS)
        return dialog

    return open_dialog


def test_the_chosen_channel_is_previewed_and_handed_over(opened):
    dialog = opened(x=VALUES[:, 0], y=VALUES[:, 1], fs=5000)
    dialog.channels.setCurrentRow(1)
    assert dialog.plot.listDataItems()[0].yData.max() == VALUES[:, 1].max()
    dialog.analyse.click()
    assert (dialog.result(), dialog.channel, dialog.recording.rate_hz) == (1, 2, 5000)


def test_the_first_channel_with_a_unit_of_vibration_is_offered(opened):
    assert opened(x=VALUES[:, 0], x_unit="N", y=VALUES[:, 1], y_unit="g", fs=5000).channel == 2


def test_a_missing_rate_must_be_typed_and_the_last_one_typed_counts(opened, qtbot):
    dialog = opened(x=VALUES[:, 0])
    assert dialog.recording is None and not dialog.analyse.isEnabled()
    for rate_hz in (200, 20_000):
        dialog.rate.setValue(rate_hz)
        assert not dialog.analyse.isEnabled()
        qtbot.waitUntil(dialog.analyse.isEnabled, timeout=PATIENCE_MS)
        assert dialog.recording.rate_hz == dialog.rate_hz == rate_hz


def test_choosing_a_channel_of_another_length_reads_that_one(opened, qtbot):
    dialog = opened(x=VALUES[:, 0], y=VALUES[:50, 1], fs=5000)
    dialog.channels.setCurrentRow(1)
    qtbot.waitUntil(dialog.analyse.isEnabled, timeout=PATIENCE_MS)
    assert dialog.recording.samples == 50 and dialog.recording.column(dialog.channel) == 0


def test_a_spectrum_is_refused_with_the_reason(opened):
    dialog = opened(frequency=np.arange(200.0), y=VALUES[:, 1])
    assert "spectrum" in dialog.notes.text() and dialog.recording is None and not dialog.analyse.isEnabled()
