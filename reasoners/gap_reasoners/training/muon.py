"""The Muon optimiser (Jordan et al., 2024), in single precision.

`torch.optim.Muon` computes in bfloat16, which on processors without it takes longer than the gradients do.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum of each matrix, scaled so that it shares AdamW's rate.

    A convolution's kernels are a matrix with a row for each output channel.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update each matrix that has a gradient, with weight decay. `closure` is ignored."""
        (group,) = self.param_groups
        alike = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                direction = weight.grad.lerp(momentum, _MOMENTUM)
                matrix = direction.T if _tall(weight) else direction.flatten(1)
                alike[matrix.shape].append((weight.T if _tall(weight) else weight, matrix))
        for shape, pairs in alike.items():
            weights, directions = zip(*pairs, strict=True)
            for weight, update in zip(weights, _orthogonalise(torch.stack(directions)), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.view(weight.shape), alpha=group["lr"] * 0.2 * max(shape) ** 0.5)


def _tall(weight: Tensor) -> bool:
    return weight.dim() == 2 and weight.shape[0] > weight.shape[1]


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton–Schulz iterations, which bring the singular values of wide matrices near 1."""
    a, b, c = _QUINTIC
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
