"""Scanpaths as matplotlib figures."""

from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import AbstractPathEffect, withStroke

from gap_env.arrays import Array, Floats
from gap_env.rendering.figures import styled
from gap_env.rendering.fovea import shade_unseen
from gap_env.rendering.labels import place_labels
from gap_env.rendering.panels import Cell, NewFigure, lay_out
from gap_env.setting import Setting

_SACCADE, _RING, _NUMBER = "#56a5dc", "#e66100", "#a84400"
_ON_PHOTOS = "#ffe14d"
_TYPE = 5.5
"""The size of the numbers, in points."""


@styled()
def plot_scanpaths(
    setting: Setting,
    indices: Sequence[int],
    scanpaths: Floats,
    titles: Sequence[str],
    new: NewFigure = Figure,
) -> Figure:
    """Draw each problem's panels with their numbered fixations, shaded where the fovea has not been.

    Args:
        setting: Holds the problems.
        indices: Those to draw.
        scanpaths: Their locations, (problem, panel × glimpse, 2).
        titles: One for each.
        new: Makes the figure.

    Returns:
        The figure, at most as wide as a paper's text.
    """
    figure, cells = lay_out(setting.shown, indices, titles, new)
    paths = scanpaths.reshape(len(indices), setting.dataset.shape[0], -1, 2)
    for cell in cells:
        locations, is_drawing = paths[cell.problem, cell.panel], setting.dataset.inverted
        cell.show(
            shade_unseen(cell.picture, setting.sensor, cell.to_pixels(locations), cell.size[0], is_drawing)
        )
        _draw(cell, locations, is_drawing)
        if is_drawing:
            cell.show(_thin_lines(cell.picture), zorder=2.5)  # above the marks, and below their numbers
    return figure


def _thin_lines(picture: Array) -> Array:
    """A drawing that is transparent but for its thin lines. Filled shapes would hide the marks on them."""
    ink = cv2.morphologyEx(picture.min(2), cv2.MORPH_BLACKHAT, np.ones((5, 5), np.uint8))
    return np.dstack([picture, ink])


def _draw(cell: Cell, locations: Floats, drawing: bool) -> None:
    """Marks on a drawing are thin and hollow. On other images they are bright, with a dark outline."""
    axes, points = cell.axes, cell.points(locations)
    saccade, ring, number = (_SACCADE, _RING, _NUMBER) if drawing else (_ON_PHOTOS, _ON_PHOTOS, "white")
    width, alpha = (0.6, 0.7) if drawing else (0.85, 1)

    def outline(around: float) -> list[AbstractPathEffect]:
        return [] if drawing else [withStroke(linewidth=around + 0.65, foreground="black")]

    axes.plot(*points.T, color=saccade, lw=width, alpha=alpha, path_effects=outline(width))
    axes.plot(
        *points.T, "o", color=ring, mfc="none", ms=3.2, mew=0.6, path_effects=outline(0.6), clip_on=False
    )
    labels = place_labels(points, cell.picture, _TYPE / 72 / cell.inches)
    leaders = [np.array([label.place, label.edge]) for label in labels]
    axes.add_collection(
        LineCollection(leaders, colors=number, lw=0.3, path_effects=outline(0)), autolim=False
    )
    halo = [withStroke(linewidth=1.4, foreground="white" if drawing else "black")]
    for label in labels:
        x, y = label.centre
        axes.text(
            x, y, label.text, size=_TYPE, color=number, ha="center", va="center_baseline", path_effects=halo
        )
