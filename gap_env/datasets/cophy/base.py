"""What generated and stored CoPhy problems have in common."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from gap_env.arrays import Array, Floats, Image
from gap_env.datasets.base import Dataset, Problem, Task
from gap_env.datasets.cophy.scenarios import COLOURS, POSITION, SCENARIOS, SIDE, TIMES, Scenario

TASKS = tuple(
    Task("CoPhy", name, (), "numbers", numbers=len(COLOURS) * TIMES * 2, tolerance=0.25, tracks=len(COLOURS))
    for name in SCENARIOS
)


class Record(NamedTuple):
    """An experiment, at some of its frames."""

    task: int
    colours: list[int]
    masses: Array
    ab: Array  # (frame, object, 13)
    cd: Array
    """Without the object that was removed, if one was."""


class Counterfactuals(Dataset):
    """Panels are A, the frames of B, and C. The target is (colour, time, 2): where each object is in D."""

    shape = (TIMES + 2, 3, SIDE, SIDE)
    inverted = False
    objects = True
    glimpses = len(COLOURS)

    @abstractmethod
    def record(self, index: int, whole: bool = False) -> Record:
        """Return problem `index`'s states at the frames that it uses or, with `whole`, at every frame."""

    @abstractmethod
    def videos(self, index: int, record: Record, whole: bool = False) -> tuple[Image, Image]:
        """The frames of AB that a problem shows, and C alone. With `whole`, all of AB and CD."""

    def scenario(self, task: int) -> Scenario:
        """Return the physical scene of the dataset's task number `task`."""
        return SCENARIOS[self.tasks[task].name]

    def problem(self, index: int) -> Problem:
        record = self.record(index)
        ab, c = self.videos(index, record)
        return Problem([*ab, *c], 0, record.task, target=self._tracks(record, record.cd)[:, 1:])

    def baselines(self, index: int) -> dict[str, Floats]:
        """Return two predictions for problem `index` that need no physics, made from the true positions."""
        record = self.record(index)
        return {
            "holding C": self._tracks(record, record.cd)[:, :1].repeat(TIMES, 1),
            "replaying B": self._tracks(record, record.ab)[:, 1:],
        }

    def _tracks(self, record: Record, states: Array) -> Floats:
        tracks = np.full((len(COLOURS), len(states), 2), np.nan, np.float32)
        locations = self.scenario(record.task).camera.locations(states[..., POSITION])
        tracks[record.colours[: states.shape[1]]] = locations.swapaxes(0, 1)
        return tracks
