"""The line along the bottom: what is being read, the room on the disk, the model and where it runs."""

from PySide6.QtWidgets import QSizePolicy, QStatusBar

from gui import theme
from gui.session import Session

LOW_DISK_HOURS = 8  # Less than a shift.
DEVICES = {"cpu": "CPU", "cuda": "GPU"}


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.source, self.disk, self.model = (theme.label(role="muted") for _ in range(3))
        self.source.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.model.setMaximumWidth(420)
        self.addWidget(self.source, 1)
        for label in (self.source, self.disk, self.model):
            label.setContentsMargins(8, 0, 8, 0)
        self.addPermanentWidget(self.disk)
        self.addPermanentWidget(self.model)

    def say(self, text: str) -> None:
        self.showMessage(f"  {text}", 10_000)

    def show_session(self, session: Session | None, doing: str) -> None:
        if session is None:
            self.source.setText(doing)
            return
        status, source = session.status, session.status.source
        parts = [source.name if source else session.title, f"{source.rate_hz:g} Hz" if source else ""]
        parts += [session.job.name, f"run {session.folder}" if session.folder else ""]
        self.source.setText(doing or "  ·  ".join(dict.fromkeys(filter(None, parts))))
        hours = status.disk_hours_left if session.running else None
        self.disk.setText("" if hours is None else f"Disk: {hours:.{int(hours < 10)}f} h left")
        theme.set_role(self.disk, "warning" if hours is not None and hours < LOW_DISK_HOURS else "muted")
        device = DEVICES.get(status.device, status.device)
        self.model.setText(f"Model {status.model_name} on the {device}" if status.device else "")
