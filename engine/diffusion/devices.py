"""Choosing where torch computes."""

import torch

from engine.errors import WallwatchError

CPU = torch.device("cpu")
# Torch raises the first, or a subclass, for every CUDA fault, except the second for one while CUDA starts.
GPU_ERRORS = (RuntimeError, torch.cuda.DeferredCudaCallError)


def choose_device(compute: str) -> torch.device:
    """`compute` is auto, cpu or cuda. This does not start CUDA, which fails on a GPU that is full or taken."""
    if compute not in ("auto", "cpu", "cuda"):
        raise WallwatchError(f"'{compute}' is not a compute device. Choose auto, cpu or cuda.")
    if compute != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if compute == "cuda":
        cause = "no NVIDIA GPU with a working driver was found" if torch.version.cuda else "this is the CPU-only build"
        raise WallwatchError(f"CUDA cannot be used: {cause}. Choose auto or cpu as the compute device.")
    return CPU


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def handover_message(error: Exception) -> str:
    cause = "ran out of memory" if isinstance(error, torch.OutOfMemoryError) else "failed"
    detail = str(error).partition("\n")[0][:120]
    return f"The GPU {cause} ({detail}). The work goes on, on the CPU."
