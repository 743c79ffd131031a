"""A window that shows frames. Space pauses, the right arrow steps, and Escape closes."""

import os

import pygame

from gap_env.errors import InputError
from gap_env.rendering.canvas import SIZE, Canvas

_TITLE = "gap-env    Space: pause    →: step    Esc: close"
_POLLS = 60


def start_display() -> None:
    """Start pygame's display, without letting it catch SIGTERM.

    It would turn that into an event, so neither this process nor a forked worker would end when told to.
    """
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    pygame.display.init()


class Window:
    """A pygame window that presents `fps` frames a second. If none can be opened, it raises `InputError`."""

    def __init__(self, fps: float) -> None:
        try:
            start_display()
            self._screen = pygame.display.set_mode(SIZE)
        except pygame.error as error:
            raise InputError(
                f"Cannot open a window: {error}. Render to a file, or with 'rgb_array'."
            ) from error
        pygame.display.set_caption(_TITLE)
        self._polls, self._clock = max(round(_POLLS / fps), 1), pygame.time.Clock()
        self.paused = self.closed = False

    def show(self, canvas: Canvas) -> None:
        """Put a canvas on the screen and return at once. A closed window ignores it."""
        if not self.closed and pygame.display.get_init():
            self._screen.blit(canvas.surface, (0, 0))
            pygame.display.flip()

    def present(self, canvas: Canvas) -> None:
        """Show a frame for its time, or while paused, until the next step."""
        self.show(canvas)
        waited = 0
        while not self.closed and (self.paused or waited < self._polls):
            event = self.poll()
            waited += event.type == pygame.NOEVENT
            if event.type == pygame.KEYDOWN and event.key == pygame.K_SPACE:
                self.paused = not self.paused
            elif event.type == pygame.KEYDOWN and event.key == pygame.K_RIGHT:
                self.paused = True
                return

    def poll(self) -> pygame.event.Event:
        """The next event, after a short wait if there is none. Closing is handled here."""
        # Another environment's `close` may have shut the display that all share.
        event = pygame.event.poll() if pygame.display.get_init() else pygame.event.Event(pygame.QUIT)
        if event.type == pygame.QUIT or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE):
            self.close()
        elif event.type == pygame.WINDOWEXPOSED:
            pygame.display.flip()
        elif event.type == pygame.NOEVENT:
            self._clock.tick(_POLLS)
        return event

    def close(self) -> None:
        """Close the window, by shutting down pygame's display. Closing it again does nothing."""
        if not self.closed:
            self.closed = True
            pygame.display.quit()
