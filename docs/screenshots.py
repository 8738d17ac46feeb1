"""Takes the manual's screenshots of the real window.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/screenshots.py
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QSettings, QTimer

from engine.events import EventKind
from engine.physics.simulator import demo_scenario, save_cut, simulate
from gui.application import Application
from gui.main_window import MainWindow

IMAGES = Path(__file__).parent / "images"


def until(condition: Callable[[], object]) -> None:
    loop, timer = QEventLoop(), QTimer(interval=10)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def shoot(window: MainWindow, name: str) -> None:
    window.frame()
    path = IMAGES / f"{name}.png"
    window.grab().save(str(path))
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main(folder: Path) -> None:
    os.environ["XDG_DOCUMENTS_DIR"] = str(folder)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    IMAGES.mkdir(exist_ok=True)
    application = Application()
    window = application.window
    window.resize(1366, 768)
    window.start_demo()
    until(lambda: window.session and window.session.timeline.end_s > 14)
    demo = window.session
    demo.post(EventKind.NOTE, "Coolant nozzle moved")
    until(lambda: demo.latest.pass_number == 7 and demo.latest.tool_position[0] < 0.4)
    demo.acknowledge()
    until(lambda: demo.alarm is None)
    shoot(window, "window")
    window.commands.dark.setChecked(True)
    window.show_page(window.operator)
    until(lambda: demo.latest.pass_number == 8 and demo.latest.tool_position[0] < 0.6)
    shoot(window, "operator")
    until(lambda: not demo.running)

    cut = simulate(demo_scenario(), seed=1)
    save_cut(cut, folder)
    window.job.set(cut.job)
    window.open(folder / "cut.flac")
    until(lambda: window.session is not demo and not window.session.running)
    window.controls.overlay(demo.folder)
    window.desk.choose_mode(1)
    window.desk.seek(16.5)
    until(lambda: window.session.overlays and window.desk.moment and window.desk.moment.index == 165)
    shoot(window, "replay")
    application.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="shop") as name:
        main(Path(name))
