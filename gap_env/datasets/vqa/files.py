"""Splits of a folder in VQAv2's format. They share no photo."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gap_env.arrays import Image
from gap_env.datasets.base import Request, stable_seed
from gap_env.datasets.images import read_image
from gap_env.datasets.photos import shrunk
from gap_env.datasets.stored import require_full_size, stored_size
from gap_env.datasets.vqa.accuracy import commonest
from gap_env.datasets.vqa.base import GENERATED, PHOTOS, Entry, Vqa
from gap_env.datasets.vqa.release import QUESTIONS, SUBSETS, find_photo, find_questions, read_subset
from gap_env.errors import InputError, require_choice, require_folder

VOCABULARY = 3_000
UNLISTED = "<unlisted>"
"""The label of a question that no answer of the vocabulary scores on."""

_SIDE = 640
"""COCO's longest."""
_ONE_IN = 20
"""The share of training photos that are held out for validation."""


class Files(Vqa):
    """A VQAv2 split read from `root`. `answers` is the vocabulary: by default training's commonest 3,000."""

    def __init__(self, root: Path, request: Request, answers: Sequence[str] | None) -> None:
        require_folder("data", root)
        require_choice("VQA split", request.split, (*SUBSETS, "all"))
        self._root, self._entries = root, _split(root, request.split)
        # Files are in order of photo, and the start of a split should be typical of it.
        self._entries.sort(key=lambda pair: stable_seed(pair[0], pair[1].question_id, request.seed))
        self.size = stored_size(request.size, len(self._entries), "questions", request.split, root)
        subset, first = self._entries[0]
        find_photo(root, subset, first.image_id)
        if read_subset(root, subset).generated:
            super().__init__(GENERATED)
            return
        answers = _vocabulary(root) if answers is None else answers
        if not (isinstance(answers, list | tuple) and answers and all(isinstance(a, str) for a in answers)):
            raise InputError(f"answers must be a list of texts, not {answers!r:.80}.")
        super().__init__(replace(PHOTOS, answers=(*answers, UNLISTED)))
        self.shape, self.ragged, self.settled = (1, 3, _SIDE, _SIDE), True, {"answers": list(answers)}
        self.objects = False

    def entry(self, index: int) -> Entry:
        return self._entries[index][1]

    def image(self, index: int) -> Image:
        subset, entry = self._entries[index]
        path = find_photo(self._root, subset, entry.image_id)
        image = read_image(path)
        if not self.ragged:
            require_full_size(image, self, str(path))
        return shrunk(image, _SIDE)


def _split(root: Path, split: str) -> list[tuple[str, Entry]]:
    """Each entry with its subset."""
    held = [name for name, subset in SUBSETS.items() if find_questions(root, subset)]
    if not held:
        raise InputError(
            f"{root} holds neither {QUESTIONS.format(SUBSETS['train'])} nor the same for {SUBSETS['test']}, "
            "directly or under Questions. Get VQAv2 from https://visualqa.org/download.html."
        )
    carved = split in ("train", "val") and "val" not in held
    names = held if split == "all" else ["train" if carved else split]
    if names[0] not in held:
        raise InputError(
            f"The {split} split comes from {QUESTIONS.format(SUBSETS[names[0]])}, which {root} lacks. "
            f"It has {', '.join(f'{SUBSETS[name]} (split {name!r})' for name in held)}."
        )
    entries = [(SUBSETS[name], each) for name in names for each in read_subset(root, SUBSETS[name]).entries]
    if not carved:
        return entries
    # No seed enters, so that no run can validate on another's training photos.
    photos = sorted({entry.image_id for _, entry in entries}, key=lambda photo: stable_seed("val", photo))
    if len(photos) == 1 and split == "val":
        raise InputError(f"{root} has one training photo, so none can be held out for the val split.")
    aside = set(photos[: max(len(photos) // _ONE_IN, len(photos) > 1)])
    return [pair for pair in entries if (pair[1].image_id in aside) == (split == "val")]


def _vocabulary(root: Path) -> list[str]:
    if not find_questions(root, SUBSETS["train"]):
        raise InputError(
            f"The answers to choose from come from {SUBSETS['train']}, which {root} lacks. "
            "Pass a reasoner that was trained on photos, which brings its own, or a list as answers."
        )
    return commonest((answer for _, entry in _split(root, "train") for answer in entry.answers), VOCABULARY)
