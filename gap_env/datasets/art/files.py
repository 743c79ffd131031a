"""ART problems as files, for use in other programs.

TASK/SPLIT/prob_I/K.png     panel K of problem I
TASK/SPLIT/labels.csv       problem,label
"""

from pathlib import Path

from gap_env.datasets.base import Dataset
from gap_env.datasets.images import write_drawing
from gap_env.datasets.stored import exporting


def export(dataset: Dataset, split: str, root: Path) -> None:
    """Write a finite split under `root`, in the layout above. Its folders must not exist yet."""
    folders = [root / task.name / split for task in dataset.tasks]
    with exporting(dataset, folders) as indices:
        labels: dict[Path, list[str]] = {}
        for index in indices:
            problem = dataset.problem(index)
            rows = labels.setdefault(folders[problem.task], [])
            for k, panel in enumerate(problem.panels):
                write_drawing(folders[problem.task] / f"prob_{len(rows)}" / f"{k}.png", panel)
            rows.append(f"{len(rows)},{problem.label}\n")
        for folder, rows in labels.items():
            (folder / "labels.csv").write_text("".join(["problem,label\n", *rows]), encoding="utf-8")
