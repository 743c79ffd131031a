"""What CLEVR-ART's two renderers cost, and how far apart their images are.

    python benchmarks/clevr_rendering.py [--splits test vehicles] [--tasks id]

Times are CPU time on one thread. Each row runs in a new process with an empty cache.
"""

import multiprocessing
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import tyro

from gap_env.arrays import Image
from gap_env.datasets.base import Dataset, Request
from gap_env.datasets.clevr_art import SOURCE, composite, full, stage
from gap_env.datasets.clevr_art.objects import OBJECTS

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "clevr-art-renderers.png"


def timed(dataset: Dataset, indices: Iterable[int]) -> tuple[float, int]:
    """The seconds taken, and the images drawn."""
    start = time.process_time()
    images = sum(len(dataset.problem(index).panels) for index in indices)
    return time.process_time() - start, images


def measure(task: str, split: str) -> tuple[str, Image]:
    """A row of the table, and one scene from both renderers under the same lamps."""
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAP_ENV_CACHE"] = folder
        request = Request(task, split, None, None, 0)
        fast, slow = SOURCE.load(request), SOURCE.load(request, renderer="full")
        cold, _ = timed(fast, range(100))  # enough to need every sprite
        megabytes = sum(path.stat().st_size for path in Path(folder).rglob("*.npz")) / 1e6
        rates = [images / seconds for seconds, images in (timed(fast, range(100, 600)), timed(slow, [0]))]
        scene = [OBJECTS[split][k] for k in (0, 3, 5, 6, 1, 4)[: 4 if task == "rmts" else 6]]
        places = stage.jittered_slots(1, len(scene), 1)[0]
        pair = composite.compose(scene, places, 0), full.photograph(scene, places, stage.jittered_lamps(0))
    error = np.abs(pair[0] - pair[1].astype(int)).mean()
    figures = f"{cold:.1f} | {megabytes:.0f} | {rates[0]:,.0f} | {rates[1]:.1f} | {error:.1f}"
    return f"| `{split}` | `{task}` | {figures} |", np.concatenate(pair, 1)


def main(
    splits: tuple[str, ...] = ("train", "test", "ood-1", "ood-2", "vehicles"),
    tasks: tuple[str, ...] = ("rmts", "id"),
    picture: Path = PICTURE,
) -> None:
    """Print the table, and save the last task's composites above its full renders."""
    print("| Split | Task | Cold (s) | Cache (MB) | Composite (images/s) | Full (images/s) | Difference |")
    print("|---" * 7 + "|")
    pairs = {}
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for split in splits:
            for task in tasks:
                row, pairs[split] = pool.apply(measure, (task, split))
                print(row, flush=True)
    sheet = np.concatenate(list(pairs.values()), 2)[::-1].transpose(1, 2, 0)
    picture.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(picture), sheet, [cv2.IMWRITE_PNG_COMPRESSION, 9])


if __name__ == "__main__":
    tyro.cli(main)
