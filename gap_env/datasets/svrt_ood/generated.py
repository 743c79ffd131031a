"""Test sets drawn on demand."""

from gap_env.datasets.base import Problem, balanced_label, stable_seed
from gap_env.datasets.svrt_ood.catalogue import SameDifferent
from gap_env.datasets.svrt_ood.generator import draw

SET_SIZE = 11_200


class Generated(SameDifferent):
    """Sets take turns, and a set's images are the same alone as in a mix."""

    def __init__(self, names: tuple[str, ...], size: int | None, seed: int) -> None:
        self.size, self._names, self._seed = size or SET_SIZE * len(names), names, seed

    def problem(self, index: int) -> Problem:
        position, turn = divmod(index, len(self._names))
        stream = (self.tasks[0].key, self._names[turn], self._seed)
        label = balanced_label(position, *stream)
        return Problem([draw(self._names[turn], label, stable_seed(position, *stream))], label)
