"""Small layers that encoders, cores, heads and policies share."""

import torch
from torch import Tensor, nn


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average `values` (batch, item, feature) over the items in `mask` (batch, item). With none it is 0."""
    weights = mask.to(values.dtype)
    return torch.einsum("bi,bif->bf", weights / weights.sum(1, keepdim=True).clamp(min=1), values)


def mlp(inputs: int, hidden: int, outputs: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Build two linear layers of these widths, with the `activation` between them."""
    return nn.Sequential(nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, outputs))


def resize(inputs: int, outputs: int) -> nn.Module:
    """Build a linear layer from one width to another, or the identity if they are equal."""
    return nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)


class Residual(nn.Module):
    """Adds a two-layer MLP's output to its input, both of this `width`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = mlp(width, width, width)

    def forward(self, values: Tensor) -> Tensor:
        change: Tensor = self.change(values)
        return values + change
