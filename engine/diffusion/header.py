"""Reading and checking a model file. It is safetensors with one JSON entry, so opening it runs no code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open

from engine.diffusion.calibration import Calibration
from engine.diffusion.settings import Architecture, Frozen, Settings
from engine.errors import WallwatchError

MODEL_FORMAT = 1
MAX_BYTES = 5_000_000
METADATA_KEY = "wallwatch"


class ModelError(WallwatchError):
    """A model file that cannot be used."""


class ModelInfo(Frozen):
    format: int = MODEL_FORMAT
    name: str = Field(default="", max_length=200)
    hash: str
    features: int = Field(ge=1, le=1024)
    dimensions: int = Field(ge=1, le=16)
    summary_version: int = 0
    """Which definition of y the model was trained on."""
    settings: Settings
    examples: int
    bound: float
    """The variational bound on the validation examples, in nats."""
    recipe: dict[str, Any] = Field(default_factory=dict)
    calibration: Calibration | None = None
    baseline: Calibration | None = None
    """The marks of the model to beat, on the same examples as `calibration`."""

    @property
    def warning(self) -> str:
        """What to show wherever this model is chosen. Empty for a model that passed its check."""
        return self.calibration.warning if self.calibration else "Not checked. This model has no calibration report."


def fingerprint(tensors: Mapping[str, np.ndarray], architecture: Architecture) -> str:
    """The SHA-256 of everything that decides the draws. A new name or report leaves it unchanged."""
    digest = hashlib.sha256(architecture.model_dump_json().encode())
    for name in sorted(tensors):
        digest.update(f"{name}{tensors[name].shape}".encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()


def read_model_file(path: Path, *, summary_version: int | None = None) -> tuple[ModelInfo, dict[str, np.ndarray]]:
    """The checked description and arrays. With `summary_version`, a model trained on another y is refused too."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise ModelError(f"{path} is not a file. Choose a model file (.safetensors).")
        if size > MAX_BYTES:
            raise ModelError(
                f"{path} is too large for a Wallwatch model: {size / 1e6:.1f} MB, and the limit is "
                f"{MAX_BYTES / 1e6:.0f} MB. Choose a file that Wallwatch trained or exported."
            )
        with safe_open(path, framework="numpy") as file:
            info = _parse_info(path, (file.metadata() or {}).get(METADATA_KEY))
            names = file.keys()
            if any(file.get_slice(name).get_dtype() != "F32" for name in names):
                raise damaged(path, "its weights are not 32-bit numbers")
            tensors = {name: file.get_tensor(name) for name in names}
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror or error}. Check the name and try again.") from error
    except SafetensorError as error:
        raise ModelError(
            f"{path} is damaged, or is not a model file ({error}). Copy it again, or choose a .safetensors file "
            "that Wallwatch trained or exported."
        ) from error
    if fingerprint(tensors, info.settings.architecture) != info.hash:
        raise damaged(path, "its weights do not match their checksum")
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise damaged(path, "some of its weights are not finite")
    if summary_version is not None and info.summary_version != summary_version:
        fix = "Update Wallwatch" if info.summary_version > summary_version else "Train it again"
        raise ModelError(
            f"{path} was trained on version {info.summary_version} of the signal summary, and this program makes "
            f"version {summary_version}. {fix} to use it."
        )
    return info, tensors


def damaged(path: Path, cause: str) -> ModelError:
    return ModelError(f"{path} is damaged: {cause}. Copy it again, or train it again.")


def _parse_info(path: Path, text: str | None) -> ModelInfo:
    if text is None:
        raise ModelError(f"{path} is another program's model. Choose a file that Wallwatch trained or exported.")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(path, "its description cannot be read") from error
    version = fields.get("format") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > MODEL_FORMAT:
        raise ModelError(
            f"{path} is from a newer Wallwatch: its format is {version}, and this program reads up to "
            f"{MODEL_FORMAT}. Update Wallwatch to use it."
        )
    try:
        return ModelInfo.model_validate(fields)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise damaged(path, f"its description has no valid '{field or 'format'}'") from error
