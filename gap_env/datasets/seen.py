"""Which problems a run has seen, known by their content, so that none of them enters a held-out score."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import count, islice
from typing import Any

import numpy as np

from gap_env.arrays import Array, Floats, Image, Ints
from gap_env.datasets.base import MOST_PROBLEMS, Dataset, Problem, View, stable_seed
from gap_env.datasets.images import with_channels
from gap_env.datasets.validation import read_problem
from gap_env.errors import InputError, require_count
from gap_env.perception.overview import resized

SKETCH = 32
FINGERPRINT = np.dtype([("digest", "<i8"), ("kind", "<i8"), ("lossy", "?"), ("sketch", "<f2", SKETCH)])
"""A problem's `digest` is a hash of its pixels, and its `kind` of its answer and size. The `sketch` is a few
random projections of its image, which compression hardly moves, and from which no picture can be made."""

_NEAR = 0.25
"""How far compression may move a sketch, as a share of its length."""
_CLEARLY = 2.5
"""How many times nearer than any other a seen image must be, to count as the same one."""
_TWINS = 3
"""How many seen images may be copies of each other, and together be clearly nearer than the rest."""
_MAX_CONSECUTIVE_SEEN = 100
"""An unbounded split with this many seen problems in a row counts as the run's own training stream."""


def fingerprint(data: Dataset, index: int) -> Array:
    """One problem's `FINGERPRINT`. The order of its panels, which a seed may shuffle, does not enter."""
    problem = read_problem(data, index)
    task, shapes = data.tasks[problem.task], sorted(panel.shape for panel in problem.panels)
    pixels = sorted(hashlib.sha256(panel.tobytes()).hexdigest() for panel in problem.panels)
    answer = task.answers[problem.label].casefold() if task.kind == "class" else ""
    asked = ascii((task.key, problem.question, shapes))
    single = len(problem.panels) == 1
    sketch = _sketch(problem.panels[0]) if single else np.zeros(SKETCH)
    digest, kind = stable_seed(asked, *pixels) >> 1, stable_seed(asked, ascii(answer)) >> 32
    return np.array((digest, kind, single and data.lossy(index), sketch), FINGERPRINT)


def fingerprints(data: Dataset, indices: Iterable[int] | None = None) -> Array:
    """Those of a finite dataset's problems, or of some. Each is read whole, so a damaged file is named."""
    indices = range(data.size or 0) if indices is None else indices
    return np.fromiter((fingerprint(data, index) for index in indices), FINGERPRINT)


def checksum(prints: Array) -> str:
    """A short text that changes when any of these problems' pixels, answers or order does."""
    return hashlib.sha256(prints["digest"].tobytes() + prints["kind"].tobytes()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Seen:
    """The problems that a run was trained or validated on."""

    prints: Array
    """A `FINGERPRINT` for each."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The `settled` options with which they were read."""
    collection: str | None = None
    """The `collection` that they came from."""

    def __contains__(self, other: Array) -> bool:
        """Whether a fingerprint is that of a seen problem, or of a copy that was compressed or scaled."""
        place = np.searchsorted(self._distinct["digest"], other["digest"])
        if place < len(self._distinct) and self._distinct["digest"][place] == other["digest"]:
            return True
        reach = _NEAR * float(np.linalg.norm(other["sketch"].astype(float)))
        if not (reach and len(self.prints) and (other["lossy"] or self._any_lossy)):
            return False
        gaps, nearest = self._tree.query(_points(other), _TWINS + 1, distance_upper_bound=reach * _CLEARLY)
        alike = ((gaps[:-1] <= reach) & (gaps[:-1] * _CLEARLY <= gaps[1:])).any()
        return bool(alike and (other["lossy"] or self._distinct["lossy"][nearest[0]]))

    @cached_property
    def _distinct(self) -> Array:
        """In the order of their digests."""
        return np.asarray(self.prints[np.unique(self.prints["digest"], return_index=True)[1]])

    @cached_property
    def _any_lossy(self) -> bool:
        return bool(self.prints["lossy"].any())

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to import

        return KDTree(_points(self._distinct))


class Subset(View):
    """Some of a dataset's problems."""

    def __init__(self, source: Dataset, indices: Ints | range, left_out: int = 0) -> None:
        super().__init__(source)
        self.indices, self.size, self.left_out = indices, len(indices), source.left_out + left_out

    def problem(self, index: int) -> Problem:
        return self.source.problem(int(self.indices[index]))

    def origin(self, index: int) -> str:
        return self.source.origin(int(self.indices[index]))

    def original_size(self, index: int) -> tuple[int, int] | None:
        return self.source.original_size(int(self.indices[index]))

    def lossy(self, index: int) -> bool:
        return self.source.lossy(int(self.indices[index]))

    def read_as(self, options: Mapping[str, Any]) -> Dataset:
        return Subset(self.source.read_as(options), self.indices, self.left_out - self.source.left_out)


def unseen(data: Dataset, runs: Sequence[Seen], size: int | None = None) -> Dataset:
    """The first `size` problems of `data` that none of these runs has seen, or all such problems.

    Unbounded `data` without a `size` is returned as it is, unless it repeats the training problems.
    """
    if size is not None:
        require_count("size", size, most=MOST_PROBLEMS)
    elif data.size is None:
        next(_unseen_indices(data, runs))
        return data
    kept = np.fromiter(islice(_unseen_indices(data, runs), size), np.int64)
    passed = int(kept[-1]) + 1 if len(kept) == size else data.size or 0
    if len(kept) < (size or 1):
        fault = f"The split has {len(kept):,} problems to score" + (f", not {size:,}." if size else ".")
        if passed > len(kept):
            fault += f" The run has seen the other {passed - len(kept):,}: for those, ask for train or val."
            fault += " To score new problems, give data that it was not trained on."
        raise InputError(fault)
    return data if len(kept) == data.size else Subset(data, kept, passed - len(kept))


def _unseen_indices(data: Dataset, runs: Sequence[Seen]) -> Iterator[int]:
    views = [data.read_as(run.options) for run in runs]
    last_unseen = -1
    for index in count() if data.size is None else range(data.size):
        if not any(fingerprint(view, index) in run for view, run in zip(views, runs, strict=True)):
            last_unseen = index
            yield index
        elif data.size is None and index - last_unseen == _MAX_CONSECUTIVE_SEEN:
            raise InputError(
                f"The run has seen problems {last_unseen + 1:,} to {index:,} of this unbounded dataset, so "
                "it is the training data. Give another dataset to score, or ask for the split train."
            )


def _points(prints: Array) -> Array:
    """Sketches, with one more axis along which problems of different kinds lie far apart."""
    return np.concatenate([prints["sketch"], prints["kind"][..., None] * 1e4], -1)


def _sketch(panel: Image) -> Floats:
    """Averaging a few pixels first removes most of what compression adds, and keeps small objects."""
    factor = 2 if min(panel.shape[1:]) < 128 else 4
    height, width = (max(side // factor, 1) for side in panel.shape[1:])
    small = resized(with_channels(np.ascontiguousarray(panel), 1), height, width)[0].astype(np.float32)
    small -= small.mean()
    return np.asarray(((_directions(height, "rows") @ small) * _directions(width, "columns")).sum(1))


@lru_cache(maxsize=256)
def _directions(length: int, axis: str) -> Floats:
    """Random unit vectors, (SKETCH, length). They come from a hash, so no library's version changes them."""
    noise = np.frombuffer(hashlib.shake_128(axis.encode()).digest(SKETCH * length), np.uint8)
    return np.asarray(((noise & 1) * 2.0 - 1).reshape(SKETCH, length) / length**0.5, np.float32)
