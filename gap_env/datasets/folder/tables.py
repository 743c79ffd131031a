"""Tables of labels: which of a folder's tables are read, and what one says."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gap_env.datasets.folder import columns
from gap_env.datasets.folder.candidates import IMAGE_NAME, is_titled, table_files
from gap_env.datasets.folder.catalogue import Entry
from gap_env.datasets.folder.choices import FOLDERS, Choices
from gap_env.datasets.folder.columns import Sheet
from gap_env.datasets.folder.finder import Finder
from gap_env.datasets.folder.names import UNASSIGNED, class_name, folded, split_mentioned
from gap_env.datasets.folder.walk import Tree, folder_of
from gap_env.datasets.sheets import SHEETS
from gap_env.errors import InputError

_BLANK = re.compile(r"|-|\?|n/a|nan|null|#n/a|#\w+[!?]|#div/0!")


@dataclass(frozen=True)
class Table:
    """What one table says of a folder's images, and the headings of the columns that said it."""

    name: str
    """Its path below the folder."""
    entries: list[Entry]
    """With "" for a label if the table lists only files, or files and their splits."""
    label_column: str | None
    split_column: str | None
    titled: bool
    """Whether the column of labels was headed or chosen as such, and is not merely the one left over."""
    unused: list[str]
    """The headings of its other columns."""


def choose_tables(tree: Tree, choices: Choices, needs_table: Callable[[str], bool]) -> list[str]:
    """The tables to read. `needs_table` says whether the images in a folder have no class folders.

    Any other table is refused, since the user may have meant it.
    """
    if (chosen := choices.get("labels")) == FOLDERS:
        return []
    if chosen is not None:
        ends = [name for name in tree.others if f"/{Path(chosen).as_posix()}".endswith(f"/{name}")]
        named = [name for name in tree.others if name.rpartition("/")[2] == str(chosen)]
        if len(matches := sorted(ends, key=len)[-1:] or named) > 0:
            return matches
        choices.refuse_if_given("labels", f"{tree.root} holds no such file")
    found = table_files(tree)
    used = [name for name in found if is_titled(name) and name.lower().endswith(SHEETS)]
    for name in found:
        rivals = [other for other in found if other != name and folder_of(other) == folder_of(name)]
        if not name.lower().endswith(SHEETS):
            fault = "may hold labels, in a format that is not read. To use it, save it as CSV"
        elif name in used or (not rivals and needs_table(folder_of(name))):
            continue
        else:
            fault = f"may hold labels, and would go unused. To use it, add --labels {name}"
        instead = f"To use {used[0]} alone" if used else "To ignore it"
        raise InputError(
            f"{tree.root / name} {fault}. {instead}, add --labels {used[0] if used else FOLDERS}."
        )
    return found


def read_table(tree: Tree, name: str, choices: Choices) -> Table:
    """A table's rows. It names the images in its own folder or, if that has none, any in the tree."""
    start = f"{folder_of(name)}/".lstrip("/")
    if not (own := [image[len(start) :] for image in tree.images if image.startswith(start)]):
        start, own = "", tree.images
    find = Finder(own)
    sheet = Sheet.read(tree.root / name, find)
    file = columns.file_column(sheet, find, choices)
    titled = columns.titled_label_column(sheet, choices)
    split = columns.split_column(sheet, file, titled, choices)
    label = columns.spare_column(sheet, [file, split]) if titled is None else titled
    _require_whole_rows(sheet, [file, label, split])
    splits = {} if split is None else columns.split_values(sheet, split)
    named_split = split_mentioned(PurePosixPath(name).stem)
    entries: dict[tuple[str, int], Entry] = {}
    labels: dict[str, tuple[int, str]] = {}
    for line, cells in sheet.rows:
        where, matches = f"Line {line} of {sheet.path}", find(cells[file])
        if len(matches) > 1:  # train.csv means train/0.png, and not test/0.png
            part = named_split if split is None else splits[cells[split]]
            matches = [each for each in matches if part in _splits_on_path(each)] or matches
        if len(matches) != 1:
            fault = (
                f"could be {' or '.join(matches[:2])}" if matches else f"is no image in {tree.root / start}"
            )
            raise InputError(f"{where} names {cells[file]!r}, which {fault}.")
        value = "" if label is None else _label(cells[label], where, cells[file])
        if (earlier := labels.setdefault(matches[0], (line, folded(value))))[1] != folded(value):
            raise InputError(f"{where} contradicts line {earlier[0]} about {cells[file]!r}.")
        part = UNASSIGNED if split is None else splits[cells[split]]
        entries.setdefault((matches[0], part), Entry(start + matches[0], value, part))
    label_title, split_title = (None if each is None else sheet.title(each) for each in (label, split))
    unused = [title for k, title in enumerate(sheet.header) if title and k not in (file, label, split)]
    return Table(name, list(entries.values()), label_title, split_title, titled is not None, unused)


def _splits_on_path(file: str) -> set[int]:
    return set(map(split_mentioned, file.split("/")[:-1])) - {UNASSIGNED}


def _label(cell: str, where: str, file: str) -> str:
    label = class_name(cell)
    if _BLANK.fullmatch(folded(label)):
        raise InputError(f"{where} has no label for {file!r}.")
    if re.fullmatch(r"[1-9]\d{0,2}\.000", cell):
        raise InputError(
            f"{where} has the label {cell}, which may be {label} or {label}000. Write one of those."
        )
    if label[0] + label[-1] in ("[]", "{}"):
        raise InputError(f"{where} has the label {label!r:.60}. A label is one name or number, not a list.")
    return label


def _require_whole_rows(sheet: Sheet, used: list[int | None]) -> None:
    """Refuse a row that is too long, and one whose stray quote has swallowed the rows below it."""
    width = sheet.width
    for line, cells in sheet.rows:
        if any(cells[width:]):
            raise InputError(
                f"Line {line} of {sheet.path} has more than {width} cells. Put quotes round one with a comma."
            )
        for column, cell in enumerate(cells):
            if "\n" in cell and (column in used or IMAGE_NAME.search(cell.partition("\n")[2])):
                raise InputError(f"The quote on line {line} of {sheet.path} is not closed on that line.")
