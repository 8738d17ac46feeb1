"""Window tests run offscreen with their own settings, and may leave no thread behind."""

import gc
import importlib.util
import os
import threading
import time

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if not all(importlib.util.find_spec(name) for name in ("PySide6", "pyqtgraph", "pytestqt")):
    collect_ignore_glob = ["test_*.py"]

THREAD_PATIENCE_S = 60


@pytest.fixture(scope="session")
def themed_app(qapp):
    from gui import theme

    theme.apply(dark=False)
    return qapp


@pytest.fixture(autouse=True)
def private_desktop(themed_app, qtbot, tmp_path_factory, monkeypatch):
    from PySide6.QtCore import QEvent, QSettings

    home = tmp_path_factory.mktemp("home")
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(home))
    for name in ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_DOCUMENTS_DIR"):
        monkeypatch.setenv(name, str(home / name.lower()))
    before = set(threading.enumerate())
    gc.disable()  # As in the application: a collection in another thread would destroy widgets there.
    yield
    deadline = time.monotonic() + THREAD_PATIENCE_S
    while (leaked := _python_threads() - before) and time.monotonic() < deadline:
        qtbot.wait(10)
    themed_app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()
    assert not leaked, f"threads left running: {leaked}"


def _python_threads():
    return {thread for thread in threading.enumerate() if not isinstance(thread, threading._DummyThread)}


@pytest.fixture
def window(private_desktop, qtbot, monkeypatch, tmp_path):
    """The main window at the size of a small laptop's screen, with its runs in a folder of the test's."""
    from gui import theme
    from gui.main_window import MainWindow

    monkeypatch.setattr("engine.runs.folder.user_documents_path", lambda: tmp_path)
    window = MainWindow()
    window.resize(1366, 730)
    window.show()
    window.activateWindow()
    qtbot.waitActive(window)
    yield window
    window.shut()
    window.hide()
    window.deleteLater()
    if theme.colours() is theme.DARK:
        theme.apply(dark=False)
