"""`gap-env generate`."""

from dataclasses import dataclass

from gap_env import generate
from gap_env.datasets.export import GenerateConfig


@dataclass(frozen=True, kw_only=True)
class Generate(GenerateConfig):
    """Write a split as image files."""

    def __call__(self) -> None:
        """Write the files, and print how many problems they hold."""
        print(f"Saved {generate(self).size:,} problems to {self.out}.")
