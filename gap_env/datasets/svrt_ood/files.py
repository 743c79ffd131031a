"""Splits read from disk, and written to it."""

from collections import Counter
from itertools import zip_longest
from pathlib import Path

from gap_env.datasets.appearance import Appearance
from gap_env.datasets.base import Dataset, Problem, Request
from gap_env.datasets.images import decode, is_lossy, read_bytes, write_drawing
from gap_env.datasets.stored import require_full_size, stored_size
from gap_env.datasets.svrt.files import File, alternate, task_folders
from gap_env.datasets.svrt_ood.catalogue import FAMILIAR_SPLITS, SETS, TEST_SPLITS, SameDifferent
from gap_env.datasets.svrt_ood.familiar import Familiar
from gap_env.datasets.svrt_ood.layouts import EXPECTED, ORIGINAL, Sample, find_sets, list_samples
from gap_env.errors import InputError


class Files(SameDifferent):
    """Sets take turns. Only the split "all" goes on once the smallest is used up."""

    def __init__(self, sets: dict[str, list[Sample]], request: Request) -> None:
        columns = [_shuffled(samples, name, request.seed) for name, samples in sets.items()]
        rows = zip_longest(*columns) if request.split == "all" else zip(*columns, strict=False)
        self.samples = [(name, each) for row in rows for name, each in zip(sets, row, strict=True) if each]
        self.size = stored_size(request.size, len(self.samples), "images", request.split, request.data)
        self._appearance = Appearance.of(self)

    def origin(self, index: int) -> str:
        return self.samples[index][1].origin

    def all_origins(self) -> list[str]:
        return [sample.origin for _, sample in self.samples]

    def lossy(self, index: int) -> bool:
        return is_lossy(self.origin(index))

    def problem(self, index: int) -> Problem:
        _, (_, label, origin, encoded) = self.samples[index]
        image = decode(read_bytes(Path(origin)) if encoded is None else encoded, origin)
        require_full_size(image, self, origin)
        return Problem([self._appearance.apply(image, self.lossy(index))], label)


def read(root: Path, request: Request) -> Dataset:
    """Load the requested split from the sets at or below `root`. A missing set raises `InputError`."""
    found = find_sets(root)
    if request.split in FAMILIAR_SPLITS:
        return _read_familiar(root, found, request)
    held = tuple(name for name in SETS if (name, "test") in found)
    if not held:
        raise InputError(f"{root} holds no SVRT-OOD test set. Expected {EXPECTED}.")
    names = TEST_SPLITS.get(request.split, held)
    if missing := [name for name in names if name not in held]:
        raise InputError(
            f"{root} has no test set {', '.join(missing)}. Choose a split from: {', '.join(held)}, all."
        )
    return Files({name: list_samples(found[name, "test"], "test") for name in names}, request)


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root` in the GAP authors' layout: NAME_SPLIT/sample_L_I.png."""
    names, part = ((ORIGINAL,), split) if split in FAMILIAR_SPLITS else (TEST_SPLITS.get(split, SETS), "test")
    written: Counter[str] = Counter()
    for index in range(dataset.size or 0):
        name = dataset.samples[index][0] if isinstance(dataset, Files) else names[index % len(names)]
        problem = dataset.problem(index)
        path = root / f"{name}_{part}" / f"sample_{problem.label}_{written[name]:04}.png"
        write_drawing(path, problem.panels[0])
        written[name] += 1


def _read_familiar(root: Path, found: dict[tuple[str, str], Path], request: Request) -> Dataset:
    if path := found.get((ORIGINAL, request.split)):
        return Files({ORIGINAL: list_samples(path, request.split)}, request)
    lack = f"{root} has no SVRT task 1 images for the {request.split} split"
    # Taking one split from each kind of layout could put an image in both.
    if any((ORIGINAL, split) in found for split in FAMILIAR_SPLITS):
        raise InputError(f"{lack}. Add them in the layout of the other split.")
    try:
        task_folders(root)
    except InputError as error:
        raise InputError(
            f"{lack}. Expected original_{request.split}/, original_{request.split}.tfrecords, svrt1_sd/ "
            "or one results_problem_1/. Leave data out to generate them."
        ) from error
    return Familiar(request)


def _shuffled(samples: list[Sample], name: str, seed: int) -> list[Sample]:
    by_file = {File(sample.number, sample.label, sample.origin): sample for sample in samples}
    return [by_file[file] for file in alternate(list(by_file), name, seed)]
