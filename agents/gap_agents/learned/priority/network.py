"""The network that gives each place of a panel a priority."""

from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_env.spaces import GRID, GRID_LOCATIONS
from gap_reasoners.devices import fast_precision
from gap_reasoners.heads import Cue
from gap_reasoners.interfaces import CUE, Tensors
from gap_reasoners.layers import mlp

WIDTH = 16
_REACHES = (0.08, 0.2, 0.4, 0.8)
"""Distances, in units of location, over which earlier fixations can inhibit a place or draw to it."""
_FACTS = 8


class Priorities(NamedTuple):
    """For each episode of a batch."""

    logits: Tensor  # (episode, cell), row by row
    offsets: Tensor  # (episode, cell, 2): where in the cell to aim, from −1 to 1
    stop: Tensor  # (episode,): the logit of ending the panel


class MapReader(nn.Module):
    """Features (episode, WIDTH, GRID, GRID) of a thumbnail. A `wide` one also sees far around each cell."""

    def __init__(self, planes: int, wide: bool) -> None:
        super().__init__()
        self.near = nn.Conv2d(planes, WIDTH, 4, 2, 1)
        self.far = None
        if wide:
            self.far = nn.Sequential(
                nn.Conv2d(WIDTH, WIDTH, 4, 2, 1),
                nn.ReLU(inplace=True),
                nn.Conv2d(WIDTH, WIDTH, 3, 1, 1),
                nn.Upsample(scale_factor=2),
            )

    def forward(self, planes: Tensor) -> Tensor:
        near: Tensor = self.near(planes.contiguous(memory_format=torch.channels_last)).relu()
        return near if self.far is None else near + self.far(near)


class DeepReader(nn.Module):
    """The same features from a small U-Net, which sees the whole thumbnail. It takes grey or colour."""

    def __init__(self) -> None:
        super().__init__()
        widths = (3, 32, 48, 64)
        self.down = nn.ModuleList(nn.Conv2d(*pair, 4, 2, 1) for pair in pairwise(widths))
        self.up = nn.ModuleList(
            nn.Conv2d(*pair, 3, 1, 1) for pair in pairwise((*reversed(widths[1:]), 2 * WIDTH))
        )
        self.out = nn.Conv2d(2 * WIDTH, WIDTH, 1)

    def forward(self, planes: Tensor) -> Tensor:
        maps = planes if planes.shape[1] == 3 else planes.mean(1, keepdim=True).expand(-1, 3, -1, -1)
        levels = [maps.contiguous(memory_format=torch.channels_last)]
        for layer in self.down:
            levels.append(layer(levels[-1]).relu())
        maps = levels.pop()
        for layer in self.up[:-1]:
            maps = (functional.interpolate(layer(maps), scale_factor=2) + levels.pop()).relu()
        features: Tensor = self.out(self.up[-1](maps).relu())
        return features


def contrast(image: Tensor, known: Tensor | None = None) -> Tensor:
    """How each pixel differs from the ground, the median of the `known` ones. The root lifts thin lines."""
    sample = image[..., 1::4, 1::4]
    if known is not None:
        sample = sample.masked_fill(~known[..., 1::4, 1::4], torch.nan)
    difference = image - sample.flatten(2).nanmedian(2).values.nan_to_num()[..., None, None]
    lifted = 3 * difference * (difference.abs() + 0.01).rsqrt()
    return lifted if known is None else lifted * known


