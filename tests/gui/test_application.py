import sys

import pytest
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel

import resources
from gui import app, application
from tests.gui.desktop import wait


def test_an_unused_card_shows_in_the_status_bar_with_its_cause(qtbot, window, monkeypatch):
    monkeypatch.setattr(application, "unused_card_notice", lambda: "This is the CPU build.")
    application.point_out_unused_card(window)

    def labels():
        return [label for label in window.statusBar().findChildren(QLabel) if "NVIDIA" in label.text()]

    wait(qtbot, labels)
    assert "CPU" in labels()[0].toolTip()


def test_the_icon_draws():
    assert QIcon(str(resources.ICON)).pixmap(32, 32).toImage().pixelColor(16, 16).alpha() == 255


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a screen")
def test_without_a_screen_the_window_says_so(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SystemExit) as stopped:
        app.main(["--demo"])
    assert stopped.value.code == 2 and "no screen" in capsys.readouterr().err
