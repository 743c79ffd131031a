"""Same or different, on kinds of shape that are in none of the 13 sets of SVRT #1-OOD.

python benchmarks/ood_new_shapes.py [RUN ...]
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np

from gap_agents import make_agent
from gap_env import Problem, evaluate, make_setting
from gap_env.arrays import Array
from gap_env.datasets.svrt_ood.catalogue import SameDifferent

Random = np.random.Generator
SIDE, SIZE = 44, 1_000


def curve(tile: Array, points: Array, closed: bool) -> None:
    pixels = np.stack([points.real, points.imag], 1) + SIDE // 2
    cv2.polylines(tile, [pixels.round().astype(np.int32)], closed, 255)


def ellipse(tile: Array, random: Random) -> None:
    axes = random.integers(6, 21, 2).tolist()
    cv2.ellipse(tile, (SIDE // 2, SIDE // 2), axes, random.uniform(0, 180), 0, 360, 255, 1, cv2.LINE_AA)


def star(tile: Array, random: Random) -> None:
    tips = np.arange(2 * random.integers(4, 9))
    radii = np.where(tips % 2, random.uniform(5, 12), 20)
    curve(tile, radii * np.exp(1j * (2 * np.pi * tips / len(tips) + random.uniform(0, 7))), True)


def spiral(tile: Array, random: Random) -> None:
    along = np.linspace(0, 1, 200)
    curve(tile, 20 * along * np.exp(1j * (along * random.uniform(8, 20) + random.uniform(0, 7))), False)


def letters(tile: Array, random: Random) -> None:
    cv2.putText(tile, "".join(random.choice(list("abcdefhknorstuvxz"), 2)), (4, 30), 0, 0.8, 255)


def dots(tile: Array, random: Random) -> None:
    for centre in random.integers(4, SIDE - 4, (4, 2)).tolist():
        cv2.circle(tile, centre, 2, 255, -1)


def lattice(tile: Array, random: Random) -> None:
    tile[4:40, 4:40] = np.kron(random.random((4, 4)) < 0.6, np.full((9, 9), 255))


def dashes(tile: Array, random: Random) -> None:
    for start in np.arange(0, 360, 90) + random.uniform(0, 45, 4):
        cv2.ellipse(tile, (SIDE // 2, SIDE // 2), (19, 19), 0, start, start + 35, 255, 2)


def asterisk(tile: Array, random: Random) -> None:
    for tip in random.uniform(8, 20, 5) * np.exp(2j * np.pi * random.random(5)):
        curve(tile, np.array([0, tip]), False)


def nested(tile: Array, random: Random) -> None:
    cv2.rectangle(tile, (2, 2), (SIDE - 3, SIDE - 3), 255)
    cv2.circle(tile, random.integers(12, SIDE - 12, 2).tolist(), int(random.integers(3, 8)), 255)


class Pairs(SameDifferent):
    size = SIZE

    def __init__(self, draw: Callable[[Array, Random], None]) -> None:
        self._draw = draw

    def problem(self, index: int) -> Problem:
        random, same = np.random.default_rng(index), index % 2
        tiles = np.zeros((2, SIDE, SIDE), np.uint8)
        while (tiles[0] == tiles[1]).all():
            tiles[:] = 0
            for tile in tiles:
                self._draw(tile, random)
        corners = np.zeros((2, 2), np.int64)
        while np.abs(corners[0] - corners[1]).max() <= SIDE:
            corners = random.integers(128 - SIDE, size=(2, 2))
        image = np.zeros((3, 128, 128), np.uint8)
        for tile, (top, left) in zip(tiles[[0, 1 - same]], corners, strict=True):
            image[:, top : top + SIDE, left : left + SIDE] = tile
        return Problem([image], same)


if __name__ == "__main__":
    for kind in (ellipse, star, spiral, letters, dots, lattice, dashes, asterisk, nested):
        settings = [
            make_setting(Pairs(kind), reasoner=run, fovea=None, glimpses=8)
            for run in sys.argv[1:] or ["shipped"]
        ]
        scores = [100 * evaluate(each, make_agent(each.reasoner.agent, each)).accuracy for each in settings]
        print(f"{kind.__name__:8} {np.mean(scores):5.1f}  from {min(scores):.1f} to {max(scores):.1f}")
