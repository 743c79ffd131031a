"""Train GAP-Folder-v0 with default settings, and score several agents with it and with their own reasoners.

OMP_NUM_THREADS=1 python benchmarks/own_images.py TRAINING_FOLDER [TEST_FOLDER ...]
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import tyro

import gap_reasoners
from gap_env import evaluate
from gap_env.tables import Table

FOLDER = "GAP-Folder-v0"
AGENTS = ("saliency", "prior", "grid", "random")


def row(data: Path, tests: tuple[Path, ...], seed: int, agent: str | None) -> list[str]:
    """The CPU time of a training, and its accuracy with the default agent and with each of `AGENTS`."""
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        reasoner = gap_reasoners.train(FOLDER, data=data, seed=seed, agent=agent, out=out)
        cells = [agent or "The mixture", str(seed), f"{time.process_time() - start:.0f}"]
        for each in (None, *AGENTS):
            scored = () if agent and each != agent else tests or (data,)
            scores = [evaluate(FOLDER, each, data=test, reasoner=reasoner).accuracy for test in scored]
            cells.append(f"{100 * np.mean(scores):.1f}" if scores else "")
    return cells


def main(data: Path, tests: tuple[Path, ...] = (), /, seeds: int = 3, own: bool = True) -> None:
    """Print accuracies (%): the mean over the `tests` folders or, with none, on the test split of `data`."""
    runs = [*((seed, None) for seed in range(seeds)), *((0, agent) for agent in AGENTS if own)]
    rows = [row(data, tests, seed, agent) for seed, agent in runs]
    Table("Accuracy (%)", ["Trained on", "Seed", "Seconds", "Default agent", *AGENTS], rows).print()


if __name__ == "__main__":
    tyro.cli(main)
