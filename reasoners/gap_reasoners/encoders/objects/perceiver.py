"""The pre-trained part of the object encoder: from glimpses to a list of described objects."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gap_env.arrays import Array, Floats, Ints
from gap_env.errors import InputWarning
from gap_env.memo import Memo
from gap_reasoners.encoders.objects.boxes import Boxes, holds_others, merged, spread_out
from gap_reasoners.encoders.objects.cache_keys import hash_crops
from gap_reasoners.encoders.objects.growth import grown
from gap_reasoners.encoders.objects.networks import LOCATOR_WIDTH, Describer, Description, Locator, Refiner
from gap_reasoners.encoders.objects.views import Views, crop_planes, glimpse_planes
from gap_reasoners.encoders.objects.wholes import joined
from gap_reasoners.interfaces import Tensors
from gap_reasoners.storage import runs

SHIPPED_ENCODER = Path(__file__).parents[2] / "shipped" / "encoder"
MOST_OBJECTS = 16
"""On a panel."""
PARTS = {"finder": ("locator", "refiner"), "describer": ("describer",)}
"""The networks that are pre-trained together."""
_PROPOSED, _FOUND, _SURE = 0.25, 0.3, 0.9
"""The least confidence with which a proposal is looked at, is kept, and needs no second look."""
_ENTIRE = 0.97
"""An object that is surer than this has no parts left to find."""
_BLANK = 0.003
"""A box with a lower density of contrast holds only ground, however sure the refiner was."""
_APART = 10.0
"""A glimpse nearer than this to an earlier one sharpens the crops, but proposes nothing."""
_AT_ONCE, _ROUNDED = 128, 16
"""Rows for a network at a time, and the multiple that they are padded to: torch prepares each size anew."""


def is_pretrained(folder: Path) -> bool:
    """Whether `gap-env pretrain` wrote this folder, which then holds an encoder and no reasoner."""
    return any((folder / name).is_dir() for name in PARTS)


def get_locator_width(weights: Tensors) -> int | None:
    """Return the width of the locator among a run's `weights`, or `None` if they hold no locator."""
    widths = (values.shape[1] for name, values in weights.items() if name.endswith("locator.votes.weight"))
    return next(widths, None)


def _limit_object_count(found: Boxes) -> Boxes:
    """Keep each panel's `MOST_OBJECTS` most confident objects, and warn if a clear one is among the rest."""
    ranks = np.arange(len(found.panels)) - np.searchsorted(found.panels, found.panels)
    if (found.confidences[ranks >= MOST_OBJECTS] >= _SURE).any():
        warnings.warn(
            f"A panel shows more than {MOST_OBJECTS} objects, the most that the object encoder holds. "
            "The others are left out, so the answer may be wrong.",
            InputWarning,
            stacklevel=1,
        )
    return Boxes._make(part[ranks < MOST_OBJECTS] for part in found)


class ViewMemo(NamedTuple):
    """The results of earlier steps, with the hashes under which those of one `Views` are found."""

    results: Memo
    glimpse_hashes: Array


