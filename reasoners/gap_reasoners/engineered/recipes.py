"""The engineered model's settings for each benchmark: its sensor, and which relations it is given."""

from dataclasses import dataclass, field, replace

from gap_env import Dataset
from gap_env.perception.sensors import LogPolarFine, MultiScale, Sensor
from gap_reasoners.training.optimiser import Schedule


@dataclass(frozen=True)
class Recipe:
    """The engineered model's defaults for one kind of data. `relations` are names with spaces between."""

    relations: str
    """Besides geometry."""
    glimpses: int
    sensor: Sensor = field(default_factory=lambda: LogPolarFine(32, 21, 1.5, 48.0))
    schedule: Schedule = field(default_factory=Schedule)
    agent: str = "centres-only"
    learned: int = 0
    """Where tests show new kinds of object, learned contents would mislead."""
    train_size: int | None = None
    """Generated problems for each task, where they are slow to glimpse and had better be reused."""


DRAWINGS = Recipe("likeness sight figure", 8, schedule=Schedule(600), agent="centres", learned=16)
PHOTOGRAPHS = Recipe("likeness places", 8, MultiScale(), agent="saliency", learned=16)

RECIPES = {
    # Task 1 always has two centres. Other scanpaths teach it to judge figures that come in several pieces.
    "SVRT-OOD": Recipe("copies", 8, LogPolarFine(32, 21, 1.5, 60), Schedule(300, explore=0.3)),
    "ART": Recipe("equality", 6, schedule=Schedule(400)),
    "CLEVR-ART": Recipe("silhouette", 6, LogPolarFine(24, 20, 2, 30), Schedule(400), train_size=2_000),
    "RAVEN": Recipe("edges places", 9, LogPolarFine(24, 28, 2.5, 74), Schedule(3_000), train_size=6_000),
    "CVR": Recipe("figure sight places", 6, schedule=Schedule(700), train_size=3_000),
    "BongardLOGO": Recipe(
        "figure", 2, LogPolarFine(32, 21, 10, 170), Schedule(800, flips=False), train_size=5_400
    ),
    "VQA/generated": Recipe(
        "looks places", 6, LogPolarFine(16, 16, 2, 22), Schedule(3_000), train_size=24_000
    ),
    "VQA/photos": replace(PHOTOGRAPHS, sensor=MultiScale((30, 120, 480)), schedule=Schedule(15_000)),
    "BongardHOI": replace(PHOTOGRAPHS, sensor=MultiScale((30, 90, 240)), schedule=Schedule(5_000)),
    "CoPhy": Recipe("tracks", 4, LogPolarFine(12, 8, 1.5, 20), Schedule(1_040), train_size=6_000),
}
"""By dataset, or by task."""


def recipe_for(data: Dataset) -> Recipe:
    """Return the recipe for a dataset's first task, or else a general one for drawings or photographs."""
    task = data.tasks[0]
    if task.dataset == "Folder":
        return _own_images(data.settled["side"], data.settled["ground"] != "any")
    return RECIPES.get(task.key) or RECIPES.get(task.dataset) or (DRAWINGS if data.inverted else PHOTOGRAPHS)


def _own_images(side: int, plain_ground: bool) -> Recipe:
    """Scales go from full resolution to at most half the image, so that detail and large objects both show.

    On a plain ground objects can be found, and one looks the same from its centre wherever it lies.
    """
    sensor = MultiScale((16, 32, *(region for region in (64, 256, 1024, 4096) if region <= side / 2)), 16)
    return Recipe(
        "", 4 if plain_ground else 8, sensor, Schedule(3_000), "centres" if plain_ground else "saliency", 32
    )
