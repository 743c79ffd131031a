"""The encoder's three networks. Each convolves around the angles of polar planes, so it treats turns alike.

A box is (x, y, radius): an object's centre, and the reach of its farthest point from there.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gap_reasoners.devices import fast_precision
from gap_reasoners.encoders.objects.moments import measure_moments
from gap_reasoners.encoders.objects.views import ANGLES, CROP_RINGS, PLANES, RINGS, TINTS

SECTORS = ANGLES // 2
LOCATOR_WIDTH = 64
FIXATED = 2
"""A glimpse proposes the object that it is on and one around that, and then the nearest in each sector."""
SIGNALS, HARMONICS = 12, 14
"""A shape is this many signals around its centre, each kept as its lowest harmonics. A mirror reverses them
all, and negates the second half."""
FORM, COLOUR = 32, 8
PROPERTIES = ("touching", "inside", "holding", "closed", "filled", "solid")
PAINTS = 9
"""The colour of an object's body; and how its body, and its lines, differ from the ground."""
ASPECTS = ("shape", "size", "colour")


class RingConvolution(nn.Linear):
    """Around the second axis of (batch, angle, feature). Its weight is a matrix, so that Muon trains it."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__((stride + 2) * inputs, outputs)
        self._stride = stride

    def forward(self, input: Tensor) -> Tensor:
        # The batch is laid out as the rows of one image, whose gradient torch computes several times faster.
        wrapped = torch.cat([input[:, -1:], input, input[:, :1]], 1)[None].permute(0, 3, 1, 2)
        weight = self.weight.view(self.out_features, 1, self._stride + 2, -1).permute(0, 3, 1, 2)
        return functional.conv2d(wrapped, weight, self.bias, (1, self._stride)).squeeze(0).permute(1, 2, 0)


class RingNetwork(nn.Module):
    """Residual convolutions over the sectors, each of which also hears the mean of all."""

    def __init__(self, inputs: int, width: int, blocks: int, facts: int = 0) -> None:
        super().__init__()
        self.stem = RingConvolution(inputs, width, 2)
        self.facts = nn.Linear(facts, width) if facts else None
        self.around = nn.ModuleList(RingConvolution(width, width) for _ in range(blocks))
        self.overall = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(blocks))

    def forward(self, planes: Tensor, facts: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        """(batch, sector, width), in single precision. A `bias` (batch, width) is added to every sector."""
        with fast_precision(planes.device):
            state = self.stem(planes.to(torch.bfloat16) if torch.is_autocast_enabled("cpu") else planes)
            if self.facts:
                told = self.facts(facts)
                state = state + (told if bias is None else told + bias.to(told.dtype))[:, None]
            for around, overall in zip(self.around, self.overall, strict=True):
                active = state.relu()
                state = around(active).add_(overall(active.sum(1) / SECTORS)[:, None]).add_(state)
        features: Tensor = state.relu().float()
        return features


def _directions(like: Tensor) -> Tensor:
    """Of the sectors' middles, as complex numbers."""
    angles = (2 * torch.arange(SECTORS, device=like.device) + 0.5) * (2 * torch.pi / ANGLES)
    return torch.polar(torch.ones_like(angles), angles)


def _pooled_offset(outputs: Tensor) -> Tensor:
    """The mean of the sectors' votes (batch, sector, 2), which each gives outwards and sideways."""
    return torch.view_as_real(
        (torch.complex(outputs[..., 0], outputs[..., 1]) * _directions(outputs)).mean(1)
    )


def _corrected(boxes: Tensor, outputs: Tensor) -> Tensor:
    """Boxes after the sectors' votes (batch, sector, 3) for a move and a change of size."""
    radius = boxes[:, 2:]
    growth = (outputs[..., 2:3].mean(1) / 4).clamp(-2, 2).exp()
    return torch.cat([boxes[:, :2] + _pooled_offset(outputs) * radius / 2, radius * growth], 1)


def _facts(boxes: Tensor, tints: Tensor) -> Tensor:
    return torch.cat(
        [2 * tints[:, :3], tints[:, 3:].log() / 2, 2 * tints[:, 3:], (boxes[:, 2:] / 14).log()], 1
    )


