"""Bongard-LOGO splits, drawn on demand."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.base import Request, Task, stable_seed
from gap_env.datasets.bongard_logo.base import SIDE, Bongard, Puzzle
from gap_env.datasets.bongard_logo.designed import Abstract, Basic
from gap_env.datasets.bongard_logo.drawing import draw
from gap_env.datasets.bongard_logo.free_form import FreeForm
from gap_env.datasets.bongard_logo.library import TABLES, Design
from gap_env.datasets.bongard_logo.placement import place
from gap_env.datasets.bongard_logo.splits import TESTS, official_count, official_splits
from gap_env.datasets.bongard_logo.strokes import Programs, Scene, Stroke, ends
from gap_env.errors import InputError, require_choice

_SCALES = {"ff": (80.0, 140.0), "bd": (150.0, 260.0), "hd": (150.0, 320.0)}
"""Canvas units to a unit of length."""
_PLAIN_SCALE = 180
"""The scale at which the teeth and stamps of an abstract shape are as large as those of all others."""


class Generated(Bongard):
    """A generated Bongard-LOGO split.

    Tasks take turns, and bd and hd need the official `library` of shapes.
    """

    def __init__(self, tasks: tuple[Task, ...], request: Request, library: Sequence[Design] | None) -> None:
        require_choice("Bongard-LOGO split", request.split, ("train", "val", "test", *TESTS))
        self.tasks, self.size, self._seed = tasks, request.size, request.seed
        self._splits = [official_splits(task.name, request.split) for task in tasks]
        self._samplers = [
            _sampler(task.name, splits, library) for task, splits in zip(tasks, self._splits, strict=True)
        ]
        if self.size is None and request.split != "train":
            self.size = 2 * len(tasks) * max(official_count(task.name, request.split) for task in tasks)

    def programs(self, number: int) -> Programs:
        """Return the stroke programs of puzzle `number`, before they are placed and drawn."""
        position, task = divmod(number, len(self.tasks))
        return self._samplers[task](position, Random(self._stream("programs", number)))

    def puzzle(self, number: int) -> Puzzle:
        position, task = divmod(number, len(self.tasks))
        prefix, (concept, split, positives, negatives) = self.tasks[task].name, self.programs(number)
        scenes = negatives + positives
        poses = random_poses(scenes, prefix, self._stream("poses", number))
        images = render(scenes, poses, prefix).reshape(2, -1, 1, SIDE, SIDE)
        title = f"nact{'_'.join(concept)}" if prefix == "ff" else "-".join(concept)
        return Puzzle(task, f"{prefix}_{title}_{position:04}", split, images)

    def _stream(self, purpose: str, number: int) -> int:
        position, task = divmod(number, len(self.tasks))
        return stable_seed(self.tasks[task].key, purpose, *self._splits[task], self._seed, position)


def _sampler(
    task: str, splits: list[str], library: Sequence[Design] | None
) -> Callable[[int, Random], Programs]:
    if task == "ff":
        return FreeForm(splits)
    if library is None:
        raise InputError(
            f"Task {task} needs the official shapes. Get {' and '.join(TABLES)} from "
            "https://github.com/NVlabs/Bongard-LOGO and pass their folder as data, or pass the release."
        )
    return Basic(library, splits) if task == "bd" else Abstract(library, splits)


def random_poses(scenes: Sequence[Scene], task: str, seed: int) -> Array:
    """Draw each shape's place, turn and scale for a task, as the poses (scene, shape, 2) of `place`."""
    points = np.zeros((len(scenes), len(scenes[0]), _most_strokes(scenes) + 1), np.complex128)
    traced = {shape: ends(shape) for shape in {shape for scene in scenes for shape in scene}}
    for i, scene in enumerate(scenes):
        for k, shape in enumerate(scene):
            points[i, k, : len(shape) + 1] = traced[shape]
    return place(points, *_SCALES[task], seed % 2**32)


def render(scenes: Sequence[Scene], poses: Array, task: str) -> Image:
    """Draw scenes at their `poses` in the style of a task, as inverted uint8 images (scene, row, column)."""
    most, padding = _most_strokes(scenes), (Stroke(0.0),)
    shapes = (shape + padding * (most - len(shape)) for scene in scenes for shape in scene)
    strokes = np.array([field for shape in shapes for stroke in shape for field in stroke], np.float64)
    sizes = np.abs(poses[..., 1]) / _PLAIN_SCALE if task == "hd" else np.ones(poses.shape[:2])
    images = np.zeros((len(scenes), SIDE, SIDE), np.uint8)
    draw(images, strokes.reshape(*sizes.shape, most, -1), poses, sizes)
    return images


def _most_strokes(scenes: Sequence[Scene]) -> int:
    return max(len(shape) for scene in scenes for shape in scene)
