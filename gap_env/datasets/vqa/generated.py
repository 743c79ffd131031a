"""Generated questions about scenes from CLEVR-ART's renderer."""

from functools import lru_cache
from random import Random

from gap_env.arrays import Image
from gap_env.datasets.base import Request, stable_seed
from gap_env.datasets.clevr_art import composite, stage
from gap_env.datasets.clevr_art.objects import Solid, Thing
from gap_env.datasets.vqa.base import GENERATED, Entry, Vqa
from gap_env.datasets.vqa.questions import KINDS, Draft
from gap_env.errors import require_choice

_SIZES: dict[str, int | None] = {"train": None, "val": 2_000, "test": 10_000}
_OWNERS = ("train", "train", "val", "test")
"""The split of a scene, by its hash. No seed enters, so that no run can test on another's training scenes."""
_LIGHTINGS = 3
"""Fewer than the renderer has, since each costs seconds on a cold cache."""
_SOLID = ("medium", "rubber")
"""Not large and metal, or joint training would show CLEVR-ART's test objects."""
_ANSWER_TYPES = {"existence": "yes/no", "count": "number"}
_HUMANS = 10


class Generated(Vqa):
    """A split of generated questions about rendered solids. The kinds of question take turns."""

    def __init__(self, request: Request) -> None:
        require_choice("VQA split", request.split, _SIZES)
        super().__init__(GENERATED)
        self.size = request.size or _SIZES[request.split]
        self._split = request.split
        self._seed = request.seed

    def draft(self, index: int) -> Draft:
        """Return the question, answer and scene of problem `index`, without rendering it."""
        return _draft(self._split, self._seed, index)

    def entry(self, index: int) -> Entry:
        (question, answer, _), kind = self.draft(index), _kind(index)
        return Entry(index, index, question, (answer,) * _HUMANS, kind, _ANSWER_TYPES.get(kind, "other"))

    def image(self, index: int) -> Image:
        scene, seed = self.draft(index).scene, stable_seed("VQA", "image", self._split, self._seed, index)
        pairs = zip(scene["colour"], scene["shape"], strict=True)
        things = [Thing(colour, Solid(shape, *_SOLID)) for colour, shape in pairs]
        return composite.compose(things, stage.jittered_slots(1, len(things), seed)[0], seed % _LIGHTINGS)


def _kind(index: int) -> str:
    return list(KINDS)[index % len(KINDS)]


@lru_cache(maxsize=1)  # a problem's entry and image are asked for in turn
def _draft(split: str, seed: int, index: int) -> Draft:
    random = Random(stable_seed("VQA", split, seed, index))
    while True:
        draft = KINDS[_kind(index)](random, random.choice((4, 6)))
        if _OWNERS[stable_seed(*draft.scene["colour"], *draft.scene["shape"]) % len(_OWNERS)] == split:
            return draft
