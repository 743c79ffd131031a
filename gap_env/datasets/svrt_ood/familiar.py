"""The training and validation splits, which are SVRT task 1."""

from dataclasses import replace

from gap_env.datasets import svrt
from gap_env.datasets.base import Problem, Request
from gap_env.datasets.svrt_ood.catalogue import SameDifferent

VAL_SIZE = 5_600


class Familiar(SameDifferent):
    """The problems that `GAP-SVRT-v0` gives for task 1, in three channels."""

    def __init__(self, request: Request) -> None:
        if request.data is None and request.split == "val":
            request = replace(request, size=request.size or VAL_SIZE)
        self._grey = svrt.SOURCE.load(replace(request, task=1))
        self.size, self.summary = self._grey.size, self._grey.summary

    def origin(self, index: int) -> str:
        return self._grey.origin(index)

    def lossy(self, index: int) -> bool:
        return self._grey.lossy(index)

    def problem(self, index: int) -> Problem:
        grey = self._grey.problem(index)
        return Problem([grey.panels[0].repeat(3, axis=0)], grey.label)
