"""The Export menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QObject, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMenu, QWidget

from engine.atomic import write_atomically
from gui import dialogs
from gui.background import Background
from gui.desk.desk import Desk

PNG_SCALE = 2  # Sharp on paper.


class Exports(QObject):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, window: QWidget, menu: QMenu, desk: Desk) -> None:
        super().__init__(window)
        self._window, self._desk = window, desk
        self.actions = {}
        for title, ending, prepare in (
            ("Plots over time as PNG…", "-plots.png", partial(self._picture, desk.plots)),
            ("The panel on the right as PNG…", "-panel.png", partial(self._picture, desk.tabs)),
            ("The whole page as PNG…", "-page.png", partial(self._picture, desk)),
        ):
            self.actions[ending] = menu.addAction(title, partial(self._export, title, ending, prepare))

    def _export(self, title: str, ending: str, prepare: Callable[[Path], Callable[[Path], object]]) -> None:
        """`prepare` takes the run folder on the GUI thread, and gives what writes the file in the background."""
        folder = self._desk.session.folder if self._desk.session else None
        if folder is None or not (path := dialogs.file_to_save(self._window, title.rstrip("…"), folder.name + ending)):
            return
        self.said.emit(f"Writing {path}…")
        work = Background(self)  # One each, so that no export overtakes another.
        work.done.connect(lambda _: self.said.emit(f"Saved {path}"))
        work.failed.connect(self.failed)
        work.run(partial(prepare(folder), path))

    def _picture(self, widget: QWidget, folder: Path) -> Callable[[Path], None]:
        self._window.show_page(self._desk)  # type: ignore[attr-defined]
        image = QImage(widget.size() * PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(PNG_SCALE)
        widget.render(image)

        def write(path: Path) -> None:
            buffer = QBuffer()
            image.save(buffer, "PNG")  # type: ignore[call-overload]
            write_atomically(path, bytes(buffer.data().data()))

        return write
