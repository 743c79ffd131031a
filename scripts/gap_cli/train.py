"""`gap-env train`."""

from dataclasses import dataclass
from typing import Any

import gap_reasoners
from gap_cli.reports import report_run


@dataclass(frozen=True, kw_only=True)
class Train(gap_reasoners.ReasonerConfig):
    """Train a reasoner on agents' episodes, and keep the weights that do best on the val split.

    Settings that are left out come from the model's preset."""

    def __call__(self) -> None:
        """Train, and print the run's validation scores."""
        report_run(train(self), self.out)


def train(command: Train) -> dict[str, Any]:
    """Write a run folder, and return its metrics."""
    return gap_reasoners.train(command).metrics
