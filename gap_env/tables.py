"""Tables: as text for the terminal and for pages, and as CSV."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import rich.box
import rich.console
import rich.table

from gap_env.errors import printable
from gap_env.outputs import expand_path, report_write_errors, require_unused, write_whole

if TYPE_CHECKING:
    from pandas import DataFrame

_START, _SIGN = r"(^|[;\t\r\n])", r'(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])'
"""Where a cell may begin, and what begins a formula, with the signs' full-width forms."""
_FORMULA, _ESCAPED = re.compile(_START + _SIGN), re.compile(f"{_START}'{_SIGN}")


@dataclass(frozen=True)
class Table:
    """Rows of text under a header."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: tuple[str, ...] = ()
    """Lines that belong under the table wherever it is shown."""

    def print(self) -> None:
        """Print the title, and the table as Markdown, so that it can be pasted."""
        drawn = rich.table.Table(box=rich.box.MARKDOWN)
        for name in self.header:
            drawn.add_column(printable(name), overflow="fold")
        for row in self.rows:
            drawn.add_row(*map(printable, row))
        console = rich.console.Console(markup=False, emoji=False, highlight=False)
        console.width = console.width if console.is_terminal else 400
        console.print(printable(self.title), drawn, *map(printable, self.notes), sep="\n")


def csv_bytes(frame: "DataFrame") -> bytes:
    """A table as a CSV file that is safe to open in a spreadsheet. Arrays become JSON lists."""
    texts = {name: frame[name].map(_cell) for name in frame if frame[name].dtype.kind not in "biuf"}
    text: str = frame.assign(**texts).to_csv(index=False, lineterminator="\r\n")
    # The byte order mark tells Excel the encoding. A file's name need not be valid Unicode.
    return text.encode("utf-8-sig", "backslashreplace")


def write_csv(frame: "DataFrame", path: str | Path) -> None:
    """Write a table to a new CSV file, whole or not at all."""
    require_unused(path := expand_path(path))
    with report_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, csv_bytes(frame))


def unescaped(cell: str) -> str:
    """A cell's text without the apostrophes by which `csv_bytes` keeps it from being a formula."""
    return _ESCAPED.sub(r"\1", cell)


def _cell(value: object) -> object:
    """A spreadsheet would run text that begins like a formula. Some begin a cell at a semicolon or tab."""
    if isinstance(value, np.ndarray):
        return json.dumps(value.astype(float).round(6).tolist()).replace("NaN", "null")
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
