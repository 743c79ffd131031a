"""Frames (frame, 3, height, width) from and to MP4 files."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import imageio
import numpy as np

from gap_env.arrays import Image
from gap_env.datasets.cophy.scenarios import FPS, SIDE
from gap_env.errors import InputError


def read_frames(path: Path, numbers: Sequence[int]) -> Image:
    """Read the frames `numbers`, which must rise, as uint8 RGB (frame, 3, SIDE, SIDE)."""
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    capture, frames = cv2.VideoCapture(str(path)), []
    try:
        for number in range(numbers[-1] + 1):
            if not capture.grab():
                raise InputError(f"Cannot read frame {number} of {path}: it is damaged, or too short.")
            if number in numbers:
                frames.append(cv2.resize(capture.retrieve()[1], (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    finally:
        capture.release()
    return np.array(np.array(frames)[..., ::-1].transpose(0, 3, 1, 2), np.uint8, order="C")


def write_video(path: Path, frames: Image) -> None:
    """Write uint8 RGB frames (frame, 3, height, width) to an MP4 file, at `FPS` frames a second."""
    with imageio.v2.get_writer(path, fps=FPS, quality=8) as writer:
        for frame in frames:
            writer.append_data(frame.transpose(1, 2, 0))
