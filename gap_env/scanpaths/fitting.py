"""A scanpath table, matched with a split's images."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gap_env.arrays import Floats, Ints
from gap_env.datasets import Dataset
from gap_env.datasets.folder.finder import Finder
from gap_env.errors import InputError
from gap_env.sampling import problem_count
from gap_env.scanpaths.grouping import check_single_scanpath
from gap_env.scanpaths.images import Images, file_names, locations_of
from gap_env.scanpaths.reading import PANEL_KEY, Fixations
from gap_env.scanpaths.samples import merge_samples
from gap_env.tables import unescaped

_ELSEWHERE = -1
"""The problem of a file that belongs to the data, but not to this split."""


@dataclass(frozen=True, eq=False)
class Recording:
    """The fixations that a table has for one split. It holds nothing of the problems but their numbers."""

    name: str
    problems: Ints
    """Those that have rows, in order."""
    lengths: Ints
    """The number of fixations on each of their panels, all in one row."""
    places: Ints  # (fixation, 3): the place in `problems`, the panel, and the step on it
    locations: Floats  # (fixation, 2)
    panels: int
    notes: list[str]

    def scanpaths(self, indices: Ints, glimpses: int) -> Floats:
        """The first `glimpses` locations on each panel, (problem, panel × glimpse, 2), and then NaN."""
        wanted, again = np.unique(np.searchsorted(self.problems, indices), return_inverse=True)
        kept = np.isin(self.places[:, 0], wanted) & (self.places[:, 2] < glimpses)
        problem, panel, step = self.places[kept].T
        paths = np.full((len(wanted), self.panels, glimpses, 2), np.nan, np.float32)
        paths[np.searchsorted(wanted, problem), panel, step] = self.locations[kept]
        return paths[again].reshape(len(indices), -1, 2)


def fit(table: Fixations, dataset: Dataset) -> Recording:
    """Match each row with its panel, or raise `InputError` at a row that fits none."""
    notes: list[str] = []
    rows = table.rows.assign(problem=_problems(table, dataset, notes), panel=_panels(table, dataset))
    if elsewhere := int((rows["problem"] == _ELSEWHERE).sum()):
        if elsewhere == len(rows):
            raise InputError(
                f"None of the files in {table.name} is among the problems used. They belong to another "
                "split, lie beyond --size, or were seen in training."
            )
        notes.append(f"Rows of {table.name} that are for files outside the problems used: {elsewhere:,}.")
    table = replace(table, rows=rows[rows["problem"] != _ELSEWHERE].copy())
    problems, place = np.unique(table.rows["problem"], return_inverse=True)
    images = [Images.of(dataset, int(index)) for index in problems]
    counts = np.array([len(each.shown) for each in images])
    if "checksum" in rows:
        checksums = np.array([each.checksum for each in images])[place]
        table.refuse(
            (table.rows["checksum"] != "") & (table.rows["checksum"].str.lower() != checksums),
            "was recorded on another image than problem {problem}. Give the environment, task, split and "
            "data seed that it was recorded with, or delete the column checksum.",
        )
    table.rows["panels"], table.rows["place"] = counts[place], place
    table.refuse(
        table.rows["panel"] >= table.rows["panels"],
        "names a panel that problem {problem} lacks. It has {panels}, counted from 0.",
    )
    table = replace(table, rows=table.rows.dropna(subset="x").copy())
    check_single_scanpath(table)
    table.rows[["width", "height"]] = _get_sizes(table, images)[1]
    _check_coordinates(table)
    table = merge_samples(table, notes)
    locations = locations_of(table.rows[["x", "y"]].to_numpy(), *_get_sizes(table, images))
    steps = table.rows.groupby(PANEL_KEY)["order"].rank() - 1
    places = np.column_stack([table.rows["place"], table.rows["panel"], steps]).astype(np.int64)
    lengths = np.bincount((counts.cumsum() - counts)[places[:, 0]] + places[:, 1], minlength=counts.sum())
    return Recording(table.name, problems, lengths, places, locations, dataset.shape[0], notes)


def _problems(table: Fixations, dataset: Dataset, notes: list[str]) -> pd.Series:
    """Each row's problem, or `_ELSEWHERE`."""
    if "file" not in table.rows:
        count = problem_count(dataset)
        _check_problem_base(table.parent or table, count, notes)
        table.refuse(
            table.rows["problem"] >= count,
            f"names problem {{problem}}, but the problems used are 0 to {count - 1}. Check --size.",
        )
        return table.rows["problem"]
    if not (names := file_names(dataset)):
        raise InputError(
            f"The rows of {table.name} name files, but these problems are not files as they were saved. "
            "Give the folder with --data, or replace the column file with problem, which counts from 0."
        )
    problems: dict[str, list[int]] = {}
    for index in range(dataset.size or 0):
        problems.setdefault(names[dataset.origin(index)], []).append(index)
    find, found = Finder(names.values()), {}
    for number, cell in table.rows["file"].drop_duplicates().items():
        matches = find(cell) or find(unescaped(cell))
        if len(matches) != 1:
            fault = f"could be {' or '.join(matches[:2])}" if matches else "is no image of this data"
            raise table.error(number, f"names {cell!r:.200}, which {fault}.")
        found[cell], *others = problems.get(matches[0], [_ELSEWHERE])
        if others:
            raise table.error(number, f"names {cell!r:.200}, which several problems share. Give the problem.")
    return table.rows["file"].map(found)


