"""CVR splits drawn on demand."""

import numpy as np

from gap_env.datasets.base import Problem, Request, Task, stable_seed
from gap_env.datasets.cvr import elementary
from gap_env.datasets.cvr.base import Puzzles, shuffled
from gap_env.datasets.cvr.catalogue import RULES
from gap_env.datasets.cvr.geometry import paint
from gap_env.datasets.cvr.sampler import Sampler, Scene
from gap_env.errors import InputError, require_choice

SIZES = {"train": None, "val": 500, "test": 1_000, "test_gen": 1_000}
"""Puzzles for each rule."""


class Generated(Puzzles):
    """Tasks take turns, and a task's puzzles are the same alone as in a mix."""

    def __init__(self, tasks: tuple[Task, ...], request: Request) -> None:
        require_choice("split", request.split, SIZES)
        composed = [task.name for task in tasks if task.name not in elementary.RULES]
        if request.split == "test_gen" and composed:
            raise InputError(
                f"Only elementary rules have a generated test_gen split, not {', '.join(composed)}. "
                "Choose the task 'elementary', or pass data."
            )
        each = SIZES[request.split]
        self.tasks, self.size = tasks, request.size or (each and each * len(tasks))
        self._split, self._seed = request.split, request.seed

    def scenes(self, index: int) -> list[Scene]:
        """The objects of each image before the shuffle, so with the outlier last."""
        sampler = Sampler(stable_seed(*self._identity(index)), shifted=self._split == "test_gen")
        return RULES[self.tasks[index % len(self.tasks)].name](sampler)

    def problem(self, index: int) -> Problem:
        panels = np.zeros(self.shape, np.uint8)
        for panel, scene in zip(panels, self.scenes(index), strict=True):
            for figure in scene:
                paint(panel, figure.outline, figure.centre, figure.colour)
        return shuffled(panels, index % len(self.tasks), *self._identity(index))

    def _identity(self, index: int) -> tuple[int, str, str, int]:
        position, task = divmod(index, len(self.tasks))
        return position, self.tasks[task].key, self._split, self._seed
