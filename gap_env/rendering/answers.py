"""What the reasoner makes of it: beliefs over time, or trajectories."""

import math

import numpy as np
import pygame
from pygame import Rect

from gap_env.arrays import Floats, Ints
from gap_env.rendering import canvas as colours
from gap_env.rendering.canvas import Canvas, Colour, on_screen
from gap_env.rendering.scanpaths import picture_of
from gap_env.rendering.scene import Scene


def draw_belief(canvas: Canvas, scene: Scene, rect: Rect) -> None:
    """Plot in `rect`, glimpse by glimpse, the probabilities of the four answers that are now likeliest."""
    canvas.caption(rect, "Reasoner's belief" + " after each glimpse" * (rect.w > 350))
    canvas.card(rect)
    if scene.beliefs is None:
        canvas.text("no reasoner", rect.center, anchor="center")
        return
    shown = np.sort(np.argsort(-np.nan_to_num(scene.beliefs[-1]), kind="stable")[:4])
    plot = Rect(rect.left + 52, rect.top + 16, rect.w - 72, rect.h - 52 - 20 * len(shown))
    for level in (0, 0.5, 1):
        y = plot.bottom - level * plot.h
        pygame.draw.line(canvas.surface, colours.RULE, (plot.left, y), (plot.right, y))
        canvas.text(f"{level:.0%}", (plot.left - 8, y), 13, anchor="midright")
    for step in range(0, scene.length + 1, math.ceil(scene.length / 5)):
        canvas.text(
            str(step), (plot.left + step / scene.length * plot.w, plot.bottom + 14), 13, anchor="center"
        )
    for place, (answer, colour) in enumerate(zip(shown, _colours(shown), strict=True)):
        series = scene.beliefs[:, answer]
        points = [
            (plot.left + t / scene.length * plot.w, plot.bottom - p * plot.h)
            for t, p in enumerate(series)
            if p >= 0
        ]
        if len(points) > 1:
            canvas.line(points, colour, 2.5)
        y = plot.bottom + 38 + 20 * place
        canvas.dot((rect.left + 22, y), 5, colour)
        canvas.text(scene.task.answers[answer], (rect.left + 36, y), 15, colours.INK, width=rect.w - 104)
        if points:
            canvas.dot(points[-1], 4, colour)
            canvas.text(f"{series[-1]:.0%}", (plot.right, y), 15, colour, "midright", True)


def _colours(answers: Ints) -> list[Colour]:
    """An answer keeps its colour from frame to frame, unless an earlier one has taken it."""
    chosen: list[Colour] = []
    for answer in answers:
        own = answer % len(colours.SERIES)
        chosen.append(next(each for each in colours.SERIES[own:] + colours.SERIES if each not in chosen))
    return chosen


def draw_numbers(canvas: Canvas, scene: Scene, rect: Rect) -> None:
    """Draw the true and predicted tracks over the last panel in `rect`, or a note if there are none yet."""
    ending = scene.ending
    canvas.card(rect)
    if ending is None or ending.tracks is None:
        canvas.caption(rect, "Prediction")
        canvas.text("not locations" if ending else "after the last glimpse", rect.center, anchor="center")
        return
    canvas.caption(rect, "● truth" + "     ○ prediction" * (ending.predicted is not None))
    rgb = picture_of(scene, -1)
    picture = canvas.picture(255 - 0.35 * (255 - rgb), rect, True)  # faint, so that the tracks stand out

    def placed(track: Floats) -> list[colours.Point]:
        pixels = (track.clip(-1, 1) + 1) / 2 * (np.array(rgb.shape[1::-1]) - 1)
        return on_screen(pixels, picture, picture.w / rgb.shape[1])

    for number, track in enumerate(ending.tracks):
        colour, known = colours.TRACKS[number % len(colours.TRACKS)], np.isfinite(track).all(1)
        _draw_track(canvas, placed(track[known]), colour, True)
        if ending.predicted is not None:
            _draw_track(canvas, placed(ending.predicted[number, known]), colour, False)


def _draw_track(canvas: Canvas, points: list[colours.Point], colour: Colour, true: bool) -> None:
    """Its last point is the largest."""
    if len(points) > 1:
        canvas.line(points, colour, 3 if true else 1.5, 255 if true else 170)
    for number, point in enumerate(points, 1):
        radius = 7 if number == len(points) else 4
        canvas.dot(point, radius, colour)
        if not true:
            canvas.dot(point, radius - 2, colours.CARD)
