"""Which problem a reset begins."""

from typing import Any

import numpy as np

from gap_env.arrays import Ints
from gap_env.datasets import Dataset
from gap_env.errors import InputError

ENDLESS = 2**48


def problem_count(dataset: Dataset) -> int:
    """Return how many indices a dataset's problems are drawn from: its size, or 2⁴⁸ if it is endless."""
    return dataset.size or ENDLESS


def chosen_indices(options: dict[str, Any] | None, dataset: Dataset, rows: int) -> Ints | None:
    """Read the options of a reset. An unknown option or a bad index raises `InputError`.

    Args:
        options: `{"index": i}`, with one index for all rows or one for each; or nothing.
        dataset: Sets the range of the indices.
        rows: The number of episodes.

    Returns:
        The problem for each row, or `None` if there are no options.
    """
    if not options:
        return None
    if unknown := set(options) - {"index"}:
        raise InputError(f"Unknown reset options {sorted(unknown)}. The option 'index' picks a problem.")
    indices, count = np.asarray(options["index"]), problem_count(dataset)
    if (
        indices.dtype.kind not in "iu"
        or indices.shape not in ((), (rows,))
        or not np.all((indices >= 0) & (indices < count))
    ):
        raise InputError(
            f"index must be whole numbers from 0 to {count - 1}, one a row, not {options['index']!r}."
        )
    return np.full(rows, indices, np.int64)


class ProblemSampler:
    """Draws problems at random for each row, as a single environment would, reading ahead for speed.

    Args:
        dataset: Sets the range of the indices.
        rows: The number of independent streams.
    """

    BLOCK = 64

    def __init__(self, dataset: Dataset, rows: int) -> None:
        self._count = problem_count(dataset)
        self._generators = np.random.default_rng().spawn(rows)
        self._blocks, self._used = np.empty((rows, self.BLOCK)), np.full(rows, self.BLOCK)

    def seed(self, row: int, generator: np.random.Generator) -> None:
        """Restart one row's stream, and drop what was read ahead.

        Args:
            row: Its number.
            generator: The source of its draws from now on.
        """
        self._generators[row], self._used[row] = generator, self.BLOCK

    def next(self, rows: Ints) -> Ints:
        """Draw the next problems, uniformly and with replacement.

        Args:
            rows: The numbers of the rows that need one, without repeats.

        Returns:
            A problem's index for each.
        """
        for row in rows[self._used[rows] == self.BLOCK]:
            self._blocks[row], self._used[row] = self._generators[row].random(self.BLOCK), 0
        indices: Ints = (self._blocks[rows, self._used[rows]] * self._count).astype(np.int64)
        self._used[rows] += 1
        return indices
