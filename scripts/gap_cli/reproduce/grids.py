"""An experiment as a table of cells, and its results as text and as a plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from gap_cli.reproduce.cells import Cell
from gap_env.errors import InputError, require_choice
from gap_env.tables import Table

Preset = Literal["quick", "laptop", "paper"]
Results = dict[str, list[list[float]]]
"""For each row that was run: each column's score with each seed."""


@dataclass(frozen=True)
class Request:
    """What the user asked of an experiment: its scale, and a folder of official data if any."""

    preset: Preset
    data: Path | None

    @property
    def quick(self) -> bool:
        """Whether to run a small version, and not the paper's whole protocol."""
        return self.preset != "paper"


@dataclass(frozen=True)
class Line:
    """One row of an experiment's table, with the published figure for each column, or `None`."""

    label: str
    cells: Callable[[int, int], Sequence[Cell]] | None
    """Those whose mean is the score in a column, with a seed. Without any, the row is not run."""
    published: Sequence[float | None] = ()
    by_task: bool = False
    """Whether a column that is named as a task takes that task's score alone."""


@dataclass(frozen=True)
class Grid:
    """An experiment: each of its `lines` is scored in each of its `columns`, with `seeds` seeds."""

    title: str
    note: str
    columns: Sequence[str]
    lines: Sequence[Line]
    seeds: int
    unit: str = "Accuracy (%)"

    def only(self, rows: Sequence[str], columns: Sequence[str]) -> "Grid":
        """Keep the rows and columns with these labels. Where none is given, all are kept."""
        lines = {line.label: line for line in self.lines}
        for kind, labels, known in (("row", rows, list(lines)), ("column", columns, self.columns)):
            for label in labels:
                require_choice(kind, label, known)
        places = [place for place, label in enumerate(self.columns) if not columns or label in columns]

        def cut(line: Line) -> Line:
            cells = line.cells
            return replace(
                line,
                cells=cells and (lambda column, seed: cells(places[column], seed)),
                published=line.published and [line.published[place] for place in places],
            )

        kept = [cut(line) for label, line in lines.items() if not rows or label in rows]
        if not any(line.cells for line in kept):
            raise InputError("None of those rows is run. Choose one that is not only cited.")
        return replace(self, lines=kept, columns=[self.columns[place] for place in places])

    def cells(self) -> list[Cell]:
        """List the measurements of every row, column and seed. One that several need comes several times."""
        places = [(column, seed) for seed in range(self.seeds) for column in range(len(self.columns))]
        return [cell for line in self.lines if line.cells for place in places for cell in line.cells(*place)]

    def results(self, root: Path) -> Results:
        """Gather the scores from the runs under `root`, training and measuring any that are missing."""

        def score(line: Line, column: int, seed: int) -> float:
            assert line.cells
            scores = [cell.scores(root) for cell in line.cells(column, seed)]
            name = self.columns[column] if line.by_task else "all"
            return float(np.mean([each.get(name, each["all"]) for each in scores]))

        return {
            line.label: [
                [score(line, k, seed) for seed in range(self.seeds)] for k in range(len(self.columns))
            ]
            for line in self.lines
            if line.cells
        }

    def table(self, results: Results) -> Table:
        """Tabulate the mean ± standard deviation over seeds, with published figures in brackets.

        A table of more than eight columns is transposed.
        """

        def text(line: Line, place: int) -> str:
            parts = []
            if line.label in results:
                seeds = results[line.label][place]
                parts.append(
                    f"{np.mean(seeds):.1f}" + (f" ± {np.std(seeds, ddof=1):.1f}" if len(seeds) > 1 else "")
                )
            if line.published and line.published[place] is not None:
                parts.append(f"({line.published[place]})")
            return " ".join(parts) or "–"

        rows = [["", *self.columns]]
        rows += [
            [line.label, *(text(line, place) for place in range(len(self.columns)))] for line in self.lines
        ]
        if len(self.columns) > 8:
            rows = [list(row) for row in zip(*rows, strict=True)]
        return Table(self.title, rows[0], rows[1:])

    def plot(self, results: Results) -> Figure:
        """Plot the mean scores as bars with their range over seeds, and the published figures as diamonds."""
        figure = Figure((10, 4.5), 140, layout="constrained")
        axes, width, places = figure.add_subplot(), 0.8 / len(results), np.arange(len(self.columns))
        published = {line.label: line.published for line in self.lines}
        for number, (label, columns) in enumerate(results.items()):
            xs, means = places - 0.4 + (number + 0.5) * width, np.mean(columns, 1)
            spread = np.abs([means - np.min(columns, 1), np.max(columns, 1) - means])
            axes.bar(xs, means, width, yerr=spread, label=label)
            theirs = np.array(published[label], float)
            legend = "published" * (number == 0 and len(theirs) > 0)
            axes.plot(xs[: len(theirs)], theirs, "kD", markersize=5, markerfacecolor="w", label=legend)
        axes.set_xticks(places, self.columns, rotation=30, ha="right")
        axes.set(title=self.title, ylabel=f"{self.unit}, with the range over seeds")
        figure.legend(loc="outside right upper", frameon=False)
        return figure
