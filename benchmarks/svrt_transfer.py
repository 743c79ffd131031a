"""Does a reasoner trained on our SVRT images score the same on the original generator's?"""

import sys
from pathlib import Path

import numpy as np
import tyro

from gap_agents import CentresAgent
from gap_env import evaluate, make_setting
from gap_env.tables import Table

ENV = "GAP-SVRT-v0"


def main(folder: Path, /) -> None:
    """Score the shipped reasoner on every PNG in the folder, and on as many of ours.

    Exits with 1 if a task's scores are more than three standard errors apart.
    """
    original = evaluate(make_setting(ENV, "all", "all", folder, fovea=None, glimpses=15), CentresAgent())
    names = [task.name for task in original.tasks]
    ours = evaluate(
        make_setting(ENV, names, "test", size=len(original.task), fovea=None, glimpses=15), CentresAgent()
    )
    rows, gaps = [], []
    for task, name in enumerate(names):
        first, second = (each.scores[each.task == task] for each in (ours, original))
        error = (np.concatenate([first, second]).var() * (1 / len(first) + 1 / len(second))) ** 0.5
        gaps.append(abs(first.mean() - second.mean()) / (error or 1))
        rows.append([name, f"{first.mean():.2%}", f"{second.mean():.2%}", f"{gaps[-1]:.1f}"])
    rows.append(["mean", f"{ours.accuracy:.2%}", f"{original.accuracy:.2%}", ""])
    Table("Shipped reasoner", ["Task", "Ours", "Original", "Standard errors apart"], rows).print()
    sys.exit(bool(max(gaps) > 3))


if __name__ == "__main__":
    tyro.cli(main)
