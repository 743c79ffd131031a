"""What each of the encoder's networks is asked to get right."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from gap_env.arrays import Array, Floats, Ints
from gap_reasoners.encoders.objects.boxes import Boxes, merged
from gap_reasoners.encoders.objects.networks import (
    FIXATED,
    SECTORS,
    Describer,
    Description,
    Locator,
    Refiner,
    mirrored,
    turned,
)
from gap_reasoners.encoders.objects.views import Views, crop_planes, glimpse_planes
from gap_reasoners.interfaces import Tensors
from gap_reasoners.pretraining.examples import MAX_OBJECTS, Examples

_TEMPERATURE = 0.07
_MIN_FOUND, _MIN_DESCRIBED = 0.1, 0.25
"""The fraction of an object's outline that must be visible for it to be found, and to be described."""
_binary = functional.binary_cross_entropy_with_logits


def finding_losses(locator: Locator, refiner: Refiner, examples: Examples, random: Generator) -> Tensors:
    """The locator's on single glimpses, and the refiner's on what the locator proposes."""
    views, device = examples.views, locator.votes.weight.device
    scene_count = len(views.foveas)
    truth, visibility = (torch.as_tensor(array, device=device) for array in _by_scene(examples))
    chosen = _some(len(views.what), 4 * scene_count, random)
    places, scenes = torch.as_tensor(views.places[chosen], device=device), views.panels[chosen]
    boxes, logits = locator(torch.as_tensor(glimpse_planes(views, chosen), device=device))
    origins = functional.pad(places, (0, 1))[:, None]
    in_glimpse = torch.as_tensor(examples.visibility[chosen], device=device)
    relative = truth[scenes] - origins
    indices, assigned = _assign(relative, in_glimpse >= _MIN_FOUND)
    targets = relative.gather(1, indices[..., None].expand(-1, -1, 3))
    errors = _errors(boxes, targets) / _get_tolerance(in_glimpse.gather(1, indices))
    weights = assigned * torch.where(torch.arange(FIXATED + SECTORS, device=device) < FIXATED, 3, 1)
    losses = {
        "locator/box": (errors.log1p() * weights).sum() / weights.sum(),
        "locator/confidence": 4 * _binary(logits, _accuracy(errors / 1.4) * assigned),
    }
    proposals = Boxes(
        scenes.repeat(boxes.shape[1]),
        (boxes + origins).detach().flatten(0, 1).cpu().numpy(),
        logits.detach().sigmoid().flatten().cpu().numpy(),
    )
    found, objects = merged(proposals, 0.15, 16), examples.objects
    near = _some(len(objects["box"]), 2 * scene_count // 3, random)
    panels = np.append(found.panels, objects["scene"][near])
    starts = np.concatenate([found.boxes, _disturbed(objects["box"][near], np.full(len(near), 0.12), random)])
    chosen = _some(len(panels), 10 * scene_count // 3, random)
    given, present = torch.as_tensor(starts[chosen], device=device), truth[panels[chosen]]
    boxes, logits = refiner(*_crops(views, panels[chosen], starts[chosen], device), given)
    visibility = visibility[panels[chosen]]
    errors = _errors(boxes[:, None], present) / _get_tolerance(visibility)
    errors = errors.masked_fill(visibility < _MIN_FOUND, 99)
    # It may settle on any object that it began near.
    near_enough = (_errors(given[:, None], present) < 4.5) & (visibility >= _MIN_FOUND)
    least = errors.masked_fill(~near_enough, 99).amin(1)
    return losses | {
        "refiner/box": 2 * (least.log1p() * (least < 99)).sum() / near_enough.any(1).sum().clamp(min=1),
        "refiner/confidence": 2 * _binary(logits, _accuracy(errors.amin(1))),
    }


def describing_losses(describer: Describer, examples: Examples, random: Generator) -> Tensors:
    """The describer's, on crops about objects that were fixated or lie near a fixation."""
    objects, device = examples.objects, describer.sharpness.device
    radii = objects["box"][:, 2]
    near = objects["distance"] < np.minimum(4 * radii, radii + 36)
    visible = np.flatnonzero(near & (objects["visibility"] >= _MIN_DESCRIBED))
    chosen = np.resize(visible, -(-len(visible) // 32) * 32)  # few sizes, since each is prepared anew
    spread = 0.015 + (0.25 + 0.02 * objects["distance"][chosen]) / radii[chosen]
    spread += 0.15 * (1 - objects["visibility"][chosen]) ** 2
    boxes = _disturbed(objects["box"][chosen], spread, random)
    crops = _crops(examples.views, objects["scene"][chosen], boxes, device)
    described = describer(
        *crops, *(torch.as_tensor(each, device=device) for each in (boxes, objects["shared"][chosen]))
    )
    described = Description(*(part[: len(visible)] for part in described))
    truth = {name: torch.as_tensor(values[visible], device=device) for name, values in objects.items()}
    return _comparisons(describer, described, truth) | {
        "describer/box": 2 * _errors(described.boxes, truth["box"]).mean(),
        "describer/paints": 8 * functional.l1_loss(described.paints, truth["paints"]),
        "describer/properties": 4 * _binary(described.properties, truth["properties"]),
        "describer/extents": 4 * functional.l1_loss(described.extents, truth["extents"]),
        "describer/contacts": 8 * _binary(described.contacts, truth["contacts"]),
    }


def _comparisons(describer: Describer, described: Description, truth: Tensors) -> Tensors:
    """Views of one object should match, and differ from its variant and from every other object."""
    cast, family = truth["scene"] // 3, truth["family"]
    itself = torch.eye(len(cast), dtype=torch.bool, device=cast.device)
    kin = (cast[:, None] == cast) & (truth["number"][:, None] == truth["number"]) & ~itself
    same = kin & ~truth["changed"][:, None] & ~truth["changed"]
    twins = (family[:, None] == family) & (family > 0)
    upright = turned(described.shape, -truth["turn"])
    upright = torch.where(truth["mirrored"][:, None, None], mirrored(upright), upright)
    shapes = torch.view_as_real(upright).flatten(1)
    shape_cosines, form_cosines = shapes @ shapes.T, described.form @ described.form.T
    turned_only = kin & (truth["turned_only"][:, None] | truth["turned_only"])
    similar = same | (twins & ~itself)
    # A pair counts less when much of either object is unseen, since no code could match it then.
    weights = (truth["visibility"][:, None] * truth["visibility"]).square()
    first, second = kin.triu().nonzero().T
    alike = same[first, second]
    tolerances, sizes = described.tolerances, described.boxes[:, 2].log()

    def judged(aspect: str, distances: Tensor, labels: Tensor) -> Tensor:
        logits = describer.sameness(aspect, distances, tolerances[first], tolerances[second])
        return _binary(logits, labels.float(), reduction="none")

    one_size = (truth["scale"][first] / truth["scale"][second]).log().abs() < 0.01
    one_colour = (truth["colours"][first] == truth["colours"][second]).all(1)
    colour_distances = (described.colour[first] - described.colour[second]).square().sum(1)
    return {
        "contrast/shape": _contrastive(shape_cosines, same * weights, itself | (twins & ~kin)),
        "contrast/form": 0.5 * _contrastive(form_cosines, similar * weights, itself | turned_only),
        "same/shape": 3 * judged("shape", 1 - shape_cosines[first, second], alike).mean(),
        "same/size": judged("size", (sizes[first] - sizes[second]).square(), one_size)[alike].mean(),
        "same/colour": judged("colour", colour_distances, one_colour).mean(),
    }


def _contrastive(cosines: Tensor, pair_weights: Tensor, ignored: Tensor) -> Tensor:
    """InfoNCE. Positives have `pair_weights` above 0, which are divided by their count for each object."""
    logits, positive = cosines / _TEMPERATURE, pair_weights > 0
    negatives = logits.masked_fill(ignored | positive, -1e4).logsumexp(1)
    rows, columns = positive.nonzero().T
    weights = pair_weights[rows, columns] / positive.sum(1)[rows]
    return (functional.softplus(negatives[rows] - logits[rows, columns]) * weights).sum() / weights.sum()


def _by_scene(examples: Examples) -> tuple[Floats, Floats]:
    """Boxes (scene, object, 3), padded with ones that are far away, and their visibility (scene, object)."""
    scenes = examples.objects["scene"]
    places = np.arange(len(scenes)) - np.searchsorted(scenes, scenes)
    boxes = np.full((len(examples.views.starts) - 1, MAX_OBJECTS, 3), [1e3, 1e3, 9], "f")
    visibility = np.zeros(boxes.shape[:2], np.float32)
    boxes[scenes, places] = examples.objects["box"]
    visibility[scenes, places] = examples.objects["visibility"]
    return boxes, visibility


def _get_tolerance(visibility: Tensor) -> Tensor:
    """Return the factor by which a box may be less accurate, given the visible fraction of its object."""
    return 1 + 1.5 * (1 - visibility).square()


def _assign(boxes: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
    """Return the index of each proposal's target among the `visible` true `boxes`, and whether it has one."""
    distances, radii = boxes[..., :2].norm(dim=-1).masked_fill(~visible, torch.inf), boxes[..., 2]
    sizes, fixated = radii.masked_fill(distances > 1.2 * radii + 4, torch.inf).topk(FIXATED, largest=False)
    places = boxes[..., 1].atan2(boxes[..., 0]) * SECTORS / (2 * torch.pi) - 0.25
    aside = (places[:, None] - torch.arange(SECTORS, device=boxes.device)[:, None] + SECTORS / 2) % SECTORS
    hidden = (distances < 5) | (distances > (8 * radii).clamp(max=58))
    ranks = distances[:, None].masked_fill(((aside - SECTORS / 2).abs() > 0.8) | hidden[:, None], torch.inf)
    nearest, seen = ranks.min(2)
    return torch.cat([fixated, seen], 1), torch.cat([sizes, nearest], 1).isfinite()


def _errors(boxes: Tensor, truth: Tensor) -> Tensor:
    """An error of 1 is a fifth of the radius, in place or in size."""
    moved = (boxes[..., :2] - truth[..., :2]).square().sum(-1) / (truth[..., 2] + 2) ** 2
    return 5 * (moved + (boxes[..., 2] / truth[..., 2]).log().square() + 1e-6).sqrt()


def _accuracy(errors: Tensor) -> Tensor:
    """Near 1 for a box that is close enough to use, and near 0 for one that is not."""
    return (5 * (1.5 - errors.detach())).sigmoid()


def _disturbed(boxes: Floats, spread: Array, random: Generator) -> Floats:
    """Moved and resized by about `spread` of their radius, and now and then by much more."""
    errors = random.normal(size=boxes.shape) * (spread * random.lognormal(0, 0.5, len(boxes)))[:, None]
    radii = boxes[:, 2:]
    return np.concatenate([boxes[:, :2] + errors[:, :2] * radii, radii * np.exp(errors[:, 2:])], 1, dtype="f")


def _some(count: int, wanted: int, random: Generator) -> Ints:
    return np.sort(np.resize(random.permutation(count), wanted))


def _crops(views: Views, panels: Ints, boxes: Floats, device: torch.device) -> list[Tensor]:
    return [torch.as_tensor(part, device=device) for part in crop_planes(views, panels, boxes)]
