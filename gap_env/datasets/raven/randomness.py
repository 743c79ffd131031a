"""Random choices that rest on `random.random` alone, the one stream that Python keeps across versions."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

Item = TypeVar("Item")


class Dice:
    """A stream of random choices, which a seed fixes in every version of Python."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed).random

    def one_in(self, count: int) -> bool:
        """Return true with probability 1 / `count`."""
        return self._random() * count < 1

    def pick(self, items: Sequence[Item]) -> Item:
        """Return one of the items, each equally likely."""
        return items[int(self._random() * len(items))]

    def picks(self, items: Sequence[Item], count: int) -> list[Item]:
        """Draw `count` of the items, with replacement."""
        random, length = self._random, len(items)
        return [items[int(random() * length)] for _ in range(count)]

    def sample(self, items: Sequence[Item], count: int) -> list[Item]:
        """Draw `count` of the items, without replacement and in random order."""
        left = list(items)
        return [left.pop(int(self._random() * len(left))) for _ in range(count)]
