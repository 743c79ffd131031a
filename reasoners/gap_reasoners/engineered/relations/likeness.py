"""Cosines between glimpses, and the groups that matching glimpses form."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gap_env.arrays import Bools, Floats
from gap_env.jit import kernel
from gap_reasoners.encoders.geometry import decay
from gap_reasoners.engineered.relations import turns
from gap_reasoners.engineered.relations.base import GlimpseLayout, Glimpses, Relation

_DISCS = (8.0, 14.0, 25.0, math.inf)
"""Radii, in pixels, of the discs that are compared. Small ones keep neighbouring figures out."""
_AGREEMENT = 3.0
"""Pixels by which two positions or displacements may differ and still agree."""
_GROUPS = 2


class PolarLikeness(Relation):
    """Cosines of polar glimpses' outlines and of their ink in nested discs, also turned and mirrored."""

    pair_width = _GROUPS + (len(_DISCS) + 2) * turns.KINDS + 2

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        _, angles, rings = layout.shape
        discs = [(0, int((layout.radii <= disc).sum())) for disc in _DISCS]
        self._turns = turns.Turns(angles, np.array([*discs, (rings, rings + 1), (rings + 1, rings + 2)]))

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        cosines = np.empty((*pairs.shape[:3], self.pair_width - _GROUPS), np.float32)
        self._turns(seen.rays.signals, cosines)
        outlines = functional.normalize(torch.from_numpy(seen.rays.signals[:, -2:]), dim=-1)
        across = (
            outlines[:, 0] @ outlines[:, 1].mT
        ).numpy()  # a figure seen inside another, against that one
        cosines[..., -2], cosines[..., -1] = across, across.mT
        _groups(seen.pixels, seen.mask, cosines, pairs, start)
        spread(cosines, pairs, start + _GROUPS)


class SquareLikeness(Relation):
    """Cosines between lightly blurred square glimpses at each scale, as they are and mirrored."""

    def __init__(self, layout: GlimpseLayout) -> None:
        super().__init__(layout)
        self._down, self._across = map(_smoother, layout.shape[1:])
        self.node_width = max(layout.shape[0] // layout.channels, 1)
        self.pair_width = _GROUPS + 2 * self.node_width

    def fill(self, seen: Glimpses, nodes: Floats, pairs: Floats, start: int) -> None:
        what, scales = seen.what, (*seen.mask.shape, self.node_width, -1)
        contrast = torch.from_numpy(what).reshape(*scales, what.shape[3] * what.shape[4])
        if self.layout.channels > 1:
            # The ground, which is most of the widest scale, would make all colour glimpses alike.
            ground = contrast[:, :, -1:].median(-1, keepdim=True).values
            contrast = (contrast - ground) * (contrast > 0)
        smooth = self._down @ contrast.view(what.shape) @ self._across
        plain, mirrored = (
            functional.normalize(glimpses.reshape(scales), dim=-1).transpose(1, 2)
            for glimpses in (smooth, smooth.flip(-1))
        )
        cosines = (
            torch.cat([plain @ plain.mT, plain @ mirrored.mT], 1).permute(0, 2, 3, 1).contiguous().numpy()
        )
        _groups(seen.pixels, seen.mask, cosines, pairs, start)
        spread(cosines, pairs, start + _GROUPS)
        nodes[...] = np.sqrt(what.reshape(scales).mean(-1)) * 4 - 1


def _smoother(length: int) -> Tensor:
    """The [1, 2, 1] blur along one axis, as a matrix."""
    steps = torch.arange(length)
    return (2 - (steps[:, None] - steps).abs()).clamp(min=0) / 4


@kernel
def spread(cosines: Floats, pairs: Floats, start: int) -> None:
    """Write cosines (panel, i, j, kind) as features, spread out near 1."""
    panels, count, _, kinds = cosines.shape
    features = np.empty(count * count * kinds, np.float32)
    for p in range(panels):
        flat = cosines[p].ravel()
        for k in range(len(flat)):
            apart = np.sqrt(max(np.float32(1) - flat[k], np.float32(1e-4)))
            features[k] = np.float32(2) * (decay(np.float32(12) * apart * apart) - apart) + np.float32(0.5)
        for i in range(count):
            for j in range(count):
                first = np.uint64((i * count + j) * kinds)
                for k in range(np.uint64(kinds)):
                    pairs[p, i, j, np.uint64(start) + k] = features[first + k]


@kernel
def _groups(pixels: Floats, mask: Bools, cosines: Floats, out: Floats, start: int) -> None:
    """Two relations of a pair to the other glimpses, weighted by how well contents match (the first kind).

    The vote counts matching pairs with the same displacement, so a shifted copy stands out. The line
    feature says whether a glimpse that matches both lies on the line through them.
    """
    count = mask.shape[1]
    voters, matches = np.empty((count * count, 3), np.float32), np.empty((count, count), np.float32)
    tolerance = np.float32(1 / _AGREEMENT**2)
    for p in range(len(pixels)):
        found = 0
        for i in range(count):
            for j in range(count):
                dx, dy = pixels[p, j, 0] - pixels[p, i, 0], pixels[p, j, 1] - pixels[p, i, 1]
                distinct = mask[p, i] and mask[p, j] and (dx * dx + dy * dy) * tolerance > 1
                matches[i, j] = decay(np.float32(12 * (1 - cosines[p, i, j, 0]))) * distinct
                if matches[i, j] > 0.05:
                    voters[found, 0], voters[found, 1], voters[found, 2] = dx, dy, matches[i, j]
                    found += 1
        for i in range(count):
            for j in range(i + 1):
                dx, dy = pixels[p, j, 0] - pixels[p, i, 0], pixels[p, j, 1] - pixels[p, i, 1]
                vote = line = np.float32(0)
                for k in range(found):
                    miss = ((voters[k, 0] - dx) ** 2 + (voters[k, 1] - dy) ** 2) * tolerance
                    if miss < 1:
                        vote += voters[k, 2] * (np.float32(1) - miss)
                for k in range(count if matches[i, j] > 0.05 else 0):
                    area = (pixels[p, k, 0] - pixels[p, i, 0]) * dy - (pixels[p, k, 1] - pixels[p, i, 1]) * dx
                    weight = min(matches[i, k], matches[j, k])
                    line = max(line, weight * decay(area * area / (dx * dx + dy * dy) * tolerance))
                out[p, i, j, start] = out[p, j, i, start] = np.sqrt(vote)
                out[p, i, j, start + 1] = out[p, j, i, start + 1] = 4 * np.sqrt(line)
