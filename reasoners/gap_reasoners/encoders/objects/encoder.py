"""The default encoder. Its items are the objects that the glimpses show."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.errors import InputError, require_choice
from gap_env.memo import Memo
from gap_env.perception.sensors import LogPolarFine
from gap_reasoners.encoders.objects.cache_keys import hash_glimpses, hash_panels
from gap_reasoners.encoders.objects.features import RELATIONS, WIDTHS, Objects, Part
from gap_reasoners.encoders.objects.gates import Gates
from gap_reasoners.encoders.objects.networks import LOCATOR_WIDTH
from gap_reasoners.encoders.objects.perceiver import SHIPPED_ENCODER, Perceiver, ViewMemo
from gap_reasoners.encoders.objects.views import Views
from gap_reasoners.interfaces import Encoder, Tensors
from gap_reasoners.layers import Residual, mlp
from gap_reasoners.packing import Panels

_ROLES = 6
_DOUBT = 0.3
"""The noise on the evidence of copies, in training."""
_GATES = {
    "nodes": (1.0, 0.002, 2),
    "pairs": (1.0, 0.002, 0),
    "node_details": (0.5, 0.002, 0),
    "pair_details": (0.5, 0.02, 0),
}
"""The first gain, the price and the free gates of each kind of feature.

Loose matches cost most: they can pass for copies. An object's place among the others is free, since a rule
that binds looks to places is found late, when a priced gate would have shut for good.
"""


class ObjectEncoder(Encoder):
    """A frozen `Perceiver`, and small learned layers that choose what a dataset needs of its output."""

    packs = True

    def __init__(
        self,
        sensor: LogPolarFine,
        relations: Sequence[str],
        learned: int,
        width: int,
        pair_width: int,
        depth: int,
        locator_width: int,
    ) -> None:
        super().__init__()
        for name in relations:
            require_choice("relation of the object encoder", name, RELATIONS)
        if "geometry" not in relations:
            raise InputError("The relations must include geometry.")
        self._sensor, self.node_width, self.pair_width = sensor, width, pair_width
        self._parts = [part for name, part in RELATIONS.items() if name in relations]
        self.joins = "wholes" in relations
        self.perceiver = Perceiver(locator_width).requires_grad_(False)
        blank = (
            np.zeros((1, 1, sum(WIDTHS)), np.float32),
            np.zeros((1, 1, 2), np.float32),
            np.ones((1, 1), bool),
        )
        given = {name: values.shape[-1] for name, values in self.describe(*blank).items()}
        self.looks = None
        if learned and "looks" in given:
            self.looks = mlp(given["node_details"] + given["looks"], 2 * width, learned)
            given["node_details"] += learned
            self.roles = nn.Linear(given["node_details"], _ROLES)
        else:
            given.pop("node_details", None)
        self.gates = nn.ModuleDict(
            {name: Gates(given[name], *terms) for name, terms in _GATES.items() if name in given}
        )
        self.nodes = nn.Linear(
            given["nodes"] + (given["node_details"] + 3 * _ROLES if self.looks else 0), width
        )
        self.pairs = nn.Linear(
            sum(given.get(name, 0) for name in ("pairs", "copies", "pair_details")), pair_width
        )
        self.trunk = nn.Sequential(*(Residual(width) for _ in range(depth)))

    def begin(self) -> None:
        if self.perceiver.locator.votes.in_features == LOCATOR_WIDTH:  # any other is about to be borrowed
            self.perceiver.load(SHIPPED_ENCODER)

    def items(
        self,
        panels: Panels,
        sizes: Ints,
        most: Ints | None = None,
        memo: Memo | None = None,
        fovea: float | None = None,
    ) -> Panels:
        """Each panel's objects, the largest first. Beyond its `most`, they are joined into wholes."""
        sensor = replace(self._sensor, fovea=fovea)
        if memo is None:
            return self._objects(sensor, panels, sizes, most, None)

        def perceive(rows: Ints) -> Iterator[tuple[Floats, Floats]]:
            changed = panels.changed(lambda part: part[rows])
            counts = None if most is None else most[rows]
            return self._objects(sensor, changed, sizes[rows], counts, memo).unpadded()

        counts = [0] * len(sizes) if most is None else most.tolist()
        hashes = hash_panels(panels, sizes).tolist()
        keys = [(self, *key) for key in zip(hashes, counts, strict=True)]
        what, where = zip(*memo.recall(keys, perceive), strict=True)
        return Panels.padded(np.concatenate(what), np.concatenate(where), np.array([*map(len, what)]))

    def _objects(
        self, sensor: LogPolarFine, panels: Panels, sizes: Ints, most: Ints | None, memo: Memo | None
    ) -> Panels:
        # A black glimpse shows no object, so it is left out, and then costs no time.
        mask = panels.mask & (panels.what.reshape(*panels.mask.shape, -1).max(2) > 0)
        if not mask.any():
            return Panels.padded(
                np.zeros((0, sum(WIDTHS)), np.float32), np.zeros((0, 2), np.float32), np.zeros(len(mask), int)
            )
        what, where, glimpse_counts = panels.what[mask], panels.where[mask], mask.sum(1)
        views = Views.of(sensor, what, where, sizes, glimpse_counts)
        view_memo = memo and ViewMemo(memo, hash_glimpses(what, where, sizes.repeat(glimpse_counts, 0)))
        found, described = self.perceiver(views, view_memo)
        if most is not None:
            found, described = self.perceiver.grouped(views, found, described, most)
        centres, radii = described.boxes[:, :2].numpy(), described.boxes[:, 2].numpy()
        scales = (sizes[:, ::-1] - 1).clip(1) / self._sensor.inner
        fixations = np.where(mask[..., None], panels.where * scales[:, None], 1e4)[found.panels]
        distances = np.linalg.norm(fixations - centres[:, None], axis=-1).min(1).astype(np.float32)
        rows = Objects.pack(described, torch.from_numpy(found.confidences), torch.from_numpy(distances))
        order = np.lexsort((-radii * found.confidences**2, found.panels))
        counts = np.bincount(found.panels, minlength=len(mask))
        return Panels.padded(rows.numpy()[order], (centres / scales[found.panels])[order], counts)

    @torch.no_grad()
    def describe(self, what: Floats, where: Floats, mask: Bools) -> dict[str, Array]:
        objects = Objects.unpack(*map(torch.from_numpy, (what, where, mask)))
        parts = [part(objects, self.perceiver.describer) for part in self._parts]
        columns = {name: [each for part in parts for each in getattr(part, name)] for name in Part._fields}
        return {name: torch.cat(column, -1).numpy() for name, column in columns.items() if column}

    def forward(self, described: Tensors, mask: Tensor) -> tuple[Tensor, Tensor]:
        cue = described.get("cue")
        if self.looks:
            details = described["node_details"]
            learned = self.looks(torch.cat([details, described["looks"]], -1)).tanh()
            described = described | {"node_details": torch.cat([details, learned], -1)}
        passed = {name: gates(described[name], cue) for name, gates in self.gates.items()}
        nodes, pairs = [passed["nodes"]], [passed["pairs"]]
        if self.looks:
            # Each role holds the place of the objects that look its part, such as the red one.
            places = nn.functional.pad(4 * described["where"], (1, 0), value=2.0)
            roles = (4 * self.roles(passed["node_details"]) - 1).sigmoid()
            nodes += [2 * passed["node_details"], (roles[..., None] * places[:, :, None]).flatten(2)]
        if (copies := described.get("copies")) is not None:
            if self.training:
                # On half the panels. It widens the margin, so that a doubtful match does not pass for a copy.
                noisy = torch.rand(len(copies), 1, 1, 1, device=copies.device) < 0.5
                copies = copies + _DOUBT * noisy * torch.randn_like(copies)
            pairs.append(copies)
        if "pair_details" in passed:
            pairs.append(2 * passed["pair_details"])
        return self.trunk(self.nodes(torch.cat(nodes, -1))), self.pairs(torch.cat(pairs, -1).flatten(0, 2))

    def penalty(self, cue: Tensor | None) -> Tensor:
        """The price of the open gates."""
        return torch.stack([cast(Gates, gates).cost(cue) for gates in self.gates.values()]).sum()
