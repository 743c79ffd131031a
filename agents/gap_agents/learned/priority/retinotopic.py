"""The retinotopic priority map: a priority for each cell of the log-polar periphery."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_agents.learned.priority.retinal_features import CELL_FEATURES, FEATURE_COUNT, RetinalFeatures
from gap_env.arrays import Array, Floats, Observation
from gap_env.jit import kernel
from gap_env.perception.retina import ANGLES, CELL_OFFSETS, RINGS, find_cells
from gap_env.spaces import get_gazes
from gap_reasoners.devices import fast_precision
from gap_reasoners.encoders.objects.networks import RingConvolution
from gap_reasoners.heads import Cue
from gap_reasoners.interfaces import CUE, Tensors
from gap_reasoners.layers import mlp

WIDTH, BLOCKS = 64, 3
_AIM_RANGE = 0.25
"""How far from its middle a cell can aim, as a fraction of its distance from the gaze."""
_CELL_GAIN = 40
"""Multiplies the linear priority that all cells share, so that it is learned ahead of the convolutions."""
_MIN_NOVELTY = 0.15
"""A cell that aims nearer than this to an earlier fixation is a repeat, in units of the fovea's radius."""
_STOP_BIASES, _STOP_BIAS_GAIN = 16, 25
"""Each count of glimpses has its own bias for stopping, which learns faster than the network can."""


class RetinalPriorities(NamedTuple):
    """For each episode of a batch."""

    logits: Tensor  # (episode, cell), in the order of `CELL_OFFSETS`
    offsets: Tensor  # (episode, cell, 2): the cell's aim, outwards and sideways, before tanh
    stop: Tensor  # (episode,): the logit of ending the panel
    gazes: Tensor  # (episode, 2)


