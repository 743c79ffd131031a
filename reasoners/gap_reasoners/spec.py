"""All that it takes to build a network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gap_env import Setting, Task
from gap_env.errors import require_choice
from gap_env.perception.sensors import Sensor, describe_sensor, make_sensor
from gap_env.setting import MOST_GLIMPSES, MOST_PANELS
from gap_reasoners import limits
from gap_reasoners.architectures import CORES, ENCODERS, Convolutional, CoreSpec, EncoderSpec, Relations


@dataclass(frozen=True)
class NetworkSpec:
    """The parts and sizes of one dataset's network, as a run stores them."""

    encoder: EncoderSpec
    core: CoreSpec
    sensor: Sensor
    glimpses: int
    tasks: tuple[Task, ...]
    channels: int
    panels: int
    asks: bool
    compares: bool
    """Whether panels are related to each other."""
    room: tuple[int, int]
    """The glimpses and panels that the core has room for: the most of any dataset that shares it."""
    adapter: bool = False
    """Whether a linear layer lies between encoder and core."""

    def __post_init__(self) -> None:
        limits.require_modest_spec(vars(self.encoder))
        limits.require_modest_spec(vars(self.core))
        limits.require_modest_sensor(self.sensor)
        limits.require_size("channels", self.channels, limits.WIDEST)
        limits.require_size("The number of outputs", max(t.outputs for t in self.tasks), limits.MOST_OUTPUTS)
        for glimpses, panels in ((self.glimpses, self.panels), self.room):
            limits.require_size("glimpses", glimpses, MOST_GLIMPSES)
            limits.require_size("panels", panels, MOST_PANELS)
        self.require_budget(self.glimpses)
        limits.require_size("columns", max(task.columns for task in self.tasks), MOST_PANELS)
        limits.require_size("tracks", max(task.tracks for task in self.tasks), limits.WIDEST)

    def require_budget(self, glimpses: int) -> None:
        """Raise `InputError` if the encoder relates every pair, and so many `glimpses` are too costly."""
        if isinstance(self.encoder, Relations | Convolutional):
            limits.require_at_most("The default encoder's glimpses on a panel", glimpses, limits.MOST_RELATED)

    @classmethod
    def of(cls, encoder: EncoderSpec, core: CoreSpec, setting: Setting) -> "NetworkSpec":
        """Build the spec with this encoder and core for a setting's dataset, sensor and budget."""
        data, glimpses = setting.dataset, setting.glimpses
        panels, channels = data.shape[:2]
        compares = panels > 1 and not data.separate
        return cls(
            encoder,
            core,
            setting.sensor,
            glimpses,
            tuple(data.tasks),
            channels,
            panels,
            data.asks,
            compares,
            (glimpses, panels),
        )

    @property
    def dataset(self) -> str:
        """The name of the dataset that its tasks belong to, such as "SVRT"."""
        return self.tasks[0].dataset

    def to_json(self) -> dict[str, Any]:
        """Return the spec as a run stores it, with the encoder, core and sensor as their names and fields."""
        return vars(self) | {
            "encoder": {"name": self.encoder.name, **vars(self.encoder)},
            "core": {"name": self.core.name, **vars(self.core)},
            "sensor": describe_sensor(self.sensor),
            "tasks": [
                {
                    key: value
                    for key, value in vars(task).items()
                    if key != "caveat" and (task.numbers or key != "tracks")
                }
                for task in self.tasks
            ],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "NetworkSpec":
        """Rebuild a spec from what `to_json` gave.

        An unknown part or an excessive size raises `InputError`.
        """
        built: dict[str, Any] = {
            "encoder": _part("encoder", ENCODERS, **stored["encoder"]),
            "core": _part("core", CORES, **stored["core"]),
            "sensor": make_sensor(**stored["sensor"]),
            "tasks": tuple(Task(**task) for task in stored["tasks"]),
            "room": tuple(stored["room"]),
        }
        return cls(**stored | built)


def _part(what: str, kinds: Mapping[str, type], /, name: str, **settings: Any) -> Any:
    require_choice(what, name, kinds)
    return kinds[name](**settings)
