"""Pictures of episodes. Pygame is imported when the first one is drawn."""

import contextlib
import io
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

from gap_env.arrays import Array, Floats
from gap_env.episodes import Episodes
from gap_env.errors import require_choice
from gap_env.rendering.beliefs import History

if TYPE_CHECKING:
    from gap_env.rendering.window import Window

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 3}


def import_pygame() -> None:
    """Import pygame without the greeting that it prints."""
    with contextlib.redirect_stdout(io.StringIO()):
        import_module("pygame")


def has_display() -> bool:
    """Whether a window would be seen. Without a display, SDL opens one all the same."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"} & set(os.environ):
        return False  # SDL's search for one would print errors
    import_pygame()
    import pygame

    from gap_env.rendering.window import start_display

    try:
        start_display()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


def scanpath_sheet(episodes: Episodes, side: int = 256) -> Array:
    """Every row's panel with its scanpath, side by side: uint8 (height, width, 3)."""
    import_pygame()
    from gap_env.rendering import frame, scene

    return frame.draw_sheet(
        [scene.capture(episodes, row) for row in range(len(episodes.rows))], side
    ).pixels()


class Viewer:
    """Draws an environment's frames in one render `mode`, and owns the window that "human" opens."""

    def __init__(self, mode: str | None) -> None:
        require_choice("render_mode", mode, [None, *METADATA["render_modes"]])
        self.mode, self._history = mode, History()
        self.window: Window | None = None

    def render(
        self, episodes: Episodes, row: int, agent: str = "", priority: Floats | None = None
    ) -> Array | None:
        """Draw one row of the episodes, with the `agent`'s name and its `priority` map if they are given.

        Returns uint8 (height, width, 3) in the mode "rgb_array". Otherwise it returns `None`, and "human"
        shows the frame in a window.
        """
        if self.mode is None:
            gymnasium.logger.warn("To render, make the environment with render_mode='rgb_array' or 'human'.")
            return None
        if self.window and self.window.closed:
            return None
        import_pygame()
        from gap_env.rendering import frame, scene, window

        canvas = frame.draw(scene.capture(episodes, row, self._history), agent, priority)
        if self.mode == "rgb_array":
            return canvas.pixels()
        self.window = self.window or window.Window(METADATA["render_fps"])
        self.window.present(canvas)
        return None

    def close(self) -> None:
        """Close the window, if there is one. A later `render` opens another."""
        if self.window:
            self.window.close()
            self.window = None
