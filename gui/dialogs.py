"""Short questions and messages. Their text is shown as typed, since it holds file names and notes."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gui.settings import settings


def tell(parent: QWidget | None, title: str, text: str, *, details: str = "", grave: bool = True) -> QMessageBox:
    """A message that does not hold up the window behind it, where a run may be going on."""
    box = _box(parent, QMessageBox.Icon.Warning if grave else QMessageBox.Icon.Information, title, text)
    box.setDetailedText(details)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setModal(False)
    box.show()
    return box


def confirm(parent: QWidget, text: str, action: str) -> bool:
    """The safe answer is the default."""
    box = _box(parent, QMessageBox.Icon.Question, "Wallwatch", text)
    go_on = box.addButton(action, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is go_on


def file_to_open(parent: QWidget, title: str, kinds: str) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, _last_folder(), f"{kinds};;All files (*)")
    return _remembered(name)


def run_to_open(parent: QWidget, title: str, start: Path) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(start))
    return Path(name) if name else None


def file_to_save(parent: QWidget, title: str, name: str) -> Path | None:
    """The dialog itself adds the suffix, so that it also asks before that file is replaced."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, str(Path(_last_folder()) / name), f"{suffix[1:].upper()} (*{suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.deleteLater()
    return _remembered(dialog.selectedFiles()[0] if dialog.exec() else "")


def _box(parent: QWidget | None, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setIcon(icon)
    box.setWindowTitle(title)
    box.setText(text)
    return box


def _last_folder() -> str:
    return str(settings().value("files/folder", str(Path.home())))


def _remembered(name: str) -> Path | None:
    if not name:
        return None
    settings().setValue("files/folder", str(Path(name).parent))
    return Path(name)
