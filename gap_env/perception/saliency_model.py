"""A saliency map with its inhibition of return, and the usual one for each dataset."""

from dataclasses import dataclass, field

import numpy as np

from gap_env.arrays import Floats, Image
from gap_env.datasets.base import Dataset
from gap_env.errors import InputError
from gap_env.perception.saliency import ErrorNeurons, Pooled, Saliency
from gap_env.perception.scanpath import Inhibition, winner_take_all
from gap_env.registry import SALIENCY_MAPS


@dataclass(frozen=True)
class SaliencyModel:
    """Fixates the most salient pixel, inhibits around it, and repeats.

    Args:
        saliency: A function from an image to a map.
        inhibition: What a fixation does to the saliency around it.
    """

    saliency: Saliency = field(default_factory=ErrorNeurons)
    inhibition: Inhibition = field(default_factory=Inhibition)

    def map(self, image: Image) -> Floats:
        """Compute the saliency map. A user's map of the wrong shape or range raises `InputError`.

        Args:
            image: uint8 (channel, height, width).

        Returns:
            A new non-negative array (height, width).
        """
        values = self.saliency(image)
        if isinstance(self.saliency, ErrorNeurons | Pooled):
            return values
        values = np.array(values, np.float32, order="C")
        if values.shape != image.shape[1:] or not (values.min() >= 0 and values.max() < np.inf):
            raise InputError(
                f"A saliency map must have the image's shape {image.shape[1:]}, and finite values of 0 or "
                f"more. This one has the shape {values.shape}, and values from {values.min(initial=np.inf)} "
                f"to {values.max(initial=-np.inf)}."
            )
        return values

    def fixations(self, image: Image, count: int) -> tuple[Floats, Floats]:
        """Choose the first fixations on an image.

        Args:
            image: uint8 (channel, height, width).
            count: How many.

        Returns:
            Their locations (count, 2), as (x, y) in [−1, 1], and the saliency that each had when it won.
        """
        return winner_take_all(self.map(image), count, self.inhibition)


def _wide(reach: int) -> SaliencyModel:
    """Return a model that pools and inhibits widely, so that glimpses spread over a photograph's textures."""
    errors = ErrorNeurons(blur=False, border="edge", aggregate="mean")
    return SaliencyModel(Pooled(errors, reach), Inhibition(2.5 * reach))


_RENDERS = SaliencyModel(ErrorNeurons(blur=False, border="edge"), Inhibition(7.44, soft=112.5))
_USUAL = {
    "ART": SaliencyModel(ErrorNeurons(border="edge"), Inhibition(5.46)),
    "CLEVR-ART": _RENDERS,
    "VQA/generated": _RENDERS,
    "VQA/photos": _wide(8),
    "BongardHOI": _wide(8),
}
"""By task or by dataset. For its own benchmarks, these are the settings of "Mind the GAP"."""


def usual_saliency(dataset: Dataset) -> SaliencyModel:
    """Choose the default saliency map and inhibition for a dataset.

    Args:
        dataset: Its first task decides or, for a user's folder, the size of its images.

    Returns:
        The model. Any dataset that is not listed gets the paper's for line drawings.
    """
    task = dataset.tasks[0]
    if task.dataset == "Folder":
        return _wide(min(max(dataset.settled["side"] // 24, 1), 8))
    return _USUAL.get(task.key) or _USUAL.get(task.dataset) or SaliencyModel()


def make_saliency(saliency: str | Saliency) -> Saliency:
    """Resolve a `saliency` argument.

    Args:
        saliency: A registered name, a function from an image to a map, or a class of such functions.

    Returns:
        The function. A class is called without arguments to make it.
    """
    found = SALIENCY_MAPS.find(saliency) if isinstance(saliency, str) else saliency
    if not callable(found):
        raise InputError(f"saliency must be a name, or a function from an image to a map, not {found!r:.80}.")
    return found() if isinstance(found, type) else found
