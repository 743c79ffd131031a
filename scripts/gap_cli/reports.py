"""What several commands print about scores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gap_env.errors import printable
from gap_reasoners.storage import runs

MOST_CLASSES = 30
"""That get a line each in the terminal."""


def show_classes(balanced: float, majority: float | None, classes: Mapping[str, Mapping[str, float]]) -> None:
    """Print the balanced accuracy, the majority baseline and each class's score, or the worst of many."""
    if majority is None:
        return
    print(f"Balanced accuracy {balanced:.2%}. Always giving the commonest class scores {majority:.2%}.")
    names = list(classes)
    if len(names) > MOST_CLASSES:
        print(f"The worst {MOST_CLASSES} of {len(names):,} classes:")
        names = sorted(names, key=lambda name: classes[name]["accuracy"])[:MOST_CLASSES]
    for name in names:
        print(f"  {classes[name]['accuracy']:7.2%} of {classes[name]['problems']:<6,} {printable(name)}")


def report_run(metrics: dict[str, Any], folder: str | Path) -> None:
    """Print a finished run's validation scores."""
    show_classes(runs.merit(metrics), metrics.get("val_majority_baseline"), metrics.get("val_classes", {}))
    score = f"{metrics['val_accuracy']:.2%}"
    score += f" with {metrics['val_glimpses']:.2f} glimpses" if "val_glimpses" in metrics else ""
    print(f"Validation accuracy {score} at step {metrics['step']}. Saved to {folder}.")
