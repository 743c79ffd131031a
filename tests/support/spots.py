"""A dataset whose objects lie at fixed locations, and a reasoner that needs to have seen them."""

import numpy as np

from gap_env import Dataset, Problem, Task

SIDE = 64
CENTRES = {  # (x, y) in pixels, by task and panel
    0: [[(12, 12), (50, 20)], [(14, 48), (48, 50)]],
    1: [[(32, 10), (30, 52)]],
}


class Spots(Dataset):
    """Each task and panel has squares at its own `CENTRES`. Their brightness is the label."""

    tasks = (Task("Spots", "pair", ("dim", "bright")), Task("Spots", "single", ("dim", "bright", "unused")))
    shape, size = (2, 1, SIDE, SIDE), 40

    def __init__(self, mirrored=False, swapped_labels=False):
        self.mirrored, self.swapped_labels = mirrored, swapped_labels

    def problem(self, index):
        task, bright = index % 2, index // 2 % 2
        panels = np.zeros((len(CENTRES[task]), 1, SIDE, SIDE), np.uint8)
        for panel, centres in zip(panels, CENTRES[task], strict=True):
            for x, y in centres:
                panel[0, y - 3 : y + 4, x - 3 : x + 4] = 255 if bright else 100
        panels = panels[..., ::-1] if self.mirrored else panels
        return Problem(list(panels), bright ^ self.swapped_labels, task)


class BrightnessReasoner:
    """Answers "bright" if any glimpse holds a bright pixel."""

    def believe(self, sequence):
        bright = sequence.what.reshape(len(sequence.task), -1).max(1) > 0.6
        return np.eye(3)[bright.astype(int)]
