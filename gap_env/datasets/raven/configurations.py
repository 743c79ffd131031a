"""The seven ways to lay objects out in a panel, and a panel's contents before it is drawn."""

from typing import NamedTuple

SIDE = 160

SHAPES = range(1, 6)
"""Triangle, square, pentagon, hexagon, circle."""
SIZES = range(1, 7)
"""From 0.4 to 0.9 of a slot. Arithmetic counts sizes from 1 and colours from 0."""
COLOURS = range(10)
"""From white to black."""
ANGLES = range(8)
"""From −135° to 180°."""


class Entity(NamedTuple):
    """One object: its slot's number, and a level of each attribute."""

    slot: int
    shape: int
    size: int
    colour: int
    angle: int


Panel = tuple[list[Entity], ...]
"""The objects of each component."""


class Component(NamedTuple):
    """Square slots whose objects follow one set of rules. Lengths are fractions of the panel."""

    slots: tuple[tuple[float, float], ...]
    """Centres as (row, column), in reading order."""
    side: float
    sizes: range = SIZES
    colours: range = COLOURS


class Configuration(NamedTuple):
    """One of the seven layouts of a panel, each of which is a task."""

    folder: str
    """The official name."""
    components: tuple[Component, ...]
    """Later ones cover earlier ones."""
    divider: tuple[int | slice, int | slice] | None = None
    """The pixels of the line between the components."""


def _grid(*places: float) -> tuple[tuple[float, float], ...]:
    return tuple((row, column) for row in places for column in places)


_OUTER = Component(_grid(0.5), 1, SIZES[3:], COLOURS[:1])

CONFIGURATIONS = {
    "center": Configuration("center_single", (Component(_grid(0.5), 1),)),
    "2x2": Configuration("distribute_four", (Component(_grid(0.25, 0.75), 0.5),)),
    "3x3": Configuration("distribute_nine", (Component(_grid(0.16, 0.5, 0.83), 0.33),)),
    "left-right": Configuration(
        "left_center_single_right_center_single",
        (Component(((0.5, 0.25),), 0.5), Component(((0.5, 0.75),), 0.5)),
        (slice(None), SIDE // 2),
    ),
    "up-down": Configuration(
        "up_center_single_down_center_single",
        (Component(((0.25, 0.5),), 0.5), Component(((0.75, 0.5),), 0.5)),
        (SIDE // 2, slice(None)),
    ),
    "out-in": Configuration("in_center_single_out_center_single", (_OUTER, Component(_grid(0.5), 0.33))),
    "out-grid": Configuration(
        "in_distribute_four_out_center_single", (_OUTER, Component(_grid(0.42, 0.58), 0.15, SIZES[2:]))
    ),
}
