"""From a problem's index to its arrangement, for ART and CLEVR-ART."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gap_env.arrays import Image
from gap_env.datasets.art.randomness import shuffled
from gap_env.datasets.art.rules import RULES, Arrangement, Rule
from gap_env.datasets.base import Dataset, Problem, Request, Role, Task, stable_seed

CAP = 10_000
"""The most problems in a split of the originals."""


def balanced_count(task: str, objects: int) -> int:
    """The problems over so many objects, once repeats have made every rule as common as the commonest."""
    return len(RULES[task]) * max(rule.count(objects) * rule.panels for rule in RULES[task])


@dataclass(frozen=True)
class ProblemSet:
    """`count` problems from a shuffled list of all that the objects allow. A rule that runs out repeats.

    They come in shuffled blocks, each of which holds every rule with its answer in every place.
    """

    task: str
    objects: list[int]
    count: int
    seed: int
    reserved: int = 0
    """So many at the head of the list belong to another split, and are never used."""
    taken: int = 0
    """So many after those belong to another split, and are used only when no others are left."""
    weights: Sequence[int] = (1, 1, 1)
    """How often each rule comes."""

    @cached_property
    def _block(self) -> list[tuple[Rule, int, int, int, int]]:
        """Each entry's rule, the rule's weight, which of those copies it is, its place and its seed."""
        return [
            (rule, weight, copy, place, stable_seed(self.task, r, place, self.seed))
            for r, (rule, weight) in enumerate(zip(RULES[self.task], self.weights, strict=False))
            for copy in range(weight)
            for place in range(rule.panels)
        ]

    def arrangement(self, position: int) -> Arrangement:
        """Positions past `count` go through the same problems again, in a new order each time."""
        stream = (self.task, self.seed, self.reserved, self.taken)
        lap, position = divmod(position, self.count)
        if lap:
            position = shuffled(position, self.count, stable_seed("lap", lap, *stream))
        length = len(self._block)
        block, entry = divmod(position, length)
        entry = shuffled(entry, length, stable_seed("block", block, *stream))
        rule, weight, copy, place, seed = self._block[entry]
        total = rule.count(len(self.objects))
        reserved, taken = (-(-count // length) * weight for count in (self.reserved, self.taken))
        if reserved >= total:  # only the few pairs of one glyph with itself, which all splits need
            reserved = 0
        rank = reserved + (taken + block * weight + copy) % (total - reserved)
        return rule.arrange(shuffled(rank, total, seed), place, self.objects, self.seed)


def make_problem(panels: Sequence[Image], label: int, task: int) -> Problem:
    """Build a problem of task number `task`. Several panels are all candidates, and a lone one is context."""
    return Problem(panels, label, task, [Role.CANDIDATE] * len(panels) if len(panels) > 1 else None)


def most_panels(tasks: Sequence[Task]) -> int:
    """Return the most panels that a problem of any of these tasks has."""
    return max(RULES[task.name][0].panels for task in tasks)


class Arranged(Dataset):
    """A generated split. Tasks take turns, and a task's problems are the same alone as in a mix."""

    def __init__(self, tasks: tuple[Task, ...], sets: Sequence[ProblemSet], request: Request) -> None:
        self.tasks, self._sets, self._stream = tasks, sets, (request.split, request.seed)
        self.counts = {problems.task: problems.count for problems in sets}
        """The problems of each task. After so many, they come again with fresh jitter."""
        whole = None if request.split == "train" else len(tasks) * max(self.counts.values())
        self.size = request.size or whole

    def arrangement(self, index: int) -> Arrangement:
        """Return which objects each panel of problem `index` shows, and its label, without drawing it."""
        position, task = divmod(int(index), len(self.tasks))  # NumPy integers would overflow
        return self._sets[task].arrangement(position)

    def problem(self, index: int) -> Problem:
        position, task = divmod(int(index), len(self.tasks))
        scenes, label = self.arrangement(index)
        jitter = stable_seed("jitter", position, self.tasks[task].key, *self._stream)
        return make_problem(self._draw(scenes, jitter), label, task)

    @abstractmethod
    def _draw(self, scenes: list[list[int]], jitter: int) -> Sequence[Image]:
        """A panel for each scene. `jitter` seeds all that varies between two showings of a problem."""
