"""Table files as rows of text, through pandas."""

import io
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gap_env.datasets.images import read_bytes
from gap_env.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_JSON_LINES = (".jsonl", ".ndjson")
SHEETS = (".csv", ".tsv", ".txt", *_JSON_LINES)
_DELIMITERS = "\t;|,"
_MOST_COLUMNS = 2**12


class Row(NamedTuple):
    """One row of a table file, as text."""

    line: int
    """The line of the file on which the row begins, from 1."""
    cells: list[str]


def read_rows(path: Path) -> list[Row]:
    """The rows that are not blank, all equally long. The keys of JSON Lines come first, as a header."""
    encoded = read_bytes(path)
    try:
        text = encoded.decode(json.detect_encoding(encoded))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not Unicode text. Save it as CSV in UTF-8.") from error
    lines = io.StringIO(text, newline=None).readlines()
    if not text.strip():
        return []
    rows = _json_rows(path, lines) if path.suffix.lower() in _JSON_LINES else _delimited_rows(path, lines)
    stripped = (Row(line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [row for row in stripped if any(row.cells)]


def frame_cells(frame: "DataFrame") -> list[list[str]]:
    """A pandas table's header and then its rows, as text. A missing value is empty."""
    cells = frame.astype(object).where(frame.notna(), "").map(str).to_numpy().tolist()
    return [list(map(str, frame.columns)), *cells]


def _json_rows(path: Path, lines: list[str]) -> list[Row]:
    import pandas as pd  # slow to import, and most folders have no table

    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    for number in numbers:
        if not (lines[number - 1].lstrip().startswith("{") and lines[number - 1].rstrip().endswith("}")):
            raise InputError(f"Line {number} of {path} is not one whole JSON object.")
    try:
        frame = pd.read_json(io.StringIO("".join(lines)), lines=True, dtype=False)
    except ValueError as error:
        raise InputError(f"Cannot read {path}: it is not JSON Lines ({error}).") from error
    return list(map(Row, [0, *numbers], frame_cells(frame)))


def _delimited_rows(path: Path, lines: list[str], count: int | None = None) -> list[Row]:
    """The first `count` rows, or all. The delimiter is the one on most lines, since a title has none."""
    import pandas as pd

    delimiter = max(_DELIMITERS, key=lambda mark: sum(mark in line for line in lines))
    if path.suffix.lower() == ".txt" and not any(delimiter in line for line in lines):
        delimiter = " "
    if (width := 1 + max(line.count(delimiter) for line in lines)) > _MOST_COLUMNS:
        raise InputError(f"{path} has {width:,} columns. A table may have {_MOST_COLUMNS:,}.")
    try:
        frame = pd.read_csv(
            # A last row of full width, since pandas wants one, and quoted delimiters were counted too.
            io.StringIO("".join([*lines, "\n", delimiter * (2 * width - 1)])),
            sep=delimiter,
            names=range(2 * width),
            nrows=count,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=delimiter != " ",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if not (opened := re.search(r"EOF inside string starting at row (\d+)", str(error))):
            raise InputError(f"Cannot read the table {path}: {str(error).strip()}.") from error
        line = _delimited_rows(path, lines, int(opened[1]))[-1].line if int(opened[1]) else 1
        raise InputError(f"The quote on line {line} of {path} is never closed.") from error
    rows, line = [], 1
    for cells in frame.loc[:, (frame != "").any()[::-1].cummax()[::-1]].to_numpy().tolist():
        rows.append(Row(line, cells))
        line += 1 + "".join(cells).count("\n")
    return [*rows, Row(line, [])]
