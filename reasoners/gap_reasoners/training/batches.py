"""Batches of network inputs. Each is a pure function of its number, so that training can resume."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gap_env import Agent, Dataset, Setting
from gap_env.arrays import Ints
from gap_env.datasets.base import stable_seed
from gap_env.disturbance import randomize_fovea, randomly_cluttered, randomly_damaged
from gap_env.rollout import glimpse
from gap_env.sampling import problem_count
from gap_env.scores import output_count
from gap_reasoners.network import Inputs, Network
from gap_reasoners.training.optimiser import Schedule

Batch = tuple[Inputs, Tensor]
POOL_BYTES = 3 * 2**30
_FEW = 5
"""The commonest length of a shortened episode, or half its budget if that is less."""


class Batches:
    """A split, cut into batches once. With `keep`, they stay on the network's device, as far as they fit."""

    def __init__(
        self, network: Network, setting: Setting, agent: Agent, size: int, seed: int, keep: bool
    ) -> None:
        self._network = network
        self._setting = setting
        self._agent = agent
        self._size = size
        self._seed = seed
        self._problems = problem_count(setting.dataset)
        self._count = -(-self._problems // size)
        self._pool: dict[tuple[str, int], Batch] = {}
        self._spare = POOL_BYTES if keep else 0

    def once(self) -> Iterator[Batch]:
        """Yield batches that hold every problem once, in order."""
        for number in range(self._count):
            indices = np.arange(number * self._size, min((number + 1) * self._size, self._problems))
            yield self._kept(("once", number), partial(self._make, self._agent, indices, number))

    def shuffled(self, step: int) -> Batch:
        """Return the batch for a training step: new problems, or a finite split's in shuffled epochs."""
        endless = self._setting.dataset.size is None
        number = step if endless else self._visited(step, self._count)
        make = partial(self._make, self._agent, self._problems_of(number), number)
        return make() if endless else self._kept(("shuffled", number), make)

    def explored(self, step: int, agent: Agent, schedule: Schedule) -> Batch:
        """Episodes of another agent: some as long as the budget, some longer if asked for, and some short."""
        number = self._visited(step, -(-schedule.steps // schedule.reuse))
        random, length = np.random.default_rng([self._seed, number, 1]), self._setting.glimpses
        if (choice := random.random()) > 0.6 and schedule.longest > length:
            length = round(random.triangular(length, schedule.longest, schedule.longest))
        elif choice > 0.25:
            length = int(random.triangular(1, min(1 + length * 0.5, _FEW), length + 1))
        setting = replace(self._setting, glimpses=length)
        # Where each task has a usual count, clutter would teach the core to judge objects by their looks,
        # which fails on new kinds.
        counts = self._network.counts
        if random.random() < schedule.cluttered and (counts is None or not counts.all()):
            setting = randomly_cluttered(setting, random)
        seen = randomly_damaged(setting, random) if random.random() < schedule.damage else None
        if random.random() < schedule.other_foveas:
            setting = randomize_fovea(setting, random)
        make = partial(
            self._make, agent.for_setting(setting), self._problems_of(number), number, setting, seen
        )
        return make() if schedule.reuse == 1 else self._kept(("explored", number), make)

    def _visited(self, step: int, count: int) -> int:
        """Which of `count` batches a step takes. Each epoch has them in a new order."""
        epoch, place = divmod(step, count)
        return int(_order(count, self._seed, epoch + 1)[place])

    def _problems_of(self, number: int) -> Ints:
        if self._setting.dataset.size is None:
            return np.random.default_rng([self._seed, number]).integers(self._problems, size=self._size)
        places = np.arange(number * self._size, (number + 1) * self._size)
        return _order(self._problems, self._seed, 0).take(places, mode="wrap")

    def _kept(self, key: tuple[str, int], make: Callable[[], Batch]) -> Batch:
        if key in self._pool:
            return self._pool[key]
        batch = make()
        self._spare -= batch[0].nbytes
        if self._spare >= 0:
            self._pool[key] = batch
        return batch

    def _make(
        self,
        agent: Agent,
        indices: Ints,
        number: int,
        setting: Setting | None = None,
        seen: Dataset | None = None,
    ) -> Batch:
        agent.reseed(stable_seed(self._seed, number))
        sequence, targets = glimpse(setting or self._setting, agent, indices, seen)
        tasks = self._network.spec.tasks
        # The network may know tasks with more outputs than these.
        spare, filler = output_count(tasks) - targets.shape[1], np.nan if tasks[0].kind == "numbers" else 0
        padded = functional.pad(
            torch.as_tensor(targets, device=self._network.device), (0, spare), value=filler
        )
        return self._network.describe(sequence), padded


@lru_cache(maxsize=64)
def _order(count: int, seed: int, epoch: int) -> Ints:
    return np.random.default_rng([seed, epoch, 2]).permutation(count)
