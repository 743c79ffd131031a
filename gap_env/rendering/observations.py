"""What an agent observes: its glimpses, and the retinal periphery."""

import math

import cv2
import numpy as np
from pygame import Rect

from gap_env.arrays import Array, Floats
from gap_env.perception import retina
from gap_env.perception.overview import overview
from gap_env.perception.projection import unwarp
from gap_env.perception.sensors import sensor_name
from gap_env.rendering import canvas as colours
from gap_env.rendering.canvas import Canvas, on_screen, to_rgb
from gap_env.rendering.fovea import get_fovea_radius
from gap_env.rendering.scanpaths import draw_footprint
from gap_env.rendering.scene import Panel, Scene

NO_CONTRAST, MAX_CONTRAST = (22, 30, 46), (225, 238, 255)
"""The colors of a retinal cell whose value is 0 and 1."""
_BORDER_COLOR, _BORDER_OPACITY = (120, 136, 162), 0.55
_SUPERSAMPLING = 2


def draw_last_glimpse(canvas: Canvas, scene: Scene, rect: Rect) -> None:
    """Draw the current panel's last glimpse in the square `rect`, cut at the fovea if there is one."""
    radius = get_fovea_radius(scene.sensor)
    caption = f"Fovea, radius {radius:.0f} px" if radius else f"Glimpse ({sensor_name(scene.sensor)})"
    canvas.caption(rect, caption)
    canvas.card(rect, colours.UNSEEN)
    if not len(scene.glimpses):
        canvas.text("no glimpse yet", rect.center, anchor="center")
        return
    inner = rect.inflate(-12, -12)
    _draw_glimpse(canvas, scene, scene.glimpses[-1], inner)
    if radius:
        canvas.ring(rect.center, inner.w / 2, colours.FOCUS, 3)


def draw_glimpses(canvas: Canvas, scene: Scene, rect: Rect) -> None:
    """Draw the current panel's glimpses in `rect`, in the image's geometry. Unspent ones are empty tiles."""
    canvas.caption(rect, "Glimpses")
    pitch, columns = max(
        (min((rect.w + 6) // n, (rect.h + 6) // math.ceil(scene.budget / n)), n)
        for n in range(1, scene.budget + 1)
    )
    side = max(pitch - 6, 1)
    for t in range(scene.budget):
        tile = Rect(rect.left + t % columns * pitch, rect.top + t // columns * pitch, side, side)
        canvas.card(tile, colours.UNSEEN if t < len(scene.glimpses) else colours.PAGE)
        if t < len(scene.glimpses):
            _draw_glimpse(canvas, scene, scene.glimpses[t], tile)
            badge = (tile.left + 7, tile.top + 7)
            canvas.dot(badge, 8, colours.FOCUS if t == len(scene.glimpses) - 1 else colours.PATH)
            canvas.text(str(t + 1), badge, 10, colours.CARD, "center", True)


def _draw_glimpse(canvas: Canvas, scene: Scene, glimpse: Floats, rect: Rect) -> None:
    planes = unwarp(scene.sensor, glimpse, len(scene.image), rect.w)
    canvas.picture(to_rgb(planes, scene.dataset.inverted), rect)


def draw_periphery(canvas: Canvas, scene: Scene, within: Rect) -> None:
    """Draw in the square `within` the retinal periphery from which the next fixation is chosen."""
    is_current = scene.next_panel == scene.panel
    canvas.caption(within, "Retinal periphery" if is_current else "Periphery of next panel")
    canvas.card(within, colours.PAGE)
    panel = scene.panels[scene.next_panel]
    rect = canvas.picture(render_periphery(panel, within.w), within)
    if scene.actions == "saccade":
        draw_saccade_targets(canvas, panel, rect)
    if len(panel.pixels):
        draw_footprint(canvas, scene.sensor, panel, rect)


def draw_saccade_targets(canvas: Canvas, panel: Panel, rect: Rect) -> None:
    """Mark the location that each "saccade" action leads to, on `panel` as it is drawn in `rect`."""
    targets, size = panel.gaze + retina.CELL_OFFSETS, np.array(panel.image.shape[:0:-1])
    pixels = (targets[(np.abs(targets) <= 1).all(1)] + 1) / 2 * (size - 1)
    for point in on_screen(pixels, rect, rect.w / size[0]):
        canvas.dot(point, max(rect.size) / 200, colours.FOCUS)


def render_periphery(panel: Panel, side: int) -> Array:
    """Lay the retinal cells of `panel` around its gaze, with their borders.

    Returns:
        uint8 (height, width, 3) in the panel's proportions, with `side` pixels on the longer side. A cell's
        brightness in each channel is its value in the observation.
    """
    gazes = panel.gaze[None]
    (view,) = retina.compute_retinal_views(retina.compute_contrast_map(overview(panel.image))[None], gazes)
    values = view.reshape(len(view), -1).T
    values = values if len(view) == 3 else values.mean(1, keepdims=True)
    cell_colors = NO_CONTRAST + values * np.subtract(MAX_CONTRAST, NO_CONTRAST)
    border_colors = cell_colors + _BORDER_OPACITY * (_BORDER_COLOR - cell_colors)
    palette = np.concatenate([cell_colors, border_colors]).round().astype(np.uint8)
    (cells,) = retina.project_cells(
        np.arange(len(values), dtype=np.float32)[None], gazes, side * _SUPERSAMPLING
    )
    is_border = cv2.dilate(cells, np.ones((2, 2), np.uint8)) != cv2.erode(cells, np.ones((2, 2), np.uint8))
    rgb = palette[cells.astype(np.intp) + len(values) * is_border]
    return np.asarray(cv2.resize(rgb, panel.scale_size(side), interpolation=cv2.INTER_AREA))
