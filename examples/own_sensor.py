"""A sensor of your own: every second pixel of a square.

gap-env train GAP-SVRT-v0 --import own_sensor.py --sensor sparse --out runs/sparse
"""

from dataclasses import dataclass

import numpy as np

import gap_env
from gap_env.perception.sensors import Box


@dataclass(frozen=True)
class Sparse(gap_env.Sensor):
    samples: int = 15  # a run stores the fields

    def shape(self, channels):
        return channels, self.samples, self.samples

    def read(self, retinas, sizes, panels, locations, out):
        pixels = np.rint((locations[:, ::-1] + 1) / 2 * (sizes[panels] - 1)).astype(int)  # (glimpse, [y, x])
        wanted = pixels[..., None] + 2 * np.arange(self.samples) - self.samples + 1
        taken = wanted.clip(0, sizes[panels, :, None] - 1)
        inside = (wanted == taken) & (panels >= 0)[:, None, None]
        values = retinas[panels[:, None, None], :, taken[:, 0, :, None], taken[:, 1, None]] / 255
        out[:] = (values * (inside[:, 0, :, None] & inside[:, 1, None])[..., None]).transpose(0, 3, 1, 2)

    def footprint(self, x, y):
        return [Box.around(x, y, 2 * self.samples - 1)]


gap_env.register_sensor("sparse", Sparse)
