"""The official tables of designed shapes and their attributes."""

import csv
from collections.abc import Sequence
from math import isfinite, radians
from pathlib import Path
from random import Random
from typing import NamedTuple

from gap_env.datasets.bongard_logo.strokes import Shape, Stroke, Style
from gap_env.datasets.images import read_bytes
from gap_env.errors import InputError

TABLES = ("human_designed_shapes.tsv", "human_designed_shapes_attributes.tsv")

_KEY, _FAMILY, _STAMPS = "shape function name", "super class", "if stamp"


class Design(NamedTuple):
    """One shape of the official library, with its family and its attributes."""

    name: str
    family: str
    shape: Shape
    plain: bool
    """Whether it is too fine for any style but the normal one."""
    attributes: dict[str, int]
    """1 if it has one, 0 if it lacks it, and −1 if neither can be said."""

    def styled(self, random: Random, styles: Sequence[Style] = tuple(Style)) -> Shape:
        """Return the shape with each stroke's style drawn from `styles`, or unchanged if it is `plain`."""
        if self.plain:
            return self.shape
        return tuple(
            Stroke(length, sweep, turn, random.choice(styles)) for length, sweep, turn, _ in self.shape
        )


def read_library(folder: Path) -> list[Design]:
    """Read all the shapes from the two `TABLES` in a folder. Damaged tables raise `InputError`."""
    programs, attributes = (_rows(folder / table) for table in TABLES)
    designs = []
    for name, row in programs.items():
        try:
            designs.append(_design(row, attributes[name]))
        except (KeyError, ValueError) as error:
            raise InputError(f"The shape tables in {folder} are damaged at {name!r}: {error!r}.") from error
    return designs


def _rows(path: Path) -> dict[str, dict[str, str]]:
    lines = read_bytes(path).decode("utf-8-sig", "replace").splitlines()
    rows = list(csv.DictReader(lines, delimiter="\t", restval="", quoting=csv.QUOTE_NONE))
    if not rows or any(_KEY not in row or None in row for row in rows):
        raise InputError(f"Cannot read {path}: it is damaged, or not a table of shapes.")
    return {row[_KEY]: row for row in rows}


def _design(row: dict[str, str], flags: dict[str, str]) -> Design:
    moves, turns = row["set of base actions"].split(","), row["turn angles"].split("--")
    shape = tuple(_stroke(move.strip(), turn.strip()) for move, turn in zip(moves, turns, strict=True))
    attributes = {name: int(value) for name, value in flags.items() if name not in (_KEY, _FAMILY, _STAMPS)}
    attributes["symmetric_transposed"] = min(attributes["symmetric"], attributes["self_transposed"])
    return Design(row[_KEY], row[_FAMILY], shape, not int(flags[_STAMPS]), attributes)


def _stroke(move: str, turn: str) -> Stroke:
    angle = radians(float(turn[1:])) * {"L": 1, "R": -1}[turn[:1]]
    match move.split("_"):
        case ["line", length]:
            stroke = Stroke(float(length), 0.0, angle)
        case ["arc", radius, sweep]:
            stroke = Stroke(float(radius) * radians(float(sweep)), radians(float(sweep)), angle)
        case _:
            raise ValueError(f"{move} is neither a line nor an arc")
    if not (isfinite(angle) and 0 < abs(stroke.length) < 100):
        raise ValueError(f"{move} after {turn} cannot be drawn")
    return stroke
