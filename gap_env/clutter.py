"""Distracting fragments on a dataset's panels."""

import zlib
from dataclasses import replace

import cv2
import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.appearance import ground_levels
from gap_env.datasets.base import Dataset, Problem, View, stable_seed
from gap_env.datasets.validation import read_problem
from gap_env.errors import InputError, require_count
from gap_env.jit import kernel
from gap_env.sampling import problem_count

MOST_CLUTTER = 256
_ACROSS = 10
"""A fragment's side is the panel's longer one divided by this."""
_AREA = 3
"""A fragment has at most this × its side in pixels, so that no piece of a solid passes for a small one."""
_CONTRAST, _EDGE = 24, 10
"""Levels by which an object differs from a flat ground, and changes between two pixels on a shaded one."""
_TRIES = 40
"""For each fragment: to cut it, and to place it."""
_DONOR_POOL_SIZE = 32
"""Fragments are cut from the first problems of the dataset, up to this many."""
_MAX_DONOR_ATTEMPTS = 12


def objection_to_clutter(dataset: Dataset) -> str | None:
    """Why a dataset takes no clutter, or `None` if it does."""
    if not (dataset.inverted or dataset.objects or dataset.settled.get("ground") == "dark"):
        return "Clutter needs objects on a plain ground. On photographs it could cover the evidence."
    if any(task.tracks for task in dataset.tasks):
        return "Clutter has no place in a scene of moving bodies, where it would pass for one."
    return None


def require_clutter(dataset: Dataset, clutter: int) -> None:
    """Refuse clutter where there is no ground to put it on."""
    require_count("clutter", clutter, 0, MOST_CLUTTER)
    if clutter and (objection := objection_to_clutter(dataset)):
        raise InputError(objection)


