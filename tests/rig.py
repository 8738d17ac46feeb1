"""A real audio input without hardware: a private PulseAudio server whose null sink is recorded through PortAudio."""

import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

AVAILABLE = bool(shutil.which("pulseaudio") and shutil.which("paplay"))
DEVICE = "rig"
POSITIONS = ("front-left", "front-right", "rear-left", "rear-right")


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "Timed out"
        time.sleep(0.02)
    return result


class Rig:
    """A process that has `environment` sees the input `DEVICE`, and no other sound server."""

    def __init__(self, rate_hz=48000, channels=2):
        self.rate_hz, self.channels = rate_hz, channels
        self.home = Path(tempfile.mkdtemp(prefix="rig"))  # Short, as the path of a socket must be.
        self.socket = self.home / "s"
        self.environment = {
            **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(self.home)),
            "PULSE_SERVER": f"unix:{self.socket}",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        }
        (self.home / ".asoundrc").write_text(
            f'pcm.rig {{ type pulse server "unix:{self.socket}" device "rig.monitor" '
            'hint { show on description "rig" } }\n'
        )
        self._processes = []
        self.start()

    def start(self):
        self.socket.unlink(missing_ok=True)
        self.server = self._spawn(
            "pulseaudio",
            *("-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm=yes"),
            *("--realtime=no", "--high-priority=no"),
            "-L",
            f"module-null-sink sink_name=rig rate={self.rate_hz} channels={self.channels} "
            f"channel_map={','.join(POSITIONS[: self.channels])} format=float32le norewinds=1",
            "-L",
            f"module-native-protocol-unix socket={self.socket} auth-anonymous=1",
        )
        wait_until(self.socket.exists)

    def play(self, path):
        return self._spawn("paplay", "-d", "rig", f"--channel-map={','.join(POSITIONS[: self.channels])}", str(path))

    def kill(self):
        self.server.kill()
        self.server.wait()

    def freeze(self):
        self.server.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.server.send_signal(signal.SIGCONT)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def _spawn(self, program, *arguments):
        with (self.home / "log").open("ab") as log:
            process = subprocess.Popen(
                [shutil.which(program), *arguments], env=self.environment, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process
