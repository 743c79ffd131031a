"""What the reasoner believed after each step of an episode."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gap_env.arrays import Floats, Ints
from gap_env.episodes import Episodes
from gap_env.reasoner import beliefs_of


class _Known(NamedTuple):
    episodes: Episodes
    problem: int
    where: Floats
    beliefs: Floats


class History:
    """Remembers each row's beliefs, so that a frame costs one prefix and not all of them."""

    def __init__(self) -> None:
        self._rows: dict[int, _Known] = {}

    def beliefs(self, episodes: Episodes, row: int, answers: int) -> Floats:
        """Return one row's beliefs from the reset on, (step + 1, answer), with NaN where it has none."""
        index, known = int(episodes.store.index[episodes.slot[row]]), self._rows.get(row)
        # Each fixation with its place in the episode, which tells on what panel it lay.
        where = np.column_stack([episodes.where[row], np.arange(episodes.where.shape[1])])[
            episodes.taken[row]
        ]
        step = len(where)
        beliefs, steps = np.full((step + 1, answers), np.nan, np.float32), np.arange(1, step + 1)
        if getattr(episodes.setting.reasoner, "prefixes", True):
            beliefs[0] = 1 / answers
        else:
            steps = steps[steps == episodes.length[row]]
        if (
            known
            and known[:2] == (episodes, index)
            and np.array_equal(known.where, where[: len(known.where)])
        ):
            beliefs[: len(known.beliefs)], steps = known.beliefs, steps[steps > len(known.where)]
        if len(steps):
            beliefs[steps] = _after(episodes, row, steps)[:, :answers]
        self._rows[row] = _Known(episodes, index, where, beliefs)
        return beliefs


def _after(episodes: Episodes, row: int, steps: Ints) -> Floats:
    whole = episodes.sequence(np.full(len(steps), row))
    counts = whole.mask.reshape(len(steps), -1).cumsum(1).reshape(whole.mask.shape)
    mask = whole.mask & (counts <= steps[:, None, None])
    what, where = whole.what * mask[..., None, None, None], whole.where * mask[..., None]
    return beliefs_of(episodes.setting.reasoner, replace(whole, what=what, where=where, mask=mask))
