"""The compiled steps of `Episodes`, on its `state`, and its fixations `where` and `taken`."""

import numpy as np

from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.jit import kernel

# The columns of the state, which is one array so that a step passes few arguments to its kernels.
SLOT, STEP, LENGTH = range(3)
NAN = -1


@kernel
def begin(
    state: Ints, where: Floats, taken: Bools, rows: Ints, slots: Ints, panels: Ints, glimpses: int
) -> None:
    """Start these rows on the problems in `slots`."""
    for i, row in enumerate(rows):
        state[row, SLOT], state[row, STEP], state[row, LENGTH] = slots[i], 0, panels[slots[i]] * glimpses
        where[row].fill(0)
        taken[row].fill(False)


@kernel
def _latest(taken: Bools, row: int, before: int) -> int:
    """The last step before this one at which a row took a glimpse, or −1."""
    step = before - 1
    while step >= 0 and not taken[row, step]:
        step -= 1
    return step


@kernel
def advance(
    state: Ints,
    where: Floats,
    taken: Bools,
    targets: Floats,
    glimpses: int,
    relative: bool,
    cost: float,
    rewards: Array,
    ended: Bools,
) -> int:
    """Take each row's action. Returns how many rows ended, or `NAN`, which changes no row."""
    for row in range(len(state)):
        for k in range(targets.shape[1]):
            if state[row, STEP] < state[row, LENGTH] and np.isnan(targets[row, k]):
                return NAN
    endings = 0
    for row in range(len(state)):
        step, length = state[row, STEP], state[row, LENGTH]
        rewards[row] = 0
        if step < length and targets.shape[1] > 2 and targets[row, 2] > 0:
            state[row, STEP] = (step // glimpses + 1) * glimpses
        elif step < length:
            last = _latest(taken, row, step) if relative else -1
            for axis in range(2):
                origin = where[row, last, axis] if last >= 0 else 0.0
                where[row, step, axis] = min(max(origin + min(max(targets[row, axis], -1), 1), -1), 1)
            taken[row, step], state[row, STEP] = True, step + 1
            rewards[row] -= cost
        ended[row] = step < length == state[row, STEP]
        endings += ended[row]
    return endings


@kernel
def describe(
    state: Ints, where: Floats, taken: Bools, location: Floats, progress: Floats, scanpath: Floats
) -> None:
    """Fill the last three arrays with what observations say of each row's fixations."""
    glimpses = scanpath.shape[1]
    for row in range(len(state)):
        step, length = state[row, STEP], max(state[row, LENGTH], 1)
        first, last = min(step, length - 1) // glimpses * glimpses, _latest(taken, row, step)
        progress[row, 0], progress[row, 1] = (step - first) / glimpses, step / length
        for axis in range(2):
            location[row, axis] = where[row, last, axis] if last >= 0 else 0
        for t in range(last + 1 - first):
            scanpath[row, t, 0], scanpath[row, t, 1] = where[row, first + t, 0], where[row, first + t, 1]
            scanpath[row, t, 2] = 1


@kernel
def recall(
    state: Ints,
    where: Floats,
    taken: Bools,
    rows: Ints,
    glimpses: int,
    newest_first: bool,
    panels: Ints,
    locations: Floats,
) -> None:
    """The store's entry and the location of past fixations, with entry −1 where there was none."""
    count, most = len(panels) // len(rows), where.shape[1] // glimpses
    for i, row in enumerate(rows):
        step = state[row, STEP]
        for k in range(count):
            step, at = _latest(taken, row, max(step, 0)) if newest_first else k, i * count + k
            if step >= 0 and taken[row, step]:
                panels[at] = state[row, SLOT] * most + step // glimpses
                locations[at, 0], locations[at, 1] = where[row, step, 0], where[row, step, 1]
            else:
                panels[at], locations[at, 0], locations[at, 1] = -1, 0, 0
