"""The paper's augmentation."""

from dataclasses import replace

from gap_env.datasets.base import Dataset, Problem, View
from gap_env.datasets.validation import read_problem


class Flips(View):
    """Four problems for each one of a finite dataset: as it is, and mirrored on either axis or both."""

    def __init__(self, source: Dataset) -> None:
        assert source.flippable and source.size is not None
        super().__init__(source)
        self.size, self.flippable = 4 * source.size, False

    def origin(self, index: int) -> str:
        return self.source.origin(index // 4)

    def problem(self, index: int) -> Problem:
        problem = read_problem(self.source, index // 4)
        down, across = (-1) ** (index // 2 % 2), (-1) ** (index % 2)
        return replace(problem, panels=[panel[:, ::down, ::across] for panel in problem.panels])
