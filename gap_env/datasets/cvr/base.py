"""What generated and stored CVR puzzles have in common."""

from itertools import permutations

from gap_env.arrays import Image
from gap_env.datasets.base import Dataset, Problem, Role, stable_seed
from gap_env.datasets.cvr.geometry import SIDE

_ORDERS = list(permutations(range(4)))
_ROLES = (Role.CANDIDATE,) * 4


class Puzzles(Dataset):
    """Not flippable: in `pos_size_1` the large object comes first, and in a mirror it comes last."""

    shape = (4, 3, SIDE, SIDE)
    glimpses = 6
    inverted = True


def shuffled(panels: Image, task: int, *identity: int | str) -> Problem:
    """The puzzle whose outlier is the last of `panels`, in an order that `identity` fixes."""
    order = _ORDERS[stable_seed("order", *identity) % len(_ORDERS)]
    return Problem([panels[k] for k in order], order.index(3), task, _ROLES)
