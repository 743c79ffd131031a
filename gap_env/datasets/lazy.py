"""Datasets that read a problem when it is asked for, and keep only the latest."""

from abc import abstractmethod
from collections import OrderedDict

from gap_env.datasets.base import Dataset, Problem

CACHE = 2**28
"""Bytes of panels that a dataset keeps."""
_LEAST = 2**15
"""What a small problem counts as, which bounds their number too."""


class Lazy(Dataset):
    """A dataset that reads problems on demand and keeps only the latest, so that memory stays bounded."""

    def __init__(self) -> None:
        self._latest: OrderedDict[int, Problem] = OrderedDict()
        self._bytes = 0

    @abstractmethod
    def read(self, index: int) -> Problem:
        """Load the problem `index` afresh. `problem` calls this when its cache lacks that one."""

    def problem(self, index: int) -> Problem:
        if index in self._latest:
            self._latest.move_to_end(index)
            return self._latest[index]
        problem = self._latest[index] = self.read(index)
        self._bytes += _weight(problem)
        while self._bytes > CACHE:
            self._bytes -= _weight(self._latest.popitem(last=False)[1])
        return problem


def _weight(problem: Problem) -> int:
    return max(sum(panel.nbytes for panel in problem.panels), _LEAST)
