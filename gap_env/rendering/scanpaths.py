"""Where an agent has looked, and the maps from which it chose."""

import cv2
import matplotlib
import numpy as np
import pygame
from pygame import Rect

from gap_env import periphery
from gap_env.arrays import Array, Floats
from gap_env.perception.overview import overview
from gap_env.perception.sensors import Box, Sensor
from gap_env.rendering import canvas as colours
from gap_env.rendering.canvas import Canvas, on_screen, to_rgb
from gap_env.rendering.fovea import shade_unseen
from gap_env.rendering.labels import place_labels
from gap_env.rendering.scene import Panel, Scene

_TYPE = 12
"""The size of the fixations' numbers, in pixels."""


def picture_of(scene: Scene, panel: int) -> Array:
    """Return the overview of panel number `panel` as a person sees it: uint8, with its channels last."""
    return to_rgb(overview(scene.panels[panel].image) / np.float32(255), scene.dataset.inverted)


def render_shaded_panel(scene: Scene, panel_index: int) -> Array:
    """Return the `picture_of` a panel, shaded where the fovea has not been."""
    panel, rgb = scene.panels[panel_index], picture_of(scene, panel_index)
    return shade_unseen(rgb, scene.sensor, panel.pixels, panel.image.shape[2], scene.dataset.inverted)


def draw_scanpath(canvas: Canvas, scene: Scene, rgb: Array, within: Rect, outlined: bool = False) -> Rect:
    """Draw the picture `rgb` with the current panel's fixations and footprint. Returns where it went.

    Fixations have a white outline unless the dataset has drawings. With `outlined`, they always have one.
    """
    canvas.card(within, colours.PAGE)
    rect = canvas.picture(rgb, within)
    if len(scene.pixels):
        points = on_screen(scene.pixels, rect, rect.w / scene.image.shape[2])
        draw_fixations(canvas, points, 5, colours.FOCUS, scene.dataset.inverted and not outlined)
        draw_footprint(canvas, scene.sensor, scene.panels[scene.panel], rect)
        _draw_numbers(canvas, points, rgb, rect)
    return rect


def draw_fixations(
    canvas: Canvas, points: list[colours.Point], radius: int, last: colours.Colour, drawing: bool
) -> None:
    """Draw fixations as joined rings, the latest in the colour `last`.

    Unless the image is a `drawing`, they get a white outline, which shows on any ground.
    """
    passes = (
        [(colours.PATH, last, 0.0)] if drawing else [(colours.CARD, colours.CARD, 2), (colours.PATH, last, 0)]
    )
    for colour, latest, outline in passes:
        if len(points) > 1:
            canvas.line(points, colour, 1.5 + outline, 110 if drawing else 255)
        for number, point in enumerate(points, 1):
            canvas.ring(point, radius, latest if number == len(points) else colour, 1.5 + outline)


def _draw_numbers(canvas: Canvas, points: list[colours.Point], rgb: Array, rect: Rect) -> None:
    side, corner = max(rect.size), np.array(rect.topleft)
    for label in place_labels((np.array(points) - corner) / side, rgb, (_TYPE + 3) / side):
        place, edge, centre = (
            tuple(corner + side * each) for each in (label.place, label.edge, label.centre)
        )
        canvas.line([place, edge], colours.INK, 1, 150)
        canvas.surface.fill(
            colours.CARD, canvas.text(label.text, centre, _TYPE, anchor="center").inflate(2, -2)
        )
        canvas.text(label.text, centre, _TYPE, colours.INK, "center")


def draw_footprint(canvas: Canvas, sensor: Sensor, panel: Panel, rect: Rect) -> None:
    """Outline the pixels that `sensor` reads at the last fixation on `panel`, which is drawn in `rect`."""
    zoom = rect.w / panel.image.shape[2]
    canvas.surface.set_clip(rect)
    for region in sensor.footprint(*panel.pixels[-1]):
        if isinstance(region, Box):
            left, top = rect.left + round(region.left * zoom), rect.top + round(region.top * zoom)
            size = (
                round((region.right + 1 - region.left) * zoom),
                round((region.bottom + 1 - region.top) * zoom),
            )
            pygame.draw.rect(canvas.surface, colours.FOCUS, Rect((left, top), size).clip(rect), 2)
        else:
            ring = (
                region.x
                + 0.5
                + 1j * (region.y + 0.5)
                + region.radius * np.exp(2j * np.pi * np.linspace(0, 1, 120))
            ) * zoom
            canvas.line([(rect.left + z.real, rect.top + z.imag) for z in ring], colours.FOCUS, 2)
    canvas.surface.set_clip(None)


def draw_priority(canvas: Canvas, scene: Scene, priority: Floats, within: Rect) -> None:
    """Draw in the square `within` the map from which an agent chose its last fixation, over the faint panel.

    The saccade to that fixation, and its footprint, are drawn on top.
    """
    panel, rgb = scene.panels[scene.panel], picture_of(scene, scene.panel)
    size = panel.scale_size(within.w)
    spread = cv2.resize(priority / (priority.max() or 1), size)
    heat = matplotlib.colormaps["inferno"](spread.clip(0, 1) ** 0.4)[..., :3] * 255
    foreground = np.abs(rgb - np.median(rgb, (0, 1))).max(2) / 255
    foreground = cv2.resize(foreground, size, interpolation=cv2.INTER_AREA)[..., None]
    canvas.card(within, colours.PAGE)
    rect = canvas.picture(heat + 0.6 * foreground * (255 - heat), within)
    if len(panel.pixels):
        points = on_screen(panel.pixels[-2:], rect, rect.w / panel.image.shape[2])
        draw_fixations(canvas, points, 4, colours.FOCUS, False)
        draw_footprint(canvas, scene.sensor, panel, rect)


def draw_saliency(canvas: Canvas, scene: Scene, rect: Rect) -> None:
    """Draw the current panel's saliency as a heat map in `rect`, tinted where fixations have inhibited it."""
    canvas.caption(rect, "Saliency and inhibition")
    saliency = periphery.saliency(scene.saliency, overview(scene.image))[0]
    heat = matplotlib.colormaps["inferno"](saliency**0.6)[..., :3] * 255
    pixels = (scene.pixels + 0.5) * saliency.shape[1] / scene.image.shape[2]
    inhibited = 1 - scene.saliency.inhibition.remaining(pixels.astype(int), *saliency.shape)[..., None]
    canvas.card(rect, colours.PAGE)
    canvas.picture(heat + inhibited * 0.65 * (np.array(colours.PATH) - heat), rect)
