"""Muon (Jordan et al. 2024) for the hidden matrices and Adam for the rest, with all state in named tensors.

Torch's own Muon always works in bfloat16, which is very slow on a CPU that has to emulate it.
"""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

MOMENTUM = 0.9
SECOND_MOMENTUM = 0.99
MAX_GRADIENT_NORM = 2.0
# Thinner matrices are inputs and outputs, whose rows and columns have scales of their own.
MIN_MATRIX_SIDE = 16
# An orthogonal update is scaled to the typical size of Adam's (Liu et al. 2025), so both share one learning rate.
UPDATE_RMS = 0.2
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_ROUNDS = 4


class Optimiser:
    def __init__(
        self, parameters: Mapping[str, Tensor], *, bfloat16: bool, weight_decay: float = 0.0, anchored: bool = False
    ) -> None:
        """Matrices decay towards zero, or if `anchored` towards their present values."""
        self._parameters = list(parameters.values())
        self._anchors = {parameter: parameter.detach() * anchored for parameter in self._parameters}
        self._weight_decay = weight_decay
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        self._matrices: dict[str, list[Tensor]] = defaultdict(list)
        self._others: list[Tensor] = []
        for parameter in self._parameters:
            is_matrix = parameter.ndim == 2 and min(parameter.shape) >= MIN_MATRIX_SIDE
            (self._matrices[f"momentum{tuple(parameter.shape)}"] if is_matrix else self._others).append(parameter)
        flat = torch.cat([parameter.detach().flatten() for parameter in self._others])
        self.state = {name: torch.zeros_like(torch.stack(group)) for name, group in self._matrices.items()}
        self.state |= {"first": torch.zeros_like(flat), "second": torch.zeros_like(flat)}

    @torch.no_grad()
    def _update(self, gradients: Mapping[Tensor, Tensor], rate: float, step: int) -> None:
        norm = torch.nn.utils.get_total_norm(gradients.values(), foreach=True)
        clip = (MAX_GRADIENT_NORM / norm).clamp(max=1)
        for name, group in self._matrices.items():
            gradient = torch.stack([gradients[parameter] for parameter in group]).mul_(clip)
            nesterov = gradient.lerp_(self.state[name].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            size = rate * UPDATE_RMS * max(group[0].shape) ** 0.5
            for parameter, update in zip(group, orthogonalise(nesterov.to(self._dtype)).float(), strict=True):
                parameter.lerp_(self._anchors[parameter], rate * self._weight_decay).sub_(update, alpha=size)
        gradient = torch.cat([gradients[parameter].flatten() for parameter in self._others]) * clip
        first = self.state["first"].lerp_(gradient, 1 - MOMENTUM) / (1 - MOMENTUM ** (step + 1))
        second = self.state["second"].lerp_(gradient.square(), 1 - SECOND_MOMENTUM) / (
            1 - SECOND_MOMENTUM ** (step + 1)
        )
        updates = (first / (second.sqrt() + 1e-8)).split([parameter.numel() for parameter in self._others])
        for parameter, update in zip(self._others, updates, strict=True):
            parameter.sub_(update.view_as(parameter), alpha=rate)

    def descend(self, loss: Tensor, *, rate: float, step: int) -> None:
        """One update. `step` counts from 0."""
        gradients = torch.autograd.grad(loss, self._parameters)
        self._update(dict(zip(self._parameters, gradients, strict=True)), rate, step)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Each of a stack of matrices with its singular values brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    x = matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(NEWTON_SCHULZ_ROUNDS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def rate_factor(step: int, steps: int, final: float = 0.0) -> float:
    """A short warm-up, then a straight line down to `final`."""
    return min((step + 1) / min(100, 0.1 * steps), 1.0) * (1 - (1 - final) * step / steps)
