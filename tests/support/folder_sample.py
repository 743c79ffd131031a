"""A tiny folder of images for GAP-Folder-v0."""

from pathlib import Path

import cv2
import numpy as np

from gap_env.datasets.images import write_drawing

CLASSES = ("disc", "ring")


def drawing(label: int, number: int, side: int = 48) -> np.ndarray:
    """Inverted, (1, side, side). No two are alike."""
    ink = np.zeros((side, side), np.uint8)
    centre = np.random.default_rng([label, number]).integers(12, side - 12, 2).tolist()
    cv2.circle(ink, centre, 8, 255 - number % 64, 2 if label else -1)
    return ink[None]


def write(root: Path) -> Path:
    """A folder for each class, from which every split gets at least eight images."""
    for label, name in enumerate(CLASSES):
        for number in range(36):
            write_drawing(root / name / f"{number}.png", drawing(label, number))
    return root
