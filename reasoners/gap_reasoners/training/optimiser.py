"""Gradient steps on a schedule, for networks that may have weights in common."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from gap_env.errors import InputError, require_choice, require_count, require_positive
from gap_reasoners.devices import keep_freed_memory
from gap_reasoners.encoders.paper import PaperEncoder
from gap_reasoners.limits import MOST_BATCH, MOST_STEPS
from gap_reasoners.network import Inputs, Network
from gap_reasoners.training.augmentation import Augmentation
from gap_reasoners.training.muon import Muon

EPOCHS = 10
"""A run has this many, whatever its length, and is validated after each."""


@dataclass(frozen=True)
class Schedule:
    """How one dataset's network is trained.

    `batch` is in problems, `rate` is the peak learning rate and `shape` its course over the run, `decay` is
    weight decay, and `smoothing` is label smoothing.
    """

    steps: int = 1_000
    """For one task. By default, `gap-env train` multiplies it by the square root of the number of tasks."""
    batch: int = 32
    rate: float = 3e-3
    shape: Literal["one-cycle", "constant"] = "one-cycle"
    decay: float = 0.05
    smoothing: float = 0.02
    flips: bool = True
    """Mirror the images of a finite training set, where that keeps the label."""
    explore: float = 0.0
    """The share of batches that are episodes of another agent, of any length."""
    longest: int = 0
    """Those episodes go up to this many glimpses, or to the budget if that is more."""
    reuse: int = 1
    """How many times each of those batches is trained on. Making one can take longer than several steps."""
    damage: float = 0.0
    """The share of those batches whose images are damaged, after the agent has chosen its fixations."""
    cluttered: float = 0.0
    """The share of those batches that get clutter, if the dataset takes any and its object count varies."""
    other_foveas: float = 0.0
    """The fraction of those batches whose fovea is sampled at random, if the sensor has a fovea."""
    entry: int = 0
    """In joint training, the epochs that pass before this dataset takes part."""
    muon: bool = True
    """Train weight matrices with Muon, and not with Adam."""
    binary_loss: bool = False
    """Judge each answer alone by weighted binary cross-entropy, and not all together by a softmax."""
    augmentation: Augmentation | None = None
    """Random changes to each batch's glimpses, for the paper's CNN."""

    def __post_init__(self) -> None:
        require_count("steps", self.steps, most=MOST_STEPS)
        require_count("batch", self.batch, most=MOST_BATCH)
        require_count("reuse", self.reuse)
        require_choice("shape", self.shape, ("one-cycle", "constant"))
        require_choice("entry epoch", self.entry, range(EPOCHS))
        require_positive("The learning rate", self.rate)
        for name in ("explore", "damage", "cluttered", "other_foveas", "smoothing", "decay"):
            if not 0 <= (share := getattr(self, name)) <= 1:
                raise InputError(f"{name} is a share from 0 to 1, not {share}.")


def weight_matrices(modules: Iterable[nn.Module]) -> set[Tensor]:
    """The weights that Muon can train: those of their linear layers, and the kernels of the paper's CNN."""
    parts = [part for module in modules for part in module.modules()]
    kernels = {layer.weight for part in parts if isinstance(part, PaperEncoder) for layer in part.cnn[::2]}
    return kernels | {part.weight for part in parts if isinstance(part, nn.Linear)}


class Optimiser:
    """Muon, if asked for, takes the weight matrices, and AdamW the rest."""

    def __init__(self, weights: Sequence[Tensor], matrices: set[Tensor], schedule: Schedule) -> None:
        self._schedule, self.parts = schedule, list[torch.optim.Optimizer]()
        if rest := [weight for weight in weights if not (schedule.muon and weight in matrices)]:
            self.parts.append(torch.optim.AdamW(rest, weight_decay=schedule.decay, fused=True))
        if len(rest) < len(weights):
            self.parts.append(Muon([weight for weight in weights if weight in matrices], schedule.decay))

    def step(self, done: float) -> None:
        """Update the weights, with a share `done` of the run behind.

        Under "one-cycle" the rate rises for a tenth of the run, and then falls to zero in a straight line.
        """
        share = 1.0 if self._schedule.shape == "constant" else min(done / 0.1, (1 - done) / 0.9)
        for part in self.parts:
            part.param_groups[0]["lr"] = self._schedule.rate * share
            part.step()


class JointOptimiser:
    """Trains networks that may share weights, with an optimiser for each and one for the shared weights."""

    def __init__(self, networks: Sequence[Network], schedules: Sequence[Schedule], shared: Schedule) -> None:
        """Each network's own weights follow its schedule, and those in common follow `shared`."""
        keep_freed_memory()
        self._networks, self._schedules = networks, schedules
        self._weights = [
            [weight for weight in each.parameters() if weight.requires_grad] for each in networks
        ]
        users = Counter(weight for weights in self._weights for weight in weights)
        matrices = weight_matrices(networks)
        self._optimisers = [
            Optimiser([weight for weight in weights if users[weight] == 1], matrices, schedule)
            for weights, schedule in zip(self._weights, schedules, strict=True)
        ]
        self._optimisers.append(
            Optimiser([weight for weight in users if users[weight] > 1], matrices, shared)
        )

    def update(self, number: int, inputs: Inputs, targets: Tensor, done: float) -> tuple[Tensor, Tensor]:
        """A step for one network, with a share `done` of the run behind. Returns the loss and the outputs."""
        network, weights = self._networks[number], self._weights[number]
        schedule = self._schedules[number]
        loss, outputs = network.loss(inputs, targets, schedule.smoothing, done, schedule.binary_loss)
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        self._optimisers[number].step(done)
        self._optimisers[-1].step(done)
        for weight in weights:
            weight.grad = None
        return loss.detach(), outputs.detach()

    @property
    def optimisers(self) -> list[torch.optim.Optimizer]:
        """All the torch optimisers inside, in a fixed order, for checkpoints."""
        return [part for optimiser in self._optimisers for part in optimiser.parts]
