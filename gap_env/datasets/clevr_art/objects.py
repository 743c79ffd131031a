"""The eight objects of each split."""

from itertools import product
from typing import NamedTuple

# Each table is in the order of the official lists' indices.
COLOURS = {
    "cyan": (41, 208, 208),
    "brown": (129, 74, 25),
    "green": (29, 105, 20),
    "gray": (87, 87, 87),
    "yellow": (255, 238, 51),
    "purple": (129, 38, 192),
    "blue": (42, 75, 215),
    "red": (173, 35, 35),
}
SHAPES = ("cube", "cylinder", "sphere")
SIZES = {"small": 0.3, "medium": 0.5, "large": 0.7}
MATERIALS = ("rubber", "metal")


class Solid(NamedTuple):
    """An object's shape, size and material, without its colour."""

    shape: str
    size: str
    material: str


class Thing(NamedTuple):
    """One object of a scene: a name in `COLOURS`, and its shape, size and material."""

    colour: str
    solid: Solid

    @property
    def indices(self) -> tuple[int, ...]:
        """Its colour, shape, size and material as numbers, as the official lists hold them."""
        tables = (list(COLOURS), list(SHAPES), list(SIZES), list(MATERIALS))
        names = (self.colour, *self.solid)
        return tuple(table.index(name) for table, name in zip(tables, names, strict=True))

    @property
    def reflectance(self) -> tuple[float, ...]:
        """Its colour as RGB from 0 to 1."""
        return tuple(channel / 255 for channel in COLOURS[self.colour])


def _things(colours: str, shapes: str, sizes: str, material: str) -> tuple[Thing, ...]:
    choices = product(colours.split(), shapes.split(), sizes.split())
    return tuple(Thing(colour, Solid(shape, size, material)) for colour, shape, size in choices)


_FAMILIAR = _things("cyan brown green gray", "cube", "small medium", "rubber")
OBJECTS = {
    "train": _FAMILIAR,
    "val": _FAMILIAR,
    "test": _things("yellow purple blue red", "cylinder sphere", "large", "metal"),
    "ood-1": _things("yellow purple blue red", "pyramid sphere", "large", "metal"),
    "ood-2": _things("yellow purple blue red", "pyramid torus", "large", "metal"),
    "vehicles": _things("blue red", "car bus plane motorbike", "large", "rubber"),
}


def listed_as(split: str) -> str:
    """The split whose problems this one shows. The out-of-distribution ones swap the test objects."""
    return split if split in ("train", "val") else "test"
