"""A digit somewhere on a canvas, among pieces of others."""

import hashlib

import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.base import Dataset, Problem, Request, Task
from gap_env.datasets.mnist.files import SIDE, Digits
from gap_env.datasets.stored import stored_size
from gap_env.jit import kernel

CANVASES = {"centred": (SIDE, 0), "translated": (60, 0), "cluttered-60": (60, 4), "cluttered-100": (100, 8)}
"""Each task's side, and its number of pieces."""
TASKS = tuple(Task("MNIST", name, tuple("0123456789")) for name in CANVASES)
PIECE = 8
"""A piece's side."""


class Canvases(Dataset):
    """Tasks take turns. Training is endless, and puts each digit in a new place every time that it comes."""

    glimpses = 6
    inverted = True
    objects = False  # a digit is a class to recognise, and its pieces are no objects to relate

    def __init__(self, tasks: tuple[Task, ...], digits: Digits, request: Request) -> None:
        sides = {CANVASES[task.name][0] for task in tasks}
        self.tasks, self.shape, self.ragged = tasks, (1, 1, max(sides), max(sides)), len(sides) > 1
        self._digits, self._stream, self.size = digits, f"{request.split}/{request.seed}", request.size
        if request.split != "train":
            held = len(digits.labels) * len(tasks)
            self.size = stored_size(request.size, held, "problems", request.split, request.data)

    def problem(self, index: int) -> Problem:
        position, task = divmod(int(index), len(self.tasks))
        name, number = self.tasks[task].name, position % len(self._digits.labels)
        side, pieces = CANVASES[name]
        # From a hash, so that no library's version changes them.
        noise = hashlib.shake_128(f"{name}/{self._stream}/{position}".encode()).digest(4 * (2 + 5 * pieces))
        canvas = _compose(self._digits.images, number, side, np.frombuffer(noise, "<u4"))
        return Problem([canvas], int(self._digits.labels[number]), task)


@kernel
def _compose(images: Array, number: int, side: int, draws: Array) -> Image:
    """Two draws place the digit. Five more choose another digit, a piece of it, and that piece's place."""
    canvas = np.zeros((1, side, side), np.uint8)
    top, left = draws[0] % (side - SIDE + 1), draws[1] % (side - SIDE + 1)
    canvas[0, top : top + SIDE, left : left + SIDE] = images[number]
    for k in range(2, len(draws), 5):
        other = (number + 1 + draws[k] % max(len(images) - 1, 1)) % len(images)
        row, column = draws[k + 1] % (SIDE - PIECE + 1), draws[k + 2] % (SIDE - PIECE + 1)
        top, left = draws[k + 3] % (side - PIECE + 1), draws[k + 4] % (side - PIECE + 1)
        for y in range(PIECE):
            for x in range(PIECE):
                both = np.int64(canvas[0, top + y, left + x]) + images[other, row + y, column + x]
                canvas[0, top + y, left + x] = min(both, 255)
    return canvas
