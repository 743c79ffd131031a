"""What the readers of annotated photos share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.images import read_bytes
from gap_env.errors import InputError
from gap_env.perception.overview import resized


def read_json(path: Path, slim: Callable[[dict[str, Any]], Any]) -> Any:
    """Parse a JSON file, or raise `InputError`. `slim` replaces each object as it is read, to save memory."""
    encoded = read_bytes(path)
    try:
        return json.loads(encoded, object_hook=slim)
    except ValueError as error:
        raise InputError(f"Cannot read {path}: it is damaged, or not JSON ({error}).") from error


def shrunk(image: Image, side: int) -> Image:
    """Return an image shrunk in proportion, if need be, to at most `side` pixels each way."""
    scale = min(side / max(image.shape[1:]), 1)
    height, width = (max(round(length * scale), 1) for length in image.shape[1:])
    return np.ascontiguousarray(resized(image, height, width))
