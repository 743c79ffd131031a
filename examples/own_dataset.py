"""A dataset of your own: is the left disc or the right one larger?

gap-env train GAP-Discs-v0 --import own_dataset.py --gap 4 --out runs/discs
gap-env evaluate GAP-Discs-v0 --import own_dataset.py --reasoner runs/discs  # at the run's gap
"""

import numpy as np

import gap_env

ROWS, COLUMNS = np.indices((64, 64))


class Discs(gap_env.Dataset):
    tasks = (gap_env.Task("Discs", "larger", answers=("left", "right")),)
    shape = (1, 1, 64, 64)  # panels, channels, height, width

    def __init__(self, split="train", size=None, gap=3):
        self.stream, self.size, self.gap = list(split.encode()), size, gap  # a size of None is endless

    def problem(self, index):
        random = np.random.default_rng([*self.stream, index])  # the same index gives the same problem
        label, radius = random.integers(2), random.uniform(4, 8)
        image = np.zeros((1, 64, 64), np.uint8)
        for side, x in enumerate((random.uniform(13, 18), random.uniform(45, 50))):
            distance = np.hypot(COLUMNS - x, ROWS - random.uniform(13, 50))
            image[0, distance < radius + self.gap * (side == label)] = 255
        return gap_env.Problem([image], label)


def load(request, gap: float = 3.0):
    """Load one split.

    Args:
        request: Its `split` and `size` say which.
        gap: By how many pixels the two radii differ.
    """
    return Discs(request.split, request.size or (None if request.split == "train" else 500), gap)


gap_env.register_dataset("Discs", load)
