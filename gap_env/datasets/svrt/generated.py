"""SVRT splits drawn on demand."""

from gap_env.datasets.base import Dataset, Problem, Task, balanced_label, stable_seed
from gap_env.datasets.svrt.catalogue import SHAPE
from gap_env.datasets.svrt.generator import draw
from gap_env.errors import InputError

SIZES = {"train": None, "val": 4_000, "test": 40_000}


class Generated(Dataset):
    """Tasks take turns, and a task's images are the same alone as in a mix."""

    shape = SHAPE
    flippable = True
    ink = "black"
    inverted = True

    def __init__(self, tasks: tuple[Task, ...], split: str, size: int | None, seed: int) -> None:
        if split not in SIZES:
            raise InputError(
                f"Generated SVRT has no split {split!r}. Choose train, val or test, or pass data."
            )
        self.tasks, self.size, self._split, self._seed = tasks, size or SIZES[split], split, seed

    def problem(self, index: int) -> Problem:
        position, task = divmod(index, len(self.tasks))
        stream = (self.tasks[task].key, self._split, self._seed)
        label = balanced_label(position, *stream)
        image = draw(int(self.tasks[task].name), label, stable_seed(position, *stream))
        return Problem([image[None]], label, task)
