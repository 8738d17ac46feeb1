"""Noticing an NVIDIA card that this build cannot use."""

import os
import sys
from pathlib import Path

PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA_VENDOR = "0x10de"
DISPLAY_CLASS = "0x03"


def has_nvidia_card() -> bool:
    if sys.platform == "win32":
        return Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "nvcuda.dll").exists()
    try:
        return any(
            (device / "vendor").read_text("ascii").strip() == NVIDIA_VENDOR
            and (device / "class").read_text("ascii").startswith(DISPLAY_CLASS)
            for device in PCI_DEVICES.iterdir()
        )
    except OSError:
        return False


def unused_card_notice() -> str:
    """Empty unless there is such a card. Only then does this import torch."""
    if not has_nvidia_card():
        return ""
    import torch

    if torch.cuda.is_available():
        return ""
    if torch.version.cuda:
        cause = f"its driver is missing, or too old for CUDA {torch.version.cuda}. Update the driver"
    else:
        cause = "this is the CPU build of Wallwatch. Install the CUDA build (see Installing, in the manual)"
    return f"This computer's NVIDIA card is not in use: {cause} to train faster. Monitoring needs no card."
