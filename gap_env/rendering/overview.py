"""All of a problem's panels, in blocks by role."""

from collections.abc import Sequence
from typing import NamedTuple

import pygame
from pygame import Rect

from gap_env.arrays import Array
from gap_env.datasets import Role
from gap_env.rendering import canvas as colours
from gap_env.rendering.canvas import Canvas, Colour, on_screen
from gap_env.rendering.scanpaths import draw_fixations
from gap_env.rendering.scene import Scene, having

_GAP, _BETWEEN = 8, 24
"""Between panels, and what blocks have besides."""
_BLANK = -1
"""The cell of a matrix that a candidate fills."""


class _Block(NamedTuple):
    title: str
    panels: list[int]
    columns: int
    """0 if it may have any number."""

    def width(self, rows: int) -> int:
        return self.columns or -(-len(self.panels) // rows)

    def height(self, rows: int) -> int:
        return -(-len(self.panels) // self.width(rows))


def draw_overview(canvas: Canvas, scene: Scene, pictures: Sequence[Array], within: Rect) -> None:
    """Draw all the panels' `pictures`, marking the current one or, at the end, the answer and the truth."""
    cells, candidates = _lay_out(canvas, _blocks(scene), within), having(scene.panels, Role.CANDIDATE)
    for number, (panel, rgb) in enumerate(zip(scene.panels, pictures, strict=True)):
        canvas.card(cells[number], colours.PAGE)
        rect = canvas.picture(rgb, cells[number], fill=True)
        points = on_screen(panel.pixels, rect, rect.w / panel.image.shape[2])
        draw_fixations(canvas, points, 3 + (rect.w > 200), colours.PATH, scene.dataset.inverted)
    if _BLANK in cells:
        canvas.card(cells[_BLANK], colours.PAGE)
        canvas.text("?", cells[_BLANK].center, 48, anchor="center", bold=True)
    choice, ending = scene.task.kind == "choice", scene.ending
    for place, number in enumerate(candidates if choice else (), 1):
        _tag(canvas, str(place), cells[number], 0, colours.MUTED)
    if ending is None:
        _outline(canvas, cells[scene.panel], colours.FOCUS)
        return
    verdict = colours.RIGHT if ending.success else colours.WRONG
    for line, word, index, colour in (
        (-1, "truth", ending.label, colours.RIGHT),
        (-2, "answer", ending.answer, verdict),
    ):
        if index is not None and candidates:
            cell = cells[candidates[index if choice else 0]]
            _outline(canvas, cell, colour)
            words = word if choice else f"{word}: {scene.task.answers[index]}"
            _tag(canvas, words, cell, -1 if choice and ending.label != ending.answer else line, colour)


def _blocks(scene: Scene) -> list[_Block]:
    context, columns = having(scene.panels, Role.CONTEXT), scene.task.columns
    judged = "Candidates" if scene.task.kind == "choice" else "Query"
    blocks = [
        _Block("Matrix", [*context, _BLANK], columns)
        if columns
        else _Block("Frames" if len(context) == len(scene.panels) else "Context", context, 0),
        _Block("Examples", having(scene.panels, Role.EXAMPLE), 0),
        _Block("Counterexamples", having(scene.panels, Role.COUNTEREXAMPLE), 0),
        _Block(judged, having(scene.panels, Role.CANDIDATE), 0),
    ]
    return [block for block in blocks if block.panels]


def _lay_out(canvas: Canvas, blocks: list[_Block], within: Rect) -> dict[int, Rect]:
    """Blocks stand side by side, in as many rows as makes the panels largest. Draws their captions."""

    def pitch_for(rows: int) -> int:
        room = within.w + _GAP - _BETWEEN * (len(blocks) - 1)
        across, down = sum(each.width(rows) for each in blocks), max(each.height(rows) for each in blocks)
        return min(room // across, (within.h + _GAP) // down)

    rows = max(range(1, max(len(block.panels) for block in blocks) + 1), key=pitch_for)
    pitch, left, cells = pitch_for(rows), within.left, {}
    side = max(pitch - _GAP, 1)
    for block in blocks:
        canvas.caption(Rect(left, within.top, block.width(rows) * pitch - _GAP, side), block.title)
        for place, panel in enumerate(block.panels):
            row, column = divmod(place, block.width(rows))
            cells[panel] = Rect(left + column * pitch, within.top + row * pitch, side, side)
        left += block.width(rows) * pitch + _BETWEEN
    return cells


def _outline(canvas: Canvas, cell: Rect, colour: Colour) -> None:
    pygame.draw.rect(canvas.surface, colour, cell.inflate(6, 6), 4)


def _tag(canvas: Canvas, words: str, cell: Rect, line: int, colour: Colour) -> None:
    """On a line that is counted from the cell's top or, if negative, from its bottom."""
    at = (cell.left + 4, (cell.bottom if line < 0 else cell.top) + 16 * line + 8)
    canvas.surface.fill(colour, canvas.text(words, at, 11, colour, width=cell.w).inflate(8, 2))
    canvas.text(words, at, 11, colours.CARD, width=cell.w)
