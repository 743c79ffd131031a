"""The three ways to make eight candidates.

Every candidate is the last panel of a whole valid matrix, which is a list of tracks. Each scheme returns
eight matrices with the right one first, or `None` if the rules leave too few values for it.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Literal, NamedTuple

from gap_env.datasets.raven.base import CANDIDATES
from gap_env.datasets.raven.randomness import Dice
from gap_env.datasets.raven.tracks import Attribute, Layout, Look, Track

Matrix = list[Track]
"""A track for each attribute."""

_TRIES = 60
_WIDTHS = {1: (8,), 2: (2, 4), 3: (2, 2, 2)}


class Change(NamedTuple):
    """Something that a wrong candidate can get wrong."""

    attribute: int
    aspect: Literal["number", "position", "look"]


def i_raven(attributes: Sequence[Attribute], dice: Dice) -> list[Matrix] | None:
    """Every combination of a few values of up to three attributes.

    The right one is picked last, so nothing about the candidates alone can tell which it is.
    """
    possible = _changes(attributes)
    changes = sorted(dice.sample(possible, min(3, len(possible))))  # a number comes before its positions
    options = [[attribute.track()] for attribute in attributes]
    for change, width in zip(changes, _WIDTHS[len(changes)], strict=True):
        attribute = attributes[change.attribute]
        # A full grid has no other positions.
        room = isinstance(attribute, Layout) and Change(change.attribute, "position") in changes
        groups = [[track] for track in options[change.attribute]]
        for group in groups:
            if room and _is_full(attribute, group[0][8]):
                group.clear()
            while len(group) < width:
                if (track := _another(attribute, change, group, room)) is None:
                    return None
                group.append(track)
        options[change.attribute] = [track for group in groups for track in group]
    return dice.sample([list(tracks) for tracks in product(*options)], CANDIDATES)


def raven(attributes: Sequence[Attribute], dice: Dice) -> list[Matrix] | None:
    """Draw RAVEN's candidates: the answer first, then wrong ones that each differ from it by one change.

    The answer is therefore the most typical. Returns `None` if too few changes are possible.
    """
    answer = [attribute.track() for attribute in attributes]
    used, matrices = {change: [answer[change.attribute]] for change in _changes(attributes)}, [answer]
    while used and len(matrices) < CANDIDATES:
        change = dice.pick(list(used))
        if track := _another(attributes[change.attribute], change, used[change]):
            used[change].append(track)
            matrices.append(_with(answer, change, track))
        else:
            del used[change]
    return matrices if used else None


def raven_fair(attributes: Sequence[Attribute], dice: Dice) -> list[Matrix] | None:
    """Draw RAVEN-FAIR's candidates: the answer first, then each as an earlier one with one more change.

    Returns `None` if too few distinct ones are found.
    """
    family = [([attribute.track() for attribute in attributes], _changes(attributes))]
    for _ in range(_TRIES):
        parent, unmade = dice.pick([member for member in family if member[1]])
        change = dice.pick(unmade)
        if track := _another(attributes[change.attribute], change, [parent[change.attribute]]):
            child = _with(parent, change, track)
            if all(_ending(child) != _ending(matrix) for matrix, _ in family):
                family.append((child, [other for other in unmade if other != change]))
        if len(family) == CANDIDATES:
            return [matrix for matrix, _ in family]
    return None


Scheme = Callable[[Sequence[Attribute], Dice], list[Matrix] | None]
SCHEMES: dict[str, Scheme] = {"i-raven": i_raven, "raven": raven, "raven-fair": raven_fair}


def _changes(attributes: Sequence[Attribute]) -> list[Change]:
    changes = []
    for index, attribute in enumerate(attributes):
        if isinstance(attribute, Look) and attribute.changeable:
            changes.append(Change(index, "look"))
        elif isinstance(attribute, Layout) and attribute.slots > 1:
            changes.append(Change(index, "number"))
            if not attribute.counted:
                changes.append(Change(index, "position"))
    return changes


def _another(attribute: Attribute, change: Change, used: list[Track], room: bool = False) -> Track | None:
    """A track that ends unlike all the used ones. With `room`, it leaves a slot free."""

    def differs(new: Sequence[int], old: Sequence[int]) -> bool:
        if change.aspect == "number":
            return len(new) != len(old)
        if change.aspect == "position":
            return len(new) == len(old) and set(new) != set(old)
        # However many objects a candidate has, their looks must be more than a reordering.
        return all(sorted(new[:count]) != sorted(old[:count]) for count in range(1, len(new) + 1))

    return attribute.find(
        lambda new: all(differs(new, track[8]) for track in used) and not (room and _is_full(attribute, new))
    )


def _is_full(attribute: Attribute, occupied: Sequence[int]) -> bool:
    return isinstance(attribute, Layout) and len(occupied) == attribute.slots


def _with(matrix: Matrix, change: Change, track: Track) -> Matrix:
    return [track if index == change.attribute else old for index, old in enumerate(matrix)]


def _ending(matrix: Matrix) -> list[Sequence[int]]:
    return [track[8] for track in matrix]
