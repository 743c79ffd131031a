"""TensorBoard events, written at once. TensorBoard's own writer has a thread, which hangs on a full disk."""

import os
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]
from torch.utils.tensorboard import summary

from gap_env.arrays import Array


class TensorBoardLog:
    """A new TensorBoard event file in a run's folder. Each event is written at once."""

    def __init__(self, folder: Path, first_step: int) -> None:
        """Whatever an interrupted run logged from `first_step` on is hidden."""
        seconds, rest = divmod(time.time_ns(), 10**9)  # files are read in the order of their names
        self._path = folder / f"events.out.tfevents.{seconds}.{rest:09}.{os.getpid()}"
        self._append(file_version="brain.Event:2")
        self._append(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def scalar(self, name: str, value: float, step: int) -> None:
        """Log one point of the curve `name` at a training step."""
        self._append(step=step, summary=summary.scalar(name, value))

    def image(self, name: str, pixels: Array, step: int) -> None:
        """Log a picture (row, column, channel) under `name` at a training step."""
        self._append(step=step, summary=summary.image(name, pixels, dataformats="HWC"))

    def _append(self, **fields: Any) -> None:
        with self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
