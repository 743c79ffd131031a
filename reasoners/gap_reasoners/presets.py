"""Named models: an encoder and a core, and how to train them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gap_env import Dataset
from gap_env.perception.sensors import (
    Crop,
    LogPolarFine,
    MultiScale,
    make_sensor,
    usual_sensor,
)
from gap_env.perception.sensors.fovea import apply_fovea, get_default_fovea, get_typical_side
from gap_reasoners.architectures import (
    Abstractor,
    Convolutional,
    CoreSpec,
    Mean,
    Mlp,
    Objects,
    Pretrained,
    Relational,
    Relations,
    ResNet,
    Transformer,
)
from gap_reasoners.budgets import BUDGETS, Budget
from gap_reasoners.defaults import Preset, SensorChoice
from gap_reasoners.encoders.objects.views import readable
from gap_reasoners.engineered.recipes import recipe_for
from gap_reasoners.engineered.relations import SQUARE
from gap_reasoners.paper_presets import full_size, laptop_size
from gap_reasoners.training.optimiser import Schedule

_PATCH, _SEEN_AT = 64, 80
"""The most samples on a side of a photograph's glimpse, and the pixels at which the image model sees it."""


def _relational(data: Dataset, choice: SensorChoice) -> Preset:
    """The object encoder. Other images, and sensors that it cannot read, get features of whole glimpses."""
    if not data.shows_objects:
        return _photographs(data, choice) if data.stored else _convolutional(data, choice)
    usual = choice is None or choice == LogPolarFine.name
    side = get_typical_side(data)
    foveated = apply_fovea(LogPolarFine.from_side(side), get_default_fovea(side))
    sensor = make_sensor(choice) if choice and not usual else foveated
    encoder = Objects() if readable(sensor) else Relations(("geometry", "likeness", "places"), 16)
    budget = BUDGETS.get(data.tasks[0].dataset, Budget())
    schedule = Schedule(
        budget.steps,
        rate=6e-3,
        explore=1.0,
        longest=max(data.glimpses, 20),
        reuse=budget.reuse,
        damage=0.25,
        cluttered=0.08,
        other_foveas=0.7 if readable(sensor) else 0.0,
    )
    return Preset(encoder, Relational(), schedule, sensor, "learned", budget.glimpses, budget.problems)


def _photographs(data: Dataset, choice: SensorChoice) -> Preset:
    """For files that are not sets of objects: a frozen image model on two squares around each fixation.

    They span about a sixth and a half of the image.
    """
    size = min(max(get_typical_side(data) // 4, 4), _PATCH)
    narrow, wide = (
        max(round(get_typical_side(data) / share / size), least) for share, least in ((6, 1), (2, 2))
    )
    usual = MultiScale((narrow * size, wide * size), size)
    sensor = usual if choice is None or choice == usual.name else make_sensor(choice)
    encoder = Pretrained(inverted=data.inverted, side=_SEEN_AT, dropout=0.5, pair_width=Relational.pair_width)
    schedule = Schedule(1_000, rate=2e-3, explore=1.0, reuse=8)
    plain = data.settled.get("ground", "any") != "any"  # the shipped policy has seen no photograph
    return Preset(encoder, Relational(), schedule, sensor, "learned" if plain else "saliency", 8)


def _convolutional(data: Dataset, choice: SensorChoice) -> Preset:
    """For generated images that are not sets of objects. There are enough of them to learn from scratch."""
    usual, budget = apply_fovea(usual_sensor(data), None), BUDGETS.get(data.tasks[0].dataset, Budget())
    sensor = usual if choice is None or choice == usual.name else make_sensor(choice)
    schedule = Schedule(budget.steps, 64, 8e-3, explore=1.0)
    core = Relational(Convolutional.width, Convolutional.pair_width, layers=1)
    return Preset(Convolutional(), core, schedule, sensor, "saliency", data.glimpses)


def _engineered(data: Dataset, choice: SensorChoice) -> Preset:
    recipe = recipe_for(data)
    sensor = recipe.sensor if choice is None or choice == recipe.sensor.name else make_sensor(choice)
    relations = ["geometry", *recipe.relations.split()]
    if sensor.radii is None:
        relations = [each for each in SQUARE if each in (*relations, "likeness")]
    encoder = Relations(tuple(relations), recipe.learned)
    return Preset(
        encoder, Relational(), recipe.schedule, sensor, recipe.agent, recipe.glimpses, recipe.train_size
    )


def _resnet(data: Dataset, sensor: SensorChoice) -> Preset:
    """One glimpse of each whole panel. Those of 256 pixels or more are shrunk."""
    side = max(data.shape[2:])
    cell = max(side // 128, 1)
    size = -(-side // cell)
    whole = make_sensor(sensor) if sensor else Crop(side) if cell == 1 else MultiScale((size * cell,), size)
    core: CoreSpec = Mean() if data.shape[0] == 1 or data.separate else Mlp()
    return Preset(ResNet(), core, Schedule(rate=1e-3, muon=False), whole, "grid", 1)


def _pretrained(data: Dataset, sensor: SensorChoice) -> Preset:
    """Whole panels, unless a sensor is named: then the engineered model's glimpses."""
    preset = _engineered(data, sensor) if sensor else replace(_resnet(data, None), core=Relational())
    return replace(preset, encoder=Pretrained(inverted=data.inverted), schedule=Schedule(flips=False))


PRESETS: dict[str, Callable[[Dataset, SensorChoice], Preset]] = {
    "relational": _relational,
    "engineered": _engineered,
    "abstractor": partial(laptop_size, Abstractor),
    "transformer": partial(laptop_size, Transformer),
    "paper": partial(full_size, Abstractor),
    "paper-transformer": partial(full_size, Transformer),
    "resnet": _resnet,
    "pretrained": _pretrained,
}
"""Each makes a preset from the data and, if one is asked for, a sensor or its name."""
