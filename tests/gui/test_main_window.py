"""The window without a run."""

import subprocess
import sys
import threading

from PySide6.QtCore import Qt

from engine.job import Job, load_job, save_job
from gui.application import ErrorReporter
from gui.main_window import MainWindow
from tests.gui.desktop import drop, messages, wait


def test_the_window_opens_without_the_slow_libraries():
    code = (
        "import sys; from gui.application import Application; Application();"
        "print(*sorted({'torch', 'numba', 'pandas', 'matplotlib', 'scipy.signal'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_the_job_and_the_layout_come_back_with_changes_that_were_never_saved(qtbot, window, tmp_path):
    path = tmp_path / "rib.toml"
    save_job(Job(name="Rib"), path)
    drop(window, path)
    wait(qtbot, lambda: window.pages.editor.built)
    qtbot.keyClicks(window.pages.editor.panel.name, " 2 and a half")
    window.commands.sound.trigger()
    window.close()

    second = MainWindow()
    assert (second.job.job.name, second.job.path, load_job(path).name) == ("Rib 2 and a half", path, "Rib")
    assert second.job.for_recordings is None
    assert second.commands.sound.isChecked()
    second.show_page(second.pages.editor)
    assert second.pages.editor.panel.modified
    second.close()
    second.deleteLater()


def test_a_bad_job_is_refused_with_its_mistake(window, tmp_path):
    path = tmp_path / "job.toml"
    path.write_text("[tool]\nfluts = 3\n")
    window.open(path)
    assert "flutes" in messages(window)[0]
    assert window.job.job == Job()


def test_full_screen_keeps_its_keys_and_escape_leaves_it(qtbot, window):
    qtbot.keyClick(window, Qt.Key_F11)
    assert window.isFullScreen() and window.menuBar().isHidden()
    qtbot.keyClick(window, Qt.Key_2, Qt.ControlModifier)
    assert window.stack.currentWidget() is window.pages.editor
    qtbot.keyClick(window, Qt.Key_Escape)
    assert not window.isFullScreen() and window.menuBar().isVisible()


def test_an_unexpected_error_on_any_thread_is_logged_and_shown_once(qtbot, window, tmp_path, caplog):
    reporter = ErrorReporter(window, tmp_path / "wallwatch.log")

    def go_wrong():
        for _ in range(3):
            try:
                raise ZeroDivisionError("<i>oops</i>")
            except ZeroDivisionError:
                reporter.report(*sys.exc_info())

    thread = threading.Thread(target=go_wrong)
    thread.start()
    thread.join()
    wait(qtbot, lambda: messages(window))
    (text,) = messages(window)
    assert "<i>oops</i>" in text and str(tmp_path / "wallwatch.log") in text
    assert reporter.box.textFormat() == Qt.PlainText
    assert "ZeroDivisionError" in caplog.text
