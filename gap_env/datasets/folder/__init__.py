"""Your own labelled images: a folder for each class, a table of labels, or arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

from gap_env.datasets.appearance import Ground
from gap_env.datasets.base import Dataset, Request, Source, select_tasks
from gap_env.datasets.folder.choices import NAMES, Choices
from gap_env.datasets.folder.dataset import TASK, Labelled
from gap_env.datasets.folder.examples import Examples
from gap_env.datasets.folder.files import survey_files
from gap_env.errors import InputError

__all__ = ["SOURCE", "Examples"]


def _load(
    request: Request,
    examples: Examples | None = None,
    colour: bool | None = None,
    ground: Ground | None = None,
    objects: bool | None = None,
    mirror: bool = False,
    white: int | None = None,
    labels: str | None = None,
    file_column: str | None = None,
    label_column: str | None = None,
    split_column: str | None = None,
    class_level: int | None = None,
    classes: Sequence[str] | None = None,
    side: int | None = None,
    sides: Sequence[int] | None = None,
    level: int | None = None,
    layout: Mapping[str, Any] | None = None,
) -> Dataset:
    """Load a user's images.

    Args:
        request: The folder, split and size.
        examples: Arrays or a Python dataset, in place of a folder.
        colour: Whether to keep colour. By default the reasoner's, or whether the training images have any.
        ground: What lies behind the objects; 'any' inverts nothing. By default the reasoner's, or found.
        objects: Whether images show a few separate objects on a plain ground, which the default model then
            relates. By default the reasoner's, or found.
        mirror: Whether an image keeps its label when it is mirrored, so that training may flip it.
        white: The value of white in 16-bit images. By default the reasoner's, or found from the data.
        labels: The one table to read, or 'folders' to take the labels from folders' names and read none.
        file_column: The heading or number of the table's column that names the images.
        label_column: Likewise for the labels.
        split_column: Likewise for the splits. With 'none', they are made, whatever columns and folders say.
        class_level: Which level of folders holds the classes, from 1. Split folders do not count.
        classes: The answers, in order. By default the reasoner's, or the data's.
        side: The longer side to which images of unusual size are scaled. By default the reasoner's, or found.
        sides: The least and the greatest longer side that is usual.
        level: The value of a plain ground, once it is dark. By default the reasoner's, or found.
        layout: The choices of table and columns that a run remembers.
    """
    options: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    for name in ("request", "examples", "mirror"):
        options.pop(name, None)
    select_tasks(request.task, (TASK,), {})
    given = {name: options.pop(name) for name in NAMES if name in options}
    choices = Choices(given, options.get("layout", {}), options.get("classes"))
    if chosen := {**choices.remembered, **given}:
        options["layout"] = chosen | ({"labels": str(chosen["labels"])} if "labels" in chosen else {})
    if request.data is not None and examples is None:
        catalogue = survey_files(request.data, choices)
    elif request.data is None and isinstance(examples, Examples):
        catalogue = examples.catalogue
    else:
        raise InputError(
            "GAP-Folder-v0 reads your own images. Give either data, a folder that has a folder for each "
            "class or a CSV of labels; or, from Python, examples=Examples(images, labels)."
        )
    return Labelled(catalogue, request, options, mirror)


SOURCE = Source((TASK,), _load)