class Perceiver(nn.Module):
    """Each glimpse proposes objects. Proposals that agree are merged, checked, and then described."""

    def __init__(self, locator_width: int = LOCATOR_WIDTH) -> None:
        super().__init__()
        self.locator, self.refiner, self.describer = Locator(locator_width), Refiner(), Describer()

    def part(self, name: str) -> nn.ModuleDict:
        """The networks of one of the `PARTS`, by their names."""
        return nn.ModuleDict({network: self.get_submodule(network) for network in PARTS[name]})

    def load(self, folder: Path, parts: Iterable[str] = PARTS) -> None:
        """Take these parts' weights, which `gap-env pretrain` wrote to this folder."""
        for name in parts:
            with runs.reading(folder / name, "encoder"), runs.fitting():
                self.part(name).load_state_dict(runs.read_weights(folder / name))

    @torch.no_grad()
    def forward(self, views: Views, memo: ViewMemo | None = None) -> tuple[Boxes, Description]:
        """The objects that the panels' glimpses show, and their description on the CPU."""
        spread = spread_out(views.places, views.starts, _APART)
        if memo is None:
            proposed = self._proposed(views, spread)
        else:
            keys = [(self, key) for key in memo.glimpse_hashes[spread].tolist()]
            proposed = np.array(memo.results.recall(keys, lambda rows: self._proposed(views, spread[rows])))
        proposed[..., :2] += views.places[spread, None]
        panels, proposed = views.panels[spread].repeat(proposed.shape[1]), proposed.reshape(-1, 4)
        proposals = Boxes(panels, proposed[:, :3], proposed[:, 3])
        found = merged(proposals, _PROPOSED, 2 * MOST_OBJECTS)
        found = merged(
            self._refined(views, found, np.arange(len(found.panels)), memo), _PROPOSED / 2, 2 * MOST_OBJECTS
        )
        found = merged(
            self._refined(views, found, np.flatnonzero(found.confidences < _SURE), memo),
            _FOUND,
            2 * MOST_OBJECTS,
        )
        found = _limit_object_count(found)
        described = self.described(views, found, memo)
        shown = described.moments[:, -1] > _BLANK
        return Boxes._make(part[shown.numpy()] for part in found), Description._make(
            part[shown] for part in described
        )

    @torch.no_grad()
    def described(self, views: Views, found: Boxes, memo: ViewMemo | None = None) -> Description:
        """The description of what is in these boxes, on the CPU."""
        return Description(*self._on_crops(self.describer, views, found, holds_others(*found[:2]), memo=memo))

    @torch.no_grad()
    def grouped(
        self, views: Views, found: Boxes, described: Description, most: Ints
    ) -> tuple[Boxes, Description]:
        """The same objects, joined into wholes on panels that have more than their `most` (0 is any)."""
        found = found._replace(boxes=described.boxes.numpy())
        surplus = np.bincount(found.panels, minlength=len(most)) > most
        found, rows, whole = joined(found, described.extents.numpy(), described.paints.numpy(), most)
        described = Description._make(part[rows] for part in described)
        # Where all of a panel's objects are found, any further mark is part of one.
        complete = (np.bincount(found.panels, minlength=len(most)) == most)[found.panels]
        found, larger = grown(
            views, found, np.flatnonzero(complete & (surplus[found.panels] | (found.confidences < _ENTIRE)))
        )
        whole |= larger
        if whole.any():
            wholes, shared = Boxes._make(part[whole] for part in found), holds_others(*found[:2])[whole]
            for part, fresh in zip(
                described, self._on_crops(self.describer, views, wholes, shared), strict=True
            ):
                part[torch.from_numpy(whole)] = fresh
        return found, described

    def _proposed(self, views: Views, glimpses: Ints) -> Floats:
        """(glimpse, proposal, 4): a box about the fixation, and the confidence in it."""
        boxes, logits = self._in_parts(
            self.locator,
            len(glimpses),
            lambda rows: [glimpse_planes(views, glimpses[rows])],
        )
        return torch.cat([boxes, logits.sigmoid()[..., None]], -1).numpy()

    def _refined(self, views: Views, found: Boxes, rows: Ints, memo: ViewMemo | None) -> Boxes:
        """These rows are corrected in place."""
        boxes, logits = self._on_crops(
            self.refiner, views, Boxes._make(part[rows] for part in found), memo=memo
        )
        found.boxes[rows], found.confidences[rows] = boxes.numpy(), logits.sigmoid().numpy()
        return found

    def _on_crops(
        self, network: nn.Module, views: Views, found: Boxes, *facts: Array, memo: ViewMemo | None = None
    ) -> list[Tensor]:
        count = len(found.panels)
        panels, boxes = found[:2] if count else (views.panels[:1], np.ones((1, 3), np.float32))
        given = [boxes, *(each if count else np.zeros(1, each.dtype) for each in facts)]

        def inputs(rows: Ints) -> list[Array]:
            return [*crop_planes(views, panels[rows], boxes[rows]), *(each[rows] for each in given)]

        if memo is None or not count:
            return self._in_parts(network, count, inputs)

        def compute(new: Ints) -> Array:
            outputs = [
                tensor.numpy() for tensor in self._in_parts(network, len(new), lambda rows: inputs(new[rows]))
            ]
            return np.rec.fromarrays(outputs, [("", array.dtype, array.shape[1:]) for array in outputs]).view(
                np.ndarray
            )

        # A new glimpse changes only the crops that it reaches.
        hashes = hash_crops(views, memo.glimpse_hashes, panels, boxes)
        keys = list(zip([network] * count, hashes.tolist(), *(fact.tolist() for fact in facts), strict=True))
        rows = memo.results.recall(keys, compute)
        records = np.fromiter(rows, rows[0].dtype, count)
        return [torch.from_numpy(records[name].copy()) for name in rows[0].dtype.names]

    def _in_parts(
        self, network: nn.Module, count: int, inputs: Callable[[Ints], Sequence[Array]]
    ) -> list[Tensor]:
        """A network's outputs for `count` rows, of which `inputs` makes a cache-sized part at a time."""
        device, parts = self.describer.sharpness.device, []
        last = max(count - 1, 0)
        multiple = min(2 ** last.bit_length(), _ROUNDED)  # a single episode has only a few objects
        rows = np.arange((last // multiple + 1) * multiple).clip(max=last)
        for start in range(0, len(rows), _AT_ONCE):
            given = inputs(rows[start : start + _AT_ONCE])
            parts.append(network(*(torch.as_tensor(each, device=device) for each in given)))
        return [torch.cat(column)[:count].cpu() for column in zip(*parts, strict=True)]