class RetinotopicMap(nn.Module):
    """Gives each cell a priority and an aim, by convolutions around the gaze with the rings as features.

    Each cell is told how near it lies to earlier fixations, from which inhibition of return is learned.

    Args:
        task_count: The number of tasks that it tells apart. A portable map has 1.
        has_questions: Whether it reads the question.
        has_belief: Whether it reads how sure the reasoner is.
        can_stop: Whether it also decides when to end a panel.
    """

    centres: Tensor
    radial_ranges: Tensor
    tangential_ranges: Tensor

    def __init__(
        self,
        task_count: int = 1,
        has_questions: bool = False,
        has_belief: bool = False,
        can_stop: bool = False,
    ) -> None:
        super().__init__()
        centres = torch.from_numpy(CELL_OFFSETS)
        # The innermost ring can aim as far in as the gaze itself.
        radial_fractions = torch.tensor([1.0] + [_AIM_RANGE] * (RINGS - 1)).repeat(ANGLES)[:, None]
        self.register_buffer("centres", centres, persistent=False)
        self.register_buffer("radial_ranges", centres * radial_fractions, persistent=False)
        tangents = torch.stack([-centres[:, 1], centres[:, 0]], 1)
        self.register_buffer("tangential_ranges", tangents * _AIM_RANGE, persistent=False)
        self.cue = Cue(task_count, has_questions)
        self.cue_projection = nn.Linear(CUE, WIDTH) if task_count > 1 or has_questions else None
        self.uncertainty_projection = nn.Linear(1, WIDTH) if has_belief else None
        self.stem = RingConvolution(FEATURE_COUNT, WIDTH)
        self.convolutions = nn.ModuleList(RingConvolution(WIDTH, WIDTH) for _ in range(BLOCKS))
        self.pooled = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(BLOCKS))
        self.readout = nn.Linear(WIDTH, 3 * RINGS)
        self.cell_weights = nn.Parameter(torch.zeros(CELL_FEATURES))
        """A linear priority that all cells share, so that a rule is not learned once for each ring."""
        self.stop_head = mlp(2 * WIDTH, WIDTH, 1) if can_stop else None
        self.stop_biases = nn.Parameter(torch.zeros(_STOP_BIASES)) if can_stop else None
        with torch.no_grad():
            self.readout.weight.mul_(0.1)

    def prioritize(self, observations: Observation, extractor: RetinalFeatures) -> RetinalPriorities:
        """Return the priorities for a batch of `observations`, whose features `extractor` computes."""
        arrays = {key: observations[key] for key in observations.keys() & {"task", "question", "belief"}}
        arrays |= {
            "features": extractor.compute(observations),
            "gazes": get_gazes(observations),
            "counts": (observations["scanpath"][..., 2] > 0).sum(1),
        }
        device = self.centres.device
        priorities: RetinalPriorities = self(
            {k: torch.as_tensor(v, device=device) for k, v in arrays.items()}
        )
        return priorities

    def forward(self, inputs: Tensors) -> RetinalPriorities:
        """`inputs` holds `features` and `gazes`, and whichever of the keys of `prioritize` the map reads."""
        features = inputs["features"]
        # It acts at full precision, so that its scanpaths are the same on any processor.
        with fast_precision(features.device, torch.is_grad_enabled()):
            state = self.stem(features)
            if self.cue_projection:
                cue = self.cue(
                    {"task": inputs.get("task", features), "words": inputs.get("question", features)}
                )
                state = state + self.cue_projection(cue)[:, None]
            if self.uncertainty_projection:
                uncertainty = (1.001 - inputs["belief"].amax(1, keepdim=True)).log()
                state = state + self.uncertainty_projection(uncertainty)[:, None]
            for convolution, pooled in zip(self.convolutions, self.pooled, strict=True):
                active = state.relu()
                state = state + convolution(active) + pooled(active.mean(1))[:, None]
        state = state.relu().float()
        outputs = self.readout(state).view(len(state), -1, 3)
        cells = features[..., : RINGS * CELL_FEATURES].reshape(len(state), -1, CELL_FEATURES)
        logits = 2 * outputs[..., 0] + _CELL_GAIN * cells @ self.cell_weights
        stop = logits.new_zeros(len(logits))
        if self.stop_head is not None and self.stop_biases is not None:
            counts = inputs["counts"]
            stop = (
                self.stop_head(torch.cat([state.mean(1), state.amax(1)], 1))[:, 0] - 3 - 1e4 * (counts == 0)
            )
            stop = stop + _STOP_BIAS_GAIN * self.stop_biases[counts.clamp(max=_STOP_BIASES - 1)]
        return RetinalPriorities(logits, outputs[..., 1:], stop, inputs["gazes"])

    def locate(self, priorities: RetinalPriorities, cell: Tensor, offset: Tensor) -> Tensor:
        """Return the locations (episode, 2) at `offset` (episode, 2), from −1 to 1, in each `cell`."""
        within = offset[:, :1] * self.radial_ranges[cell] + offset[:, 1:] * self.tangential_ranges[cell]
        return priorities.gazes + self.centres[cell] + within

    def select_actions(
        self, priorities: RetinalPriorities, observations: Observation, extractor: RetinalFeatures
    ) -> Array:
        """Return each episode's greedy action: the aim of its best cell that repeats no earlier fixation."""
        offsets = priorities.offsets.tanh()
        within = offsets[..., :1] * self.radial_ranges + offsets[..., 1:] * self.tangential_ranges
        aims = (priorities.gazes[:, None] + self.centres + within).clamp(-1, 1).cpu().numpy()
        actions = _select_aims(
            priorities.logits.cpu().numpy(), aims, observations["scanpath"], extractor.fovea
        )
        if self.stop_head is None:
            return actions
        return np.column_stack([actions, (2.0 * (priorities.stop > 0) - 1).cpu().numpy()])

    def surprise(self, priorities: RetinalPriorities, locations: Tensor) -> Tensor:
        """For imitation: the cross-entropy of the cell of each of `locations`, plus the error of its aim."""
        moves = (locations - priorities.gazes).cpu().numpy()
        cell = torch.as_tensor(find_cells(moves), device=locations.device)
        offset = priorities.offsets[torch.arange(len(cell), device=cell.device), cell].tanh()
        error = 16 * (self.locate(priorities, cell, offset) - locations).abs().mean(1)
        return functional.cross_entropy(priorities.logits, cell, reduction="none") + error


@kernel
def _select_aims(logits: Floats, aims: Floats, scanpath: Floats, fovea: Floats) -> Floats:
    """Return each episode's aim with the highest logit. Repeats are skipped, unless all aims are repeats."""
    selected = np.empty((len(logits), 2), np.float32)
    for episode in range(len(logits)):
        best_cell, best_logit = logits[episode].argmax(), -np.inf
        for cell in range(logits.shape[1]):
            is_better = logits[episode, cell] > best_logit
            for fixation in range(scanpath.shape[1] if is_better else 0):
                dx = (aims[episode, cell, 0] - scanpath[episode, fixation, 0]) / fovea[0]
                dy = (aims[episode, cell, 1] - scanpath[episode, fixation, 1]) / fovea[1]
                is_better &= scanpath[episode, fixation, 2] == 0 or dx * dx + dy * dy >= _MIN_NOVELTY**2
            if is_better:
                best_cell, best_logit = cell, logits[episode, cell]
        selected[episode, 0], selected[episode, 1] = aims[episode, best_cell, 0], aims[episode, best_cell, 1]
    return selected
