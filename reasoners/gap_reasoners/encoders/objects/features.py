"""What the core is told about each object, and about each pair of them.

The evidence that two objects are copies always reaches the core. Any other feature does so only as far as
training finds it worth a price. What the core learns from few kinds of object then holds for new kinds.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from gap_reasoners.encoders import geometry
from gap_reasoners.encoders.objects import moments
from gap_reasoners.encoders.objects.networks import (
    ASPECTS,
    COLOUR,
    FORM,
    HARMONICS,
    PAINTS,
    PROPERTIES,
    SIGNALS,
    Describer,
    Description,
    mirrored,
)
from gap_reasoners.encoders.objects.views import ANGLES

WIDTHS = (
    3,
    2 * SIGNALS * HARMONICS,
    FORM,
    COLOUR,
    len(ASPECTS),
    PAINTS,
    len(PROPERTIES),
    ANGLES,
    ANGLES,
    moments.WIDTH,
    1,
    1,
)
"""Of the fields of `Objects` that a row holds."""
_CLOSENESS = 2
_TURNS = 64
_PHASES = 2 * torch.pi * torch.arange(HARMONICS)[:, None] * torch.arange(_TURNS) / _TURNS
_WAVES = torch.stack([_PHASES.cos(), _PHASES.sin()], 1).flatten(0, 1)
"""From the harmonics of a correlation to its value at each turn."""


class Objects(NamedTuple):
    """A `Description` as real numbers, with how well each object was seen. Each is (..., feature)."""

    boxes: Tensor
    shape: Tensor
    form: Tensor
    colour: Tensor
    tolerances: Tensor
    paints: Tensor
    properties: Tensor
    extents: Tensor
    contacts: Tensor
    moments: Tensor
    confidence: Tensor
    distance: Tensor
    """From the nearest fixation."""
    where: Tensor
    mask: Tensor

    @staticmethod
    def pack(described: Description, confidence: Tensor, distance: Tensor) -> Tensor:
        """As one row for each object."""
        real = described._replace(shape=torch.view_as_real(described.shape).flatten(1))
        return torch.cat([*real, confidence[:, None], distance[:, None]], 1)

    @classmethod
    def unpack(cls, rows: Tensor, where: Tensor, mask: Tensor) -> "Objects":
        objects = cls._make([*rows.split(WIDTHS, -1), where, mask])
        return objects._replace(tolerances=objects.tolerances + 1e-9)  # an unused row is all zero

    @property
    def radius(self) -> Tensor:
        return self.boxes[..., 2:].clamp(min=1)


class Part(NamedTuple):
    """Lists of features (panel, object, feature) or (panel, object, object, feature)."""

    nodes: tuple[Tensor, ...] = ()
    pairs: tuple[Tensor, ...] = ()
    copies: tuple[Tensor, ...] = ()
    node_details: tuple[Tensor, ...] = ()
    looks: tuple[Tensor, ...] = ()
    """From these and the node details, a small network learns further details."""
    pair_details: tuple[Tensor, ...] = ()


def _differences(values: Tensor) -> Tensor:
    return values[:, None] - values[:, :, None]


def _geometry(objects: Objects, describer: Describer) -> Part:
    where, mask = objects.where.numpy(), objects.mask.numpy()
    pairs = torch.from_numpy(geometry.pairs_of(where))
    return Part(nodes=(torch.from_numpy(geometry.relative_places(where, mask)),), pairs=(pairs,))


def _places(objects: Objects, describer: Describer) -> Part:
    places = geometry.absolute_places(objects.where.numpy(), objects.mask.numpy())
    return Part(nodes=(torch.from_numpy(places),))


def _visibility(objects: Objects, describer: Describer) -> Part:
    """How sure it is that the object is there, and how far from it the nearest fixation was."""
    blur = (objects.distance / objects.radius).log1p()
    return Part(nodes=(4 * objects.confidence - 3, 2 * blur - 1))


def _sizes(objects: Objects, describer: Describer) -> Part:
    sizes = (objects.radius / 14).log()
    ratios = _differences(sizes)
    return Part(nodes=(2 * sizes,), pairs=((2 * ratios).tanh(),), pair_details=((8 * ratios).tanh().abs(),))


def _matches(objects: Objects, describer: Describer) -> Part:
    """The chance that two objects are copies, or copies but for their size, a turn or a mirror."""
    tolerances = objects.tolerances[:, :, None], objects.tolerances[:, None]

    def same(aspect: str, distances: Tensor) -> Tensor:
        return describer.sameness(aspect, distances, *tolerances)

    shape = torch.view_as_complex(objects.shape.unflatten(-1, (SIGNALS, HARMONICS, 2)).clone())
    direct, flipped = (_at_each_turn(shape, other) for other in (shape, mirrored(shape)))
    # As they are; at any turn; mirrored in any line; mirrored in an upright line.
    cosines = torch.stack([direct[..., 0], direct.amax(-1), flipped.amax(-1), flipped[..., _TURNS // 2]])
    # An object is no match for itself, so that "some pair matches" means the same for any number of objects.
    others = 1 - torch.eye(shape.shape[1])
    cosines *= others
    shapes = same("shape", 1 - cosines)
    size = same("size", _differences(objects.radius.log())[..., 0].square())
    colour = same("colour", _differences(objects.colour).square().sum(-1))
    (upright, turned, mirror, _), one_size = shapes.sigmoid(), size.sigmoid()
    copy = torch.minimum(shapes[0], torch.minimum(size, colour))
    # Each kind leaves out the stricter ones, so a rule that is learned on copies is about copies only.
    kinds = 2 * torch.stack([upright * (1 - one_size), turned - upright, (mirror - turned).relu()])
    likeness = objects.form @ objects.form.mT * others
    details = [
        *kinds,
        *(shapes / 4).tanh(),
        *(2 * cosines - 1),
        (size / 4).tanh(),
        (colour / 4).tanh(),
        likeness,
    ]
    return Part(
        copies=(torch.stack([4 * copy.sigmoid(), 2 * (copy / 4).tanh()], -1),),
        pair_details=(2 * torch.stack(details, -1),),
    )


def _moments(objects: Objects, describer: Describer) -> Part:
    """How the contrast is spread over an object, and how closely that agrees between two."""
    harmonics, spread, elongation, density = objects.moments.split([moments.WIDTH - 4, 1, 2, 1], -1)
    pattern = torch.view_as_complex(harmonics.unflatten(-1, (moments.BANDS, moments.ORDERS, 2)).clone())
    cosines = _at_each_turn(pattern, pattern)
    others = 1 - torch.eye(pattern.shape[1])
    # On a logarithmic scale, which tells a close match from an exact one.
    matches = [
        -(1.002 - each * others).clamp(min=0.002).log() for each in (cosines[..., 0], cosines.amax(-1))
    ]
    return Part(
        node_details=(3 * (spread - 2.2), 4 * density - 1),
        looks=(4 * pattern.abs()[..., :7].flatten(-2), 2 * elongation.norm(dim=-1, keepdim=True)),
        pair_details=(torch.stack(matches, -1) * _CLOSENESS - 2 * _CLOSENESS,),
    )


def _at_each_turn(first: Tensor, second: Tensor) -> Tensor:
    """The cosine (panel, object, object, turn) of codes (panel, object, signal, harmonic)."""
    products = torch.view_as_real(torch.einsum("pish,pjsh->pijh", first, second.conj())).flatten(-2)
    return products @ _WAVES[: products.shape[-1]]


def _contacts(objects: Objects, describer: Describer) -> Part:
    """Whether one object lies inside the other or touches it, from how far each reaches towards the other."""
    offsets = _differences(objects.boxes[..., :2])
    distances = offsets.norm(dim=-1)
    towards = (offsets[..., 1].atan2(offsets[..., 0]) * ANGLES / (2 * torch.pi)).round().long() % ANGLES
    reach = (objects.extents * objects.radius).gather(2, towards)
    contacts = objects.contacts.sigmoid()
    touches = torch.maximum(contacts, torch.maximum(contacts.roll(2, -1), contacts.roll(-2, -1)))
    others = 1 - torch.eye(distances.shape[1])
    gaps = distances - reach - reach.mT
    inside = ((reach - distances) / 2).sigmoid() * (reach > reach.mT)
    touching = touches.gather(2, towards) * ((4 - gaps) / 2).sigmoid() * others
    room = inside * ((reach - distances - reach.mT) / 8).tanh()
    directed = 3 * torch.stack([inside, touching, room], -1)
    near = 2 * (1 - (gaps.relu() / 10).tanh()) * others
    relations = objects.properties[..., :3].sigmoid()
    return Part(nodes=(3 * relations,), pairs=(directed, directed.transpose(1, 2), near[..., None]))


def _appearance(objects: Objects, describer: Describer) -> Part:
    """What an object looks like: its form, colours, area and outline."""
    outline = torch.view_as_real(torch.fft.rfft(objects.extents)[..., 1:7]) / 4
    area = (
        objects.extents.square().mean(-1, keepdim=True).clamp(min=0.01).sqrt() * objects.radius / 10
    ).log()
    sizes = 3 * area, objects.radius / 10 - 2, 3 * (objects.radius / 14).log()
    # The body's contrast as a share of the lines' is the same in any light.
    body, lines = objects.paints[..., 3:6], objects.paints[..., 6:]
    shade = (body * lines).sum(-1, keepdim=True) / (lines.square().sum(-1, keepdim=True) + 0.05)
    kinds = 2 * objects.properties[..., 3:].sigmoid()
    return Part(
        node_details=(4 * objects.paints[..., :3] - 1, 4 * shade.clamp(-1, 2) - 1, *sizes),
        looks=(
            5 * objects.form,
            objects.colour / 2,
            4 * objects.paints[..., 3:],
            kinds,
            2 * outline.norm(dim=-1),
        ),
    )


def _wholes(objects: Objects, describer: Describer) -> Part:
    """It adds no feature. With it, the encoder joins parts into wholes before it describes them."""
    return Part()


RELATIONS: dict[str, Callable[[Objects, Describer], Part]] = {
    "geometry": _geometry,
    "places": _places,
    "visibility": _visibility,
    "sizes": _sizes,
    "matches": _matches,
    "moments": _moments,
    "contacts": _contacts,
    "appearance": _appearance,
    "wholes": _wholes,
}
