"""Networks that give each discrete action a score from what is known about its place."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from gap_env.arrays import Array
from gap_env.perception.projection import sources
from gap_env.perception.retina import CELL_OFFSETS
from gap_env.perception.sensors import Sensor
from gap_env.periphery import PEAKS
from gap_env.spaces import GRID, GRID_LOCATIONS
from gap_reasoners.interfaces import Tensors

_REACHES = (0.04, 0.15, 0.3, 0.6)
"""Distances, in units of location, at which nearness is judged."""
_WIDTH = 32


def _nearness(places: Tensor, others: Tensor, weights: Tensor) -> Tensor:
    """(batch, place, reach): the weight of the others that lie within each reach, fading with distance."""
    squared = (places[:, :, None, 0] - others[:, None, :, 0]).square() + (
        places[:, :, None, 1] - others[:, None, :, 1]
    ).square()
    return torch.cat(
        [(1 - squared / (1.5 * reach) ** 2).relu_() @ weights[..., None] for reach in _REACHES], -1
    )


class PeakScorer(nn.Module):
    """Judges a peak by its strength, the peaks and fixations around it, and its equals in strength."""

    def __init__(self, summary: int) -> None:
        super().__init__()
        self.place = nn.Linear(8 + 2 * len(_REACHES), _WIDTH)
        self.context = nn.Linear(summary, 2 * _WIDTH)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))

    def forward(self, observations: Tensors, summary: Tensor) -> Tensor:
        """Score each peak, (batch, peak), given the observations and their `summary` (batch, feature)."""
        peaks, scanpath = observations["peaks"], observations["scanpath"]
        places, strength = peaks[..., :2], peaks[..., 2]
        visited = _nearness(places, scanpath[..., :2], scanpath[..., 2]).clamp_(max=2)
        level = (strength + 1e-6).log()
        equals = (1 - 50 * (level[:, :, None] - level[:, None]).abs_()).relu_()
        facts = [
            places,
            strength[..., None] * 3 - 1,
            level[..., None] / 4 + 1,
            torch.linspace(-1, 2, PEAKS, device=peaks.device).expand_as(strength)[..., None],
            equals.sum(2, keepdim=True).log(),
            (equals @ visited[..., :1]).clamp_(max=2) * 2,
            (places - observations["location"][:, None]).norm(dim=-1, keepdim=True),
            visited * 3,
            _nearness(places, places, strength.sqrt()).log1p_(),
        ]
        gain, bias = self.context(summary)[:, None].chunk(2, -1)
        scores: Tensor = self.score(self.place(torch.cat(facts, -1)) * (1 + gain) + bias)
        return scores[..., 0]


class SaccadeScorer(nn.Module):
    """Judges a saccade by the contrast in its cell, and by how near it lands to earlier fixations.

    Args:
        summary: The width of the extractor's summary.
        retinal: Whether observations hold the retinal periphery, which gives the contrast.
    """

    offsets: Tensor

    def __init__(self, summary: int, retinal: bool) -> None:
        super().__init__()
        self._retinal = retinal
        self.register_buffer("offsets", torch.from_numpy(CELL_OFFSETS), persistent=False)
        self.cell = nn.Linear(3 + len(_REACHES), _WIDTH // 2)
        self.context = nn.Linear(summary, _WIDTH // 2)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(_WIDTH // 2, 1))

    def forward(self, observations: Tensors, summary: Tensor) -> Tensor:
        """Score each cell, (batch, cell), given the observations and their `summary` (batch, feature)."""
        scanpath = observations["scanpath"]
        destinations = (observations["location"] * scanpath[:, 0, 2:])[:, None] + self.offsets
        overshoot = (destinations.abs().amax(2, keepdim=True) - 1).relu()
        contrast = observations["periphery"].amax(1).view_as(overshoot) if self._retinal else 0 * overshoot
        features = [
            6 * contrast,
            overshoot,
            self.offsets.norm(dim=1, keepdim=True).log().expand_as(overshoot),
            3 * _nearness(destinations, scanpath[..., :2], scanpath[..., 2]),
        ]
        scores: Tensor = self.score(self.cell(torch.cat(features, -1)) + self.context(summary)[:, None])
        return 4 * scores[..., 0]


class GridScorer(nn.Module):
    """A small CNN over the grid: where it has looked, what its glimpses showed, and the periphery."""

    cells: Tensor
    layout: Tensor

    def __init__(
        self,
        summary: int,
        sensor: Sensor,
        image_shape: tuple[int, int, int],
        periphery: spaces.Space[Any] | None,
    ) -> None:
        super().__init__()
        self._channels, self._glimpse_shape = image_shape[0], sensor.shape(image_shape[0])
        self.register_buffer("cells", torch.from_numpy(GRID_LOCATIONS), persistent=False)
        self.register_buffer("layout", _layout(sensor, *image_shape[1:]), persistent=False)
        around = 0 if periphery is None else (periphery.shape or (0,))[0]
        self._reads_periphery = periphery is not None
        self.near = nn.Conv2d(self._channels + around, _WIDTH // 2, 3, padding=1)
        self.place = nn.Linear(2 + len(_REACHES), _WIDTH // 2)
        self.context = nn.Linear(summary, _WIDTH // 2)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(_WIDTH // 2, _WIDTH // 2), nn.ReLU(), nn.Linear(_WIDTH // 2, 1)
        )

    def forward(self, observations: Tensors, summary: Tensor) -> Tensor:
        """Score each cell, (batch, cell), given the observations and their `summary` (batch, feature)."""
        scanpath, cells = observations["scanpath"], self.cells.expand(len(summary), -1, -1)
        maps = [self._remembered(observations["glimpse"], scanpath)]
        if self._reads_periphery:
            maps.append(functional.adaptive_avg_pool2d(observations["periphery"], GRID))
        seen = torch.cat(maps, 1).sqrt_().mul_(8).contiguous(memory_format=torch.channels_last)
        facts = torch.cat([cells.square() * 2, _nearness(cells, scanpath[..., :2], scanpath[..., 2]) * 3], -1)
        scores: Tensor = self.score(
            self.near(seen).flatten(2).mT + self.place(facts) + self.context(summary)[:, None]
        )
        return scores[..., 0]

    def _remembered(self, glimpses: Tensor, scanpath: Tensor) -> Tensor:
        """The history's glimpses, laid on the grid around their fixations: (batch, channel, row, column)."""
        batch, span = len(glimpses), 2 * GRID - 1
        planes = glimpses.view(
            batch, -1, self._glimpse_shape[0] // self._channels, self._channels, *self._glimpse_shape[1:]
        )
        steps = (
            scanpath[..., 2].sum(1, keepdim=True).long()
            - 1
            - torch.arange(planes.shape[1], device=planes.device)
        )
        fixations = scanpath.gather(1, steps.clamp(min=0)[..., None].expand(-1, -1, 2))
        column, row = ((fixations + 1) * GRID / 2).long().clamp(0, GRID - 1).unbind(-1)
        samples, weights = self.layout[0].long(), self.layout[1]
        ticks = torch.arange(GRID, device=planes.device) + GRID - 1
        places = (
            (ticks - row[..., None])[..., None] * span + (ticks - column[..., None])[:, :, None]
        ).flatten(2)
        flat = planes.transpose(2, 3).flatten(3)  # (batch, glimpse, channel, sample)
        local = flat.new_zeros(*flat.shape[:3], span * span).index_add_(3, samples, flat * weights)
        laid = (
            local.gather(3, places[:, :, None].expand(-1, -1, self._channels, -1))
            * (steps >= 0)[..., None, None]
        )
        return laid.amax(1).view(batch, -1, GRID, GRID)


def _layout(sensor: Sensor, height: int, width: int) -> Tensor:
    """For each sample of a glimpse: its cell, relative to the fixation, and its share of that cell."""
    span, count = 2 * GRID - 1, int(np.prod(sensor.shape(1)))
    samples, sizes = sources(sensor, width, height, 2 * height, 2 * width)
    covered = np.isfinite(sizes)
    areas = np.bincount(samples[covered], minlength=count)
    cells: list[Array] = []
    for positions, side in zip(covered.nonzero(), (height, width), strict=True):
        middles = np.bincount(samples[covered], positions / side - 1, count) / areas.clip(1)
        cells.append(np.rint(middles * GRID).clip(1 - GRID, GRID - 1) + GRID - 1)
    row, column = cells
    return torch.tensor(
        np.stack([row * span + column, areas * GRID**2 / (height * width)]), dtype=torch.float32
    )
