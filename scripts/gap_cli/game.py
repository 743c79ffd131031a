"""A person against an agent, on the same problems."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import pygame
from pygame import Rect

from gap_env import Agent, Setting
from gap_env.arrays import Array, Bools, Floats, Ints
from gap_env.episodes import Episodes
from gap_env.perception.coordinates import to_locations
from gap_env.perception.projection import project
from gap_env.perception.retina import find_cells
from gap_env.rendering import METADATA, frame
from gap_env.rendering import canvas as colours
from gap_env.rendering.beliefs import History
from gap_env.rendering.canvas import Canvas, to_rgb
from gap_env.rendering.films import step_through
from gap_env.rendering.observations import (
    draw_glimpses,
    draw_last_glimpse,
    draw_saccade_targets,
    render_periphery,
)
from gap_env.rendering.overview import draw_overview
from gap_env.rendering.scanpaths import draw_scanpath
from gap_env.rendering.scene import Scene, capture
from gap_env.rendering.window import Window

_FOVEA, _GLIMPSES = Rect(576, 104, 408, 408), Rect(1000, 104, 248, 408)
_SMALL_FOVEA, _OVERVIEW = Rect(576, 104, 192, 192), Rect(792, 104, 456, 408)
"""These replace `_FOVEA` and `_GLIMPSES` where a problem has several panels."""
_ANSWERS = Rect(576, 560, 672, 56)
_SUGGESTIONS = 5


class Turn(NamedTuple):
    """What the person did on one problem."""

    problem: int
    scanpath: Floats  # (panel × glimpse, 2)
    answer: str
    score: float


class Game:
    """A window in which the person and then the agent take each problem.

    The person has the sensor of `setting`, and its periphery if that is "retinal". Its actions must be
    "absolute" or "saccade".
    """

    def __init__(self, setting: Setting, agent: Agent, name: str) -> None:
        self._setting, self._agent, self._name = setting, agent, name
        self._window = Window(METADATA["render_fps"])
        self._played = self._yours = self._theirs = 0

    @property
    def tally(self) -> str:
        """One line that says how many problems the person and the agent have each got right so far."""
        return f"You: {self._yours} of {self._played}. {self._name}: {self._theirs} of {self._played}."

    def play(self, indices: Ints, keep: Callable[[Turn], object] = lambda turn: None) -> None:
        """Play the problems `indices` in order, until they end or the person closes the window.

        `keep` is called as soon as the person has answered a problem.
        """
        for index in indices:
            episodes = Episodes(replace(self._setting, reasoner=None), 1, keep=False)
            episodes.reset(episodes.rows, np.array([index]))
            if (answer := self._look_and_answer(episodes)) is not None:
                store, slot = episodes.store, episodes.slot[0]
                words = self._setting.dataset.tasks[store.task[slot]].answers[answer]
                keep(Turn(index, episodes.scanpaths[0], words, float(store.targets[slot, answer])))
                self._watch(index, answer)
            if self._window.closed:
                break
        self._window.close()

    def _look_and_answer(self, episodes: Episodes) -> int | None:
        """Let the person take a new episode. Returns their answer, or `None` if they close the window."""
        scene, typed = capture(episodes, 0), ""
        projections = [np.full(panel.image.shape, np.nan, np.float32) for panel in scene.panels]
        while True:
            spent = scene.ending is not None
            picture, buttons = self._draw_turn(scene, projections, typed)
            if (event := self._input()) is None:
                return None
            click = event.pos if event.type == pygame.MOUSEBUTTONDOWN else (-1, -1)
            key = getattr(event, "unicode", "")
            for answer, button in buttons.items():
                if spent and (
                    button.collidepoint(click) or key == ("\r" if _typing(scene) else str(answer + 1))
                ):
                    return answer
            if spent and _typing(scene):
                typed = typed[:-1] if key == "\b" else typed + key * key.isprintable()
            if not spent and picture.collidepoint(click):
                panel = scene.panels[scene.next_panel]
                height, width = panel.image.shape[1:]
                pixel = (np.array(click) - picture.topleft) * (width, height) // picture.size
                locations = to_locations(pixel[None], height, width)
                episodes.advance(
                    find_cells(locations - panel.gaze) if scene.actions == "saccade" else locations
                )
                scene = capture(episodes, 0)
                projections[scene.panel] = project(
                    scene.sensor, scene.glimpses, scene.pixels, scene.image.shape
                )

    def _draw_turn(self, scene: Scene, projections: list[Floats], typed: str) -> tuple[Rect, dict[int, Rect]]:
        """Draw the panel of the next click, and what `projections` hold of each panel's glimpses.

        Returns:
            Where that panel is, and each offered answer's button.
        """
        canvas, spent = Canvas(), scene.ending is not None
        upcoming = replace(scene, panel=scene.next_panel)
        # The person has not answered yet, and dots would cover what they have seen.
        bare = replace(
            upcoming, ending=None, panels=[each._replace(pixels=each.pixels[:0]) for each in scene.panels]
        )
        views = [to_rgb(projection, scene.dataset.inverted) for projection in projections]
        view, has_periphery = views[upcoming.panel], scene.periphery == "retinal"
        if has_periphery:
            view = _fill_with_periphery(view, np.isnan(projections[upcoming.panel][0]), upcoming)
        frame.draw_title(canvas, upcoming)
        canvas.caption(frame.IMAGE, "Your glimpses" + ", and the retinal periphery" * has_periphery)
        picture = draw_scanpath(canvas, bare if spent else upcoming, view, frame.IMAGE, has_periphery)
        if scene.actions == "saccade" and not spent:
            draw_saccade_targets(canvas, scene.panels[upcoming.panel], picture)
        if len(views) == 1:
            draw_last_glimpse(canvas, scene, _FOVEA)
            draw_glimpses(canvas, scene, _GLIMPSES)
        elif spent:
            draw_overview(canvas, bare, views, _OVERVIEW.union(_SMALL_FOVEA))
        else:
            draw_last_glimpse(canvas, scene, _SMALL_FOVEA)
            draw_overview(canvas, bare, views, _OVERVIEW)
        if spent:
            keys = "type it and press Enter" if _typing(scene) else "press its number"
            prompt = f"Click your answer, or {keys}."
        elif upcoming.panel != scene.panel:
            prompt = "This is the next panel. Click to look there."
        else:
            prompt = "Click in the picture to look there."
        frame.banner(canvas, f"{prompt}      {self.tally}")
        buttons = _draw_answers(canvas, scene, typed)
        self._window.show(canvas)
        return picture, buttons

    def _watch(self, index: int, answer: int) -> None:
        history = History()
        for episodes, _, _, priority in step_through(self._setting, self._name, self._agent, [index]):
            scene = capture(episodes, 0, history)
            canvas = frame.draw(scene, self._name, priority)
            if scene.ending is None:
                frame.banner(canvas, f"{self._name} is looking.      Space pauses, and → steps.")
                self._window.present(canvas)
            if self._window.closed:
                return
        assert scene.ending
        right = bool(episodes.store.targets[episodes.slot[0], answer] > 0.5), bool(scene.ending.success)
        self._played += 1
        self._yours += right[0]
        self._theirs += right[1]
        yours, agents = ("✓" if each else "✗" for each in right)
        words = f"{frame.truth_of(scene)}      You {yours}      {self._name} {agents}"
        frame.banner(canvas, f"{words}      Click to go on", colours.RIGHT if right[0] else colours.WRONG)
        self._window.show(canvas)
        self._window.paused = False
        self._input()

    def _input(self) -> pygame.event.Event | None:
        """The next left click or key press, or `None` once the window is closed."""
        while True:
            event = self._window.poll()
            if self._window.closed:
                return None
            if event.type == pygame.KEYDOWN or (event.type == pygame.MOUSEBUTTONDOWN and event.button == 1):
                return event


def _fill_with_periphery(view: Array, is_unseen: Bools, scene: Scene) -> Array:
    """Return the RGB image `view` at screen size, with the retinal periphery where `is_unseen`."""
    periphery = render_periphery(scene.panels[scene.panel], frame.IMAGE.w)
    layers = np.dstack([view, is_unseen])
    layers = cv2.resize(layers, periphery.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where(layers[..., 3:], periphery, layers[..., :3])


def _typing(scene: Scene) -> bool:
    """Whether there are more answers than number keys."""
    return len(scene.task.answers) > 9


def _draw_answers(canvas: Canvas, scene: Scene, typed: str) -> dict[int, Rect]:
    """Draw the answers' buttons and return them by answer. Of many, only a few that match `typed` show."""
    names, typed = scene.task.answers, typed.casefold()
    offered = [answer for answer, name in enumerate(names) if name.casefold().startswith(typed)]
    if _typing(scene):
        offered = sorted(offered, key=lambda answer: names[answer].casefold() != typed)[:_SUGGESTIONS]
    canvas.caption(_ANSWERS, f"Your answer: {typed}" if typed else "Your answer")
    pitch, buttons = (_ANSWERS.w + 12) // (_SUGGESTIONS if _typing(scene) else len(names)), {}
    fill, ink = (colours.PATH, colours.CARD) if scene.ending else (colours.PAGE, colours.MUTED)
    for place, answer in enumerate(offered):
        button = buttons[answer] = Rect(_ANSWERS.left + place * pitch, _ANSWERS.top, pitch - 12, _ANSWERS.h)
        canvas.card(button, fill, 8)
        number = "" if _typing(scene) else f"{answer + 1}  "
        words = str(answer + 1) if scene.task.kind == "choice" else number + names[answer]
        canvas.text(words, button.center, 18, ink, "center", width=button.w)
    return buttons
