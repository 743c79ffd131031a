"""Can a classifier tell our SVRT images from the original generator's?

    python benchmarks/svrt_fidelity.py FOLDER

For each task a small network learns to separate the two sources from statistics of each image and its
label. Its held-out accuracy must stay under 55%. As a control, the same network must detect images of
ours that were slightly altered. The exit status is 1 if either check fails.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro
from detector import (
    Image,
    conclude,
    describe,
    detection_accuracy,
    nearer_the_top,
    use_one_thread,
    with_stray_pixels,
)

from gap_env.datasets.svrt.generator import RULES, draw

# Mean ink of the original generator, as specified: 600 images a task, about ±2%.
SPECIFIED_INK = (
    *(189, 260, 305, 260, 312, 145, 468, 330, 149, 144, 294, 188),
    *(394, 108, 146, 221, 146, 218, 164, 117, 169, 108, 297),
)
CONTROLS: tuple[tuple[int, Callable[[Image], Image]], ...] = ((1, with_stray_pixels), (15, nearer_the_top))


def compare(
    folder: Path, task: int, alter: Callable[[Image], Image] = np.asarray
) -> tuple[float, float, float]:
    """Our mean ink, the originals' mean ink, and how well the two sources can be told apart."""
    with np.load(folder / f"task-{task:02}.npz") as packed:
        originals, labels = np.unpackbits(packed["ink"], axis=-1), packed["labels"].astype(np.int64)
    ours = [alter(draw(task, label, seed)) for seed, label in enumerate(labels)]
    accuracy = detection_accuracy(
        np.stack([describe(image) for image in ours]),
        np.stack([describe(image) for image in originals]),
        labels,
    )
    return sum(map(np.count_nonzero, ours)) / len(ours), np.count_nonzero(originals) / len(ours), accuracy


def main(folder: Path, /, tasks: tuple[int, ...] = tuple(RULES)) -> None:
    """Compare generated SVRT images with the original generator's.

    Args:
        folder: Holds task-NN.npz, with `ink` (np.packbits of the black pixels along rows) and `labels`.
        tasks: The tasks to compare.
    """
    use_one_thread()
    comparisons, controls = [], []
    print("task  our ink  original  specified  told apart")
    for task in tasks:
        ours, original, accuracy = compare(folder, task)
        comparisons.append(accuracy)
        print(
            f"{task:4}  {ours:7.1f}  {original:8.1f}  {SPECIFIED_INK[task - 1]:9}  {accuracy:10.1%}",
            flush=True,
        )
    for task, alter in CONTROLS:
        *_, accuracy = compare(folder, task, alter)
        controls.append(accuracy)
        print(f"control: task {task} {alter.__name__.replace('_', ' ')}, told apart {accuracy:.1%}")
    conclude(comparisons, controls)


if __name__ == "__main__":
    tyro.cli(main)
