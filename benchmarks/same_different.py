"""How well does a run answer "same or different" on images that others made, with no further training?"""

from pathlib import Path

import numpy as np
import tyro

from gap_env.tables import Table
from gap_reasoners import predict

HEADS = {"SVRT task 1": ("GAP-SVRT-v0", "1"), "SVRT #1-OOD": ("GAP-SVRT-OOD-v0", None)}


def accuracy(run: str, condition: Path, env: str, task: str | None) -> float:
    """In percent."""
    right = [
        each.answer.startswith("different") == (label == "different")
        for label in ("same", "different")
        for each in predict(run, condition / label, env=env, task=task)
    ]
    return 100 * float(np.mean(right))


def main(folder: Path, /, run: str = "shipped") -> None:
    """`folder` holds CONDITION/same/ and CONDITION/different/, as the MindSet: Vision generator writes."""
    conditions = sorted(path.parent for path in folder.glob("*/same"))
    if not conditions:
        raise SystemExit(f"{folder} holds no CONDITION/same/ folder.")
    scores = np.array([[accuracy(run, each, *head) for head in HEADS.values()] for each in conditions])
    rows = zip([*(each.name for each in conditions), "Mean"], [*scores, scores.mean(0)], strict=True)
    cells = [[name, *(f"{score:.1f}" for score in row)] for name, row in rows]
    Table("Accuracy (%)", ["Condition", *HEADS], cells).print()


if __name__ == "__main__":
    tyro.cli(main)
