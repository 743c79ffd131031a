"""A reasoner that learns from scratch, on the episodes of the policy that it rewards."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from gap_env import DualSequence, InputError
from gap_env.arrays import Floats
from gap_env.episodes import Episodes
from gap_reasoners.devices import resolve_device
from gap_reasoners.network import Network
from gap_reasoners.reasoner import NetworkReasoner
from gap_reasoners.training.config import ReasonerConfig
from gap_reasoners.training.jobs import initialise, resolve
from gap_reasoners.training.loop import set_training
from gap_reasoners.training.optimiser import JointOptimiser

_CUT = 0.2
"""The share of batches that are learned from again, cut short, so that it answers at any budget."""


class LearningReasoner:
    """The default model for a config's data. Calling it on finished episodes takes a training step."""

    def __init__(self, config: ReasonerConfig) -> None:
        self.job = resolve(config)
        torch.manual_seed(config.seed)
        self.network = Network(self.job.spec)
        initialise(self.network, config, self.job)
        self.network.to(resolve_device(config.device)).eval()
        self.reasoner = NetworkReasoner(self.network, "saliency", seen=self.job.seen)
        self.optimiser = JointOptimiser([self.network], [self.job.schedule], self.job.schedule)

    @property
    def record(self) -> dict[str, Any]:
        """Its entry in the settings of its own run, which lies in the policy's folder."""
        assert self.job.record
        return {"blueprint": self.job.spec.to_json(), **self.job.record, "agent": "..", "training": {}}

    def __call__(self, episodes: Episodes, done: float) -> Floats:
        """Returns its beliefs from before the step. `done` is the share of the run that is behind."""
        sequence = episodes.sequence(episodes.rows)
        targets = torch.as_tensor(episodes.store.targets[episodes.slot], device=self.network.device)
        set_training([self.network], True)
        _, outputs = self.optimiser.update(0, self.network.describe(sequence), targets, done)
        if not outputs.isfinite().all():
            raise InputError("The reasoner's training diverged.")
        if (length := sequence.mask.shape[2]) > 1 and torch.rand(()) < _CUT:
            shorter = _cut(sequence, int(torch.randint(1, length, ())))
            self.optimiser.update(0, self.network.describe(shorter), targets, done)
        set_training([self.network], False)
        return np.asarray(self.network.head.believe(outputs).cpu(), np.float32)


def _cut(sequence: DualSequence, glimpses: int) -> DualSequence:
    parts = {name: getattr(sequence, name)[:, :, :glimpses] for name in ("what", "where", "mask")}
    return replace(sequence, **parts)
