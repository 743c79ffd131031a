"""`gap-env train-agent`."""

from dataclasses import dataclass

import gap_agents
from gap_cli.reports import report_run


@dataclass(frozen=True, kw_only=True)
class TrainAgent(gap_agents.PolicyConfig):
    """Train a glimpse policy for a reasoner, and keep the weights that do best on the val split."""

    def __call__(self) -> None:
        """Train the policy, and print the run's validation scores."""
        report_run(gap_agents.train(self).metrics, self.out)
