"""Write scikit-learn's handwritten digits on large cluttered canvases, as a folder for GAP-Folder-v0.

python benchmarks/digits.py FOLDER
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from gap_env.arrays import Array
from gap_env.datasets.images import write_drawing

SIDE, ZOOM = 768, 5
FRAGMENTS, FRAGMENT = 40, 20


def canvas(digit: Array, others: Array, random: np.random.Generator) -> Array:
    """One digit among square pieces cut from others. All lie anywhere, and have any strength of ink."""
    pieces = [digit]
    for other in others[random.integers(len(others), size=FRAGMENTS)]:
        top, left = random.integers(len(other) - FRAGMENT + 1, size=2)
        pieces.append(other[top : top + FRAGMENT, left : left + FRAGMENT])
    ink = np.zeros((SIDE, SIDE), np.uint8)
    for piece in pieces:
        top, left = random.integers(SIDE - len(piece) + 1, size=2)
        area = ink[top : top + len(piece), left : left + len(piece)]
        np.maximum(area, (piece * random.uniform(0.7, 1)).astype(np.uint8), out=area)
    return ink[None]


def main(root: Path) -> None:
    digits, random = load_digits(), np.random.default_rng(0)
    images = np.array([cv2.resize(image * (255 / 16), None, fx=ZOOM, fy=ZOOM) for image in digits.images])
    labels = digits.target
    train, held = train_test_split(np.arange(len(labels)), test_size=0.35, stratify=labels, random_state=0)
    val, test = train_test_split(held, test_size=4 / 7, stratify=labels[held], random_state=0)
    for split, numbers in {"train": train, "val": val, "test": test}.items():
        others = images[numbers]
        for number in numbers:
            path = root / split / str(labels[number]) / f"{number}.png"
            write_drawing(path, canvas(images[number], others, random))
        print(f"{split}: {len(numbers):,} canvases")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