class PriorityMap(nn.Module):
    """A learned saliency map with learned inhibition of return.

    Each cell is judged by what the periphery and the glimpses show around it, and by how near it is to
    earlier fixations. The task, the question, the progress and the whole map set the gains of those features.
    """

    cells: Tensor

    def __init__(
        self, channels: int = 0, periphery: int = 3, tasks: int = 1, asks: bool = False, beliefs: bool = False
    ) -> None:
        """`channels` are the glimpses', and `periphery` counts its own. Either is 0 if it is not seen.

        With the defaults it is portable: it reads a thumbnail alone, so it fits any dataset and sensor.
        """
        super().__init__()
        self.register_buffer("cells", torch.from_numpy(GRID_LOCATIONS), persistent=False)
        self.periphery: nn.Module | None = None
        if periphery:
            self.periphery = MapReader(periphery, wide=True) if channels else DeepReader()
        self.mosaic = MapReader(channels + 1, wide=not periphery) if channels else None
        self.cue, self._beliefs = Cue(tasks, asks), beliefs
        self.place = nn.Linear(4, WIDTH)
        self.visits = nn.Linear(len(_REACHES), WIDTH, bias=False)
        self.context = mlp(2 * WIDTH + _FACTS + CUE, 4 * WIDTH, 2 * WIDTH + len(_REACHES) + 1)
        self.mix = nn.Linear(WIDTH, WIDTH)
        self.read = nn.Linear(WIDTH, 3 + len(_REACHES))
        with torch.no_grad():
            self.read.weight.mul_(0.1)
            self.get_parameter("context.2.weight").mul_(0.1)

    def scene(self, periphery: Tensor) -> Tensor:
        """The features of a panel's periphery, which hold for all its glimpses."""
        assert self.periphery
        planes = contrast(functional.adaptive_avg_pool2d(periphery, 2 * GRID))
        with self._precision():
            features: Tensor = self.periphery(planes)
        return features

    def forward(self, observations: Tensors, mosaic: Tensor | None, scene: Tensor | None) -> Priorities:
        """`mosaic` is the state of a `Mosaic`, and `scene` what `scene` gave for the panel."""
        scanpath = observations["scanpath"]
        nearness = _nearness(scanpath)
        cue = self.cue(
            {"task": observations.get("task", scanpath), "words": observations.get("question", scanpath)}
        )
        cue = scanpath.new_zeros(len(scanpath), CUE) if cue is None else cue
        with self._precision():
            seen = self._seen(mosaic, scene)
            features = seen.permute(0, 2, 3, 1).flatten(1, 2) + self.visits(nearness)
            features = (features + self.place(torch.cat([self.cells, self.cells.square()], 1))).relu()
            whole = torch.cat(
                [4 * features.mean(1), features.max(1).values, self._facts(observations), cue], 1
            )
            gain, bias, inhibition, stop = self.context(whole)[:, None].split(
                [WIDTH, WIDTH, len(_REACHES), 1], -1
            )
            outputs = self.read(torch.addcmul(bias, self.mix(features), 1 + gain).relu()).float()
        logits = outputs[..., 0] + ((outputs[..., 3:] + inhibition) * nearness).sum(-1)
        return Priorities(4 * logits, outputs[..., 1:3], 4 * stop[:, 0, 0].float() - 3)

    def aim(self, priorities: Priorities, cell: Tensor) -> Tensor:
        """The location (episode, 2) that each episode's `cell` aims at."""
        offsets = priorities.offsets[torch.arange(len(cell), device=cell.device), cell]
        return self.locate(priorities, cell, offsets.tanh())

    def locate(self, priorities: Priorities, cell: Tensor, offset: Tensor) -> Tensor:
        """Return the locations (episode, 2) at `offset` (episode, 2), from −1 to 1, in each `cell`."""
        return self.cells[cell] + offset / GRID

    def likeliest(self, priorities: Priorities, scanpath: Tensor) -> Tensor:
        """Each episode's best cell among those that it has not fixated, since a repeat would show nothing."""
        visits = torch.zeros_like(priorities.logits).scatter_add_(1, cell_of(scanpath), scanpath[..., 2])
        return (priorities.logits - 1e4 * visits).argmax(1)

    def surprise(self, priorities: Priorities, locations: Tensor) -> Tensor:
        """For imitation: the cross-entropy of each location's cell, plus the error of that cell's aim."""
        cell = cell_of(locations)
        error = GRID * (self.aim(priorities, cell) - locations).abs().mean(1)
        return functional.cross_entropy(priorities.logits, cell, reduction="none") + error

    def _precision(self) -> AbstractContextManager[Any]:
        """A portable map acts at full precision, so that its scanpaths are the same on any processor."""
        return fast_precision(self.cells.device) if self.mosaic or torch.is_grad_enabled() else nullcontext()

    def _seen(self, mosaic: Tensor | None, scene: Tensor | None) -> Tensor:
        if self.mosaic is None or mosaic is None:
            assert scene is not None
            return scene
        weight = mosaic[:, -1:]
        planes = torch.cat([contrast(mosaic[:, :-1] / weight.clamp(min=1e-6), weight > 0), weight.sqrt()], 1)
        features: Tensor = self.mosaic(planes)
        return features if scene is None else features + scene

    def _facts(self, observations: Tensors) -> Tensor:
        """They count glimpses, and do not depend on the budget."""
        count = observations["scanpath"][..., 2].sum(1, keepdim=True)
        facts = [(count - torch.arange(6, device=count.device)).clamp(0, 1), count.log1p()]
        doubt = 1 - observations["belief"].amax(1, keepdim=True) if self._beliefs else torch.ones_like(count)
        return torch.cat([*facts, (doubt + 1e-3).log()], 1)


def cell_of(locations: Tensor) -> Tensor:
    """The number of the cell in which each location (..., 2 or more) lies."""
    column, row = ((locations[..., :2] + 1) * (GRID / 2)).long().clamp(0, GRID - 1).unbind(-1)
    return row * GRID + column


def _nearness(scanpath: Tensor) -> Tensor:
    """(episode, cell, reach): how near each cell is to the fixations so far, from 0 to 1."""
    ticks = (torch.arange(GRID, device=scanpath.device) + 0.5) * (2 / GRID) - 1
    offsets = (ticks[:, None] - scanpath[:, None, None, :, :2].permute(0, 4, 1, 2, 3)) / scanpath.new_tensor(
        _REACHES
    )[:, None, None]
    across, down = (-offsets.square()).exp().unbind(1)  # each (episode, reach, tick, fixation)
    near = (down * scanpath[:, None, None, :, 2]) @ across.mT
    return near.flatten(2).mT.clamp(max=1)