class Cluttered(View):
    """A dataset with `count` fragments on each panel, or fewer if that many do not fit.

    A fragment is a piece of an object of another problem, the donor, mirrored or rotated at random. Pieces of
    the problem's own objects would reveal its label by their area, shape and color. A fragment is never a
    whole object, and touches neither an object nor another fragment, so the label stays as it was.
    """

    def __init__(self, source: Dataset, count: int) -> None:
        require_clutter(source, count)
        super().__init__(source)
        self._count = count

    def problem(self, index: int) -> Problem:
        problem = read_problem(self.source, index)
        panels = [np.ascontiguousarray(panel) for panel in problem.panels]
        random = np.random.default_rng(stable_seed("clutter", index, zlib.crc32(panels[0].data)))
        donors = self._sample_donor_panels(index, random)
        if not donors:
            return problem
        cluttered = []
        for panel_index, panel in enumerate(panels):
            donor, donor_mask = donors[panel_index % len(donors)]
            side = max(max(panel.shape[1:]) // _ACROSS, 3)
            draws = random.integers(2**31, size=(self._count, _TRIES, 4))
            cluttered.append(panel.copy())
            occupancy = _taken(_objects(panel, self.inverted), side, self.inverted)
            donor_occupancy = cv2.resize(
                _taken(donor_mask, side, self.inverted),
                occupancy.shape[::-1],
                interpolation=cv2.INTER_NEAREST,
            )
            _scatter(cluttered[-1], occupancy, donor, donor_mask, donor_occupancy, side, draws)
        return replace(problem, panels=cluttered)

    def _sample_donor_panels(self, index: int, rng: np.random.Generator) -> list[tuple[Image, Array]]:
        """Return the non-blank panels of a donor for the problem `index`, shuffled, with their object masks.

        The donor precedes `index`, so truncating the dataset changes no fragment. The pool is bounded, so the
        donor is independent of the label even if the dataset is sorted by label. After a blank donor, the
        donor index doubles.
        """
        first_index = int(rng.integers(min(max(index, 1), _DONOR_POOL_SIZE)))
        for attempt in range(_MAX_DONOR_ATTEMPTS):
            donor = read_problem(
                self.source, ((first_index + 1) * 2**attempt - 1) % problem_count(self.source)
            )
            panels = [np.ascontiguousarray(donor.panels[k]) for k in rng.permutation(len(donor.panels))]
            if donors := [
                (panel, mask) for panel in panels if (mask := _objects(panel, self.inverted)).any()
            ]:
                return donors
        return []


def _objects(panel: Image, drawn: bool) -> Array:
    """Which pixels belong to objects. A shaded ground has no sharp edges, and is grey or of one colour."""
    difference = panel - np.array(ground_levels(panel), np.int16)[:, None, None]
    if drawn:
        return np.asarray(np.abs(difference).max(0) > _CONTRAST).view(np.uint8)
    edges = cv2.morphologyEx(panel.max(0), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > _EDGE
    return np.asarray(edges | (np.ptp(difference, 0) > _CONTRAST)).view(np.uint8)


def _taken(mask: Array, side: int, drawn: bool) -> Array:
    """2 on objects and in a margin around them, 1 inside a drawn outline, and 0 on the free ground."""
    margin = 2 * (side // 4) + 1
    near = cv2.dilate(mask, np.ones((margin, margin), np.uint8))
    enclosed = near.copy()
    cv2.fillPoly(enclosed, cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], (1,))
    return np.asarray(enclosed + (near if drawn else enclosed))


@kernel
def _scatter(
    panel: Image, taken: Array, donor: Image, mask: Array, donor_occupancy: Array, side: int, draws: Array
) -> None:
    """Paste a fragment for each row of `draws`: on the free ground or, failing that, inside an outline.

    A fragment is kept if a random search places it on `donor_occupancy`, and then gets an exhaustive search
    on `taken`. So the fragment count does not reveal the panel's free area, which may depend on the label.
    """
    inked, piece = np.flatnonzero(mask), np.empty((side, side), np.bool_)
    if len(inked) == 0 or min(taken.shape[0], taken.shape[1]) < side:
        return
    for fragment in range(len(draws)):
        for attempt in range(draws.shape[1]):
            middle = inked[draws[fragment, attempt, 0] % len(inked)]
            top, left = middle // mask.shape[1] - side // 2, middle % mask.shape[1] - side // 2
            if not _cut(mask, top, left, piece) and piece.sum() >= side // 2 > _enclosed(piece):
                ys, xs = np.nonzero(piece)
                _place(panel, taken, donor, donor_occupancy, ys + top, xs + left, draws[fragment])
                break


@kernel
def _place(
    panel: Image, taken: Array, donor: Image, donor_occupancy: Array, ys: Array, xs: Array, draws: Array
) -> None:
    """Copy the donor's pixels (`ys`, `xs`), mirrored and rotated, to a free position on `panel`."""
    turn = draws[0, 1]
    rows, columns = (xs.copy(), ys.copy()) if turn & 4 else (ys.copy(), xs.copy())
    rows = rows.max() - rows if turn & 1 else rows - rows.min()
    columns = columns.max() - columns if turn & 2 else columns - columns.min()
    if _reserve_position(donor_occupancy, rows, columns, draws, False)[0] < 0:
        return
    top, left = _reserve_position(taken, rows, columns, draws, True)
    if top >= 0:
        for k in range(len(rows)):
            panel[:, top + rows[k], left + columns[k]] = donor[:, ys[k], xs[k]]


@kernel
def _reserve_position(
    occupancy: Array, rows: Array, columns: Array, draws: Array, exhaustive: bool
) -> tuple[int, int]:
    """Mark a free position for the pixels (`rows`, `columns`), and return its top and left, or (-1, -1).

    It tries the positions in `draws` on the background, then inside outlines, and then, if `exhaustive`, all.
    """
    height, width = rows.max() + 1, columns.max() + 1
    top_count, left_count = occupancy.shape[0] - height + 1, occupancy.shape[1] - width + 1
    for attempt in range(2 * len(draws) + exhaustive * top_count * left_count):
        if attempt < 2 * len(draws):
            top, left = draws[attempt % len(draws), 2], draws[attempt % len(draws), 3]
        else:
            top, left = draws[0, 2] + attempt // left_count, draws[0, 3] + attempt
        top, left, max_level = top % top_count, left % left_count, int(attempt >= len(draws))
        if _is_free(occupancy[top : top + height, left : left + width], max_level):
            for k in range(len(rows)):
                y, x = top + rows[k], left + columns[k]
                occupancy[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3] = 2
            return top, left
    return -1, -1


@kernel
def _is_free(window: Array, max_level: int) -> bool:
    for y in range(window.shape[0]):
        for x in range(window.shape[1]):
            if window[y, x] > max_level:
                return False
    return True


@kernel
def _cut(mask: Array, top: int, left: int, piece: Array) -> bool:
    """Fill `piece` with what hangs together with its middle pixel. Returns whether nothing was cut off."""
    side, whole, area = len(piece), True, 1
    piece[:] = False
    piece[side // 2, side // 2] = True
    waiting = [(side // 2, side // 2)]
    while waiting:
        row, column = waiting.pop()
        for y in range(max(row - 1, -top), min(row + 2, mask.shape[0] - top)):
            for x in range(max(column - 1, -left), min(column + 2, mask.shape[1] - left)):
                if not mask[top + y, left + x]:
                    continue
                if not (0 <= y < side and 0 <= x < side):
                    whole = False
                elif not piece[y, x]:
                    if area == _AREA * side:
                        return False
                    piece[y, x], area = True, area + 1
                    waiting.append((y, x))
    return whole


@kernel
def _enclosed(piece: Array) -> int:
    """How many blank pixels have the piece on all four sides. A closed outline could pass for an object."""
    count = 0
    for y in range(1, len(piece) - 1):
        for x in range(1, len(piece) - 1):
            if not piece[y, x] and piece[y, :x].any() and piece[y, x:].any():
                count += 1 if piece[:y, x].any() and piece[y:, x].any() else 0
    return count
