"""`gap-env benchmark`."""

from dataclasses import dataclass

import gap_agents
from gap_agents.benchmarking import tables
from gap_cli.reports import MOST_CLASSES
from gap_env.errors import printable


@dataclass(frozen=True, kw_only=True)
class Benchmark(gap_agents.BenchmarkConfig):
    """Score agents at several glimpse budgets on identical problems, and write a report with figures."""

    def __call__(self) -> None:
        """Run the benchmark, and print its tables and notes."""
        results = gap_agents.benchmark(self)
        print(printable(results.title))
        for reasoner in results.main_reasoners:
            tables.overall(results, reasoner).print()
            if (classes := tables.by_class(results, reasoner)) and len(classes.rows) <= MOST_CLASSES:
                classes.print()
        if len({row.reasoner for row in results.rows}) > 1:
            tables.by_reasoner(results).print()
        for note in results.notes:
            print(printable(note))
        if self.out:
            figures = "figures/, " * bool(self.figures)
            print(f"Saved report.html, {figures}results.json, results.csv and problems.csv to {self.out}.")
