"""Ordinary damage to images, to train and test reasoners that do not depend on clean pixels."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from gap_env.arrays import Array, Image
from gap_env.datasets.base import Dataset, Problem, View, stable_seed
from gap_env.datasets.validation import read_problem
from gap_env.errors import require_choice, require_non_negative

Damage = Callable[[Array, float, np.random.Generator], Array]
"""Takes a uint8 picture (row, column, channel) as a person sees it, and a strength of which 1 is standard."""


def jpeg(picture: Array, strength: float, random: np.random.Generator) -> Array:
    """Return the picture after JPEG compression at quality 100 − 25 × `strength`. `random` is unused."""
    _, encoded = cv2.imencode(
        ".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(100 - 25 * strength)]
    )
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)).reshape(picture.shape)[..., ::-1]


def noise(picture: Array, strength: float, random: np.random.Generator) -> Array:
    """Return the picture plus Gaussian noise from `random`, with σ = 8 × `strength` levels out of 255."""
    grain = random.standard_normal(picture.shape, np.float32) * np.float32(8 * strength)
    return cv2.add(picture, grain, dtype=cv2.CV_8U)


def blur(picture: Array, strength: float, random: np.random.Generator) -> Array:
    """Return the picture after a Gaussian blur with σ = 0.8 × `strength` pixels. `random` is unused."""
    return cv2.GaussianBlur(picture, (0, 0), 0.8 * strength) if strength else picture.copy()


def paper(picture: Array, strength: float, random: np.random.Generator) -> Array:
    """Return the picture as grey ink on unevenly lit paper.

    At `strength` 1 the brightness falls from 95% to 80%, in a direction that is drawn from `random`.
    """
    direction = random.uniform(0, 2 * np.pi)
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in picture.shape[:2])
    slope = down[:, None] * float(np.sin(direction)) + across * float(np.cos(direction))
    light, ink = 1 - strength * (0.125 + 0.075 * slope / slope.max(initial=1e-6)), 0.25 * strength
    return np.asarray(
        cv2.convertScaleAbs((picture * np.float32(1 - ink) + np.float32(255 * ink)) * light[..., None])
    )


def resampling(picture: Array, strength: float, random: np.random.Generator) -> Array:
    """Return the picture turned about its middle by `strength` degrees, and shrunk by 2% × `strength`."""
    height, width = picture.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), strength, 1 - 0.02 * strength)
    return cv2.warpAffine(picture, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)


DAMAGES: dict[str, Damage] = {each.__name__: each for each in (jpeg, noise, blur, paper, resampling)}


def damage(image: Image, kind: str, strength: float, inverted: bool, random: np.random.Generator) -> Image:
    """Make a damaged copy of a panel.

    Args:
        image: The panel, uint8 (channel, row, column).
        kind: A name in `DAMAGES`.
        strength: 1 is the standard amount.
        inverted: Whether the panel is a negative. The damage is then done to the positive.
        random: The source of noise and of the light's direction.

    Returns:
        A new panel of the same shape and polarity.
    """
    picture = cv2.merge(list(~image if inverted else image)).reshape(*image.shape[1:], -1)
    damaged: Image = np.stack(cv2.split(np.ascontiguousarray(DAMAGES[kind](picture, strength, random))))
    return ~damaged if inverted else damaged


class Damaged(View):
    """A dataset with one kind of damage on every panel. Problem i always gets the same damage.

    Args:
        source: The clean dataset.
        kind: A name in `DAMAGES`.
        strength: 1 is the standard amount.
    """

    def __init__(self, source: Dataset, kind: str, strength: float = 1.0) -> None:
        require_choice("damage", kind, DAMAGES)
        require_non_negative("strength", strength)
        super().__init__(source)
        self._kind, self._strength = kind, strength

    def problem(self, index: int) -> Problem:
        problem = read_problem(self.source, index)
        random = np.random.default_rng(stable_seed("damage", index))
        panels = [damage(each, self._kind, self._strength, self.inverted, random) for each in problem.panels]
        return replace(problem, panels=panels)
