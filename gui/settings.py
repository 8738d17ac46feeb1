"""What the window remembers between starts."""

from PySide6.QtCore import QSettings


def settings() -> QSettings:
    """The user's settings file. Each panel keeps its keys under its own prefix, as in `tap/device`."""
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "wallwatch", "window")
