"""`gap-env reproduce`."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gap_agents.workers import Workers
from gap_cli.reproduce import defaults, scales, two_stage
from gap_cli.reproduce.cells import Cell
from gap_cli.reproduce.grids import Grid, Preset, Request, Results
from gap_env.datasets import load_dataset
from gap_env.datasets.base import stable_seed
from gap_env.errors import require_choice, require_count
from gap_env.outputs import expand_path, write_whole
from gap_env.rendering.figures import figure_bytes
from gap_reasoners.devices import resolve_device

EXPERIMENTS: dict[str, Callable[[Request], Grid]] = defaults.GRIDS | scales.GRIDS | two_stage.GRIDS


@dataclass(frozen=True, kw_only=True)
class Reproduce(Workers):
    """Run one of our results tables, or an experiment of either paper, beside the published figures."""

    POSITIONAL = ("name",)
    name: str
    """See `gap-env list`."""
    preset: Preset = "quick"
    """A quick look, small models trained to the end, or the paper's whole protocol."""
    rows: tuple[str, ...] = ()
    """Run only the rows with these labels."""
    columns: tuple[str, ...] = ()
    """Run only the columns with these labels."""
    out: Path = Path("runs/reproduce")
    """What this folder holds already is not run again."""
    seeds: int | None = None
    """By default the experiment's."""
    data: Path | None = None
    """The experiment's dataset in an official layout. By default, problems are generated."""
    device: str = "auto"
    """auto (CUDA, then MPS, then CPU), or a torch device such as cpu or cuda:1."""

    def __call__(self) -> None:
        """Run what is missing, print the table, and save the scores and a plot in `out`."""
        grid, results = self.grid(), reproduce(self)
        grid.table(results).print()
        ours = f"the mean ± standard deviation of {grid.seeds} seeds" if grid.seeds > 1 else "from one seed"
        print(f"Ours is {ours}. Published figures are in brackets.")
        print(grid.note)
        stem = self.out / f"{self.name}-{self.preset}-{stable_seed(repr(results)) % 16**6:06x}"
        record = {
            "format": 1,
            "unit": grid.unit,
            "columns": grid.columns,
            "scores": results,
            "note": grid.note,
        }
        write_whole(Path(f"{stem}.json"), json.dumps(record, indent=1).encode())
        figure = grid.plot(results)
        for kind in ("pdf", "png"):
            write_whole(Path(f"{stem}.{kind}"), figure_bytes(figure, kind))
        print(f"Saved {stem}.json, .pdf and .png.")

    def grid(self) -> Grid:
        """Build the named experiment for this preset, data and number of seeds, without running it."""
        require_choice("experiment", self.name, EXPERIMENTS)
        grid = EXPERIMENTS[self.name](Request(self.preset, self.data and self.data.expanduser().resolve()))
        grid = grid.only(self.rows, self.columns)
        if self.seeds is None:
            return grid
        require_count("seeds", self.seeds)
        return replace(grid, seeds=self.seeds)


def reproduce(options: Reproduce) -> Results:
    """Train and score whatever the folder lacks, and return the experiment's scores."""
    grid, root = options.grid(), expand_path(options.out).resolve()
    root.mkdir(parents=True, exist_ok=True)
    jobs: dict[str, list[Cell]] = defaultdict(list)  # one for each model, so that no worker waits for another
    for cell in grid.cells():
        if not cell.path(root).exists():
            jobs[cell.model.name].append(cell)
    for env, task, split, data in dict.fromkeys(cell.split for cells in jobs.values() for cell in cells):
        if data:
            load_dataset(env, task, split, data)  # so that missing files are refused before any training
    gpu = resolve_device(options.device).type != "cpu"
    options.run_all(
        partial(_score, root, options.device), list(jobs.values()), "Training and scoring", gpu=gpu
    )
    return grid.results(root)


def _score(root: Path, device: str, cells: list[Cell]) -> None:
    for cell in cells:
        cell.scores(root, device)
