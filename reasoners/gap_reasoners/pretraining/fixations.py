"""The fixations with which a pre-training scene is glimpsed."""

import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_reasoners.pretraining.scenes import SIDE, Placed

_MAX_FIXATIONS = 24


def sample_fixations(placed: list[Placed], fovea: float | None, rng: Generator) -> Array:
    """Return fixations as x + iy in pixels: on the objects, on their outlines or anywhere, with noise."""
    choice, points = rng.random(), []
    if placed and choice < 0.5:
        points = [
            point
            for scene_object in placed
            if rng.random() < 0.95
            for point in _cover_object(scene_object, fovea or np.inf, rng)
        ]
    if placed and 0.42 < choice < 0.85:
        probabilities = rng.dirichlet(np.full(len(placed), 2.0))
        for index in rng.choice(len(placed), int(np.exp(rng.uniform(0.9, 3.1))), p=probabilities):
            points.append(placed[index].points[rng.integers(len(placed[index].offsets))])
    if not points or choice > 0.8:
        points += list(rng.uniform(0, SIDE - 1, (rng.integers(1, 13 if fovea else 9), 2)) @ [1, 1j])
    pixels = np.array(points[:_MAX_FIXATIONS]).view(np.float64)
    pixels = pixels + rng.normal(0, rng.uniform(0, 4), len(pixels))
    return np.asarray(pixels.clip(0, SIDE - 1).view(np.complex128))


def _cover_object(scene_object: Placed, fovea: float, rng: Generator) -> list[complex]:
    """Return the object's centre if it fits in `fovea`, and else fixations that see most of its outline."""
    unseen, centre = scene_object.points, scene_object.centre * 0.7 + scene_object.points.mean() * 0.3
    if scene_object.radius < fovea * rng.uniform(0.8, 1.15):
        return [centre]
    fixations: list[complex] = []
    while len(unseen) and (not fixations or rng.random() < 0.9):
        point = unseen[rng.integers(len(unseen))]
        inward = min(fovea * rng.uniform(0.1, 0.7) / (abs(centre - point) + 1e-6), 1)
        fixations.append(point + (centre - point) * inward)
        unseen = unseen[np.abs(unseen - fixations[-1]) > 0.9 * fovea]
    return fixations
