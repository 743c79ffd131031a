"""What was read from a user's folder, in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gap_env.arrays import Ints
from gap_env.datasets.folder.catalogue import Catalogue
from gap_env.datasets.folder.names import SPLITS, TRAIN, UNASSIGNED, listed


def summarise(
    catalogue: Catalogue, assigned: Ints, undivided: bool, settled: Mapping[str, Any], scaled: int
) -> list[str]:
    """Lines on the classes, the splits, the files that were left out, and how the images are prepared.

    `assigned` is each image's split. `undivided` images are all offered as the test split. `scaled` counts
    the images of unusual size.
    """
    sources, counts = catalogue.sources, np.bincount(catalogue.labels)
    classes = (f"{name} ({count:,})" for name, count in zip(catalogue.classes, counts, strict=True))
    lines = [
        f"{catalogue.title}: {len(assigned):,} images, labelled by {listed(sources.labels, 3)}.",
        f"Classes ({len(counts):,}): {listed(classes)}",
    ]
    if undivided:
        lines.append("test: every image that the run has not seen, since none is marked as a test image.")
    for split, name in enumerate(() if undivided else SPLITS):
        if split in catalogue.splits:
            source = f"from {listed(sorted(sources.splits[split]), 3)}"
        else:
            source = "not set aside for another split" if split == TRAIN else "set aside at random"
        lines.append(f"{name}: {(assigned == split).sum():,} images, {source}.")
    left_out = list(sources.left_out)
    if len(repeats := np.flatnonzero(assigned == UNASSIGNED)) and not undivided:
        example = catalogue.images.origin(repeats[0])
        left_out.append(f"copies of images in an earlier split: {len(repeats):,} (such as {example})")
    preparation = ["in colour" if settled["colour"] else "in grey"]
    if settled["ground"] != "any":
        preparation.append(f"on a {settled['ground']} ground")
    if settled["objects"]:
        preparation.append("as separate objects")
    if catalogue.peaks.any():
        preparation.append(f"with {settled['white']:,} as white in 16 bits")
    if scaled:
        preparation.append(f"with {scaled:,} of unusual size scaled to {settled['side']:,} pixels")
    return [*lines, *(f"Left out {each}" for each in left_out), f"Read {', '.join(preparation)}."]
