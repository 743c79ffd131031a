"""What generated and stored problems share."""

from abc import abstractmethod
from typing import NamedTuple

from gap_env.arrays import Image
from gap_env.datasets.base import Dataset, Problem, Role, Task, balanced_label

TASKS = tuple(Task("BongardLOGO", name, ("negative", "positive")) for name in ("ff", "bd", "hd"))
SIDE = 512
SHOWN = 6
"""Images of each label that are examples. One more is a query."""

_ROLES = (Role.EXAMPLE,) * SHOWN + (Role.COUNTEREXAMPLE,) * SHOWN + (Role.CANDIDATE,)


class Puzzle(NamedTuple):
    """A Bongard problem, with both its queries."""

    task: int
    name: str
    split: str
    """Its official name, such as test_ff, or "" if it is in none."""
    images: Image
    """(label, 7, 1, height, width)"""


class Bongard(Dataset):
    """Problems 2 n and 2 n + 1 ask about the two queries of puzzle n."""

    shape = (len(_ROLES), 1, SIDE, SIDE)
    glimpses = 2
    inverted = True
    flippable = True  # a concept may be handed, but its mirror image is then as good a concept
    _last: tuple[int, Puzzle] | None = None

    @abstractmethod
    def puzzle(self, number: int) -> Puzzle:
        """Make or read puzzle `number`, with seven images of each label. The last of each is a query."""

    def problem(self, index: int) -> Problem:
        last = self._last
        if last is None or last[0] != index // 2:
            last = self._last = (index // 2, self.puzzle(index // 2))
        task, name, split, images = last[1]
        images.flags.writeable = False  # the other query's problem shares them
        label = balanced_label(index % 2, name, split)
        return Problem([*images[1, :SHOWN], *images[0, :SHOWN], images[label, SHOWN]], label, task, _ROLES)
