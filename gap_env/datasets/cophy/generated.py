"""CoPhy splits, simulated on demand."""

import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.base import Request, Task, stable_seed
from gap_env.datasets.cache import Arrays, cached
from gap_env.datasets.cophy.base import Counterfactuals, Record
from gap_env.datasets.cophy.drawing import FLOORS, draw
from gap_env.datasets.cophy.experiments import STRIDE, draw_experiment, run
from gap_env.datasets.cophy.scenarios import COLOURS, Scenario
from gap_env.errors import require_choice

VERSION = 1
SIZES = {"train": None, "val": 200, "test": 300}
"""Problems for each task."""
REUSES = 6
"""Training problems that share one simulation. They differ in colours, floor and mirroring."""
_MIRROR = np.array([-1, 1, 1, 1, -1, -1, 1, -1, 1, 1, 1, -1, -1])
"""What a mirror from left to right does to a state."""


class Generated(Counterfactuals):
    """Tasks take turns, and a task's problems are the same alone as in a mix."""

    def __init__(self, tasks: tuple[Task, ...], request: Request) -> None:
        require_choice("split", request.split, SIZES)
        each = SIZES[request.split]
        self.tasks, self.size = tasks, request.size or (each and each * len(tasks))
        self._split, self._seed = request.split, request.seed

    def record(self, index: int, whole: bool = False) -> Record:
        position, task = divmod(index, len(self.tasks))
        scenario, number = self.scenario(task), position // REUSES if self._split == "train" else position
        arrays = self._simulated(scenario, number)
        runs = [arrays["ab"], arrays["cd"]]
        if whole:
            runs = [run(scenario, states[0], arrays["masses"], 1) for states in runs]
        order = np.random.default_rng(self._chance("colours", index)).permutation(len(COLOURS))
        ab, cd = (states * _MIRROR if position % 2 else states for states in runs)
        return Record(task, order[: len(scenario.solids)].tolist(), arrays["masses"], ab, cd)

    def videos(self, index: int, record: Record, whole: bool = False) -> tuple[Image, Image]:
        scenario, floor = self.scenario(record.task), FLOORS[self._chance("floor", index) % len(FLOORS)]
        ab, cd = (
            draw(scenario, states, record.colours, floor)
            for states in (record.ab, record.cd if whole else record.cd[:1])
        )
        return ab, cd

    def _simulated(self, scenario: Scenario, number: int) -> Arrays:
        key = f"{scenario.name}/{self._split}-{self._seed}/{number}"

        def build() -> Arrays:
            masses, ab, cd = draw_experiment(scenario, np.random.default_rng(stable_seed("CoPhy", key)))
            rows = np.array(scenario.shown) // STRIDE
            return {"masses": masses, "ab": ab[rows], "cd": cd[rows]}

        # An endless split hardly ever repeats a problem, and would fill the disk.
        return build() if self.size is None else cached("cophy", VERSION, key, build)

    def _chance(self, purpose: str, index: int) -> int:
        position, task = divmod(index, len(self.tasks))
        return stable_seed(purpose, position, self.tasks[task].key, self._split, self._seed)
