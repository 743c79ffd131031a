"""Splits of a folder in Bongard-HOI's format."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from gap_env.datasets.base import Dataset, Request, Task, stable_seed
from gap_env.datasets.bongard_hoi import release
from gap_env.datasets.bongard_hoi.release import Listing
from gap_env.datasets.bongard_logo.base import SHOWN, Bongard, Puzzle
from gap_env.datasets.images import write_image
from gap_env.datasets.photos import shrunk
from gap_env.datasets.stored import exporting, in_turns, stored_size
from gap_env.errors import InputError, require_choice, require_folder

TASKS = (Task("BongardHOI", "interaction", ("negative", "positive")),)

_SIDE = 256
"""Crops are shrunk to this, since every episode in a batch holds 13 of them."""
_MIXES = ("val", "test")


class Files(Bongard):
    """A split of the Bongard-HOI release under `root`. "val" and "test" mix their four files equally."""

    tasks = TASKS
    shape = (Bongard.shape[0], 3, _SIDE, _SIDE)
    ragged = True
    inverted = False
    flippable = False  # flips would also stand people on their heads
    glimpses = 4

    def __init__(self, root: Path, request: Request) -> None:
        require_folder("data", root)
        require_choice("Bongard-HOI split", request.split, (*release.SPLITS, *_MIXES, "all"))
        folder, self._seed = release.find_annotations(root), request.seed
        lists = [release.read_listings(folder, split) for split in _parts(folder, request.split)]
        for listings in lists:  # the start of a split should be typical of it, in whatever order its file is
            listings.sort(key=lambda each: stable_seed(each.split, each.number, request.seed))
        # Published scores are the mean over the four files, whatever their lengths.
        each = min(map(len, lists)) if request.split in _MIXES else None
        self.listings = [listing for _, listing in in_turns([listings[:each] for listings in lists])]
        self.size = stored_size(request.size, 2 * len(self.listings), "queries", request.split, root)
        self._images = release.find_images(root, self.listings[0])

    def puzzle(self, number: int) -> Puzzle:
        listing = self.listings[number]
        images = np.empty((2, SHOWN + 1), object)  # they differ in size
        for label, crops in enumerate(listing.sides):
            for k, place in enumerate(self._order(listing, label)):
                images[label, k] = shrunk(release.read_crop(self._images, crops[place]), _SIDE)
                images[label, k].flags.writeable = False  # the other query's problem shares them
        return Puzzle(0, f"{listing.concept}_{listing.number}", listing.split, images)

    def _order(self, listing: Listing, label: int) -> list[int]:
        """Official training shuffles each side, so that any photo may be the query."""
        places = list(range(SHOWN + 1))
        if listing.split == "train":
            places.sort(key=lambda place: stable_seed(listing.number, label, place, self._seed))
        return places


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a split's whole puzzles under `root`, each in its official split, with a PNG file per crop."""
    assert isinstance(dataset, Files)
    folder, names = root / release.ANNOTATIONS, sorted({listing.split for listing in dataset.listings})
    with exporting(dataset, [release.annotation_file(folder, name) for name in names]) as indices:
        files = defaultdict(list)
        for index in indices[::2]:
            listing, images = dataset.listings[index // 2], dataset.puzzle(index // 2).images
            sides: list[list[dict[str, Any]]] = [[], []]
            for label, k in np.ndindex(2, SHOWN + 1):
                image, path = images[label, k], f"./crops/{listing.split}/{listing.number}-{label}-{k}.png"
                write_image(root / release.IMAGES / path, image)
                sides[label].append({"im_path": path, "crop_bbox": [0, 0, image.shape[2], image.shape[1]]})
            files[listing.split].append([sides[1], sides[0], listing.concept])
        folder.mkdir(exist_ok=True)
        for name, problems in files.items():
            release.annotation_file(folder, name).write_text(json.dumps(problems), encoding="utf-8")


def _parts(folder: Path, split: str) -> list[str]:
    """The official splits that make up one of ours."""
    held = [name for name in release.SPLITS if release.annotation_file(folder, name).is_file()]
    wanted = held if split == "all" else [name for name in release.SPLITS if name.startswith(split)]
    if missing := [release.annotation_file(folder, name).name for name in wanted if name not in held]:
        raise InputError(
            f"The {split} split needs {', '.join(missing)}, which {folder} lacks. "
            f"Choose from: {', '.join([*held, 'all'])}."
        )
    return wanted
