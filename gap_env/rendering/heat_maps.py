"""Where fixations gather, as matplotlib figures."""

from collections.abc import Mapping, Sequence

import cv2
import matplotlib
import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from gap_env.arrays import Array, Floats
from gap_env.errors import printable
from gap_env.rendering.figures import shortened, styled
from gap_env.rendering.panels import WIDTH, NewFigure, bare_axes, lay_out
from gap_env.setting import Setting

_BINS, _BLUR = 128, 0.03
"""Along the longer side, and the Gaussian's σ as a share of that side."""
_ACROSS, _MARGIN, _TITLE, _BAR = 4, 0.08, 0.24, 0.75
"""Maps in a row. Then, in inches: between them, above each, and the room for the colour bar."""


def density(locations: Floats, height: int = _BINS, width: int = _BINS) -> Array:
    """Smooth locations (..., 2) into a map (height, width) with a mean of 1, or of zeros if all are NaN."""
    x, y = locations[~np.isnan(locations[..., 0])].T
    counts = np.histogram2d(y, x, (height, width), ((-1, 1), (-1, 1)))[0].astype(np.float32)
    smooth = cv2.GaussianBlur(counts, (0, 0), _BLUR * max(height, width), borderType=cv2.BORDER_REFLECT)
    return np.asarray(smooth / (smooth.mean() or 1))


@styled()
def plot_densities(scanpaths: Mapping[str, Floats], new: NewFigure = Figure) -> Figure:
    """Draw where on their panels each agent looked, over all problems, on one colour scale.

    Args:
        scanpaths: Each agent's locations (..., 2), by its name.
        new: Makes the figure.

    Returns:
        The figure, with a square map for each agent whatever the images' shapes.
    """
    maps = {name: density(locations) for name, locations in scanpaths.items()}
    rows = -(-len(maps) // _ACROSS)
    columns = -(-len(maps) // rows)
    side = min((WIDTH - _BAR) / columns - _MARGIN, 2.2)
    width, height = columns * (side + _MARGIN) + _BAR, rows * (side + _TITLE) + _MARGIN
    figure = new(figsize=(width, height))
    # By the square root, or one agent's sharp peaks would leave the other maps black.
    scale = PowerNorm(0.5, 0, max(*(each.max() for each in maps.values()), 1))
    for place, (name, values) in enumerate(maps.items()):
        row, column = divmod(place, columns)
        axes = bare_axes(figure, _MARGIN + column * (side + _MARGIN), _TITLE + row * (side + _TITLE), side)
        shown = axes.imshow(values, "inferno", scale, interpolation="none")
        axes.set_title(printable(shortened(name, int(side * 14))), size=8, loc="left", pad=3)
    bar = figure.add_axes(
        (1 - (_BAR - 0.1) / width, 1 - (_TITLE + side) / height, 0.1 / width, side / height)
    )
    figure.colorbar(shown, bar).set_label("Fixations (1 = even)", size=8)
    bar.tick_params(labelsize=7)
    return figure


@styled()
def plot_heat_maps(
    setting: Setting,
    indices: Sequence[int],
    scanpaths: Floats,
    titles: Sequence[str],
    new: NewFigure = Figure,
) -> Figure:
    """Lay the fixations of one or more viewers over each problem's panels, as heat.

    Args:
        setting: Holds the problems.
        indices: Those to draw.
        scanpaths: Their locations, (viewer, problem, panel × glimpse, 2).
        titles: One for each problem.
        new: Makes the figure.

    Returns:
        The figure. Each panel is scaled to its own peak.
    """
    figure, cells = lay_out(setting.shown, indices, titles, new)
    paths = scanpaths.reshape(len(scanpaths), len(indices), setting.dataset.shape[0], -1, 2)
    for cell in cells:
        heat = density(paths[:, cell.problem, cell.panel], *cell.picture.shape[:2])
        heat /= heat.max() or 1
        tint, cover = matplotlib.colormaps["YlOrRd"](0.15 + 0.75 * heat)[..., :3], heat[..., None] ** 0.5
        # In grey, so that all colour is heat. Tinting by a product leaves dark lines as they are.
        grey = cell.picture.mean(2, keepdims=True) / 255
        lit = grey if setting.dataset.inverted else 0.55 + 0.45 * grey
        cell.show(np.rint(255 * (grey + cover * (tint * lit - grey))).astype(np.uint8))
    return figure
