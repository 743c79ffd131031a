"""Frames as image and video files. A failed write raises `OSError`."""

import io
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import imageio
import imageio_ffmpeg  # type: ignore[import-untyped]
import numpy as np

from gap_env.arrays import Array
from gap_env.rendering import METADATA


def write_png(frames: Iterable[Array], path: Path) -> None:
    """Write `frames`, each uint8 (height, width, 3), to `path` as one image, from top to bottom."""
    path.write_bytes(imageio.v3.imwrite("<bytes>", np.concatenate(list(frames)), extension=".png"))


def write_gif(frames: Iterable[Array], path: Path) -> None:
    """Write `frames`, each uint8 (height, width, 3), to `path` as an animation that loops."""
    buffer, duration = io.BytesIO(), 1000 / METADATA["render_fps"]
    with imageio.v2.get_writer(buffer, "GIF", mode="I", duration=duration, loop=0) as writer:
        for frame in frames:
            writer.append_data(frame)
    path.write_bytes(buffer.getvalue())


def write_mp4(frames: Iterable[Array], path: Path) -> None:
    """Write `frames`, each uint8 (height, width, 3), to `path` as an H.264 video.

    imageio's writer ignores the exit status of ffmpeg, so on a full disk it would leave a truncated file.
    """
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-loglevel", "error", "-xerror"]
    command += ["-f", "image2pipe", "-codec:v", "ppm", "-framerate", str(METADATA["render_fps"]), "-i", "-"]
    command += ["-codec:v", "libx264", "-pix_fmt", "yuv420p", "-crf", "25", str(path.absolute())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdin is not None
        with suppress(BrokenPipeError):  # ffmpeg has exited, and its output says why
            for frame in frames:
                process.stdin.write(imageio.v3.imwrite("<bytes>", frame, extension=".ppm"))
        error_lines = process.communicate()[1].decode(errors="replace").splitlines()
    if process.returncode:
        raise OSError(": ".join([f"ffmpeg exited with status {process.returncode}", *error_lines[:1]]))


WRITERS = {".png": write_png, ".gif": write_gif, ".mp4": write_mp4}
"""By file suffix."""
