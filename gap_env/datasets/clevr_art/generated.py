"""CLEVR-ART splits, rendered on demand."""

from collections.abc import Sequence

from gap_env.arrays import Image
from gap_env.datasets.art.problems import CAP, Arranged, ProblemSet
from gap_env.datasets.base import Request, Task, stable_seed
from gap_env.datasets.clevr_art import composite, full, stage
from gap_env.datasets.clevr_art.base import ClevrArt
from gap_env.datasets.clevr_art.objects import OBJECTS, listed_as
from gap_env.errors import require_choice

VALIDATION = 1_000

_RENDERERS = {"composite": composite.draw, "full": full.draw}
_MIXES = {"balanced": (1, 1), "original": (27, 73)}  # same and different, in rmts


class Generated(Arranged, ClevrArt):
    """A rendered CLEVR-ART split.

    `mix` is "balanced", or "original" for 27% same and 73% different in rmts. `renderer` is "composite",
    which is fast, or "full", which traces each panel whole.
    """

    def __init__(
        self, tasks: tuple[Task, ...], request: Request, mix: str = "balanced", renderer: str = "composite"
    ) -> None:
        require_choice("CLEVR-ART split", request.split, OBJECTS)
        require_choice("mix", mix, _MIXES)
        require_choice("renderer", renderer, _RENDERERS)
        self._things, self._renderer = OBJECTS[request.split], _RENDERERS[renderer]
        self._listed = listed_as(request.split)
        Arranged.__init__(
            self, tasks, [self._problem_set(task.name, request.seed, mix) for task in tasks], request
        )
        ClevrArt.__init__(self, tasks)

    def _problem_set(self, task: str, seed: int, mix: str) -> ProblemSet:
        # Validation comes first in the list, since training alone would use up the "same" problems of rmts.
        count, seed, reserved = {
            "val": (VALIDATION, seed, 0),
            "train": (CAP, seed, VALIDATION),
            "test": (CAP, stable_seed("test", seed), 0),
        }[self._listed]
        weights = _MIXES[mix] if task == "rmts" else (1, 1, 1)
        return ProblemSet(task, list(range(len(self._things))), count, seed, reserved, weights=weights)

    def listing(self, index: int) -> list[Sequence[int]]:
        scenes = self.arrangement(index).scenes
        shown = 2 if len(scenes) == 2 else 5
        order = scenes[0][:shown] + [thing for scene in scenes for thing in scene[shown:]]
        return [OBJECTS[self._listed][thing].indices for thing in order]

    def _draw(self, scenes: list[list[int]], jitter: int) -> Sequence[Image]:
        places = stage.jittered_slots(len(scenes), len(scenes[0]), jitter)
        return self._renderer([[self._things[thing] for thing in scene] for scene in scenes], places, jitter)
