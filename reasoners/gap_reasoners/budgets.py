"""How much the default model spends on each benchmark. Nothing else about it depends on a dataset's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """The default model's glimpses and amount of training on one benchmark."""

    glimpses: int = 12
    """On each panel. The default leaves room for a few objects that are larger than the fovea."""
    steps: int = 1_500
    """Of training, for one task."""
    reuse: int = 3
    """Training steps for each batch of episodes that is made."""
    problems: int | None = None
    """Generated for each task, where that is so slow that they are better cached. By default without end."""


BUDGETS = {
    "SVRT": Budget(5, 1_500, 3),
    "SVRT-OOD": Budget(5, 800, 2),
    "ART": Budget(6, 600, 4),
    "CLEVR-ART": Budget(6, 600, 4),
    "RAVEN": Budget(10, 2_000, 12),
    "CVR": Budget(4, 900, 4),
    "BongardLOGO": Budget(3, 1_000, 6),
    "VQA": Budget(5, 4_000, 4),
    "CoPhy": Budget(6, 1_200, 6, 6_000),
}