class Locator(nn.Module):
    """Proposes objects from one glimpse. It runs for each glimpse, so it is the narrowest network."""

    def __init__(self, width: int = LOCATOR_WIDTH) -> None:
        super().__init__()
        self.rings = RingNetwork(PLANES * RINGS, width, 4)
        self.votes = nn.Linear(width, 4 * (FIXATED + 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes (glimpse, proposal, 3) about the fixation, and the logit of each being accurate."""
        *fixated, local = self.votes(self.rings(planes)).chunk(FIXATED + 1, -1)
        sizes = torch.cat([*(each[..., 2].mean(1, keepdim=True) for each in fixated), local[..., 2]], 1)
        logits = torch.cat([*(each[..., 3].mean(1, keepdim=True) for each in fixated), local[..., 3]], 1)
        radii = 14 * (sizes / 2).clamp(-2, 2).exp()
        near = torch.stack([_pooled_offset(each) for each in fixated], 1) * radii[:, :FIXATED, None].detach()
        far = torch.polar(28 * (local[..., 0] / 3).clamp(-2, 2).exp(), local[..., 1] / 4) * _directions(local)
        return torch.cat(
            [torch.cat([near, torch.view_as_real(far)], 1), radii[..., None]], -1
        ), 2 * logits - 2


class Refiner(nn.Module):
    """Corrects a proposal from the crop about it, and says whether an object is there."""

    def __init__(self) -> None:
        super().__init__()
        self.rings, self.votes = RingNetwork(PLANES * CROP_RINGS, 96, 4, TINTS + 2), nn.Linear(96, 4)

    def forward(self, planes: Tensor, tints: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        votes = self.votes(self.rings(planes, _facts(boxes, tints)))
        return _corrected(boxes, votes), 3 * votes[..., 3].mean(1)


class Description(NamedTuple):
    """Of each of some objects."""

    boxes: Tensor  # (object, 3)
    shape: Tensor  # (object, signal, harmonic), complex and of length 1. A turn shifts its phases.
    form: Tensor  # (object, FORM), of length 1: its shape at any turn
    colour: Tensor  # (object, COLOUR): its colours in any light
    tolerances: Tensor  # (object, aspect): how far another view of it may differ, as a squared distance
    paints: Tensor  # (object, PAINTS)
    properties: Tensor  # (object, property), as logits
    extents: Tensor  # (object, angle): how far it reaches in each direction, as a share of its radius
    contacts: Tensor  # (object, angle): the logit that another object touches it there
    moments: Tensor  # (object, moments.WIDTH), which are measured and not learned


class Describer(nn.Module):
    """Says what an object looks like, from the crop about it."""

    _WHOLE = (FORM, COLOUR, len(ASPECTS), PAINTS, len(PROPERTIES))

    def __init__(self) -> None:
        super().__init__()
        width = 160
        self.rings = RingNetwork(PLANES * CROP_RINGS, width, 5, TINTS + 2)
        self.sharing = nn.Parameter(torch.zeros(width))
        self.local = nn.Linear(width, 3 + 2 * (SIGNALS + 2))
        self.whole = nn.Sequential(
            nn.Linear(2 * width + TINTS + 2, 256), nn.ReLU(), nn.Linear(256, sum(self._WHOLE))
        )
        self.sharpness = nn.Parameter(torch.full((len(ASPECTS),), 2.0))

    def forward(self, planes: Tensor, tints: Tensor, boxes: Tensor, shared: Tensor) -> Description:
        """A box is `shared` if it holds another object. Otherwise all that is in it belongs to this one."""
        facts = _facts(boxes, tints)
        sectors = self.rings(planes, facts, 8 * shared[:, None] * self.sharing)
        local = self.local(sectors)
        by_angle = local[..., 3:].reshape(len(local), ANGLES, -1).mT
        whole = self.whole(torch.cat([sectors.mean(1), sectors.amax(1), facts], 1))
        form, colour, tolerances, paints, properties = whole.split(self._WHOLE, 1)
        harmonics = torch.view_as_real(torch.fft.rfft(by_angle[:, :SIGNALS])[..., :HARMONICS])
        shape = torch.view_as_complex(functional.normalize(harmonics.flatten(1)).view(harmonics.shape))
        extents = 0.7 + by_angle[:, -2] / 4
        measured = (each.detach().cpu().numpy() for each in (planes, extents, boxes[:, 2]))
        return Description(
            _corrected(boxes, local[..., :3] / 2),
            shape,
            functional.normalize(form),
            colour / 2,
            (tolerances + tolerances.new_tensor([-2.5, -5.5, -3])).clamp(-10, 2).exp(),
            paints / 4,
            2 * properties,
            extents,
            2 * by_angle[:, -1] - 4,
            torch.as_tensor(measure_moments(*measured), device=planes.device),
        )

    def sameness(self, aspect: str, distances: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """The logit that two objects are the same in an aspect, given a squared distance and tolerances."""
        k = ASPECTS.index(aspect)
        tolerance = first[..., k] + second[..., k]
        return -self.sharpness[k].to(distances.device) * (distances.clamp(min=0) / tolerance + 0.05).log()


def mirrored(shape: Tensor) -> Tensor:
    """The shape of the same object, mirrored from top to bottom."""
    even, odd = shape.conj().chunk(2, -2)
    return torch.cat([even, -odd], -2)


def turned(shape: Tensor, angles: Tensor) -> Tensor:
    """The shape of the same object, turned clockwise."""
    phases = -angles[..., None, None] * torch.arange(HARMONICS, device=shape.device)
    return shape * torch.polar(torch.ones_like(phases), phases)
