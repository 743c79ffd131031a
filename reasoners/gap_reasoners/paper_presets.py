"""The models of "Mind the GAP": as its authors' code has them, and at a size for a laptop."""

from dataclasses import dataclass, replace

from gap_env import Dataset
from gap_env.perception.sensors import LogPolar, MultiScale, Sensor, make_sensor
from gap_reasoners.architectures import Abstractor, PaperCnn
from gap_reasoners.defaults import Preset, SensorChoice
from gap_reasoners.training.augmentation import Augmentation
from gap_reasoners.training.optimiser import Schedule

_SVRT, _OOD, _ART, _CLEVR = "SVRT", "SVRT-OOD", "ART", "CLEVR-ART"
_EPOCHS = 2_000
_EPOCH_PROBLEMS = {_SVRT: 1_000, _OOD: 28_000, _ART: 10_000, _CLEVR: 10_000}
_OTHER_STEPS = 20_000
"""For a dataset that the paper does not have."""
_CLEVR_AUGMENTATION = Augmentation(turned=1, tint=0.3, shift=0.25, shade=0.4)
_LAPTOP_SCHEDULES = {
    _SVRT: Schedule(1_500, 32, augmentation=Augmentation(turned=0.75, with_locations=True)),
    _OOD: Schedule(1_500, 32, augmentation=Augmentation(blind_spot=True)),
    _ART: Schedule(1_500, 16, augmentation=Augmentation(turned=1, bend=2, blind_spot=True, shuffled=True)),
    _CLEVR: Schedule(6_000, 16, augmentation=_CLEVR_AUGMENTATION),
}
"""Other datasets get no augmentation, which might change their labels."""
_CLEVR_ID_SCHEDULE = replace(
    _LAPTOP_SCHEDULES[_CLEVR], batch=8, augmentation=replace(_CLEVR_AUGMENTATION, bend=1, shuffled=True)
)
"""A batch has as many panels as one of `rmts`. That task learns too slowly on this schedule."""


@dataclass(frozen=True)
class _Experiment:
    """The authors' code has settings for each benchmark, core and sensor. Other datasets take ART's."""

    benchmark: str
    abstractor: bool
    polar: bool

    @property
    def svrt_or_ood(self) -> bool:
        return self.benchmark in (_SVRT, _OOD)

    @property
    def svrt_multi_scale_abstractor(self) -> bool:
        return self.benchmark == _SVRT and self.abstractor and not self.polar

    def encoder(self) -> PaperCnn:
        if self.svrt_multi_scale_abstractor:
            return PaperCnn(9, grouped=True)
        if self.svrt_or_ood:
            return PaperCnn(9 if self.abstractor and self.polar else 27)
        return PaperCnn(64)

    def core(self, kind: type[Abstractor]) -> Abstractor:
        return kind(
            layers=24 if self.abstractor else 12,
            heads=8,
            hidden=512 if self.benchmark == _CLEVR else 256,
            dropout=0.5 if self.benchmark == _OOD and self.abstractor and self.polar else 0.0,
            standard_locations=not self.svrt_multi_scale_abstractor,
            standard_contents=True,
        )

    def schedule(self) -> Schedule:
        batch, problems = 100 if self.svrt_or_ood else 32, _EPOCH_PROBLEMS.get(self.benchmark)
        return Schedule(
            _EPOCHS * problems // batch if problems else _OTHER_STEPS,
            batch,
            rate=1e-3 if self.benchmark == _SVRT else 1e-4,
            shape="constant",
            decay=0,
            smoothing=0,
            muon=False,
            binary_loss=self.benchmark == _CLEVR and self.abstractor,
        )

    def sensor(self, choice: str | Sensor, channels: int) -> Sensor:
        small = self.benchmark == _CLEVR and self.abstractor
        if choice == LogPolar.name:
            return LogPolar(15 if small else 21)
        if choice == MultiScale.name:
            return MultiScale((15, 30, 60) if small else (15, 60, 120), normalise=channels == 1)
        return make_sensor(choice)

    def agent(self) -> str:
        """The saliency agent, with the radius of its hard mask in pixels."""
        if self.abstractor and self.benchmark == _CLEVR:
            return "saliency"  # with the dataset's soft mask
        if self.abstractor:
            return "saliency:5.46" if self.polar else "saliency:7.44"
        if self.svrt_or_ood:
            return "saliency:10.4" if self.polar else "saliency:7.44"
        return "saliency:5.46"

    def glimpses(self, data: Dataset) -> int:
        if self.benchmark != _CLEVR:
            return data.glimpses
        for_rmts, for_id = (20, 35) if not self.abstractor else (30, 45) if self.polar else (23, 35)
        return for_id if any(task.name == "id" for task in data.tasks) else for_rmts


def full_size(kind: type[Abstractor], data: Dataset, sensor: SensorChoice) -> Preset:
    """Give the model, policy and training of the authors' code.

    Args:
        kind: The core, `Abstractor` or `Transformer`.
        data: Its benchmark decides the settings.
        sensor: A sensor or its name. By default the one that does better in the paper.

    Returns:
        The preset.
    """
    benchmark, abstractor = data.tasks[0].dataset, kind is Abstractor
    multi_scale_wins = benchmark == _CLEVR or (benchmark == _SVRT) == abstractor
    sensor = sensor or (MultiScale.name if multi_scale_wins else LogPolar.name)
    experiment = _Experiment(benchmark, abstractor, sensor == LogPolar.name or isinstance(sensor, LogPolar))
    return Preset(
        experiment.encoder(),
        experiment.core(kind),
        experiment.schedule(),
        experiment.sensor(sensor, data.shape[1]),
        experiment.agent(),
        experiment.glimpses(data),
    )


def laptop_size(kind: type[Abstractor], data: Dataset, sensor: SensorChoice) -> Preset:
    """Give the paper's policy, sensor and budget, with a narrow CNN, a shallow core and a short schedule.

    Args:
        kind: The core, `Abstractor` or `Transformer`.
        data: Its benchmark decides the policy, sensor, budget and schedule.
        sensor: A sensor or its name. By default the one that does better in the paper.

    Returns:
        The preset.
    """
    benchmark = data.tasks[0].dataset
    core = kind(
        standard_locations=benchmark not in (_SVRT, _ART, _CLEVR),
        standard_contents=True,
        head_width=32,
        sharpness=2.0 if benchmark == _CLEVR else 1.0,
        bfloat16=True,
    )
    encoder = PaperCnn(8, widening=True, bfloat16=True, centred=benchmark == _CLEVR)
    schedule = _LAPTOP_SCHEDULES.get(benchmark, Schedule())
    if benchmark == _CLEVR and [task.name for task in data.tasks] == ["id"]:
        schedule = _CLEVR_ID_SCHEDULE
    return replace(full_size(kind, data, sensor), encoder=encoder, core=core, schedule=schedule)
