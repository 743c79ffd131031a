"""Dual sequences without their repeats, in groups of like length. Pairs cost the square of the length."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gap_env.arrays import Array, Bools, Floats, Ints

_WORTH = 2_000
"""Pairs that a further group must save, to pay for its own pass through the network."""


class Panels(NamedTuple):
    """The glimpses of many panels: their contents, their locations, and a mask of those that count."""

    what: Floats  # (panel, glimpse, ...)
    where: Floats
    mask: Bools

    @classmethod
    def padded(cls, what: Floats, where: Floats, counts: Ints) -> "Panels":
        """From the items of all panels, one after another, and how many each panel has."""
        mask = np.arange(max(counts.max(), 1)) < counts[:, None]
        contents, places = (np.zeros((*mask.shape, *part.shape[1:]), np.float32) for part in (what, where))
        contents[mask], places[mask] = what, where
        return cls(contents, places, mask)

    def unpadded(self) -> Iterator[tuple[Floats, Floats]]:
        """Each panel's contents and locations, without those that are masked."""
        return ((what[mask], where[mask]) for what, where, mask in zip(*self, strict=True))

    def take(self, rows: Ints, length: int) -> "Panels":
        """The first `length` glimpses that are not masked, of these panels."""
        columns = np.argsort(~self.mask[rows], 1, "stable")[:, :length]
        return self.changed(lambda part: part[rows[:, None], columns])

    def changed(self, change: Callable[[Array], Array]) -> "Panels":
        """Return new panels, with `change` applied to each of the three arrays."""
        return Panels(change(self.what), change(self.where), change(self.mask))


def without_repeats(panels: Panels) -> Panels:
    """Return the panels with each glimpse masked out whose exact location an earlier one on its panel had."""
    places = np.ascontiguousarray(panels.where).view(np.int64)[..., 0]
    earlier = np.tril(places[:, :, None] == places[:, None], -1) & panels.mask[:, None]
    return panels._replace(mask=panels.mask & ~earlier.any(2))


def grouped(panels: Panels) -> tuple[list[Panels], Ints]:
    """Group panels by their number of glimpses. Also returns each one's row over all groups, or −1."""
    if panels.mask.all():
        return [panels], np.arange(len(panels.mask))
    counts = panels.mask.sum(1)
    order = np.argsort(counts, kind="stable")[min((counts == 0).sum(), len(counts) - 1) :]
    rows = np.full(len(counts), -1)
    # If every panel is empty, the networks still get one. Its output is unused, as any empty panel's is.
    rows[order] = np.arange(len(order)) if counts.any() else -1
    return [panels.take(part, max(counts[part[-1]], 1)) for part in _parts(order, counts)], rows


def _parts(order: Ints, counts: Ints) -> Iterator[Ints]:
    pairs = counts[order] ** 2
    savings = np.arange(1, len(order) + 1) * (pairs[-1] - pairs)
    if savings.max() < _WORTH:
        yield order
    else:
        for part in np.split(order, [savings.argmax() + 1]):
            yield from _parts(part, counts)
