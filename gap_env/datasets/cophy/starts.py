"""The starts A, and the interventions that turn them into starts C. Both are states (object, 13)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gap_env.arrays import Array
from gap_env.datasets.cophy.scenarios import HALF_LENGTH, POSITION, RADIUS, TURN, VELOCITY

_RARE = 0.3
"""The chance of an intervention that is not a shift."""
_CYLINDER, _BALL = 0, 1


class Rules(NamedTuple):
    """A scenario's two random draws: a start A, and the intervention that turns it into a start C."""

    start: Callable[[Generator], Array]
    intervene: Callable[[Generator, Array], Array | None]
    """`None` if the draw was not allowed."""


def stable(tower: Array, masses: Array) -> bool:
    """Whether the centre of mass above each joint lies over both of its faces."""
    places = tower[:, 0] + 1j * tower[:, 1]
    unturn = (tower[:, 6] - 1j * tower[:, 5]) ** 2
    weights = masses[: len(tower)]
    above = ((places * weights)[::-1].cumsum() / weights[::-1].cumsum())[-2::-1]
    offsets = np.array([(above - places[:-1]) * unturn[:-1], (above - places[1:]) * unturn[1:]])
    return bool(np.abs(offsets.view(float)).max() < RADIUS)


def _resting(count: int) -> Array:
    states = np.zeros((count, 13))
    states[:, 2], states[:, TURN] = RADIUS, (0, 0, 0, 1)
    return states


def _turned(heading: float, tilt: float = 0) -> Array:
    """The quaternion of a tilt about x, and then a turn about z."""
    sine, cosine = np.sin([heading / 2, tilt / 2]), np.cos([heading / 2, tilt / 2])
    return np.array([cosine[0] * sine[1], sine[0] * sine[1], sine[0] * cosine[1], cosine[0] * cosine[1]])


def _shifted(start: Array, thing: int, axis: int, shift: float) -> Array:
    moved = start.copy()
    moved[thing, axis] += shift
    return moved


def _apart(balls: Array) -> bool:
    gaps = np.linalg.norm(balls[:, None, :2] - balls[:, :2], axis=-1)
    return bool((gaps + np.eye(len(balls)) >= 2 * RADIUS).all())


def _balls(random: Generator) -> Array:
    while True:
        balls = _resting(4)
        balls[:, :2], balls[:, 7:9] = random.uniform(-3, 3, (2, 4, 2))
        if _apart(balls):
            return balls


def _change_balls(random: Generator, start: Array) -> Array | None:
    if random.random() < _RARE:
        return start[:-1]
    ball, axis = int(random.integers(4)), int(random.integers(2))
    place = start[ball, axis]
    sizes = np.arange(0.5, 0.9 * (3.5 - place), 0.1)
    shifts = [shift for shift in (*sizes, *-sizes) if abs(place + shift) < 3.75]
    if not shifts:
        return None
    moved = _shifted(start, ball, axis, random.choice(shifts))
    return moved if _apart(moved) else None


def _place_cylinder(random: Generator, states: Array, standing: bool) -> None:
    states[_CYLINDER, 2] = HALF_LENGTH if standing else RADIUS
    states[_CYLINDER, TURN] = _turned(random.uniform(0, 2 * np.pi), standing * np.pi / 2)


def _collision(random: Generator) -> Array:
    states, thrown = _resting(2), int(random.integers(2))
    if thrown == _BALL:
        _place_cylinder(random, states, random.random() < 0.5)
    else:
        turn = random.normal(size=4)
        states[_CYLINDER, TURN] = turn / np.linalg.norm(turn)
    states[thrown, :2] = random.choice(np.linspace(1, 3, 10), 2) * random.choice([-1, 1], 2)
    states[thrown, 2] = _lowest(thrown) + random.uniform(0, 2)
    states[thrown, VELOCITY] = -10 * states[thrown, POSITION] / np.linalg.norm(states[thrown, POSITION])
    return states


def _lowest(thrown: int) -> float:
    return 1.0 if thrown == _BALL else HALF_LENGTH


def _change_collision(random: Generator, start: Array) -> Array | None:
    thrown = int(start[_BALL, VELOCITY].any())
    if thrown == _BALL and random.random() < _RARE:
        swapped = start.copy()
        _place_cylinder(random, swapped, start[_CYLINDER, 2] == RADIUS)
        return swapped
    moved = _shifted(start, thrown, int(random.integers(3)), random.uniform(0.1, 1) * random.choice([-1, 1]))
    return moved if (np.abs(moved[thrown, POSITION]) >= (1, 1, _lowest(thrown))).all() else None


def _tower(random: Generator) -> Array:
    cubes = _resting(4)
    cubes[1:, :2] = random.uniform(-0.5, 0.5, (3, 2)).cumsum(0)
    cubes[:, 2] += np.arange(4)
    cubes[:, TURN] = [_turned(heading) for heading in random.uniform(0, 2 * np.pi, 4)]
    return cubes


def _change_tower(random: Generator, start: Array) -> Array | None:
    if random.random() < _RARE:
        return start[:-1]
    cube, axis = int(random.integers(4)), int(random.integers(2))
    gaps = start[[other for other in (cube - 1, cube + 1) if 0 <= other < 4], axis] - start[cube, axis]
    steps = np.arange(np.ceil(0.8 * (gaps.max() - 1) / 0.05), 0.8 * (gaps.min() + 1) / 0.05)
    return _shifted(start, cube, axis, 0.05 * random.choice(steps[steps != 0]))


RULES = {
    "balls": Rules(_balls, _change_balls),
    "collision": Rules(_collision, _change_collision),
    "tower": Rules(_tower, _change_tower),
}
