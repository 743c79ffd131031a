"""A scanpath table's rows, checked as far as they can be without the images."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gap_env.datasets.sheets import Row, frame_cells, read_rows
from gap_env.errors import InputError

PANEL_KEY = ["problem", "panel"]
"""The columns that identify one panel."""
_ID_SUFFIX = "(id|index|idx|number|num|no|nr|name|label|code)?"
_EXPLICIT_BASE = re.compile("(problem|panel)from([01])")
_HEADINGS = {
    **{name: name for name in ("problem", "file", "panel", "order", "x", "y", "checksum")},
    **dict.fromkeys(("filename", "filepath", "path", "image"), "file"),
    **{f"{name}from{base}": name for name in PANEL_KEY for base in "01"},
    f"(current)?fix(ation)?{_ID_SUFFIX}": "fixation",
}
"""Maps a pattern for normalized headings to the column name."""
_GROUP_HEADINGS = {
    "subject": "(subject|subj|sub|participant|ppt|pid|sid|observer|viewer|person|user|worker|annotator|rater"
    f"|respondent|agent|model|seed|eye){_ID_SUFFIX}",
    "trial": "(trial|block|run|repetition|repeat|rep|presentation|episode|scanpath|condition|task|session"
    f"|recording|recordingsession){_ID_SUFFIX}",
}
"""Patterns for the normalized headings of columns that distinguish scanpaths. Several columns may match."""
_EXPECTED = "It needs a header with problem or file, order, x and y, and panel if a problem has several."
_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"
_DOT_THOUSANDS = {"order": r"[1-9]\d{0,2}\.\d{3}", "x": r"[1-9]\.\d{3}", "y": r"[1-9]\.\d{3}"}


@dataclass(frozen=True, eq=False)
class Fixations:
    """A scanpath table that has been read."""

    name: str
    rows: pd.DataFrame
    """Our columns, indexed by the rows' numbers. Order, x and y are NaN all together, or none."""
    index_bases: dict[str, int]
    """The first index, 0 or 1, of the columns `problem` and `panel`, if their headings state it."""
    is_export: bool
    """Whether the table has the columns that `scanpath_table` writes."""
    parent: "Fixations | None" = None
    """The full table, if this one holds one subject or repetition of it."""

    @classmethod
    def read(cls, table: str | Path | pd.DataFrame) -> "Fixations":
        """Read a file, whose rows count as in a spreadsheet, or a pandas table, whose rows count from 0."""
        if isinstance(table, pd.DataFrame):
            name, rows = "the table", list(map(Row, range(-1, len(table)), frame_cells(table)))
        elif isinstance(table, str | Path):
            name, rows = str(table), read_rows(Path(table).expanduser())
        else:
            raise InputError(f"A scanpath table is a file or a pandas DataFrame, unlike {table!r:.80}.")
        columns, headings = _columns(name, rows)
        bases = {match[1]: int(match[2]) for match in map(_EXPLICIT_BASE.fullmatch, headings) if match}
        is_export = {*PANEL_KEY} <= {*headings} and bool({"file", "checksum"} & {*headings})
        fixations = cls(name, columns, bases, is_export)
        fixations._parse()
        return fixations

    def refuse(self, wrong: pd.Series, fault: str) -> None:
        """Raise `InputError` at the first row that is `wrong`. `fault` may hold a {column} of that row."""
        for number in wrong.index[wrong][:1]:
            raise self.error(number, fault.format(**self.rows.loc[[number]].to_dict("records")[0]))

    def error(self, number: int, fault: str) -> InputError:
        """The error for what is wrong with a row."""
        return InputError(f"Row {number} of {self.name} {fault}")

    def _parse(self) -> None:
        rows, numbers = self.rows, ["order", "x", "y"]
        for name in [name for name in PANEL_KEY if name in rows]:
            rows[name] = parse_integers(self, name)
            if self.index_bases.get(name):
                self.refuse(rows[name] == 0, f"has the {name} 0, but the heading is {name}_from_1.")
                rows[name] -= 1
        if "file" in rows:
            self.refuse(rows["file"] == "", "names no file.")
        given = (rows[numbers] != "").any(axis=1)
        for name in numbers:
            self.refuse(given & (rows[name] == ""), f"has no {name}. Fill it in, or delete the row.")
            self._check_dot_separator(name)
        # Spreadsheets in many languages write 12,5 for 12.5, and those in English 1,250 for 1250.
        cells = pd.concat([rows[name] for name in numbers])
        commas = cells[cells.str.contains(",")]
        decimal = not (commas.str.fullmatch(_THOUSANDS).all() or cells.str.contains(".", regex=False).any())
        for name in numbers:
            text = rows[name].str.replace(",", ".") if decimal else rows[name]
            self.refuse(
                given & ~np.isfinite(pd.to_numeric(text, errors="coerce")),
                f"has the {name} {{{name}!r:.40}}. Write a plain number, such as 1250 or 12.5.",
            )
            rows[name] = text.where(given).astype(float)

    def _check_dot_separator(self, column: str) -> None:
        """Raise `InputError` if `column` has values such as 950 and 1.250, where the dot may group digits."""
        cells = self.rows[column]
        has_dot = cells.str.contains(".", regex=False)
        if not self.is_export and cells[has_dot].str.fullmatch(_DOT_THOUSANDS[column]).all():
            self.refuse(
                has_dot & cells.str.fullmatch(r"\d{3}(,\d+)?").any(),
                f"has the {column} {{{column}}}, where the dot may be a thousands separator. Write 1250 "
                "without a separator, or 1.2500 with a fourth decimal.",
            )


