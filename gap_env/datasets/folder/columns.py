"""A table's header, and which of its columns hold the files, the labels and the splits."""

import re
from dataclasses import dataclass
from pathlib import Path

from gap_env.datasets.folder.choices import FOLDERS, NONE, Choices, flag
from gap_env.datasets.folder.finder import Finder
from gap_env.datasets.folder.names import (
    SPLITS,
    TEST,
    TRAIN,
    UNASSIGNED,
    folded,
    listed,
    split_mentioned,
    split_named,
    told_apart,
    words,
)
from gap_env.datasets.images import SUFFIXES
from gap_env.datasets.sheets import Row, read_rows
from gap_env.errors import InputError

_FILE = ("file", "filename", "filepath", "path", "image", "imagepath", "imagename", "imageid", "img", "id")
_LABEL = ("label", "labels", "class", "classname", "category", "target")
_SPLIT = ("split", "set", "subset", "partition")
_MAYBE_SPLIT = ("usage", "phase", "stage", "fold", "kfold", "dataset", "mode")
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GLANCE = 50
"""Rows that are looked at to find the header and the column of files."""


@dataclass(frozen=True)
class Sheet:
    """A table file's rows of text, with its header set apart."""

    path: Path
    header: list[str]
    """Empty if there is none."""
    rows: list[Row]

    @classmethod
    def read(cls, path: Path, find: Finder) -> "Sheet":
        """Read a table, in which `find` recognises images' names.

        Titles and repeats of the header are skipped.
        """
        rows = read_rows(path)
        widest = max((_filled(row) for row in rows[:_GLANCE]), default=0)
        top = [place for place, row in enumerate(rows[:_GLANCE]) if _filled(row) >= min(widest, 2)]
        headed = [
            k for k in top if {*map(_heading, rows[k].cells)} & {*_FILE, *_LABEL} and not _has_suffix(rows[k])
        ]
        suffixed = any(_has_suffix(rows[place]) for place in top)
        naming = (k for k in top if _names_a_file(rows[k], find, suffixed) and k not in headed[:1])
        first = next(naming, None)
        above = [place for place in top if first is None or place < first]
        if titles := [place for place in above if place in headed]:
            start = titles[-1]
        elif first is None:
            raise InputError(f"{path} has no row with the name of an image in {path.parent}.")
        elif above and _filled(rows[above[-1]]) >= _filled(rows[first]) - 1:
            start = above[-1]
        else:
            return cls(path, [], rows[first:])
        header = rows[start].cells
        if not (body := [row for row in rows[start + 1 :] if row.cells != header]):
            raise InputError(f"{path} has no row with the name of an image in {path.parent}.")
        return cls(path, header, body)

    @property
    def width(self) -> int:
        """The number of columns, up to the last filled cell of the header, or else of the first row."""
        return 1 + max(k for k, cell in enumerate(self.header or self.rows[0].cells) if cell)

    def title(self, column: int) -> str:
        """A column's heading or, if it has none, its number from 1."""
        return (self.header and self.header[column]) or str(column + 1)

    def headed(self, headings: tuple[str, ...]) -> list[int]:
        """Return the columns that have one of these headings, ignoring case, spaces and punctuation."""
        return [column for column, cell in enumerate(self.header) if _heading(cell) in headings]

    def values(self, column: int) -> set[str]:
        """Return the distinct texts in a column, below the header."""
        return {row.cells[column] for row in self.rows}

    def chosen(self, name: str, choices: Choices) -> int | None:
        """The column that the choice of this name gives, by its heading or its number."""
        if (wanted := choices.get(name)) is None:
            return None
        titles = [self.title(column) for column in range(self.width)]
        for same in (str, folded):
            if len(matches := [k for k, title in enumerate(titles) if same(title) == same(str(wanted))]) == 1:
                return matches[0]
        if str(wanted).isdecimal() and 0 < int(wanted) <= self.width:
            return int(wanted) - 1
        choices.refuse_if_given(name, f"{self.path} has the columns {listed(titles)}")
        return None

    def only(self, columns: list[int], name: str) -> int | None:
        """Return the only one of these columns, or `None`. Several raise an error that asks for the flag."""
        if len(columns) > 1:
            raise InputError(
                f"Cannot tell which column of {self.path} holds the {name.partition('_')[0]}s, among: "
                f"{listed(map(self.title, columns))}. Name it, or give its number, with {flag(name)}."
                + (f" To read no table, add --labels {FOLDERS}." if name == "label_column" else "")
            )
        return columns[0] if columns else None


