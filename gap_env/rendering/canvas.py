"""A few drawing verbs over a pygame surface, and the colours."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import matplotlib
import numpy as np
import pygame

from gap_env.arrays import Array

Colour = tuple[int, int, int]
Point = tuple[float, float]

SIZE = (1280, 720)
PAGE, CARD, RULE = (246, 247, 249), (255, 255, 255), (214, 219, 226)
INK, MUTED, UNSEEN = (24, 30, 40), (98, 108, 122), (205, 210, 218)
PATH, FOCUS, RIGHT, WRONG = (0, 114, 178), (230, 97, 0), (0, 133, 96), (200, 40, 50)
SERIES = [(123, 82, 171), (0, 150, 160), (190, 140, 0), (204, 90, 150), (90, 130, 40), (120, 120, 120)]
TRACKS = [(210, 35, 35), (20, 140, 50), (35, 70, 215), (200, 155, 0), *SERIES[:2]]
_SMOOTHING = 3


def _font(size: int, bold: bool) -> pygame.font.Font:
    folder = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
    return pygame.font.Font(folder / f"DejaVuSans{'-Bold' * bold}.ttf", size)


class Canvas:
    """A picture of `size` (width, height) in pixels to draw on. It needs no display."""

    def __init__(self, size: tuple[int, int] = SIZE) -> None:
        pygame.font.init()
        self._font = cache(_font)  # not shared between canvases, since `pygame.quit()` frees every font
        self.surface = pygame.Surface(size)
        self.surface.fill(PAGE)

    def text(
        self,
        words: str,
        at: Point,
        size: int = 16,
        colour: Colour = MUTED,
        anchor: Literal["midleft", "center", "midright"] = "midleft",
        bold: bool = False,
        width: int = SIZE[0],
    ) -> pygame.Rect:
        """One line, cut short if it is wider than `width`."""
        font, words = self._font(size, bold), words.replace("\n", " ")[:width]
        while len(words) > 1 and font.size(words)[0] > width:
            words = words[:-2] + "…"
        rendered = font.render(words, True, colour)
        return self.surface.blit(rendered, rendered.get_rect(**{anchor: (round(at[0]), round(at[1]))}))

    def caption(self, rect: pygame.Rect, words: str) -> None:
        """Write a bold heading just above `rect`."""
        self.text(words, (rect.left, rect.top - 16), 16, INK, bold=True, width=rect.w + 12)

    def card(self, rect: pygame.Rect, fill: Colour = CARD, radius: int = 0) -> None:
        """Fill `rect` and give it a thin border, with corners rounded by `radius` pixels."""
        pygame.draw.rect(self.surface, RULE, rect.inflate(2, 2), border_radius=radius)
        pygame.draw.rect(self.surface, fill, rect, border_radius=radius)

    def picture(self, rgb: Array, within: pygame.Rect, fill: bool = False) -> pygame.Rect:
        """Fit (height, width, 3) into a rectangle.

        Where it is enlarged twice or more it has whole pixels, unless it must `fill` the rectangle.
        """
        height, width = rgb.shape[:2]
        zoom = min(within.w / width, within.h / height)
        whole = zoom >= 2 and not fill
        zoom = int(zoom) if whole else zoom
        rect = pygame.Rect(0, 0, max(round(width * zoom), 1), max(round(height * zoom), 1))
        rect.center = within.center
        source = pygame.image.frombytes(np.ascontiguousarray(rgb, np.uint8).tobytes(), (width, height), "RGB")
        self.surface.blit(
            (pygame.transform.scale if whole else pygame.transform.smoothscale)(source, rect.size), rect
        )
        return rect

    def line(self, points: Sequence[Point], colour: Colour, width: float, alpha: int = 255) -> None:
        """Draw a smooth line through the points, `width` pixels wide, with an opacity `alpha` out of 255."""
        corners = np.array(points)
        origin = np.floor(corners.min(0) - width)
        size = np.ceil(corners.max(0) + width - origin)
        layer = pygame.Surface((size * _SMOOTHING).tolist(), pygame.SRCALPHA)
        layer.fill((*colour, 0))
        large = ((corners - origin) * _SMOOTHING).tolist()
        pygame.draw.lines(layer, (*colour, alpha), False, large, round(width * _SMOOTHING))
        self.surface.blit(pygame.transform.smoothscale(layer, size.tolist()), origin.tolist())

    def ring(self, at: Point, radius: float, colour: Colour, width: float) -> None:
        """Draw a smooth hollow circle around `at`, whose line is `width` pixels wide."""
        self.dot(at, radius + width / 2, colour, width)

    def dot(self, at: Point, radius: float, colour: Colour, rim: float = 0) -> None:
        """Draw a smooth filled circle around `at`, with a radius in pixels, or only its outer `rim`."""
        side = 2 * round(radius) + 2
        layer = pygame.Surface((side * _SMOOTHING,) * 2, pygame.SRCALPHA)
        layer.fill((*colour, 0))
        pygame.draw.circle(
            layer, colour, layer.get_rect().center, radius * _SMOOTHING, round(rim * _SMOOTHING)
        )
        self.surface.blit(
            pygame.transform.smoothscale(layer, (side, side)),
            (round(at[0] - side / 2), round(at[1] - side / 2)),
        )

    def pixels(self) -> Array:
        """A new uint8 array, (height, width, 3)."""
        width, height = self.surface.get_size()
        return (
            np.frombuffer(pygame.image.tobytes(self.surface, "RGB"), np.uint8)
            .reshape(height, width, 3)
            .copy()
        )


def on_screen(pixels: Array, rect: pygame.Rect, zoom: float) -> list[Point]:
    """Where the middles of a picture's pixels (point, 2) were drawn."""
    return [(rect.left + (x + 0.5) * zoom, rect.top + (y + 0.5) * zoom) for x, y in pixels.tolist()]


def to_rgb(planes: Array, inverted: bool) -> Array:
    """Convert (channel, height, width) in [0, 1] to uint8 colours, channels last. NaN is drawn as unseen."""
    values = (planes if len(planes) == 3 else planes.mean(0, keepdims=True)).transpose(1, 2, 0)
    return (
        np.where(np.isnan(values), UNSEEN, 255 * (1 - values if inverted else values))
        .round()
        .astype(np.uint8)
    )
