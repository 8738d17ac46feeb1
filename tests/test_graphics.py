import sys

import pytest
import torch

from engine import graphics

NVIDIA_CARD, NVIDIA_AUDIO, INTEL_CARD = ("0x10de", "0x030200"), ("0x10de", "0x040300"), ("0x8086", "0x030000")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows is asked for its driver")
@pytest.mark.parametrize(
    ("devices", "cuda_build", "working", "expected"),
    [
        ([INTEL_CARD, NVIDIA_AUDIO], None, False, None),
        ([INTEL_CARD, NVIDIA_CARD], None, False, "Install the CUDA build"),
        ([NVIDIA_CARD], "13.0", False, "Update the driver"),
        ([NVIDIA_CARD], "13.0", True, None),
    ],
)
def test_only_an_unused_card_is_pointed_out(tmp_path, monkeypatch, devices, cuda_build, working, expected):
    for number, (vendor, kind) in enumerate(devices):
        (device := tmp_path / str(number)).mkdir()
        (device / "vendor").write_text(f"{vendor}\n")
        (device / "class").write_text(f"{kind}\n")
    monkeypatch.setattr(graphics, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(torch.version, "cuda", cuda_build)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: working)
    notice = graphics.unused_card_notice()
    assert expected in notice if expected else not notice