def file_column(sheet: Sheet, find: Finder, choices: Choices) -> int:
    """The column whose cells name images most surely."""
    if (chosen := sheet.chosen("file_column", choices)) is not None:
        return chosen

    def merit(column: int) -> tuple[object, ...]:
        cells, heading = [row.cells[column] for row in sheet.rows[:_GLANCE]], _heading(sheet.title(column))
        return (
            2 * sum(cell.lower().endswith(SUFFIXES) or bool(find(cell)) for cell in cells) >= len(cells),
            # A bare number can be a file's name without its suffix, but is more likely a label or a row's.
            not all(cell.isdecimal() for cell in cells),
            -(*_FILE, heading).index(heading),
            bool(sheet.header and sheet.header[column]),
            len(set(cells)),
        )

    labels = [*sheet.headed(_LABEL), sheet.chosen("label_column", choices)]
    merits = {column: merit(column) for column in range(sheet.width) if column not in labels}
    best = [column for column in merits if merits[column] == max(merits.values())]
    differing = {tuple(find(sheet.rows[0].cells[column])): column for column in best[::-1]}
    return sheet.only(sorted(differing.values()), "file_column") or 0


def split_column(sheet: Sheet, file: int, label: int | None, choices: Choices) -> int | None:
    """The column that is headed as one of splits, or that holds their names. Numbered folds are no splits."""
    if choices.get("split_column") == NONE:
        return None
    if (chosen := sheet.chosen("split_column", choices)) is not None:
        return chosen
    free = [column for column in range(sheet.width) if column not in (file, label)]
    holding = [column for column in free if _holds_splits(sheet, column)]
    if not holding and label is not None:  # then "test" is no class, and those rows must not be trained on
        holding = [column for column in free if _has_test_rows(sheet, column)]
    if holding or (holding := [column for column in sheet.headed(_SPLIT) if column in free]):
        return sheet.only(holding, "split_column")
    marking = sheet.only(
        [column for column in free if _marked_split(sheet, column) != UNASSIGNED], "split_column"
    )
    if marking is not None and "valid" in words(sheet.title(marking)):
        raise InputError(
            f"The column {sheet.title(marking)} of {sheet.path} may mark the val split, or rows that are in "
            f"order. Add --split-column {sheet.title(marking)}, or --split-column {NONE}."
        )
    return marking


def split_values(sheet: Sheet, column: int) -> dict[str, int]:
    """The split that each value in a column stands for."""
    if (marked := _marked_split(sheet, column)) != UNASSIGNED:
        other = TEST if marked == TRAIN else TRAIN
        return {value: marked if _TRUTHS[folded(value)] else other for value in sheet.values(column)}
    for line, cells in sheet.rows:
        if split_mentioned(cells[column]) == UNASSIGNED:
            raise InputError(
                f"Line {line} of {sheet.path} has the split {cells[column]!r}. Choose from: "
                f"{', '.join(SPLITS)}. To have the splits made, add --split-column {NONE}."
            )
    return told_apart({value: split_mentioned(value) for value in sheet.values(column)})


def titled_label_column(sheet: Sheet, choices: Choices) -> int | None:
    """The column that the user chose for the labels, or that is headed as theirs."""
    chosen = sheet.chosen("label_column", choices)
    return sheet.only(sheet.headed(_LABEL), "label_column") if chosen is None else chosen


def spare_column(sheet: Sheet, taken: list[int | None]) -> int | None:
    """The one column that is left to hold the labels. Row numbers, folds and a box's corners do not."""
    titles = sheet.header or sheet.rows[0].cells
    passed = [*taken, *sheet.headed((*_SPLIT, "fold", "kfold"))]
    spare = [k for k in range(sheet.width) if titles[k] and k not in passed and not _holds_splits(sheet, k)]
    if not sheet.header and len(spare) == 5 and all(titles[k].isdecimal() for k in spare[1:]):
        return spare[0]
    return sheet.only(spare, "label_column")


def _holds_splits(sheet: Sheet, column: int) -> bool:
    """Whether it does in most rows, or in any under a heading that allows it. Then a slip is reported."""
    values = sheet.values(column)
    if len(values) > _GLANCE:
        return False
    if column in sheet.headed((*_SPLIT, *_MAYBE_SPLIT)):
        return any(split_mentioned(value) != UNASSIGNED for value in values)
    splits = [split_named(row.cells[column]) for row in sheet.rows]
    return len({*splits} - {UNASSIGNED}) > 1 and 2 * splits.count(UNASSIGNED) < len(splits)


def _has_test_rows(sheet: Sheet, column: int) -> bool:
    values = sheet.values(column) - {""}
    return len(values) <= len(SPLITS) and TEST in map(split_named, values)


def _marked_split(sheet: Sheet, column: int) -> int:
    """The split that a column such as `is_test` marks with true and false."""
    split = split_named(" ".join(word for word in words(sheet.title(column)) if word not in ("is", "in")))
    marks = split != UNASSIGNED and {*map(folded, sheet.values(column))} <= _TRUTHS.keys()
    return split if marks else UNASSIGNED


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _has_suffix(row: Row) -> bool:
    return any(cell.lower().endswith(SUFFIXES) for cell in row.cells)


def _names_a_file(row: Row, find: Finder, suffixed: bool) -> bool:
    """Where other rows are `suffixed`, a bare number is no file's name."""
    return _has_suffix(row) or any(find(cell) for cell in row.cells if not (suffixed and cell.isdecimal()))


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", folded(cell))
