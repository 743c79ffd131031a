"""An agent of your own: look at the densest ink that is far from every earlier fixation.

gap-env benchmark GAP-SVRT-v0 --import own_agent.py --agents saliency ink-seeker
"""

import numpy as np

import gap_env

TICKS = np.linspace(-31 / 32, 31 / 32, 32)
CELLS = np.stack(np.meshgrid(TICKS, TICKS), -1).reshape(-1, 2)  # the thumbnail's pixels, as locations


class InkSeeker(gap_env.Agent):
    periphery = "thumbnail"

    def choose(self, observations):
        ink = observations["periphery"].mean(1).reshape(-1, len(CELLS))
        scanpath = observations["scanpath"][:, :, None]  # (row, glimpse, 1, 3)
        near = (np.linalg.norm(scanpath[..., :2] - CELLS, axis=-1) < 0.25) & (scanpath[..., 2] > 0)
        return CELLS[np.where(near.any(1), -1, ink).argmax(1)]


gap_env.register_agent("ink-seeker", InkSeeker)

if __name__ == "__main__":
    print(gap_env.evaluate("GAP-SVRT-v0", InkSeeker(), task=10, glimpses=5, size=200))
