"""Problems' panels, laid out in a matplotlib figure."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gap_env.arrays import Array, Floats, Image
from gap_env.datasets import Dataset, Problem, Role
from gap_env.errors import InputError, printable
from gap_env.perception.overview import overview, resized
from gap_env.rendering.figures import DPI

MOST_PANELS = 256
WIDTH = 7.0
"""In inches, that of a paper's text. No figure is wider, so that its type can be printed as it is."""
_GAP, _LINE, _LARGEST = 0.06, 0.14, 2.6
"""In inches: between panels, the height of a line of text, and a panel's greatest side."""
_ACROSS, _MOST_ACROSS = 4, 6
"""Problems of one panel in a row, and one problem's panels in a row."""

NewFigure = Callable[..., Figure]
"""`Figure` for a file, or `pyplot.figure` for one that a notebook shows."""


class Cell(NamedTuple):
    """One panel in a figure. Its axes measure from the top left, in shares of the panel's longer side."""

    axes: Axes
    picture: Array  # uint8 (height, width, 3), as a person sees it
    size: Array
    """The panel's width and height in pixels."""
    inches: float
    problem: int
    """Its place among those that are shown."""
    panel: int

    def to_pixels(self, locations: Floats) -> Array:
        """Convert `locations` (fixation, 2) to the panel's pixels. Those that are NaN are left out."""
        return np.asarray((locations[~np.isnan(locations[:, 0])] + 1) / 2 * (self.size - 1))

    def points(self, locations: Floats) -> Array:
        """Where locations (fixation, 2) lie on the axes. Those that are NaN are left out."""
        return np.asarray((self.to_pixels(locations) + 0.5) / self.size.max())

    def show(self, picture: Array, zorder: float = 0) -> None:
        """Fill the axes with a picture of the whole panel, which covers what has a lower `zorder`."""
        right, bottom = self.size / self.size.max()
        self.axes.imshow(picture, extent=(0, right, bottom, 0), interpolation="none", zorder=zorder)
        self.axes.set(xlim=(0, right), ylim=(bottom, 0))


def lay_out(
    data: Dataset, indices: Sequence[int], titles: Sequence[str], new: NewFigure
) -> tuple[Figure, list[Cell]]:
    """Make a figure with empty axes for the problems' panels: four problems to a row, or rows for each."""
    most = data.shape[0]
    if len(indices) * most > MOST_PANELS and len(indices) > 1:
        raise InputError(f"A figure holds {max(MOST_PANELS // most, 1)} such problems, not {len(indices):,}.")
    lines = -(-most // _MOST_ACROSS)
    columns = min(len(indices), _ACROSS) if most == 1 else min(most, _MOST_ACROSS)
    side = min((WIDTH - _GAP) / columns - _GAP, _LARGEST)
    problems, room = [data.problem(index) for index in indices], int((side if most == 1 else WIDTH / 2) * 15)
    headings = [
        [
            line
            for text in (title, problem.question)
            for line in textwrap.wrap(printable(text), room, max_lines=3)
        ]
        for title, problem in zip(titles, problems, strict=True)
    ]
    head = _LINE * max(map(len, headings)) + _GAP / 2
    tall = side * max(image.shape[1] / max(image.shape[1:]) for each in problems for image in each.panels)
    pitch, across = (tall + _GAP, columns) if most == 1 else (tall + _LINE + _GAP / 2, 1)
    block = head + lines * pitch
    width, height = _GAP + columns * (side + _GAP), _GAP + -(-len(indices) // across) * block
    figure, cells = new(figsize=(width, height)), []
    for place, (problem, heading) in enumerate(zip(problems, headings, strict=True)):
        left, top = _GAP + place % across * (side + _GAP), _GAP + place // across * block
        figure.text(left / width, 1 - top / height, "\n".join(heading), size=8, va="top")
        for panel, (image, caption) in enumerate(zip(problem.panels, _captions(problem), strict=True)):
            x, y = left + panel % columns * (side + _GAP), top + head + panel // columns * pitch
            axes = bare_axes(figure, x, y, side)
            if most > 1:
                axes.text(0.5, -0.02, caption, transform=axes.transAxes, size=6, ha="center", va="top")
            small = _printed(overview(np.ascontiguousarray(~image if data.inverted else image)), side)
            picture = np.dstack(list(small) if len(small) == 3 else [small[0]] * 3)
            cells.append(Cell(axes, picture, np.array(image.shape[:0:-1]), side, place, panel))
    return figure, cells


def _printed(image: Image, inches: float) -> Image:
    """Shrunk by a whole factor, if it has that many times the pixels that print. They are slow to draw."""
    factor = max(int(max(image.shape[1:]) / (inches * DPI)), 1)
    return resized(image, *(-(-side // factor) for side in image.shape[1:]))


def bare_axes(figure: Figure, left: float, top: float, side: float) -> Axes:
    """Add square axes with a thin frame and no ticks. All three measures are in inches, from the top left."""
    width, height = figure.get_size_inches()
    axes = figure.add_axes((left / width, 1 - (top + side) / height, side / width, side / height), anchor="N")
    axes.xaxis.set_visible(False)
    axes.yaxis.set_visible(False)
    axes.spines[:].set(visible=True, color="#b8bec8", linewidth=0.5)
    return axes


def _captions(problem: Problem) -> Iterator[str]:
    """Each panel's role, and its number among those with that role."""
    roles = list(problem.roles or [Role.CONTEXT] * len(problem.panels))
    for panel, role in enumerate(roles):
        yield f"{Role(role).name.lower()} {roles[: panel + 1].count(role)}"
