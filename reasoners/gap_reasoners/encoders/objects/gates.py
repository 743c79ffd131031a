"""Features that a task must pay for."""

import torch
from torch import Tensor, nn

from gap_reasoners.interfaces import CUE

_NOISE, _OPEN = 0.1, 3.0


class Gates(nn.Module):
    """A gain for each feature, which depends on the task or question, and noise after it in training.

    A feature is only of use if its gain lifts it above the noise, and that has a cost. So training shuts the
    gates that a task can do without, and their features cannot mislead it on new kinds of object.
    """

    def __init__(self, width: int, gain: float, price: float, free: int = 0) -> None:
        """`gain` is where the gains begin. `price` is that of one nat let through, in nats of the loss.

        The first `free` gates begin wide open, and cost nothing.
        """
        super().__init__()
        self._price, self._free = price, free
        self.gains, self.cued = (
            nn.Parameter(torch.tensor([_OPEN] * free + [gain] * (width - free))),
            nn.Parameter(torch.zeros(CUE, width)),
        )

    def forward(self, features: Tensor, cue: Tensor | None) -> Tensor:
        """`features` are (set, ..., feature) and of about unit size, and `cue` is (set, CUE)."""
        gated = features * self._gains(cue).view(-1, *[1] * (features.ndim - 2), features.shape[-1])
        return gated + _NOISE * torch.randn_like(gated) if self.training else gated

    def capacities(self, cue: Tensor | None) -> Tensor:
        """The nats that each gate lets through, as a Gaussian channel, on average over the cues."""
        return (self._gains(cue) / _NOISE).square().log1p().mean(0) / 2

    def cost(self, cue: Tensor | None) -> Tensor:
        """What training adds to its loss."""
        return self._price * self.capacities(cue)[self._free :].sum()

    def _gains(self, cue: Tensor | None) -> Tensor:
        return self.gains[None] if cue is None else self.gains + cue @ self.cued / 4
