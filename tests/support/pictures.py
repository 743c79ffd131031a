"""Small images that stress perception in different ways."""

import cv2
import numpy as np


def noise(channels, height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (channels, height, width), np.uint8)


def drawing(channels, height, width, seed=0):
    """Mostly blank, with figures apart from each other and on the borders."""
    rng = np.random.default_rng(seed)
    canvas = np.zeros((height, width, channels), np.uint8)
    for corner in [(-2, -2), (width - 7, height - 7), *rng.integers(0, (width, height), (2, 2))]:
        points = (corner + rng.integers(0, 10, (4, 2))).astype(np.int32)
        cv2.polylines(canvas, [points], True, rng.integers(60, 256, channels).tolist())
    return np.ascontiguousarray(canvas.transpose(2, 0, 1))


IMAGES = {
    "grey drawing": drawing(1, 64, 70),
    "colour drawing": drawing(3, 75, 41, seed=1),
    "grey noise": noise(1, 17, 23),
    "colour noise": noise(3, 30, 9),
    "tiny": noise(1, 2, 3),
    "white": np.full((1, 20, 20), 255, np.uint8),
    "blank": np.zeros((1, 12, 12), np.uint8),
}


def ink_statistics(images):
    """For each grey image: its count of inked pixels, and their mean and spread on each axis."""
    pixels = (cv2.findNonZero(image).reshape(-1, 2) for image in images)
    return np.array([(len(xy), *xy.mean(axis=0), *xy.std(axis=0)) for xy in pixels])
