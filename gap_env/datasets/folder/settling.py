"""What a user's training images look like: their channels, ground, size and depth."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from gap_env.arrays import Ints
from gap_env.datasets.appearance import Ground, ground_levels, ground_of
from gap_env.datasets.folder.catalogue import Catalogue
from gap_env.datasets.folder.scenes import shows_objects
from gap_env.datasets.images import FULL_WHITE, white_for

_SAMPLE = 64
_SAMPLE_PIXELS = 2**26
_TINT = 8
"""Levels by which lossy compression may part the channels of a grey image."""


def settle(catalogue: Catalogue, training: Ints, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `Appearance.from_options`: those `given`, and the rest from the `training` images."""
    options, longer = dict(given), catalogue.sizes[training].max(1)
    if white := white_for(int(catalogue.peaks.max())):
        options.setdefault("white", white)
    if not options.keys() >= {"colour", "ground", "objects"}:
        found = _look_at(catalogue, training, white or FULL_WHITE)
        if options.get("ground", found["ground"]) != found["ground"]:
            found.pop("level", None)
        options = found | options
    side = int(np.median(longer))
    # A run that recorded no sides has them empty. If its side is this folder's, so were they.
    if "sides" not in options or (not options["sides"] and options.get("side") == side):
        options["sides"] = [int(longer.min()), int(longer.max())]
    return {"side": side} | options


def _look_at(catalogue: Catalogue, numbers: Ints, white: int) -> dict[str, Any]:
    """Whether the first of these images have colour, and whether most show separate objects.

    Also their ground, and its level if all have the same. Where classes differ in their ground, it is a clue
    to keep.
    """
    count = max(_SAMPLE, len(catalogue.classes))
    affordable = (catalogue.sizes[numbers[:count]].prod(1).cumsum() <= _SAMPLE_PIXELS).sum()
    colour, seen, levels, scenes = False, defaultdict(list), set(), []
    for number in numbers[: max(affordable, 4)]:
        image = catalogue.images.read(number, white)
        colour, own = colour or bool(np.ptp(image, 0).max() > _TINT), ground_of(image)
        seen[catalogue.labels[number]].append(own)
        scenes.append(shows_objects(image))
        levels |= {255 - level if own == "light" else level for level in ground_levels(image)}
    found = {"colour": colour, "objects": 2 * sum(scenes) > len(scenes)}
    grounds: tuple[Ground, Ground] = "light", "dark"
    for ground in grounds:
        if all(each.count(ground) >= 0.75 * len(each) for each in seen.values()):
            return found | {"ground": ground} | ({"level": levels.pop()} if len(levels) == 1 else {})
    return found | {"ground": "any"}