def _check_problem_base(table: Fixations, count: int, notes: list[str]) -> None:
    """Raise `InputError` if the column `problem` may count from 1, given that there are `count` problems."""
    problems = table.rows["problem"]
    has_checksum = "checksum" in table.rows and (table.rows["checksum"] != "").any()
    if has_checksum or "problem" in table.index_bases or problems.min() == 0 or problems.max() > count:
        return
    if problems.min() == 1 or 2 * problems.nunique() > problems.max() or problems.max() == count:
        raise _make_base_error(table, "problem")
    notes.append(f"The problems in {table.name} were counted from 0. For 1, use the heading problem_from_1.")


def _make_base_error(table: Fixations, column: str) -> InputError:
    values = table.rows[column]
    return InputError(
        f"The column {column} of {table.name} runs from {values.min()} to {values.max()} and has no 0, so it "
        f"may count from 1. Rename it {column}_from_0 or {column}_from_1."
    )


def _panels(table: Fixations, dataset: Dataset) -> pd.Series | int:
    """Each row's panel, from 0. A table that has no panel 0, and has one past the last, counts from 1."""
    most = dataset.shape[0]
    if "panel" not in table.rows:
        if most > 1:
            raise InputError(f"These problems have {most} panels, so {table.name} needs the column panel.")
        return 0
    full_table = table.parent or table
    panels = full_table.rows["panel"]
    if "panel" in table.index_bases or panels.min() == 0:
        return table.rows["panel"]
    if panels.max() < most and not table.is_export:
        raise _make_base_error(full_table, "panel")
    return table.rows["panel"] - int(panels.max() == most)


def _get_sizes(table: Fixations, images: list[Images]) -> tuple[Ints, Ints]:
    """Return the size of each row's panel as shown and in its file, both as (row, 2) widths and heights."""
    rows = table.rows
    sizes = [
        (images[k].shown[p], images[k].original[p]) for k, p in zip(rows["place"], rows["panel"], strict=True)
    ]
    shown, original = np.array(sizes, np.int64).reshape(-1, 2, 2).swapaxes(0, 1)
    return shown, original


def _check_coordinates(table: Fixations) -> None:
    """Raise `InputError` if x and y are normalized, or outside the image."""
    pixels, original = table.rows[["x", "y"]], table.rows[["width", "height"]].to_numpy()
    # Normalized gaze exceeds 1 where it leaves the image, so the test is on the majority, with a margin.
    is_near_origin = pixels.abs().max(axis=1) <= (original.min(1) / 8).clip(1, 2)
    if is_near_origin.mean() > 0.5:
        table.refuse(
            is_near_origin & (pixels % 1 != 0).any(axis=1) & (original.min(1) > 2),
            "has the point ({x:g}, {y:g}), and most rows are as close to (0, 0), so x and y look normalized "
            "to the range 0 to 1. Give pixels of the {width}×{height} image.",
        )
    # Eye trackers put the far edge at the width itself, half a pixel beyond ours.
    table.refuse(
        ((pixels < -0.5) | (pixels > original)).any(axis=1),
        "has the point ({x:g}, {y:g}), outside its image of {width}×{height} pixels. Measure x and y from "
        "the image's top left corner, and delete fixations that missed it.",
    )
