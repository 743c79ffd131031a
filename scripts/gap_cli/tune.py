"""`gap-env tune`."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

import gap_reasoners
from gap_env.tables import Table
from gap_reasoners.training.tuning import train_flags


@dataclass(frozen=True, kw_only=True)
class Tune(gap_reasoners.TuningConfig):
    """Search for a reasoner's learning rate, batch and sizes with Optuna, on the val split.

    The first trial has the preset's settings. Flags that you give stay fixed."""

    def __call__(self) -> None:
        """Run the search, and print a table of its trials and the command that trains the best again."""
        trials = gap_reasoners.tune(self)
        rows = [
            [
                each.name,
                *map(str, each.flags.values()),
                f"{each.accuracy:.2%}" if each.metrics else "diverged",
            ]
            for each in trials
        ]
        best = trials[0]
        Table("Trials", ["Run", *best.flags, "Validation"], sorted(rows)).print()
        words = [*train_flags(replace(self, **best.flags)), "--seed", str(self.seed), "--out", "RUN"]
        print(
            f"The best is {Path(self.out, best.name)}. To train it again:\ngap-env train {shlex.join(words)}"
        )
