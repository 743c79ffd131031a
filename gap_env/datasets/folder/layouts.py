"""Which file has which label and split: by the folders that it lies in, or by tables."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

from gap_env.datasets.folder.candidates import table_files
from gap_env.datasets.folder.catalogue import Entry, Sources
from gap_env.datasets.folder.choices import FOLDERS, NONE, Choices
from gap_env.datasets.folder.levels import Place, class_folders, places
from gap_env.datasets.folder.names import (
    TRAIN,
    UNASSIGNED,
    folded,
    listed,
    split_mentioned,
    split_named,
    words,
)
from gap_env.datasets.folder.tables import Table, choose_tables, read_table
from gap_env.datasets.folder.walk import Tree, folder_of
from gap_env.datasets.sheets import SHEETS
from gap_env.errors import InputError, require_folder

_EXPECTED = "Expected CLASS/IMAGE, SPLIT/CLASS/IMAGE, or images with a labels.csv."


def labelled_files(data: Path, choices: Choices) -> tuple[Path, list[Entry], Sources]:
    """The folder that names are relative to, the labelled images, and how they were found.

    `data` is a folder or a table.
    """
    is_table = data.is_file() and data.suffix.lower() in SHEETS
    if is_table:
        choices = replace(choices, given={**choices.given, "labels": data.name})
    else:
        require_folder("data", data)
    tree = Tree.of(data.parent if is_table else data)
    if not tree.images:
        raise InputError(f"{tree.root} holds no images. {_EXPECTED}")
    inner = tree if is_table else _unwrapped(tree, str(choices.get("labels")))
    reading = _Reading(inner, choices)
    start = "".join(f"{part}/" for part in inner.root.relative_to(tree.root).parts)
    outside = [name for name in tree.others if not name.startswith(start)]
    return inner.root, reading.entries(outside), reading.sources


class _Reading:
    """One folder as it is being understood. `sources` gathers what the user is told about it."""

    def __init__(self, tree: Tree, choices: Choices) -> None:
        self.tree, self._choices = tree, choices
        self.sources = Sources([], defaultdict(set), [])
        self._splits = choices.get("split_column") != NONE
        self._counts = Counter(map(folder_of, tree.images))
        self._places = places(self._counts, self._splits)

    def entries(self, outside: list[str]) -> list[Entry]:
        """The labelled images. `outside` are the files that lie above the tree, which go unused."""
        names = choose_tables(self.tree, self._choices, self._lacks_classes)
        tables = [read_table(self.tree, name, self._choices) for name in names]
        self._require_one_meaning(tables)
        self._leave_out("files that are not images", outside + sorted(set(self.tree.others) - set(names)))
        self._leave_out("columns", sorted({title for table in tables for title in table.unused}))
        entries = self._listed(tables) if tables else self._in_folders(self.tree.images)
        if not entries:
            raise self._unlabelled()
        return self._split_by_file_names(entries)

    def _lacks_classes(self, top: str) -> bool:
        """Whether the folders below `top` cannot label its images. Where it has none, all are meant."""
        inside = [place for folder, place in self._places.items() if f"{folder}/".startswith(f"{top}/")]
        if top and inside:
            return not any(place.names for place in inside) or self._lacks_classes("")
        every = [place for place in self._places.values() if not place.beside]
        return not all(place.names for place in every) or len({place.names for place in every}) < 2

    def _require_one_meaning(self, tables: list[Table]) -> None:
        for name in ("file_column", "label_column", "split_column") if not tables else ():
            if self._choices.get(name) != NONE:
                self._choices.refuse_if_given(name, f"no table of {self.tree.root} is read")
        labelled = [table for table in tables if table.label_column]
        if labelled:
            self._choices.refuse_if_given("class_level", f"the labels come from {labelled[0].name}")
        whole: dict[tuple[str, int], str] = {}
        for table in labelled:
            path, stem = self.tree.root / table.name, PurePosixPath(table.name).stem
            other = whole.setdefault((folder_of(table.name), split_mentioned(stem)), table.name)
            if other != table.name and split_mentioned(stem) == UNASSIGNED:
                raise InputError(f"Both {other} and {path} could hold the labels. Choose with --labels.")
            meant = table.titled or folded(stem) == "labels" or self._choices.get("labels") is not None
            if not meant and not self._lacks_classes(folder_of(table.name)):
                raise InputError(
                    f"The labels could be the column {table.label_column} of {path}, or the folders' names. "
                    f"Add --label-column {table.label_column}, or --labels {FOLDERS}."
                )

    def _in_folders(self, images: list[str]) -> list[Entry]:
        """Those of these images that have a class's folder. A folder of unlabelled test images has none."""
        root, paths, unlabelled = self.tree.root, {}, set()
        firsts = {folder_of(image): image for image in reversed(images)}
        classed = {self._places[folder].split for folder in firsts if self._places[folder].names}
        for folder, image in reversed(firsts.items()):
            place = self._places[folder]
            if place.beside and len(place.names) > 1:
                raise self._beside(place)
            if place.beside or (not place.names and place.split not in (UNASSIGNED, *classed)):
                unlabelled.add(folder)
            elif not place.names:
                raise InputError(
                    f"{root / image} has no label, since it lies in no class's folder. {_EXPECTED}"
                )
            else:
                paths[folder] = place.names
        self._leave_out("images in no class's folder", [x for x in images if folder_of(x) in unlabelled])
        if not paths:
            return []
        classes = class_folders(root, paths, self._counts, self._choices)
        self.sources.labels.append("the names of folders")
        splits = {folder: self._split_of(self._places[folder]) for folder in classes}
        homes = zip(images, map(folder_of, images), strict=True)
        return [Entry(image, classes[home], splits[home]) for image, home in homes if home in classes]

    def _listed(self, tables: list[Table]) -> list[Entry]:
        """The images that tables list, and those in the class folders of a split that no table covers."""
        labels = self._labels(tables)
        if splits_only := not labels:
            labels = {entry.name: entry.label for entry in self._in_folders(self.tree.images)}
        by_path = places(self._counts, self._splits, tabled=True)
        rows = [
            entry._replace(
                label=labels.get(entry.name, ""), split=self._row_split(entry, table, tables, by_path)
            )
            for table in tables
            for entry in table.entries
        ]
        placed = {row.name for row in rows if row.split != UNASSIGNED}
        entries = [row for row in rows if row.label and (row.split != UNASSIGNED or row.name not in placed)]
        entries = list({(entry.name, entry.split): entry for entry in entries}.values())
        if any(place.split == TRAIN for place in by_path.values()):
            for entry in entries:
                if entry.split == UNASSIGNED and (place := by_path[folder_of(entry.name)]).beside:
                    raise self._beside(place)
        named = {entry.name for entry in entries}
        covered = {UNASSIGNED} | {self._places[folder].split for folder in set(map(folder_of, named))}
        rest = [image for image in self.tree.images if image not in named]
        if splits_only and all(entry.split != TRAIN for entry in entries):  # they list what is held out
            return entries + [Entry(image, labels[image]) for image in rest if image in labels]
        apart = (
            []
            if self._choices.get("labels")
            else [image for image in rest if self._places[folder_of(image)].split not in covered]
        )
        self._leave_out("images that no table labels", sorted(set(rest) - set(apart)))
        return entries + self._in_folders(apart)

    def _labels(self, tables: list[Table]) -> dict[str, str]:
        labels: dict[str, str] = {}
        for table in (table for table in tables if table.label_column):
            self.sources.labels.append(f"the column {table.label_column} of {table.name}")
            for name, label, _ in table.entries:
                if folded(labels.setdefault(name, label)) != folded(label):
                    raise InputError(
                        f"{self.tree.root / table.name} gives {name} the label {label!r}, and another table "
                        f"{labels[name]!r}. Choose one with --labels."
                    )
        return labels

    def _row_split(self, entry: Entry, table: Table, tables: list[Table], by_path: dict[str, Place]) -> int:
        """From the table's column, else from its name, else from the image's folder."""
        if table.split_column:
            self.sources.splits[entry.split].add(f"the column {table.split_column} of {table.name}")
            return entry.split
        place = by_path[folder_of(entry.name)]
        if folded(place.split_folder) == folded(entry.label):  # the folder of the class "train"
            place = place._replace(split=UNASSIGNED)
        stem = table.name.rpartition("/")[2].rpartition(".")[0]
        chosen = self._choices.get("labels") is not None
        named = split_mentioned(stem) if self._splits and not chosen else UNASSIGNED
        # A lone train.csv may list the val folder too.
        if named == UNASSIGNED or (named == TRAIN and place.split != UNASSIGNED):
            return UNASSIGNED if self._defers(table, tables) else self._split_of(place)
        self.sources.splits[named].add(table.name)
        return named

    @staticmethod
    def _defers(table: Table, tables: list[Table]) -> bool:
        """Whether a table leaves the splits to another one beside it, whose column gives them."""
        return any(each.split_column and folder_of(each.name) == folder_of(table.name) for each in tables)

    def _split_of(self, place: Place) -> int:
        self.sources.splits[place.split].add(f"the folder {place.split_folder}")
        return place.split

    def _split_by_file_names(self, entries: list[Entry]) -> list[Entry]:
        """With the splits of names such as test_001.png, if all are like that and nothing else gives any."""
        splits = []
        for name, label, split in entries if self._splits else ():
            own = set(words(name.rpartition("/")[2])) - set(words(label))
            if split != UNASSIGNED or len(named := set(map(split_named, own)) - {UNASSIGNED}) != 1:
                return entries
            splits.append(named.pop())
        if len(set(splits)) < 2:
            return entries
        self.sources.splits.update({split: {"the names of files"} for split in set(splits)})
        return [entry._replace(split=split) for entry, split in zip(entries, splits, strict=True)]

    def _unlabelled(self) -> InputError:
        folders = sorted({place.split_folder for place in self._places.values()} - {""})
        cause = (
            f"The names {listed(folders, 4)} are taken for splits: if they are classes, add --split-column "
            f"{NONE}. "
        )
        first = self.tree.root / self.tree.images[0]
        return InputError(f"{first} has no label. {cause if folders else ''}{_EXPECTED}")

    def _beside(self, place: Place) -> InputError:
        return InputError(
            f"In {self.tree.root}, {'/'.join(place.names[:2])} lies beside {place.beside}, and is not "
            f"train, val or test. Move it or, to have the splits made, add --split-column {NONE}."
        )

    def _leave_out(self, what: str, names: list[str]) -> None:
        if names:
            self.sources.left_out.append(f"{what}: {len(names):,} ({listed(names, 3)})")


def _unwrapped(tree: Tree, chosen: str) -> Tree:
    """The folder that an archive unpacked to, if it has all the images, tables and the `chosen` table."""
    child = tree.images[0].partition("/")[0]
    if not tree.images[-1].startswith(f"{child}/") or split_named(child) != UNASSIGNED:
        return tree
    if chosen in tree.others and not chosen.startswith(f"{child}/"):
        return tree
    inner = tree.below(child)
    tables = table_files(inner)
    flat = any("/" not in name for name in inner.images) and all("/" in name for name in tables)
    return tree if flat or len(table_files(tree)) > len(tables) else _unwrapped(inner, chosen)
