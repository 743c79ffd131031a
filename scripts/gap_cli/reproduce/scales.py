"""How much of an experiment of "Mind the GAP" to run, from a quick look to its whole protocol."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gap_cli.reproduce.cells import Cell, Flags, Model
from gap_cli.reproduce.gap_paper import ALL_PATCHES, ART, CLEVR, EXPERIMENTS, OOD, SVRT, Experiment, Row
from gap_cli.reproduce.grids import Grid, Line, Request


@dataclass(frozen=True)
class Scale:
    """How large an experiment is run: its seeds, its training flags, and limits on its tasks and sizes."""

    seeds: int
    note: str
    """Where the setting differs from the paper's."""
    flags: dict[str, Any] = field(default_factory=dict)
    """For every model."""
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    """More flags, by model."""
    tasks: tuple[str, ...] | None = None
    most_train: int | None = None
    most_glimpses: int = ALL_PATCHES
    test_size: int | None = None
    renderer: str | None = None
    """For generated test problems of CLEVR-ART."""


def _quick(steps: int, batch: int, test_size: int, note: str, **more: Any) -> Scale:
    shared = (
        f"Two-layer models and a quarter-width ResNet, {steps} steps of {batch}, {test_size:,} test problems."
    )
    flags = {"steps": steps, "batch": batch, "val_size": 64}
    return Scale(
        2, f"{shared} {note}", flags, {"resnet": {"width": 16}}, most_glimpses=64, test_size=test_size, **more
    )


def _laptop(test_size: int | None, note: str, **more: Any) -> Scale:
    shared = "Two-layer models and a quarter-width ResNet, each with its default training."
    flags, models = {"val_size": 200}, {"resnet": {"width": 16}}
    return Scale(1, f"{shared} {note}", flags, models, most_glimpses=64, test_size=test_size, **more)


def _full(seeds: int, note: str, **flags: Any) -> Scale:
    models = {"abstractor": {"model": "paper"}, "transformer": {"model": "paper-transformer"}}
    return Scale(
        seeds, f"Models are chosen on validation data, and seeds are averaged. {note}", flags, models
    )


SCALES = {
    "quick": {
        SVRT: _quick(200, 32, 1_000, "SD is tasks 1 and 5, and SR is task 4.", tasks=("1", "5", "4")),
        OOD: _quick(200, 32, 1_300, "2,000 training images.", most_train=2_000),
        ART: _quick(150, 16, 400, "Each seed holds out other glyphs."),
        CLEVR: _quick(150, 16, 400, "Our own renders, with rmts balanced."),
    },
    "laptop": {
        SVRT: _laptop(None, "Every task is run."),
        OOD: _laptop(2_600, "2,600 test problems."),
        ART: _laptop(2_000, "2,000 test problems. Each seed holds out other glyphs."),
        CLEVR: _laptop(400, "Trained on composites, and tested on 400 full renders.", renderer="full"),
    },
    "paper": {
        SVRT: _full(3, "The paper reports its best model."),
        OOD: _full(10, ""),
        ART: _full(10, "Each seed holds out other glyphs."),
        CLEVR: _full(5, "Generated rmts has the original 27/73 mix.", mix="original"),
    },
}


def _grid(experiment: Experiment, request: Request) -> Grid:
    scale = SCALES[request.preset][experiment.env]

    def cells(row: Flags, place: int, seed: int) -> list[Cell]:
        column = experiment.columns[place]
        flags = {"env": experiment.env} | scale.flags | row | scale.models.get(row["model"], {})
        if column.train_size:
            flags["train_size"] = min(column.train_size, scale.most_train or column.train_size)
        if experiment.env == ART:
            flags["data_seed"] = seed
        if request.data:
            flags["data"] = request.data
            flags.pop("mix", None)
        tasks = [task for task in column.tasks if scale.tasks is None or task in scale.tasks]
        scoring = {"split": column.split, "size": scale.test_size}
        if scale.renderer and not request.data:
            scoring["renderer"] = scale.renderer
        return [Cell(Model([flags | {"task": task}], seed), scoring) for task in tasks]

    def line(row: Row) -> Line:
        if row.flags and row.flags.get("glimpses", 0) <= scale.most_glimpses:
            return Line(row.label, partial(cells, row.flags), row.published)
        return Line(f"{row.label} ({'not run' if row.flags else 'cited'})", None, row.published)

    labels = [column.label for column in experiment.columns]
    return Grid(experiment.title, scale.note, labels, list(map(line, experiment.rows)), scale.seeds)


GRIDS: dict[str, Callable[[Request], Grid]] = {
    name: partial(_grid, each) for name, each in EXPERIMENTS.items()
}
