"""Where a live run is kept, and how much room is left there."""

import shutil
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFileDialog, QGridLayout, QLineEdit, QPushButton, QWidget

from engine.formats.rawstore import SAMPLE
from engine.runs.folder import default_runs_folder
from engine.sources.source import SourceInfo
from gui import theme
from gui.background import Background
from gui.settings import settings


class StorageBox(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bytes_per_hour = 0.0
        self._folder = QLineEdit(str(settings().value("setup/folder", default_runs_folder())), readOnly=True)
        self.only_cuts = QCheckBox("Keep raw samples only around cuts")
        self.only_cuts.setChecked(bool(settings().value("setup/only_cuts", False, type=bool)))
        self.only_cuts.toggled.connect(lambda on: settings().setValue("setup/only_cuts", on))
        room = theme.label(role="muted", wrap=True)
        browse = QPushButton("Choose…")
        browse.clicked.connect(self._choose)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._folder, 0, 0)
        layout.addWidget(browse, 0, 1)
        layout.addWidget(self.only_cuts, 1, 0, 1, 2)
        layout.addWidget(room, 2, 0, 1, 2)
        self._disk = Background(self)
        self._disk.done.connect(room.setText)
        self._disk.failed.connect(room.setText)

    @property
    def folder(self) -> Path:
        return Path(self._folder.text())

    def show_room(self, info: SourceInfo) -> None:
        self._bytes_per_hour = 3600 * SAMPLE.itemsize * info.rate_hz * len(info.channels)
        self._look()

    def _choose(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Where runs are kept", self._folder.text()):
            self._folder.setText(name)
            settings().setValue("setup/folder", name)
            self._look()

    def _look(self) -> None:
        if self._bytes_per_hour:
            self._disk.run(partial(_room, self.folder, self._bytes_per_hour))


def _room(folder: Path, bytes_per_hour: float) -> str:
    free = shutil.disk_usage(next((path for path in (folder, *folder.parents) if path.exists()), folder)).free
    return f"Each run gets a folder of its own. The disk has room for {free / bytes_per_hour:.0f} hours of raw samples."
