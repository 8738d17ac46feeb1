"""A trained model, and its file."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from engine.atomic import write_atomically
from engine.diffusion.header import MAX_BYTES, METADATA_KEY, ModelError, ModelInfo, damaged, read_model_file
from engine.diffusion.network import Network
from engine.diffusion.novelty import Novelty

NOVELTY_PREFIX = "novelty."


@dataclass(frozen=True)
class Model:
    """The network is on the CPU, and is not changed once it is here."""

    info: ModelInfo
    network: Network
    novelty: Novelty

    @property
    def hash(self) -> str:
        return self.info.hash

    @property
    def recipe(self) -> dict[str, Any]:
        return self.info.recipe

    def described(self, **changes: Any) -> "Model":
        """The same weights with other fields of their description, such as `name` or `calibration`."""
        return replace(self, info=ModelInfo.model_validate(dict(self.info) | changes))


def model_tensors(network: Network, novelty: Novelty) -> dict[str, np.ndarray]:
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    statistics = {NOVELTY_PREFIX + field.name: getattr(novelty, field.name) for field in fields(novelty)}
    return {name: np.ascontiguousarray(array) for name, array in (weights | statistics).items()}


def save_model(model: Model, path: Path) -> None:
    metadata = {METADATA_KEY: model.info.model_dump_json()}
    content = safetensors.numpy.save(model_tensors(model.network, model.novelty), metadata)
    if len(content) > MAX_BYTES:
        raise ModelError(f"{path} would be larger than {MAX_BYTES / 1e6:.0f} MB. Train a narrower or shallower model.")
    write_atomically(path, content)


def load_model(path: Path, *, summary_version: int | None = None) -> Model:
    """Raises ModelError, with the reason, for a damaged, foreign, oversized or newer file."""
    info, tensors = read_model_file(path, summary_version=summary_version)
    network = Network(info.settings.architecture, features=info.features, dimensions=info.dimensions)
    try:
        novelty = Novelty(*(tensors.pop(NOVELTY_PREFIX + field.name) for field in fields(Novelty)))
        novelty(np.zeros((1, info.features)))
        network.load_state_dict({name: torch.tensor(array) for name, array in tensors.items()})
    except (KeyError, ValueError, RuntimeError) as error:
        raise damaged(path, "its weights do not fit its description") from error
    return Model(info, network.requires_grad_(False), novelty)
