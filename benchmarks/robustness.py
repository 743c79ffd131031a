"""How well does a reasoner do with imperfect aim and with the paper's policy, with and without a fovea?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import tyro

from gap_agents import AimError, make_agent
from gap_env import evaluate, make_setting
from gap_env.tables import Table

_BATCH = 64


class Row(NamedTuple):
    task: str | None
    aim_glimpses: int
    """The budget of `centres` and `centres-only`."""
    paper_glimpses: int | None = 20
    """The budget of `saliency`. `None` takes the paper's, which depends on the task."""


ROWS = {
    "SVRT": Row("all", 5, None),
    "SVRT-OOD": Row(None, 8, None),
    "ART": Row("all", 8, None),
    "CLEVR-ART": Row("all", 8, None),
    "RAVEN": Row("all", 9),
    "CVR": Row("elementary", 6),
    "BongardLOGO": Row("ff", 2),
    "VQA": Row(None, 6),
    "CoPhy": Row("all", 4),
}


def policy_accuracies(name: str, run: str, split: str, size: int) -> list[float]:
    """Score noisy `centres-only` and `saliency` with no fovea, and `saliency` with the default one.

    Each task counts the same.
    """
    env, row, results = f"GAP-{name}-v0", ROWS[name], []
    tasks = make_setting(env, row.task, split, reasoner=run).dataset.tasks
    for task in tasks:
        setting = make_setting(env, task.name, split, size=-(-size // len(tasks)), reasoner=run)
        papers = replace(setting, glimpses=row.paper_glimpses or setting.dataset.glimpses)
        aimed = replace(setting, glimpses=row.aim_glimpses).replace_fovea(None)
        noisy_centres = AimError(make_agent("centres-only", aimed), 2, setting.dataset.shape[2:])
        cases = (aimed, noisy_centres), (papers.replace_fovea(None), "saliency"), (papers, "saliency")
        results.append([evaluate(*case, _BATCH).accuracy for case in cases])
    return list(np.mean(results, 0))


def main(
    run: str = "shipped", /, datasets: Sequence[str] = tuple(ROWS), split: str = "test", size: int = 2_000
) -> None:
    """Print accuracies (%) on `size` problems of each dataset."""
    rows = [
        [name, *(f"{100 * accuracy:.1f}" for accuracy in policy_accuracies(name, run, split, size))]
        for name in datasets
    ]
    header = ["centres-only, 2 px off, no fovea", "saliency, no fovea", "saliency, default fovea"]
    Table("Policies", ["Dataset", *header], rows).print()


if __name__ == "__main__":
    tyro.cli(main)
