"""ART splits, composed on demand."""

from collections.abc import Sequence

import cv2
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.art import glyphs
from gap_env.datasets.art.problems import CAP, Arranged, ProblemSet, balanced_count, most_panels
from gap_env.datasets.art.randomness import uniforms
from gap_env.datasets.art.rules import RULES
from gap_env.datasets.base import Request, Task, stable_seed
from gap_env.errors import InputError, require_choice, require_count

VALIDATION = 2_000

_GLIMPSES = {"sd": 20, "rmts": 20, "dist3": 35, "id": 35}
_CANVAS, _SIDE = 160, 128
_CENTRES = {  # (row, column) on the canvas, by the number of glyphs
    len(rows) * len(columns): np.array([(row, column) for row in rows for column in columns])
    for rows, columns in [((80,), (40, 120)), ((40, 120), (40, 120)), ((40, 120), (40, 88, 136))]
}


class Generated(Arranged):
    """An ART split, drawn from glyphs. `holdout` of them are kept out of training, for the test."""

    separate = True
    inverted = True

    def __init__(self, tasks: tuple[Task, ...], request: Request, holdout: int) -> None:
        require_choice("ART split", request.split, ("train", "val", "test"))
        require_count("holdout", holdout, 0)
        sets = [_problem_set(task.name, request.split, int(holdout), request.seed) for task in tasks]
        super().__init__(tasks, sets, request)
        self.shape = (most_panels(tasks), 1, _SIDE, _SIDE)
        self.glimpses = max(_GLIMPSES[task.name] for task in tasks)
        self.glyphs = glyphs.font_glyphs() if request.data is None else glyphs.read_glyphs(request.data)

    def _draw(self, scenes: list[list[int]], jitter: int) -> Sequence[Image]:
        centres, side = _CENTRES[len(scenes[0])], glyphs.SIDE
        shifts = (10 * uniforms(len(scenes) * centres.size, jitter)).astype(np.int64) - 5
        corners = centres + shifts.reshape(-1, *centres.shape) - side // 2
        panels = np.empty((len(scenes), 1, _SIDE, _SIDE), np.uint8)
        for panel, scene, places in zip(panels, scenes, corners.tolist(), strict=True):
            canvas = np.zeros((_CANVAS, _CANVAS), np.uint8)
            for glyph, (top, left) in zip(scene, places, strict=True):
                canvas[top : top + side, left : left + side] = self.glyphs[glyph]
            cv2.resize(canvas, (_SIDE, _SIDE), panel[0], interpolation=cv2.INTER_LINEAR)
        return list(panels)


def _problem_set(task: str, split: str, holdout: int, seed: int) -> ProblemSet:
    least = max(rule.letters for rule in RULES[task])
    if holdout and not least <= holdout <= glyphs.COUNT - least:
        raise InputError(
            f"holdout={holdout} leaves too few glyphs: {task} needs {least} for training and {least} for "
            f"testing. Choose 0, or from {least} to {glyphs.COUNT - least}."
        )
    order = sorted(range(glyphs.COUNT), key=lambda glyph: stable_seed("glyph", glyph, seed))
    familiar, novel = order[holdout:], order[:holdout] or order
    train, test = (min(balanced_count(task, len(objects)), CAP) for objects in (familiar, novel))
    if (task, holdout) == ("sd", 0):
        test = balanced_count(task, glyphs.COUNT) // 20
        train = 19 * test
    if split == "test":
        return ProblemSet(task, novel, test, stable_seed("test", seed) if holdout else seed)
    reserved = 0 if holdout else test
    if split == "train":
        return ProblemSet(task, familiar, train, seed, reserved)
    return ProblemSet(task, familiar, VALIDATION, seed, reserved, taken=train)
