"""Made-up IDX files. Digit d is a bar on row 4 + 2 d, with noise that makes every image different."""

import gzip
from pathlib import Path

import numpy as np

COUNTS = {"train": 240, "t10k": 40}


def arrays(part):
    random, labels = np.random.default_rng(len(part)), np.arange(COUNTS[part], dtype=np.uint8) % 10
    images = random.integers(1, 30, (len(labels), 28, 28), np.uint8)
    images[np.arange(len(labels)), 4 + 2 * labels, 4:24] = 255
    return {"images": images, "labels": labels}


def idx(values):
    return bytes([0, 0, 8, values.ndim]) + np.array(values.shape, ">u4").tobytes() + values.tobytes()


def write(root, name="{part}-{kind}-idx{axes}-ubyte.gz"):
    for part in COUNTS:
        for kind, values in arrays(part).items():
            path = Path(root, name.format(part=part, kind=kind, axes=values.ndim))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress(idx(values), mtime=0) if name.endswith(".gz") else idx(values))
    return Path(root)
