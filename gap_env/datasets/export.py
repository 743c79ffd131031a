"""Problems written as image files."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gap_env.config import DataConfig
from gap_env.datasets import Dataset, find_source
from gap_env.datasets.images import write_image
from gap_env.datasets.stored import exporting
from gap_env.datasets.validation import read_problem
from gap_env.errors import InputError
from gap_env.outputs import appearing_whole, require_free

USUAL_SIZE = 1_000


@dataclass(frozen=True, kw_only=True)
class GenerateConfig(DataConfig):
    """Which split is written, and where."""

    out: str | Path
    """A new folder."""
    split: str = "train"
    """train, val, test, or a named test set."""
    size: int | None = None
    """The number of problems. By default 1,000, or all of a smaller split of your own."""


def generate(env: str | Dataset | GenerateConfig, **settings: Any) -> Dataset:
    """Write a split as image files, in a layout that the dataset reads back as `data`.

    Args:
        env: An environment id, a dataset, or a whole `GenerateConfig`.
        **settings: The flags of `gap-env generate`: `out`, `split`, `size`, `task` and the dataset's own.

    Returns:
        The problems that were written. The folder appears whole or not at all.

    Example:
        >>> gap_env.generate("GAP-SVRT-v0", task=1, size=100, out="svrt-1")
    """
    config = GenerateConfig.of(env, settings)
    require_free(out := Path(config.out))
    size = config.size
    if size is None:
        held = config.dataset(config.split).size if config.data or not isinstance(config.env, str) else None
        size = min(USUAL_SIZE, held or USUAL_SIZE)
    dataset = config.dataset(config.split, size)
    export = find_source(config.env).export if isinstance(config.env, str) else None
    with appearing_whole(out) as staged:
        (export or export_classes)(dataset, config.split, staged)
    return dataset


def export_classes(dataset: Dataset, split: str, root: Path) -> None:
    """Write a split under `root` as SPLIT/CLASS/INDEX.png, %-escaping what a folder's name cannot hold."""
    if len(dataset.tasks) > 1 or dataset.tasks[0].kind != "class" or dataset.shape[0] > 1 or dataset.asks:
        raise InputError(
            "A folder for each class holds one task of single images. For this dataset, register a Source "
            "with an export function."
        )
    folders = [
        re.sub(r'^\.|\.$|[\x00-\x1f/\\:*?"<>|]', lambda match: f"%{ord(match[0]):02X}", answer)
        for answer in dataset.tasks[0].answers
    ]
    with exporting(dataset, [root / split]) as indices:
        written_labels = set()
        for index in indices:
            problem = read_problem(dataset, index)
            if problem.label not in written_labels and (root / split / folders[problem.label]).exists():
                raise InputError(
                    f"The class {dataset.tasks[0].answers[problem.label]!r} would share a directory with "
                    "another class, since this file system ignores letter case. Rename one of them."
                )
            written_labels.add(problem.label)
            image = ~problem.panels[0] if dataset.inverted else problem.panels[0]
            write_image(root / split / folders[problem.label] / f"{index:06}.png", image)
