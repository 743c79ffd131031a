"""Experiments whose masses matter to CD, and can be told from AB."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_env.datasets.cophy.physics import simulate
from gap_env.datasets.cophy.scenarios import TOWER, Scenario
from gap_env.datasets.cophy.starts import RULES, stable

STRIDE = 5
"""The filters compare every fifth frame. Those that a problem uses are among them."""
LIGHT, HEAVY = 1, 10
_INTERVENTIONS, _DIFFERENT = 10, 100
_STARTS = 2_000
"""Far more than a working simulator needs. A broken one must not hang."""


class Experiment(NamedTuple):
    """The objects' masses, and their states in the observed run AB and in the counterfactual run CD."""

    masses: Array
    ab: Array  # (frame // STRIDE, object, 13)
    cd: Array
    """Without the object that was removed, if one was."""


def run(scenario: Scenario, start: Array, masses: Array, every: int = STRIDE) -> Array:
    """`simulate`, but a stable tower is known to stand still."""
    if scenario is TOWER and stable(start, masses):
        return np.repeat(start[None], scenario.frames // every, 0)
    return simulate(scenario, start, masses, every)


def differ(scenario: Scenario, first: Array, second: Array) -> bool:
    """Return whether any object's path differs enough between two runs (time, object, 13)."""
    gaps = (first - second)[..., : 3 if scenario is TOWER else 2]
    return bool(np.linalg.norm(gaps, axis=-1).sum(0).max() * STRIDE > _DIFFERENT)


def draw_experiment(scenario: Scenario, random: Generator) -> Experiment:
    """Draw starts and interventions until some mass matters to CD, and all that do also show in AB."""
    # These are drawn once, so that the filters cannot make some more frequent than others.
    masses, stands = random.choice([LIGHT, HEAVY], len(scenario.solids)), random.random() < 0.5
    rules = RULES[scenario.name]
    for _ in range(_STARTS):
        start = rules.start(random)
        if scenario is TOWER and stable(start, masses):
            continue
        ab = _Runs(scenario, start, masses)
        for _ in range(_INTERVENTIONS):
            changed = rules.intervene(random, start)
            if changed is None or (scenario is TOWER and stable(changed, masses) != stands):
                continue
            cd = _Runs(scenario, changed, masses)
            if _passes(ab, cd):
                return Experiment(masses, ab.under(None), cd.under(None))
    raise RuntimeError(f"None of {_STARTS} starts of {scenario.name} passed the filters.")


class _Runs:
    """From one start, under the true masses or with one switched. Each is run when it is first needed."""

    def __init__(self, scenario: Scenario, start: Array, masses: Array) -> None:
        self._scenario, self._start, self._masses, self.objects = scenario, start, masses, len(start)
        self._done: dict[bytes, Array] = {}

    def under(self, switched: int | None) -> Array:
        masses = self._masses.copy()
        if switched is not None:
            masses[switched] = LIGHT + HEAVY - masses[switched]
        ratios = (masses / masses.min()).tobytes()  # which are all that motion depends on
        if ratios not in self._done:
            self._done[ratios] = run(self._scenario, self._start, masses)
        return self._done[ratios]

    def depends_on(self, thing: int) -> bool:
        return differ(self._scenario, self.under(None), self.under(thing))


def _passes(ab: _Runs, cd: _Runs) -> bool:
    """Whether some mass matters to CD, and each one that does also shows in AB."""
    things = range(cd.objects)
    return any(map(cd.depends_on, things)) and all(ab.depends_on(k) or not cd.depends_on(k) for k in things)
