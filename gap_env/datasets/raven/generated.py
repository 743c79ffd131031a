"""RAVEN splits, drawn on demand."""

from typing import NamedTuple

from gap_env.datasets.base import Problem, Request, Task, stable_seed
from gap_env.datasets.raven.base import CANDIDATES, CONTEXT, Matrices, make_problem
from gap_env.datasets.raven.candidates import SCHEMES, Matrix, Scheme
from gap_env.datasets.raven.configurations import CONFIGURATIONS, Configuration, Entity, Panel
from gap_env.datasets.raven.drawing import draw, reach
from gap_env.datasets.raven.randomness import Dice
from gap_env.datasets.raven.tracks import Attribute, draw_attributes
from gap_env.errors import require_choice

HELD_OUT = 2_000
"""The puzzles of each configuration in the official val and test splits."""


class Puzzle(NamedTuple):
    """A problem before it is drawn."""

    panels: list[Panel]
    label: int


class Generated(Matrices):
    """Tasks take turns, and a task's problems are the same alone as in a mix."""

    def __init__(self, tasks: tuple[Task, ...], request: Request, candidates: str) -> None:
        require_choice("RAVEN split", request.split, ("train", "val", "test"))
        require_choice("candidates", candidates, SCHEMES)
        self.tasks, self._scheme, self._stream = tasks, SCHEMES[candidates], (request.split, request.seed)
        self.size = request.size or (None if request.split == "train" else HELD_OUT * len(tasks))

    def puzzle(self, index: int) -> Puzzle:
        """Return the objects of problem `index`'s 16 panels, and its label, without drawing them."""
        position, task = divmod(int(index), len(self.tasks))
        dice = Dice(stable_seed(self.tasks[task].key, position, *self._stream))
        return _compose(CONFIGURATIONS[self.tasks[task].name], self._scheme, dice)

    def problem(self, index: int) -> Problem:
        task, (panels, label) = int(index) % len(self.tasks), self.puzzle(index)
        return make_problem(draw(CONFIGURATIONS[self.tasks[task].name], panels), label, task)


def _compose(configuration: Configuration, scheme: Scheme, dice: Dice) -> Puzzle:
    while True:
        attributes: list[Attribute] = []
        for component in configuration.components:
            layout, looks = draw_attributes(component, dice)
            attributes += [layout, *looks]
        if (matrices := scheme(attributes, dice)) is None:
            continue
        order = dice.sample(range(CANDIDATES), CANDIDATES)
        candidates = [_panel(matrices[k], CONTEXT) for k in order]
        if len({_appearance(configuration, panel) for panel in candidates}) == CANDIDATES:
            return Puzzle([_panel(matrices[0], k) for k in range(CONTEXT)] + candidates, order.index(0))


def _panel(matrix: Matrix, place: int) -> Panel:
    values, fields = [track[place] for track in matrix], len(Entity._fields)
    return tuple(list(map(Entity, *values[k : k + fields])) for k in range(0, len(values), fields))


def _appearance(configuration: Configuration, panel: Panel) -> frozenset[tuple[int, ...]]:
    """What the pixels show. In the inner grid, the two smallest squares are drawn alike."""
    return frozenset(
        (k, slot, shape, reach(component.side, shape, size), colour)
        for k, component in enumerate(configuration.components)
        for slot, shape, size, colour, _ in panel[k]
    )
