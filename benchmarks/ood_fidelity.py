"""Can a classifier tell our SVRT #1-OOD images from the original generator's?

    python benchmarks/ood_fidelity.py FOLDER

The detector's held-out accuracy must stay under 55% on each test set, and reach 55% on images of ours
that were slightly altered. The exit status is 1 if either check fails.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro
from detector import (
    Features,
    Image,
    conclude,
    describe,
    detection_accuracy,
    nearer_the_top,
    use_one_thread,
    with_stray_pixels,
)

from gap_env.datasets.svrt_ood.catalogue import SETS
from gap_env.datasets.svrt_ood.generator import draw

# Mean ink of the original generator, as specified: 1,000 images a set.
SPECIFIED_INK = dict(
    zip(SETS, (157, 167, 133, 525, 167, 1075, 130, 197, 104, 273, 65, 253, 251), strict=True)
)


def paler(image: Image) -> Image:
    """A third less contrast."""
    return image - image // 3


CONTROLS: tuple[tuple[str, Callable[[Image], Image]], ...] = (
    ("irregular", with_stray_pixels),
    ("arrows", nearer_the_top),
    ("random_color", paler),
)


def describe_in_colour(image: Image) -> Features:
    """The count of inked pixels, the ink's colour, then the figures."""
    ink = image.max(axis=0)
    return np.concatenate(([np.count_nonzero(ink)], image.max(axis=(1, 2)), describe(ink)), dtype=np.float32)


def compare(
    folder: Path, name: str, alter: Callable[[Image], Image] = np.asarray
) -> tuple[float, float, float]:
    """Our mean ink, the originals' mean ink, and how well the two sources can be told apart."""
    with np.load(folder / f"{name}.npz") as packed:
        images, labels = packed["images"].transpose(0, 3, 1, 2), packed["labels"].astype(np.int64)
    drawn = (
        np.stack([alter(plane) for plane in draw(name, label, seed)]) for seed, label in enumerate(labels)
    )
    ours = np.stack([describe_in_colour(image) for image in drawn])
    originals = np.stack([describe_in_colour(~image.copy()) for image in images])
    return ours[:, 0].mean(), originals[:, 0].mean(), detection_accuracy(ours, originals, labels)


def main(folder: Path, /, sets: tuple[str, ...] = SETS) -> None:
    """Compare generated SVRT #1-OOD images with the original generator's.

    Args:
        folder: Holds NAME.npz, with `images` (uint8 RGB, channels last, on white) and `labels` (1 is same).
        sets: The test sets to compare.
    """
    use_one_thread()
    comparisons, controls = [], []
    print("set                our ink  original  specified  told apart")
    for name in sets:
        ours, original, accuracy = compare(folder, name)
        comparisons.append(accuracy)
        print(
            f"{name:17}  {ours:7.1f}  {original:8.1f}  {SPECIFIED_INK[name]:9}  {accuracy:10.1%}", flush=True
        )
    for name, alter in CONTROLS:
        controls.append(compare(folder, name, alter)[2])
        print(f"control: {name} {alter.__name__.replace('_', ' ')}, told apart {controls[-1]:.1%}")
    conclude(comparisons, controls)


if __name__ == "__main__":
    tyro.cli(main)
