"""Results that a reasoner keeps from one step to the next, while it is asked after every glimpse."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from gap_env.arrays import Ints

Result = TypeVar("Result")


class Memo:
    """It holds only what the last few steps have asked for, so it never grows.

    Args:
        lifetime: The number of steps for which a result is kept after its last use.
    """

    def __init__(self, lifetime: int = 1) -> None:
        self._lifetime = lifetime
        self._step = 0
        self._results: dict[Hashable, Any] = {}
        self._last_uses: dict[Hashable, int] = {}

    def next_step(self) -> None:
        """Begin a step, and forget the results whose lifetime is over."""
        self._step += 1
        for key in [key for key, step in self._last_uses.items() if step + self._lifetime < self._step]:
            del self._results[key], self._last_uses[key]

    def clear(self) -> None:
        """Forget every result."""
        self._results.clear()
        self._last_uses.clear()

    def recall(self, keys: Sequence[Hashable], compute: Callable[[Ints], Iterable[Result]]) -> list[Result]:
        """Give a result for each key, computing only those that are not kept.

        Args:
            keys: Each holds everything that its result depends on, the network included.
            compute: Takes the positions of the new keys, and gives their results in that order.

        Returns:
            The results, in the order of `keys`.
        """
        results: list[Any] = [self._results.get(key) for key in keys]
        if new := [position for position, result in enumerate(results) if result is None]:
            for position, result in zip(new, compute(np.array(new)), strict=True):
                results[position] = result
        self._results.update(zip(keys, results, strict=True))
        self._last_uses.update(dict.fromkeys(keys, self._step))
        return results
