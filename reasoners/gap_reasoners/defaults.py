"""What a model's name stands for. `presets` and `paper_presets` fill it in."""

from dataclasses import dataclass

from gap_env.perception.sensors import Sensor
from gap_reasoners.architectures import CoreSpec, EncoderSpec
from gap_reasoners.training.optimiser import Schedule

SensorChoice = str | Sensor | None


@dataclass(frozen=True)
class Preset:
    """The defaults that `--model` stands for, on one dataset."""

    encoder: EncoderSpec
    core: CoreSpec
    schedule: Schedule
    sensor: Sensor
    agent: str
    glimpses: int
    train_size: int | None = None
