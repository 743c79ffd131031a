"""Random changes to a batch of glimpses, which regularise a glimpse CNN that trains from scratch."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from gap_env.arrays import Array
from gap_env.perception.sensors import LogPolar, Sensor
from gap_reasoners.network import Inputs

_KNOTS = 4
"""Along each side of a glimpse, for smooth noise."""


@dataclass(frozen=True)
class Augmentation:
    """How the glimpses of each training batch are changed, before `PaperEncoder` reads them.

    Except under `shift` and `shade`, all glimpses of a batch get the same change, so that those which were
    alike stay alike. Those two set in during the run's second quarter, once the task has been learned.

    Args:
        turned: The share of batches whose glimpses are turned by any angle. Half of those are mirrored too.
        with_locations: Turn the locations with the glimpses, as if the whole image had been turned.
        bend: The standard deviation of a smooth warp, in cells of the glimpse.
        tint: The strength of a random mixing of red, green and blue, and of a random gamma.
        blind_spot: Blank a random number of a log-polar glimpse's innermost rings.
        shuffled: Put each panel's glimpses in a random order, so that saliency's ranking tells nothing.
        shift: The standard deviation of each glimpse's own displacement, as a share of its half-width.
        shade: The standard deviation of each glimpse's own smooth pattern of light, as a logarithm.
    """

    turned: float = 0.0
    with_locations: bool = False
    bend: float = 0.0
    tint: float = 0.0
    blind_spot: bool = False
    shuffled: bool = False
    shift: float = 0.0
    shade: float = 0.0

    def __call__(self, inputs: Inputs, sensor: Sensor, random: np.random.Generator, done: float) -> Inputs:
        """Return a changed copy of `inputs`, whose glimpses came from `sensor`, a share `done` into a run."""
        (group,) = inputs.groups
        glimpses, where = group["distinct"], group["where"]
        polar, side = isinstance(sensor, LogPolar), glimpses.shape[-1]
        if random.random() < self.turned:
            rows = int(random.integers(side)) if polar else random.uniform(0, side)
            mirror = random.choice([1, -1])
            glimpses = _turned(glimpses, rows, mirror, polar)
            if self.with_locations:
                where = where @ where.new_tensor(_rotation(rows / side, mirror))
        if self.bend:
            warp = _smooth_noise(glimpses, 2, self.bend * 2 / side, random)[:, 0].permute(1, 2, 0)
            glimpses = _resampled(glimpses, _cell_centres(glimpses) + warp)
        if self.tint:
            glimpses = _tinted(glimpses, self.tint, random)
        if self.blind_spot and polar:
            glimpses = glimpses * glimpses.new_tensor(np.arange(side) >= random.uniform(0, side - 2))
        onset = min(4 * done - 1, 1)
        if self.shift and onset > 0 and not polar:
            shifts = glimpses.new_tensor(random.normal(0, onset * self.shift, (len(glimpses), 1, 1, 2)))
            glimpses = _resampled(glimpses, _cell_centres(glimpses) + shifts)
        if self.shade and onset > 0:
            light = _smooth_noise(glimpses, len(glimpses), onset * self.shade, random).exp()
            glimpses = (glimpses * light).clamp(max=1)
        group = group | {"distinct": glimpses, "where": where}
        if self.shuffled:
            order = random.random(where.shape[:2]).argsort(1)
            group |= {
                name: group[name][np.arange(len(order))[:, None], order] for name in ("row", "where", "mask")
            }
        return inputs._replace(groups=[group])


def _rotation(turns: float, mirror: int) -> Array:
    """The matrix that takes a point (x, y) of a turned glimpse to where it was."""
    cos, sin = np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)
    return np.array([[cos, -sin * mirror], [sin, cos * mirror]])


def _turned(glimpses: Tensor, rows: float, mirror: int, polar: bool) -> Tensor:
    """Turn by as much as so many rows of a log-polar glimpse span. Such a glimpse only reorders its rows."""
    side = glimpses.shape[-1]
    if polar:
        return glimpses[:, :, (mirror * np.arange(side) + int(rows)) % side]
    return _resampled(
        glimpses, _cell_centres(glimpses) @ glimpses.new_tensor(_rotation(rows / side, mirror).T)
    )


def _cell_centres(glimpses: Tensor) -> Tensor:
    """(row, column, 2): x and y, from -1 to 1 across the glimpse."""
    steps = (2 * np.arange(glimpses.shape[-1]) + 1) / glimpses.shape[-1] - 1
    return glimpses.new_tensor(np.stack(np.meshgrid(steps, steps), -1))


def _resampled(glimpses: Tensor, points: Tensor) -> Tensor:
    # Clamping to the outermost cell centres equals padding_mode="border", which MPS lacks before torch 2.13.
    limit = 1 - 1 / points.new_tensor([glimpses.shape[-1], glimpses.shape[-2]])
    points = points.clamp(-limit, limit).expand(len(glimpses), -1, -1, -1)
    return functional.grid_sample(glimpses, points, align_corners=False)


def _smooth_noise(glimpses: Tensor, count: int, deviation: float, random: np.random.Generator) -> Tensor:
    """`count` fields of a glimpse's size, (field, 1, row, column)."""
    knots = glimpses.new_tensor(random.normal(0, deviation, (count, 1, _KNOTS, _KNOTS)))
    fields: Tensor = functional.interpolate(knots, glimpses.shape[-1], mode="bilinear", align_corners=True)
    return fields


def _tinted(glimpses: Tensor, strength: float, random: np.random.Generator) -> Tensor:
    """Shuffle and mix the three colours of each scale. Greys stay grey."""
    mixing = np.eye(3)[random.permutation(3)] + random.normal(0, strength, (3, 3))
    mixing += (1 - mixing.sum(1, keepdims=True)) / 3
    mixed: Tensor = glimpses.new_tensor(mixing) @ glimpses.flatten(2).unflatten(1, (-1, 3))
    return mixed.view(glimpses.shape).clamp(0, 1).pow(float(np.exp(random.normal(0, strength / 2))))