def parse_integers(table: Fixations, column: str) -> pd.Series:
    """Convert a text column to non-negative integers, or raise `InputError` at the first other value."""
    digits = table.rows[column].str.extract(r"^([0-9]{1,18})(?:[.,]00?)?$")[0]
    table.refuse(digits.isna(), f"has the {column} {{{column}!r:.40}}, which is no whole number from 0.")
    return digits.astype(np.int64)


def _columns(name: str, rows: list[Row]) -> tuple[pd.DataFrame, list[str]]:
    """Return the known columns as text, and all normalized headings.

    Titles above the header, repeats of it, and other columns are skipped. The columns `subject` and `trial`
    hold "heading=value" for each column that matches `_GROUP_HEADINGS`, and are empty if none does.
    """
    start = next((place for place, row in enumerate(rows) if {"x", "y"} <= set(_headings(row))), None)
    if start is None:
        raise InputError(f"Found no columns x and y in {name}. {_EXPECTED}")
    header, headings = rows[start].cells, _headings(rows[start])
    for needed in ({"order"}, {"problem", "file"}):
        if not needed & set(headings):
            raise InputError(f"Found no column {' or '.join(sorted(needed))} in {name}. {_EXPECTED}")
    used = {place: heading for place, heading in enumerate(headings) if heading}
    if "file" in headings:  # which, unlike a number, means the same in every split
        used = {place: heading for place, heading in used.items() if heading != "problem"}
    for heading in used.values():
        if len(twins := [repr(header[place]) for place in used if used[place] == heading]) > 1:
            raise InputError(
                f"The columns {' and '.join(twins)} of {name} both give the {heading}. Keep one."
            )
    if not (body := [row for row in rows[start + 1 :] if row.cells != header]):
        raise InputError(f"Found no rows below the header of {name}.")
    width = max(place for place, cell in enumerate(header, 1) if cell)
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(f"Row {line} of {name} has more cells than the header. Write decimals as 12.5.")
    columns = {heading: [row.cells[place] for row in body] for place, heading in used.items()}
    normalized = list(map(_normalize_heading, header))
    for column, pattern in _GROUP_HEADINGS.items():
        indices = [index for index, heading in enumerate(normalized) if re.fullmatch(pattern, heading)]
        columns[column] = [
            ", ".join(f"{header[index]}={row.cells[index]}" for index in indices if row.cells[index])
            for row in body
        ]
    return pd.DataFrame(columns, [row.line for row in body]), normalized


def _headings(row: Row) -> list[str | None]:
    """Which of our columns each cell names, whatever its case, spaces and punctuation."""
    return [
        next((column for pattern, column in _HEADINGS.items() if re.fullmatch(pattern, heading)), None)
        for heading in map(_normalize_heading, row.cells)
    ]


def _normalize_heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())
