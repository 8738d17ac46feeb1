"""The Export menu. Files are written in the background, from the run's folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject, Signal
from PySide6.QtGui import QAction, QImage
from PySide6.QtWidgets import QMenu, QWidget

from engine.atomic import write_atomically
from gui import dialogs, export_files
from gui.background import Background
from gui.desk.desk import Desk

PNG_SCALE = 2  # Sharp on paper.
TABLES = ("passes", "estimates", "states", "alarms", "advice", "events", "gaps")


class Exports(QObject):
    said = Signal(str)
    failed = Signal(str)
    desk_wanted = Signal()  # Only plots in view are up to date.

    def __init__(self, window: QWidget, menu: QMenu, desk: Desk) -> None:
        super().__init__(window)
        self._window, self._desk = window, desk
        self.actions: dict[str, QAction] = {}  # By how the file's name ends.
        self._add(menu, "Report as HTML", "-report.html", partial(self._save_run, export_files.html))
        self._add(menu, "Report as PDF", "-report.pdf", partial(self._save_run, export_files.pdf))
        menu.addSeparator()
        self._add(menu, "Plots over time as PNG", "-plots.png", partial(self._save_picture, desk.plots))
        self._add(menu, "Panel on the right as PNG", "-panel.png", partial(self._save_picture, desk.tabs))
        self._add(menu, "Whole page as PNG", "-page.png", partial(self._save_picture, desk))
        menu.addSeparator()
        tables = menu.addMenu("Table as CSV")
        for name in TABLES:
            self._add(
                tables, name.capitalize(), f"-{name}.csv", partial(self._save_run, partial(export_files.table, name))
            )
        self._add(menu, "Signals in view as UFF", "-signals.uff", self._save_signals)
        self._add(menu, "Modes as UFF", "-modes.uff", partial(self._save_run, export_files.modes))

    def _add(self, menu: QMenu, title: str, ending: str, save: Callable[[Path, Path], None]) -> None:
        def export() -> None:
            folder = self._desk.session.folder if self._desk.session else None
            if folder is not None and (path := dialogs.file_to_save(self._window, title, folder.name + ending)):
                save(folder, path)

        self.actions[ending] = menu.addAction(f"{title}…", export)

    def _save_run(self, write: Callable[[Path, Path], None], folder: Path, path: Path) -> None:
        work, session = partial(write, folder, path), self._desk.session
        watching = session is not None and session.live and session.running
        self._write(path, partial(export_files.apart, work) if watching or write is export_files.pdf else work)

    def _save_signals(self, folder: Path, path: Path) -> None:
        self._save_run(partial(export_files.signals, self._desk.cursor_.view_s), folder, path)

    def _save_picture(self, widget: QWidget, folder: Path, path: Path) -> None:
        self.desk_wanted.emit()
        image = QImage(widget.size() * PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(PNG_SCALE)
        widget.render(image)
        self._write(path, partial(_png, image, path))

    def _write(self, path: Path, write: Callable[[], None]) -> None:
        self.said.emit(f"Writing {path}…")
        work = Background(self)  # One each, so that no export overtakes another.
        work.done.connect(lambda _: self.said.emit(f"Saved {path}"))
        work.failed.connect(self.failed)
        for ended in (work.done, work.failed):
            ended.connect(work.deleteLater)
        work.run(write)


def _png(image: QImage, path: Path) -> None:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    write_atomically(path, bytes(buffer.data().data()))
