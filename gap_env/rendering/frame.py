"""The layout of a frame, with its title and its verdict."""

from typing import NamedTuple

from pygame import Rect

from gap_env.arrays import Floats
from gap_env.datasets import Role
from gap_env.rendering import canvas as colours
from gap_env.rendering.answers import draw_belief, draw_numbers
from gap_env.rendering.canvas import Canvas, Colour
from gap_env.rendering.observations import draw_glimpses, draw_last_glimpse, draw_periphery
from gap_env.rendering.overview import draw_overview
from gap_env.rendering.scanpaths import (
    draw_priority,
    draw_saliency,
    draw_scanpath,
    render_shaded_panel,
)
from gap_env.rendering.scene import Scene

IMAGE, VERDICT = Rect(32, 104, 512, 512), Rect(32, 640, 1216, 56)


class _Layout(NamedTuple):
    image: Rect
    survey: Rect
    """For the overview, or a single panel's saliency."""
    answer: Rect
    fovea: Rect
    periphery: Rect
    glimpses: Rect
    large_glimpses: Rect
    """Replaces `periphery` and `glimpses` where the agent has no retinal periphery."""


_SINGLE = _Layout(
    image=IMAGE,
    survey=Rect(576, 404, 212, 212),
    answer=Rect(816, 404, 432, 212),
    fovea=Rect(576, 104, 256, 256),
    periphery=Rect(848, 104, 256, 256),
    glimpses=Rect(1120, 104, 128, 256),
    large_glimpses=Rect(848, 104, 400, 256),
)
_BLOCKS = _Layout(
    image=Rect(640, 384, 232, 232),
    survey=Rect(32, 104, 576, 512),
    answer=Rect(888, 384, 360, 232),
    fovea=Rect(640, 104, 232, 232),
    periphery=Rect(888, 104, 232, 232),
    glimpses=Rect(1136, 104, 112, 232),
    large_glimpses=Rect(888, 104, 360, 232),
)
_STRIP = _Layout(
    image=Rect(32, 288, 336, 336),
    survey=Rect(32, 104, 1216, 146),
    answer=Rect(912, 288, 336, 336),
    fovea=Rect(400, 288, 232, 232),
    periphery=Rect(648, 288, 232, 232),
    glimpses=Rect(400, 560, 480, 64),
    large_glimpses=Rect(648, 288, 232, 336),
)


def draw(scene: Scene, agent: str = "", priority: Floats | None = None) -> Canvas:
    """Draw a whole frame on a new canvas: panels, scanpath, glimpses, retinal periphery and answer.

    `agent` goes in a caption. Its `priority` map, if it has one, replaces a single panel's saliency map. With
    several panels it replaces the enlarged scanpath, which the overview also shows.
    """
    canvas, pictures = Canvas(), [render_shaded_panel(scene, index) for index in range(len(scene.panels))]
    draw_title(canvas, scene)
    caption_suffix = f" of {agent[-24:]}" if agent else ""
    if len(pictures) == 1:
        layout, priority_rect = _SINGLE, _SINGLE.survey
        if priority is None:
            draw_saliency(canvas, scene, layout.survey)
    else:
        layout = _STRIP if all(panel.role == Role.CONTEXT for panel in scene.panels) else _BLOCKS
        priority_rect = layout.image
        draw_overview(canvas, scene, pictures, layout.survey)
    if priority is not None:
        canvas.caption(priority_rect, f"Priority map{caption_suffix}")
        draw_priority(canvas, scene, priority, priority_rect)
    if priority is None or len(pictures) == 1:
        canvas.caption(layout.image, f"Scanpath{caption_suffix}")
        draw_scanpath(canvas, scene, pictures[scene.panel], layout.image)
    draw_last_glimpse(canvas, scene, layout.fovea)
    if scene.periphery == "retinal":
        draw_periphery(canvas, scene, layout.periphery)
    draw_glimpses(canvas, scene, layout.glimpses if scene.periphery == "retinal" else layout.large_glimpses)
    (draw_numbers if scene.task.kind == "numbers" else draw_belief)(canvas, scene, layout.answer)
    _draw_verdict(canvas, scene)
    return canvas


def draw_sheet(scenes: list[Scene], side: int) -> Canvas:
    """Draw each scene's current panel with its scanpath, in a row of squares of `side` pixels."""
    canvas = Canvas(((side + 24) * len(scenes), side + 24))
    for place, scene in enumerate(scenes):
        rect = Rect(12 + (side + 24) * place, 12, side, side)
        draw_scanpath(canvas, scene, render_shaded_panel(scene, scene.panel), rect)
    return canvas


def banner(canvas: Canvas, words: str, fill: Colour | None = None) -> None:
    """Write a line in the bar at the foot of a frame: muted, or bold and white on the colour `fill`."""
    canvas.card(VERDICT, fill or colours.CARD, 8)
    ink = colours.CARD if fill else colours.MUTED
    canvas.text(words, VERDICT.center, 22, ink, "center", fill is not None, VERDICT.w - 32)


def draw_title(canvas: Canvas, scene: Scene) -> None:
    """Write the task, any question, and the count of glimpses along the top of a frame."""
    title = f"{scene.task.dataset} task {scene.task.name}"
    progress = f"glimpse {len(scene.pixels)} of {scene.budget}"
    if scene.ending and len(scene.pixels) < scene.budget:
        progress = f"stopped after {len(scene.pixels)} of {scene.budget} glimpses"
    if len(scene.panels) > 1:
        progress = f"panel {scene.panel + 1} of {len(scene.panels)}, {progress}"
    end = canvas.text(progress, (VERDICT.right, 42), 20, anchor="midright").left - 24
    if scene.question:
        canvas.text(title, (32, 18), 15)
        size = 26 if len(scene.question) < 65 else 18
        canvas.text(scene.question, (32, 47), size, colours.INK, bold=True, width=end - 32)
        return
    start = canvas.text(title, (32, 40), 28, colours.INK, bold=True).right + 24
    if scene.task.kind == "class" and len(scene.task.answers) == 2:
        canvas.text("  or  ".join(scene.task.answers) + "?", (start, 42), 20, width=end - start)


def truth_of(scene: Scene) -> str:
    """Return the right answer as a line of text. The episode must have ended, with a label."""
    assert scene.ending and scene.ending.label is not None
    return f"Truth: {scene.task.answers[scene.ending.label]}"


def _draw_verdict(canvas: Canvas, scene: Scene) -> None:
    ending = scene.ending
    if ending is None:
        banner(canvas, "Looking…")
    elif ending.score is None:
        banner(canvas, "No reasoner" if scene.task.kind == "numbers" else truth_of(scene))
    else:
        mark, fill = ("✓", colours.RIGHT) if ending.success else ("✗", colours.WRONG)
        parts = [mark, f"Score: {ending.score:.0%}"]
        if ending.answer is not None:
            plain = ending.score == (ending.answer == ending.label)
            parts = [
                f"Answer: {scene.task.answers[ending.answer]}",
                mark,
                truth_of(scene),
                *parts[1 + plain :],
            ]
        banner(canvas, "     ".join(parts), fill)
