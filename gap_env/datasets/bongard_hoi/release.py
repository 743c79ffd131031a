"""The files of the release.

[cache/][bongard_hoi_release/]bongard_hoi_SPLIT.json    [[7 positives, 7 negatives, concept], ...]
[assets/data/]hake/images/SOURCE/...                    the photos that their records name
"""

import math
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from gap_env.arrays import Image
from gap_env.datasets.bongard_logo.base import SHOWN
from gap_env.datasets.images import decode, read_bytes
from gap_env.datasets.photos import read_json
from gap_env.errors import InputError

NOVELTIES = tuple(f"{thing}_obj_{act}_act" for thing in ("seen", "unseen") for act in ("seen", "unseen"))
SPLITS = ("train", *(f"{part}_{novelty}" for part in ("val", "test") for novelty in NOVELTIES))
ANNOTATIONS, IMAGES = "bongard_hoi_release", "hake/images"
LAYOUT = f"{ANNOTATIONS}/bongard_hoi_SPLIT.json and {IMAGES}"

_OPEN_IMAGES_SCALE = 1.6
"""Its boxes were drawn on smaller copies of the photos."""
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"


class Crop(NamedTuple):
    """One image of a problem: a photo's path below the images' folder, and the box to cut from it."""

    path: str
    box: tuple[float, ...]
    """Left, top, right and bottom, as the file has them."""


class Listing(NamedTuple):
    """A problem's entry in an annotation file."""

    split: str
    number: int
    concept: str
    sides: tuple[list[Crop], list[Crop]]
    """By label, so the negatives come first."""


def annotation_file(folder: Path, split: str) -> Path:
    """Return the path in `folder` of an official split's JSON file, whether or not it exists."""
    return folder / f"bongard_hoi_{split}.json"


def find_annotations(root: Path) -> Path:
    """Return the folder at or below `root` that holds annotation files, or raise `InputError`."""
    for folder in (root / ANNOTATIONS, root, root / "cache", root / "cache" / ANNOTATIONS):
        if any(annotation_file(folder, split).is_file() for split in SPLITS):
            return folder
    raise InputError(f"{root} has no Bongard-HOI annotations. It should hold {LAYOUT}.")


def find_images(root: Path, sample: Listing) -> Path:
    """Return the folder that holds the photos of `sample`, searching under `root` and beside it."""
    sources = {part for side in sample.sides for crop in side for part in PurePosixPath(crop.path).parts[:1]}
    for base in (root, root.absolute().parent):
        for name in (IMAGES, f"assets/data/{IMAGES}", "images", ""):
            if any((base / name / source).exists() for source in sources):
                return base / name
    raise InputError(f"{root} has no Bongard-HOI photos. {root / IMAGES} should hold {min(sources)}.")


def read_listings(folder: Path, split: str) -> list[Listing]:
    """Read the problems of an official split from its file in `folder`. A damaged one raises `InputError`."""
    path = annotation_file(folder, split)
    problems = read_json(path, _crop)
    if not isinstance(problems, list) or not problems:
        raise InputError(f"Cannot read {path}: it has no list of problems.")
    for number, problem in enumerate(problems):
        whole = isinstance(problem, list) and len(problem) > 2 and isinstance(problem[-1], str)
        if not (whole and _is_side(problem[0]) and _is_side(problem[1])):
            raise InputError(
                f"Cannot read {path}: problem {number} is not {SHOWN + 1} positives, {SHOWN + 1} negatives "
                "and a concept, with an im_path and a crop_bbox of four numbers for each photo."
            )
    # The concept is last, since a cleaned edition puts a number before it.
    return [Listing(split, number, each[-1], (each[1], each[0])) for number, each in enumerate(problems)]


def read_crop(images: Path, crop: Crop) -> Image:
    """Cut a crop from its photo under `images`, as RGB (3, height, width). An empty one is refused."""
    path = _photo(images, PurePosixPath(crop.path))
    encoded = read_bytes(path)
    if encoded.startswith(_JPEG_START):  # some are cut short, and decode once they are closed
        encoded += _JPEG_END
    photo, scale = decode(encoded, path), _OPEN_IMAGES_SCALE if "openimages" in crop.path else 1
    left, top, right, bottom = (max(int(edge * scale), 0) for edge in crop.box)
    region = photo[:, top:bottom, left:right]
    if not region.size:
        raise InputError(
            f"The crop_bbox {list(crop.box)} shows nothing of {path}, which is "
            f"{photo.shape[2]}×{photo.shape[1]}."
        )
    return region


def _photo(images: Path, path: PurePosixPath) -> Path:
    """Return a photo's path. Some of the source pic lie in the other of its train and val folders."""
    if path.parts[:1] == ("pic",) and not (images / path).exists():
        other = images / path.parent.with_name("val" if path.parent.name == "train" else "train") / path.name
        if other.exists():
            return other
    return images / path


def _crop(record: dict[str, Any]) -> Crop | None:
    path, box = record.get("im_path"), record.get("crop_bbox")
    if not (isinstance(path, str) and path.strip("./") and isinstance(box, list) and len(box) == 4):
        return None
    sound = all(isinstance(edge, int | float) and math.isfinite(edge) for edge in box)
    return Crop(path, tuple(box)) if sound else None


def _is_side(side: Any) -> bool:
    return isinstance(side, list) and len(side) == SHOWN + 1 and all(isinstance(crop, Crop) for crop in side)
