"""Batches for pre-training: glimpses of scenes, with the truth about their objects."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gap_env.arrays import Array, Floats
from gap_env.perception.sensors import LogPolarFine
from gap_env.perception.sensors.fovea import sample_fovea
from gap_reasoners.encoders.objects.boxes import holds_others
from gap_reasoners.encoders.objects.views import ANGLES, Views
from gap_reasoners.pretraining.casts import Style, random_casts
from gap_reasoners.pretraining.figures import Figure
from gap_reasoners.pretraining.fixations import sample_fixations
from gap_reasoners.pretraining.geometry import greatest_by_direction
from gap_reasoners.pretraining.scenes import SIDE, Placed, draw_scene, lay_out

SENSOR = LogPolarFine.from_side(SIDE)
MAX_OBJECTS = 8
"""In one scene."""
_MIDDLE = (SIDE - 1) / 2 * (1 + 1j)


class Examples(NamedTuple):
    """A block of scenes: their glimpses, and the truth about their objects."""

    views: Views
    objects: dict[str, Array]
    """A row for each object, in the order of the scenes. Scenes 3n to 3n + 2 have one cast."""
    visibility: Floats
    """(glimpse, object of its scene): the fraction of the object's outline that the glimpse reads."""


def make_examples(seed: int, number: int, casts: int, detailed: bool = False) -> Examples:
    """Three scenes for each of so many casts. They depend only on the seed and the number."""
    random = np.random.default_rng([seed, number])
    views: list[Views] = []
    visibility: list[Array] = []
    rows = []
    for _ in range(casts):
        style, versions = random_casts(random, detailed)
        sensor = replace(SENSOR, fovea=sample_fovea(SIDE, random))
        for cast in versions:
            placed = lay_out(cast, style, random)
            fixations = sample_fixations(placed, sensor.fovea, random)
            visibility.append(np.zeros((len(fixations), MAX_OBJECTS), np.float32))
            for index, scene_object in enumerate(placed):
                in_fovea = np.abs(scene_object.points - fixations[:, None]) < (sensor.fovea or np.inf) - 1
                visibility[-1][:, index] = in_fovea.mean(1)
                truth = _truth(scene_object, placed, style, fixations)
                rows.append(truth | {"scene": len(views), "visibility": in_fovea.any(0).mean()})
            where = (fixations / _MIDDLE.real).view(np.float64).reshape(-1, 2).astype(np.float32) - 1
            what = sensor.glimpse(draw_scene(placed, style, random), where)
            what = np.repeat(what, 3 // what.shape[1], 1)
            views.append(Views.of(sensor, what, where, np.full((1, 2), SIDE), np.array([len(where)])))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    columns["shared"] = holds_others(columns["scene"], columns["box"]) & detailed
    objects = {k: v.astype(np.float32) if v.dtype == float else v for k, v in columns.items()}
    return Examples(Views.concatenate(views), objects, np.concatenate(visibility))


def _truth(one: Placed, placed: list[Placed], style: Style, fixations: Array) -> dict[str, object]:
    member, radius, others = one.member, one.radius, [each for each in placed if each is not one]
    figure = member.shape if isinstance(member.shape, Figure) else None
    gaps = np.min([np.full(len(one.offsets), 8.0), *(one.gaps(each) for each in others)], 0)
    contacts = greatest_by_direction(one.offsets, ((1.3 - gaps) / 0.7).clip(0, 1), ANGLES)
    body = member.line if not figure else style.ground if member.fill is None else member.fill
    distance = np.abs(fixations - one.centre).min()
    closed = bool(figure and figure.closed)
    inside, holding = any(each.holds(one) for each in others), any(one.holds(each) for each in others)
    return {
        "number": one.number,
        "box": [(one.centre - _MIDDLE).real, (one.centre - _MIDDLE).imag, radius],
        "distance": distance,
        "scale": member.radius,
        "turn": float(member.turn),
        "mirrored": member.mirrored,
        "changed": member.changed,
        "turned_only": member.turned_only,
        "family": figure.family if figure and not contacts.any() else 0,
        "colours": np.concatenate([np.resize(member.line, 3), np.resize(body, 3)]),
        "paints": np.concatenate(
            [np.resize(each, 3) for each in (body, body - style.ground, member.line - style.ground)]
        ),
        "properties": [contacts.max(), inside, holding, closed, member.fill is not None, not figure],
        "extents": greatest_by_direction(one.offsets, np.abs(one.offsets) / radius, ANGLES),
        "contacts": contacts,
    }
